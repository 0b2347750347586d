// Launches with no clock: threads change no result, signatures, and undoing.
#include <stdio.h>

#include "kernels.h"
#include "unit.h"

enum { BLOCKS = 96, THREADS = 64, HOST_THREADS = 4 };

// Enough work for threads to be started. It leaves a number of the thread's own in %r1.
#define WORK                                                                   \
    "mov.u32 %r1, %r0; mov.u32 %r2, 0; LOOP: mad.lo.s32 %r1, %r1, 1664525, 7;" \
    "add.s32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 600; @%p1 bra LOOP;"
// A word of the buffer's second half, by %r1.
#define ANYWHERE "shr.u32 %r3, %r1, 20; mad.wide.u32 %rd2, %r3, 4, %rd0; add.s64 %rd2, %rd2, 32768;"

static Bench *bench_with_data(void) {
    Bench *bench = bench_create(4, 1);
    for (uint32_t i = 0; i < BENCH_WORDS; i++) bench->words[i] = i * 2654435761U >> 9;
    return bench;
}

// Returns how many blocks the threads shared.
static uint64_t compare_with_one_thread(const char *body) {
    Bench *alone = bench_with_data(), *shared = bench_with_data();
    const bool ends = bench_try(alone, body, (BenchRun){.blocks = BLOCKS, .threads = THREADS});
    assert_int_equal(
        ends,
        bench_try(shared, body,
                  (BenchRun){.blocks = BLOCKS, .threads = THREADS, .host_threads = HOST_THREADS}));
    assert_string_equal(alone->error.message, shared->error.message);
    assert_memory_equal(alone->words, shared->words, BENCH_WORDS * sizeof(uint32_t));
    assert_int_equal(alone->instructions, shared->instructions);
    const uint64_t blocks = shared->shared_blocks;
    bench_destroy(alone);
    bench_destroy(shared);
    return blocks;
}

