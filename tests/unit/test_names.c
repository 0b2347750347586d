// The names of kernels and of their parameters.
#include <stdio.h>

#include "profile/demangle.h"
#include "profile/signature.h"
#include "unit.h"

TEST(names_are_spelt_as_ncu_spells_them) {
    static const char *const cases[][4] = {
        {"_Z10vector_addPKfS0_Pfi", "vector_add(const float *, const float *, float *, int)",
         "vector_add", "vector_add"},
        {"_Z4lastPVjPKPc", "last(volatile unsigned int *, char *const *)", "last", "last"},
        {"_Z6taggedB2v1v", "tagged()", "tagged", "tagged"},
        {"_Z5emptyv", "empty()", "empty", "empty"},
        {"_ZN3lib4initINS_5StateIiLb1EEEEEvT_i", "void lib::init<lib::State<int, 1>>(T1, int)",
         "init<State<int, 1>>", "init"},
        {"_Z4tileILin2ELj32EEvPPd", "void tile<-2, 32>(double **)", "tile<-2, 32>", "tile"},
        {"_ZN12_GLOBAL__N_11kER4View", "<unnamed>::k(View &)", "k", "k"},
        {"_Z4callPFviE", "call(void (*)(int))", "call", "call"},
        {"_Z3anyIJifEEvDpT_", "void any<int, float>(T1...)", "any<int, float>", "any"},
        {"row_softmax", "row_softmax", "row_softmax", "row_softmax"},
        {"_Zbroken", "_Zbroken", "_Zbroken", "_Zbroken"},
    };
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (NameStyle style = NAME_FULL; style <= NAME_FUNCTION; style++)
            assert_string_equal(demangle(&arena, cases[i][0], style), cases[i][1 + style]);
    arena_free(&arena);
}

TEST(a_name_that_doubles_at_each_step_is_cut_short) {
    char symbol[512] = "_Z1k1PIiiE";
    for (unsigned step = 0; step < 32; step++) {
        const char earlier = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[step];
        snprintf(symbol + strlen(symbol), 16, "S_IS%c_S%c_E", earlier, earlier);
    }
    Arena arena = {0};
    const char *name = demangle(&arena, symbol, NAME_FULL);
    assert_contains(name, "k(P<int, int>, P<P<int, int>, P<int, int>>, ");
    assert_true(strlen(name) < 5000);
    arena_free(&arena);
}

TEST(parameters_are_named_from_source) {
    static const char *const cases[][2] = {
        {"void k(const float* __restrict__ a, int n) {", "a n "},
        {"void k (std::pair<int, T> *p, float rows[][32], int n = f(1, 2))", "p rows n "},
        {"void k(float *, // one, two\n unsigned int, ns::View /* x, */ view)", "? ? view "},
        {"void kk(int no); void not_k(int no); void k(Box<T>, Args... rest)", "? rest "},
        {"def k(x_ptr,  # input, first\n  BLOCK: tl.constexpr = 4):", "x_ptr BLOCK "},
        {"void k(int cut", "cut "},
    };
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *list = signature_find(cases[i][0], strchr(cases[i][0], '\0'), "k"),
                   *joined = "";
        size_t count = 0;
        const char **names = signature_names(&arena, list, &count);
        for (size_t j = 0; j < count; j++)
            joined = arena_format(&arena, "%s%s ", joined, names[j] ? names[j] : "?");
        assert_string_equal(joined, cases[i][1]);
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_spelt_as_ncu_spells_them),
        cmocka_unit_test(a_name_that_doubles_at_each_step_is_cut_short),
        cmocka_unit_test(parameters_are_named_from_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
