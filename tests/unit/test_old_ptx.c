// Spellings that only old toolkits wrote, and that live on in programs which embed their PTX.
#include "kernels.h"
#include "unit.h"

// (1 + 2^-12)^2 - 1 keeps its last term, 2^-24, only if the product is not rounded first.
#define OPERANDS " %f0, 0f3F800800, 0f3F800800, 0fBF800000; st.global.f32 [%rd0], %f0;"

TEST(mad_without_a_rounding_is_fused_and_rounds_to_nearest) {
    static const struct {
        const char *body;
        uint32_t result;
    } cases[] = {
        {"mad.f32" OPERANDS, 0x3a000400},
        {"mad.ftz.sat.f32" OPERANDS, 0x3a000400},
        {"mad.sat.f32 %f0, 2.0, 2.0, 1.0; st.global.f32 [%rd0], %f0;", 0x3f800000},
        {"mad.ftz.f32 %f0, 0f00000001, 1.0, 0.0; st.global.f32 [%rd0], %f0;", 0},
        {"mad.f64 %rd2, 0d3FF0000000000001, 1.5, 0.0; st.global.u32 [%rd0], %rd2;", 2},
    };
    Bench *bench = bench_create(1, 1);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        bench_run(bench, cases[i].body, (BenchRun){0});
        assert_int_equal(bench->words[0], cases[i].result);
    }
    bench_destroy(bench);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mad_without_a_rounding_is_fused_and_rounds_to_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