TEST(threads_share_blocks_that_do_not_read_one_another) {
    static const char *const bodies[] = {
        WORK "st.global.u32 [%rd1], %r1;",
        WORK "ld.global.u32 %r4, [%rd1]; add.s32 %r4, %r4, %r1; st.global.u32 [%rd1], %r4;",
        // Stores that collide, of a word and of a byte.
        WORK ANYWHERE "st.global.u32 [%rd2], %r0; st.global.u8 [%rd2+5], %r0;",
        // A block reads what it has partly written.
        WORK
        "st.global.u8 [%rd1+1], %r1; bar.sync 0; xor.b64 %rd2, %rd1, 132;"
        "ld.global.u32 %r4, [%rd2]; st.global.u32 [%rd1+32768], %r4;",
        // Sums of floats depend on their order.
        WORK ANYWHERE "cvt.rn.f32.u32 %f1, %r1; red.global.add.f32 [%rd2], %f1;",
        // What an earlier block left in shared memory.
        WORK
        ".shared .u32 stale; ld.volatile.shared.u32 %r4, [stale]; bar.sync 0;"
        "st.volatile.shared.u32 [stale], %r1; st.global.u32 [%rd1], %r4;",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        if (compare_with_one_thread(bodies[i]) == 0) fail_msg("none was shared of: %s", bodies[i]);
}

TEST(blocks_that_depend_on_earlier_ones_still_see_them) {
    static const char *const bodies[] = {
        WORK "ld.global.u32 %r4, [%rd1]; add.s32 %r4, %r4, %r1; st.global.u32 [%rd1+256], %r4;",
        WORK ANYWHERE
        "ld.global.u32 %r4, [%rd2]; add.s32 %r4, %r4, %r0; st.global.u32 [%rd2], %r4;",
        WORK "atom.global.add.u32 %r4, [%rd0+40000], 1; st.global.u32 [%rd1], %r4;",
        WORK
        "red.global.add.u32 [%rd0+40000], 1; ld.global.u32 %r4, [%rd0+40000];"
        "st.global.u32 [%rd1], %r4;",
        WORK ANYWHERE "st.global.u32 [%rd2], %r0; red.global.add.u32 [%rd2+4], %r1;",
        WORK "mov.u32 %r4, %clock; st.global.u32 [%rd1], %r4;",
        // The first block to fault is the one that is named, and later ones write nothing.
        WORK "st.global.u32 [%rd1], %r1; setp.gt.u32 %p2, %r0, 4000; @%p2 trap;",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) compare_with_one_thread(bodies[i]);
}

// It branches on its own word, and reads where that points.
#define STEERED                                                                                   \
    WORK "ld.global.u32 %r4, [%rd1]; and.b32 %r5, %r4, 1; setp.eq.u32 %p2, %r5, 0; @%p2 bra END;" \
         "and.b32 %r5, %r4, 4094; mad.wide.u32 %rd2, %r5, 4, %rd0; ld.global.u32 %r6, [%rd2];"    \
         "st.global.u32 [%rd1+32768], %r6; END:"

static uint64_t signature_of(Bench *bench, BenchRun run) {
    run.blocks = BLOCKS;
    run.threads = THREADS;
    run.signs = true;
    bench_run(bench, STEERED, run);
    return bench->signature;
}

TEST(a_signature_is_of_paths_and_addresses_alone) {
    enum { WORD = 5000, ADDRESS_BIT = 64, UNUSED_BIT = 1 << 20 };
    Bench *bench = bench_with_data();
    bench->words[WORD] = 1;
    const uint64_t first = signature_of(bench, (BenchRun){.timed = true});
    assert_int_equal(first, signature_of(bench, (BenchRun){0}));
    bench->words[WORD] = 1 | UNUSED_BIT;
    assert_int_equal(first, signature_of(bench, (BenchRun){.host_threads = HOST_THREADS}));
    bench->words[WORD] = 1 | ADDRESS_BIT;
    assert_int_not_equal(first, signature_of(bench, (BenchRun){0}));
    bench->words[WORD] = 0;
    assert_int_not_equal(first, signature_of(bench, (BenchRun){0}));
    bench_destroy(bench);
}

TEST(undoing_restores_what_stores_and_atomics_wrote) {
    static const BenchRun runs[] = {{.timed = true}, {0}, {.host_threads = HOST_THREADS}};
    Bench *before = bench_with_data(), *bench = bench_with_data();
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        BenchRun run = runs[i];
        run.blocks = BLOCKS;
        run.threads = THREADS;
        run.is_undone = true;
        bench_run(bench, WORK ANYWHERE "st.global.u32 [%rd1], %r1; red.global.add.u32 [%rd2], 1;",
                  run);
        assert_memory_equal(before->words, bench->words, BENCH_WORDS * sizeof(uint32_t));
    }
    bench_destroy(before);
    bench_destroy(bench);
}

TEST(only_what_is_read_can_steer_a_kernel) {
    static const struct {
        const char *body;
        bool is_steered;
    } cases[] = {
        {WORK "ld.global.u32 %r4, [%rd1]; max.u32 %r4, %r4, %r1; st.global.u32 [%rd1], %r4;",
         false},
        {WORK ANYWHERE "st.global.u32 [%rd2], %r0;", false},
        {"ld.global.u32 %r1, [%rd1];" ANYWHERE "st.global.u32 [%rd2], %r0;", true},
        {"ld.global.u32 %r1, [%rd1]; setp.eq.u32 %p1, %r1, 0; @%p1 st.global.u32 [%rd1], 1;", true},
        {"mov.u32 %r1, %smid;" ANYWHERE "st.global.u32 [%rd2], %r0;", true},
        // The load of one turn of the loop gives the address of the next.
        {"mov.u32 %r1, 0; mov.u32 %r2, 0; LOOP: " ANYWHERE "ld.global.u32 %r1, [%rd2];"
         "add.s32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, %r62; @%p1 bra LOOP; st.global.u32 [%rd1], "
         "%r1;",
         true},
    };
    Bench *bench = bench_with_data();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bench_run(bench, cases[i].body, (BenchRun){0});
        if (bench->is_predictable == cases[i].is_steered) fail_msg("%s", cases[i].body);
    }
    bench_destroy(bench);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_blocks_that_do_not_read_one_another),
        cmocka_unit_test(blocks_that_depend_on_earlier_ones_still_see_them),
        cmocka_unit_test(a_signature_is_of_paths_and_addresses_alone),
        cmocka_unit_test(undoing_restores_what_stores_and_atomics_wrote),
        cmocka_unit_test(only_what_is_read_can_steer_a_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
