// Every way in which a memory op may find and move its lanes, against one lane at a time.
#include <stdio.h>

#include "base/simd.h"
#include "kernels.h"
#include "unit.h"

enum {
    ROUNDS = 2000,
    // Words of the buffer.
    INDEXES = 0,
    GUARDS = WARP_LANES,
    VALUES = 2 * WARP_LANES,  // Four for each lane, which it writes and then reads into.
    AREA = 1024,
    AREA_BYTES = 8192,
};

typedef struct Shape {
    const char *type, *registers;
    int bytes;
} Shape;

static const Shape shapes[] = {
    {"u32", "%r10", 4},
    {"u8", "%r10", 1},
    {"u16", "%r10", 2},
    {"v2.u32", "{%r10, %r11}", 8},
    {"v4.u32", "{%r10, %r11, %r12, %r13}", 16},
};

// Each takes an index in %r1 from the middle of the area, which is at %rd2, and a width in %r2.
typedef struct Form {
    const char *space, *code, *address;
} Form;

static const Form forms[] = {
    {".global", "mad.wide.s32 %rd3, %r1, %r2, %rd2;", "%rd3"},
    {".global",
     "add.s32 %r3, %r1, 256; mul.wide.u32 %rd4, %r3, %r2; add.s64 %rd3, %rd4, %rd2;"
     "mad.wide.s32 %rd5, %r2, -256, %rd3;",
     "%rd5"},
    {".global",
     "mul.lo.s32 %r3, %r1, %r2; cvt.s64.s32 %rd4, %r3; mad.wide.u32 %rd3, %r62, 2, %rd4;"
     "add.s64 %rd5, %rd2, %rd3;",
     "%rd5+-64"},
    {".global", "cvt.s64.s32 %rd4, %r1; cvt.u64.u32 %rd5, %r2; mad.lo.s64 %rd3, %rd4, %rd5, %rd2;",
     "%rd3"},
    {".global", "mad.wide.s32 %rd3, %r1, %r2, %rd2; @%p1 add.s32 %r1, %r1, 1;", "%rd3"},
    {"", "mad.wide.s32 %rd3, %r1, %r2, %rd2;", "%rd3"},
    {".shared", "mov.u32 %r4, area; mad.lo.s32 %r3, %r1, %r2, %r4;", "%r3+4096"},
};

typedef enum Deed { ONLY_LOADS, STORES, ADDS } Deed;

static int32_t random_index(uint64_t *seed, uint64_t pattern, unsigned lane) {
    const int32_t start = (int32_t)(pattern >> 8 & 127) - 64;
    switch (pattern % 6) {
        case 0: return start;
        case 1: return start + (int32_t)lane;
        case 2: return start + (int32_t)lane % 16;
        case 3: return start + (int32_t)lane * 3;
        case 4: return start + (int32_t)lane + (random_next(seed) % WARP_LANES == 0);
        default: return (int32_t)(random_next(seed) % 400) - 200;
    }
}

static void fill_buffer(uint32_t *words, uint64_t *seed) {
    const uint64_t pattern = random_next(seed), bits = random_next(seed);
    const LaneMask lanes = (LaneMask[]){ALL_LANES, ALL_LANES, (LaneMask)(bits >> 32),
                                        ALL_LANES >> (bits >> 8) % 32, 0}[bits % 5];
    for (size_t i = 0; i < AREA + AREA_BYTES / 4; i++) words[i] = (uint32_t)random_next(seed);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        words[GUARDS + lane] = lanes >> lane & 1;
        if (words[GUARDS + lane])
            words[INDEXES + lane] = (uint32_t)random_index(seed, pattern, lane);
    }
}

static void work_out(uint32_t *words, Deed deed, ptrdiff_t bytes) {
    char *middle = (char *)(words + AREA) + AREA_BYTES / 2;
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        if (!words[GUARDS + lane]) continue;
        char *place = middle + (int32_t)words[INDEXES + lane] * bytes;
        if (deed == STORES) memcpy(place, words + VALUES + 4 * lane, (size_t)bytes);
        if (deed == ADDS) *(uint32_t *)place += words[VALUES + 4 * lane];
    }
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        if (!words[GUARDS + lane]) continue;
        words[VALUES + 4 * lane] = 0;
        memcpy(words + VALUES + 4 * lane, middle + (int32_t)words[INDEXES + lane] * bytes,
               (size_t)bytes);
    }
}

