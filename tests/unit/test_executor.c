// Divergence, barriers, the order of memory, and faults. Each runs with and without timing.
#include <stdio.h>

#include "kernels.h"
#include "unit.h"

enum { SMS = 16, ENOUGH_INSTRUCTIONS = 20000000 };

static Bench *bench;

#define FOR_BOTH_WAYS(run, ...)                                                     \
    for (BenchRun run = {__VA_ARGS__}, *run##_left = &(run); run##_left && clear(); \
         run##_left = (run).timed ? NULL : &(run), (run).timed = true)

static bool clear(void) { return memset(bench->words, 0, BENCH_WORDS * sizeof *bench->words); }

TEST(lanes_meet_again_after_a_branch_and_a_loop) {
    FOR_BOTH_WAYS (run, .threads = 40) {
        bench_run(bench,
                  "mov.b32 %r1, %r0; and.b32 %r2, %r0, 1; setp.eq.s32 %p1, %r2, 0; @%p1 bra EVEN; "
                  "AGAIN: shr.u32 %r1, %r1, 1; setp.ne.s32 %p2, %r1, 0; @%p2 bra AGAIN; EVEN: "
                  "activemask.b32 %r3; st.global.u32 [%rd1], %r3;",
                  run);
        for (unsigned i = 0; i < 40; i++)
            assert_int_equal(bench->words[i], i < 32 ? ALL_LANES : 0xff);
    }
}

TEST(a_lock_passes_between_lanes_warps_and_blocks) {
    FOR_BOTH_WAYS (run, .blocks = 2, .threads = 40, .max_instructions = ENOUGH_INSTRUCTIONS) {
        bench_run(bench,
                  "TRY: atom.acquire.gpu.global.cas.b32 %r1, [%rd0], 0, 1; setp.ne.s32 %p1, %r1, "
                  "0; @%p1 bra TRY; ld.global.u32 %r2, [%rd0+128]; add.s32 %r2, %r2, 1; "
                  "st.global.u32 [%rd0+128], %r2; st.release.gpu.global.u32 [%rd0], 0;",
                  run);
        assert_int_equal(bench->words[32], 80);
    }
}

TEST(a_block_may_wait_for_a_later_one) {
    FOR_BOTH_WAYS (run, .blocks = 3, .max_instructions = ENOUGH_INSTRUCTIONS) {
        bench_run(bench,
                  "setp.ge.u32 %p1, %r0, 64; mov.b32 %r1, 6; @%p1 bra SET; WAIT: "
                  "ld.volatile.global.u32 %r1, [%rd1+128]; setp.eq.s32 %p2, %r1, 0; @%p2 bra WAIT; "
                  "SET: add.s32 %r1, %r1, 1; st.volatile.global.u32 [%rd1], %r1;",
                  run);
        assert_int_equal(bench->words[0], 9);
    }
}

TEST(a_barrier_does_not_wait_for_warps_that_have_left) {
    FOR_BOTH_WAYS (run, .threads = 128) {
        bench_run(bench,
                  "setp.ge.u32 %p1, %r0, 70; @%p1 exit; bar.red.popc.u32 %r1, 0, !%p1; "
                  "st.global.u32 [%rd1], %r1;",
                  run);
        assert_int_equal(bench->words[69], 70);
        assert_int_equal(bench->words[70], 0);
    }
}

// The address is transient, and the load has to wait for the end of the window.
TEST(a_thread_reads_its_own_stores_and_reductions) {
    FOR_BOTH_WAYS (run, .blocks = 4, .threads = 256) {
        bench_run(bench,
                  "st.global.u32 [%rd1], %r0; st.global.u8 [%rd1+3], 1; ld.global.u32 %r1, [%rd1]; "
                  "red.global.add.u32 [%rd1], %r1; mad.wide.u32 %rd2, %r0, 4, %rd0; ld.global.u32 "
                  "%r2, [%rd2]; st.global.u32 [%rd2+4096], %r2;",
                  run);
        for (unsigned i = 0; i < 1024; i++)
            assert_int_equal(bench->words[1024 + i], 2 * (i + (1U << 24)));
    }
}

TEST(a_load_does_not_see_a_later_store) {
    FOR_BOTH_WAYS (run, .blocks = 4, .threads = 256) {
        bench_run(bench,
                  "ld.global.u32 %r1, [%rd1]; st.global.u32 [%rd1], 5; bar.sync 0; add.s32 %r1, "
                  "%r1, 1; st.global.u32 [%rd1+4096], %r1;",
                  run);
        for (unsigned i = 0; i < 1024; i++) assert_int_equal(bench->words[1024 + i], 1);
    }
}

// It also reads a register and shared memory that nothing has set.
TEST(races_end_alike_at_any_thread_count) {
    const char *body =
        ".shared .u32 junk[64]; mov.b32 %r1, 0; AGAIN: mul.lo.s32 %r2, %r0, 40503; add.s32 %r2, "
        "%r2, %r1; and.b32 %r2, %r2, 1023; mad.wide.u32 %rd2, %r2, 4, %rd0; ld.global.cg.u32 %r3, "
        "[%rd2]; setp.lt.u32 %p2, %r3, %r0; @%p2 xor.b32 %r9, %r3, %r0; ld.shared.u32 %r5, [junk]; "
        "st.shared.u32 [junk], %r3; atom.global.exch.b32 %r4, [%rd2+4096], %r0; mad.lo.s32 %r3, "
        "%r3, %r5, %r4; add.s32 %r3, %r3, %r9; st.global.u32 [%rd2], %r3; add.s32 %r1, %r1, 1; "
        "setp.lt.s32 %p1, %r1, 2; @%p1 bra AGAIN;";
    const BenchRun run = {.timed = true, .blocks = 8 * SMS, .threads = 256};
    Bench *alone = bench_create(SMS, 1), *shared = bench_create(SMS, 2);
    bench_run(alone, body, run);
    bench_run(shared, body, run);
    assert_memory_equal(alone->words, shared->words, BENCH_WORDS * sizeof *alone->words);
    assert_memory_equal(alone->counts.totals, shared->counts.totals, sizeof alone->counts.totals);
    assert_int_equal(alone->counts.cycles, shared->counts.cycles);
    bench_destroy(alone);
    bench_destroy(shared);
}

TEST(a_fault_names_its_cause_kernel_line_and_thread) {
    static const struct {
        const char *code;
        ErrorCode error;
        const char *cause;
    } rows[] = {
        {"mov.b64 %rd2, 0; @%p0 st.global.u32 [%rd2], 1;", ERROR_ILLEGAL_ADDRESS,
         "illegal address 0x0 for a global store of 4 bytes"},
        {"@%p0 ld.volatile.global.u32 %r1, [%rd1+2097152];", ERROR_ILLEGAL_ADDRESS, "global load"},
        {"selp.b64 %rd2, 4294967296, 0, %p0; add.s64 %rd2, %rd2, %rd1; st.global.u32 [%rd2], 1;",
         ERROR_ILLEGAL_ADDRESS, "global store"},
        {"@%p0 red.global.add.u32 [%rd1-4096], 1;", ERROR_ILLEGAL_ADDRESS, "global atomic"},
        {"@%p0 st.global.u32 [%rd1+2], 1;", ERROR_MISALIGNED_ADDRESS, "misaligned address"},
        {"@%p0 st.global.u64 [%rd1], %rd1;", ERROR_MISALIGNED_ADDRESS, "of 8 bytes"},
        {".shared .u32 s[4]; @%p0 st.shared.u32 [s+4096], 1;", ERROR_ILLEGAL_ADDRESS,
         "shared store"},
        {".local .u32 l[4]; @%p0 st.local.u32 [l+64], 1;", ERROR_ILLEGAL_ADDRESS, "local store"},
        {"@%p0 trap;", ERROR_TRAP, "trap"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char body[256];
        snprintf(body, sizeof body, "setp.eq.s32 %%p0, %%r0, 37;\n%s", rows[i].code);
        FOR_BOTH_WAYS (run, .blocks = 2) {
            assert_false(bench_try(bench, body, run));
            assert_contains(bench->error.message, rows[i].cause);
            assert_contains(bench->error.message, "kernel k: test.ptx:3: ");
            assert_contains(bench->error.message, "in block (1,0,0), thread (5,0,0)");
            assert_int_equal(bench->error.code, rows[i].error);
        }
    }
}

TEST(a_kernel_that_cannot_end_says_where_it_is) {
    static const struct {
        const char *code;
        ErrorCode error;
        const char *cause;
    } rows[] = {
        {"shr.u32 %r1, %r0, 5;\nbar.sync %r1;", ERROR_DEADLOCK,
         "waiting at barrier 0, which 1 of 2 warps have reached"},
        {"setp.lt.u32 %p1, %r0, 8;\n@%p1 bra B; bar.warp.sync -1; exit; B: bar.sync 0;",
         ERROR_DEADLOCK, "wait here for lanes"},
        {"mov.b32 %r1, 16;\nbar.sync %r1;", ERROR_TRAP, "there is no barrier 16"},
        {"\nAGAIN: bra AGAIN;", ERROR_STOPPED, "still running"},
        {"\nAGAIN: ld.volatile.global.u32 %r1, [%rd0]; setp.eq.s32 %p1, %r1, 0; @%p1 bra AGAIN;",
         ERROR_STOPPED, "still running"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        FOR_BOTH_WAYS (run, .threads = 64, .max_instructions = 1000) {
            assert_false(bench_try(bench, rows[i].code, run));
            assert_contains(bench->error.message, rows[i].cause);
            assert_contains(bench->error.message, "kernel k: test.ptx:3: ");
            assert_int_equal(bench->error.code, rows[i].error);
        }
    }
}

static bool store_to(const void *host, const char *space, BenchRun run) {
    char body[128];
    snprintf(body, sizeof body, "mad.wide.u32 %%rd2, %%r0, 4, %llu; st%s.u32 [%%rd2], 7;",
             (unsigned long long)(uintptr_t)host, space);
    return bench_try(bench, body, run);
}

TEST(a_kernel_reaches_only_the_host_memory_that_is_registered) {
    FOR_BOTH_WAYS (run, .threads = 32) {
        _Alignas(128) uint32_t host[96] = {0};
        assert_false(store_to(host, ".global", run));
        assert_false(store_to(host, "", run));
        assert_false(store_to(bench->words, "", run));
        const Allocation *registered =
            memory_register(bench->memory, host + 32, 128, &bench->error);
        assert_false(store_to(host + 31, "", run));
        assert_false(store_to(host + 33, "", run));
        assert_true(store_to(host + 32, "", run));
        memory_free(bench->memory, registered);
        assert_false(store_to(host + 32, "", run));
        for (unsigned i = 0; i < 96; i++) assert_int_equal(host[i], i / 32 == 1 ? 7 : 0);
    }
}

// Idle lanes of a contiguous access may lie beyond the last page.
TEST(an_access_may_end_where_memory_does) {
    const Allocation *page =
        memory_allocate(bench->memory, MEMORY_DEVICE, MEMORY_PAGE_BYTES, &bench->error);
    const uint32_t *end = (const uint32_t *)(page->host + MEMORY_PAGE_BYTES);
    char body[256];
    snprintf(body, sizeof body,
             "mad.wide.u32 %%rd2, %%r0, 4, %llu; ld.global.u32 %%r1, [%%rd2]; add.s32 %%r1, %%r1, "
             "1; st.global.u32 [%%rd2], %%r1;",
             (unsigned long long)page->pointer + MEMORY_PAGE_BYTES - 12);
    FOR_BOTH_WAYS (run, .threads = 3) bench_run(bench, body, run);
    assert_int_equal(end[-1], 2);
    FOR_BOTH_WAYS (run, .threads = 4) assert_false(bench_try(bench, body, run));
    memory_free(bench->memory, page);
}

// Rodinia's srad_v2 and NVIDIA's reduction sample lean on these two, and pass on an H200.
TEST(a_kernel_can_read_just_before_the_first_allocation) {
    Bench *own = bench_create(1, 1);
    own->words[0] = 7;
    bench_run(own, "ld.global.u32 %r1, [%rd1+-8192]; st.global.u32 [%rd1], %r1;",
              (BenchRun){.timed = true});
    assert_int_equal(own->words[0], 0);
    assert_false(bench_try(own, "ld.volatile.global.u32 %r1, [%rd1+-9000000];", (BenchRun){0}));
    assert_int_equal(own->error.code, ERROR_ILLEGAL_ADDRESS);
    bench_destroy(own);
}

TEST(a_shuffle_gets_zero_from_a_lane_that_takes_no_part) {
    static const char *const leavings[] = {"", "setp.ge.u32 %p1, %r0, 4; @%p1 ret;"};
    Bench *own = bench_create(1, 1);
    for (size_t i = 0; i < COUNT_OF(leavings); i++) {
        char body[256];
        snprintf(body, sizeof body,
                 "add.s32 %%r1, %%r0, 7; %s shfl.sync.down.b32 %%r2, %%r1, 2, 31, -1;"
                 "st.global.u32 [%%rd1], %%r2;",
                 leavings[i]);
        bench_run(own, body, (BenchRun){.threads = i ? WARP_LANES : 4});
        assert_memory_equal(own->words, ((uint32_t[]){9, 10, 0, 0}), 4 * sizeof(uint32_t));
    }
    bench_destroy(own);
}

// Enough threads for the commit to be split, and stores that collide within and across its stripes.
TEST(colliding_stores_end_alike_when_threads_share_their_commit) {
    static const char body[] =
        "mul.lo.u32 %r1, %r0, 2654435761; shr.u32 %r1, %r1, 18; mad.wide.u32 %rd2, %r1, 4, %rd0;"
        "and.b32 %r2, %r0, 8191; mad.wide.u32 %rd3, %r2, 4, %rd0;"
        "st.global.u32 [%rd3+20], %r0; st.global.u32 [%rd2], %r0; st.global.u32 [%rd3+32768], %r1;";
    Bench *alone = bench_create(96, 1), *shared = bench_create(96, 8);
    const BenchRun run = {.blocks = 1200, .threads = 256, .timed = true};
    bench_run(alone, body, run);
    bench_run(shared, body, run);
    assert_memory_equal(alone->words, shared->words, BENCH_WORDS * sizeof(uint32_t));
    assert_int_equal(alone->counts.cycles, shared->counts.cycles);
    bench_destroy(alone);
    bench_destroy(shared);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_can_read_just_before_the_first_allocation),
        cmocka_unit_test(a_shuffle_gets_zero_from_a_lane_that_takes_no_part),
        cmocka_unit_test(lanes_meet_again_after_a_branch_and_a_loop),
        cmocka_unit_test(a_lock_passes_between_lanes_warps_and_blocks),
        cmocka_unit_test(a_block_may_wait_for_a_later_one),
        cmocka_unit_test(a_barrier_does_not_wait_for_warps_that_have_left),
        cmocka_unit_test(a_thread_reads_its_own_stores_and_reductions),
        cmocka_unit_test(a_load_does_not_see_a_later_store),
        cmocka_unit_test(races_end_alike_at_any_thread_count),
        cmocka_unit_test(colliding_stores_end_alike_when_threads_share_their_commit),
        cmocka_unit_test(a_fault_names_its_cause_kernel_line_and_thread),
        cmocka_unit_test(a_kernel_that_cannot_end_says_where_it_is),
        cmocka_unit_test(a_kernel_reaches_only_the_host_memory_that_is_registered),
        cmocka_unit_test(an_access_may_end_where_memory_does),
    };
    bench = bench_create(SMS, 1);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    bench_destroy(bench);
    return failed;
}