static void print_area_copy(FILE *text, const char *label, const char *moves) {
    fprintf(text,
            "mov.u32 %%r20, area; mad.lo.s32 %%r20, %%r0, 4, %%r20; add.s64 %%rd20, %%rd1, %d;"
            "mov.u32 %%r21, 0; bar.sync 0; %s: %s add.s32 %%r20, %%r20, 128;"
            "add.s64 %%rd20, %%rd20, 128; add.s32 %%r21, %%r21, 128; setp.lt.u32 %%p2, %%r21, %d;"
            "@%%p2 bra %s; bar.sync 0;\n",
            AREA * 4, label, moves, AREA_BYTES, label);
}

static void print_kernel(FILE *text, const Form *form, const Shape *shape, Deed deed) {
    const bool is_shared = strcmp(form->space, ".shared") == 0;
    fprintf(text, ".shared .align 16 .b8 area[%d];\n", AREA_BYTES);
    if (is_shared)
        print_area_copy(text, "IN", "ld.global.u32 %r22, [%rd20]; st.shared.u32 [%r20], %r22;");
    fprintf(
        text,
        "ld.global.u32 %%r1, [%%rd1]; ld.global.u32 %%r5, [%%rd1+%d]; setp.ne.u32 %%p1, %%r5, 0;"
        "mad.wide.u32 %%rd9, %%r0, 16, %%rd0; ld.global.v4.u32 %s, [%%rd9+%d];"
        "add.s64 %%rd2, %%rd0, %d; mov.u32 %%r2, %d; %s\n",
        GUARDS * 4, shapes[4].registers, VALUES * 4, AREA * 4 + AREA_BYTES / 2, shape->bytes,
        form->code);
    if (deed != ONLY_LOADS)
        fprintf(text, "@%%p1 %s%s%s.%s [%s], %s; bar.sync 0;\n", deed == ADDS ? "red" : "st",
                form->space, deed == ADDS ? ".add" : "", shape->type, form->address,
                shape->registers);
    fprintf(text, "@%%p1 ld%s.%s %s, [%s]; st.global.v4.u32 [%%rd9+%d], %s;\n", form->space,
            shape->type, shape->registers, form->address, VALUES * 4, shapes[4].registers);
    if (is_shared)
        print_area_copy(text, "OUT", "ld.shared.u32 %r22, [%r20]; st.global.u32 [%rd20], %r22;");
}

TEST(accesses_do_what_their_lanes_would_one_at_a_time) {
    static uint32_t expected[AREA + AREA_BYTES / 4];
    Bench *bench = bench_create(1, 1);
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        const Deed deed = (Deed)(random_next(&seed) % 3);
        const Shape *shape = &shapes[deed == ADDS ? 0 : random_next(&seed) % COUNT_OF(shapes)];
        char body[4096];
        FILE *text = fmemopen(body, sizeof body, "w");
        print_kernel(text, &forms[random_next(&seed) % COUNT_OF(forms)], shape, deed);
        fclose(text);
        fill_buffer(bench->words, &seed);
        memcpy(expected, bench->words, sizeof expected);
        work_out(expected, deed, shape->bytes);
        setenv("WAYSTATION_SIMD", simd_name(round % SIMD_LEVEL_COUNT), true);
        bench_run(bench, body, (BenchRun){.timed = round % 2});
        if (memcmp(expected, bench->words, sizeof expected) != 0)
            fail_msg("round %u:\n%s", (unsigned)round, body);
    }
    bench_destroy(bench);
}

// Lanes are checked together as 32-bit offsets, which must not wrap round.
TEST(lanes_may_be_gigabytes_apart) {
    Bench *bench = bench_create(1, 1);
    const Allocation *large = memory_allocate(bench->memory, MEMORY_PINNED, 9 * GIB, &bench->error);
    assert_non_null(large);
    const int32_t steps[] = {1, 1 << 20, 1 << 29, 1 << 30, -(1 << 30)};
    uint32_t *middle = (uint32_t *)(large->host + 4 * GIB);
    for (size_t i = 0; i < 2 * COUNT_OF(steps); i++) {
        char body[256];
        snprintf(body, sizeof body,
                 "mul.lo.s32 %%r1, %%r0, %d; mad.wide.s32 %%rd2, %%r1, 4, %llu; "
                 "add.s32 %%r2, %%r0, %zu; st.global.u32 [%%rd2], %%r2;",
                 steps[i / 2], (unsigned long long)large->pointer + 4 * GIB, 2 * i);
        bench_run(bench, body, (BenchRun){.threads = 2, .as_written = i % 2});
        assert_int_equal(middle[0], 2 * i);
        assert_int_equal(middle[steps[i / 2]], 2 * i + 1);
    }
    bench_destroy(bench);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accesses_do_what_their_lanes_would_one_at_a_time),
        cmocka_unit_test(lanes_may_be_gigabytes_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
