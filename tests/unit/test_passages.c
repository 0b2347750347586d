// Timing arithmetic in passages against timing it step by step.
#include "base/bits.h"
#include "gpus.h"
#include "timing/engine/engine.h"
#include "unit.h"

enum { STEPS = 60, WARPS = 8, BLOCKS = 6 };

static bool prepare(Workload *workload, unsigned sm_count, unsigned slots, Error *error) {
    (void)workload, (void)sm_count, (void)slots, (void)error;
    return true;
}

static void start_block(Workload *workload, unsigned sm, unsigned slot, uint64_t block,
                        void **warps, const Step **first_steps) {
    (void)sm, (void)slot;
    for (unsigned warp = 0; warp < WARPS; warp++) {
        warps[warp] = workload;
        first_steps[warp] = &workload->code[(block * WARPS + warp) % 5];
    }
}

static void exit_warp(void *warp, uint64_t cycle, Effect *effect) {
    (void)warp, (void)cycle;
    *effect = (Effect){.outcome = OUTCOME_EXITED};
}

static bool commit(Workload *workload, const uint16_t *sms, unsigned count, Error *error) {
    (void)workload, (void)sms, (void)count, (void)error;
    return true;
}

// Steps whose sites are not consecutive share no passage.
static LaunchCounts time_code(const Gpu *gpu, uint64_t seed, unsigned site_spacing,
                              bool has_boards) {
    static const WorkloadOps ops = {
        .prepare = prepare, .start_block = start_block, .advance = exit_warp, .commit = commit};
    static const uint16_t boards[] = {0, 1, 2, 3, 4, 5, 0};
    Step code[STEPS];
    for (unsigned i = 0; i < STEPS; i++) {
        const uint64_t bits = random_next(&seed);
        const unsigned use_of_board = has_boards ? bits % 8 : 0;
        code[i] = (Step){.cost = {(uint8_t)((bits >> 8) % (PIPE_SPECIAL + 1)), 1, 1, 0},
                         .kind = i + 1 < STEPS ? STEP_COMPUTE : STEP_CONTROL,
                         .read_count = use_of_board == 1 || use_of_board == 2,
                         .write_count = i + 1 < STEPS && (use_of_board == 2 || use_of_board == 3),
                         .stall = (uint8_t)(1 + (bits >> 16) % 4),
                         .site = i * site_spacing,
                         .registers = &boards[(bits >> 24) % SCOREBOARDS]};
    }
    Workload workload = {.ops = &ops,
                         .block_count = BLOCKS,
                         .block_threads = WARPS * WARP_LANES,
                         .thread_registers = 16,
                         .carveout_percent = -1,
                         .scoreboard_registers = SCOREBOARD_REGISTERS,
                         .site_count = STEPS * site_spacing,
                         .code = code,
                         .step_count = STEPS};
    Error error;
    LaunchCounts counts = {0};
    Engine *engine = engine_create(gpu, 1, &error);
    assert_true(engine && engine_launch(engine, &workload, &(LaunchControl){0}, &counts, &error));
    engine_destroy(engine);
    return counts;
}

// Which of these a wait is put down to depends on how it was booked.
static void merge_contention(uint64_t *totals) {
    for (Counter from = COUNT_STALL_MATH_PIPE_THROTTLE; from <= COUNT_STALL_MIO_THROTTLE; from++) {
        totals[COUNT_STALL_NOT_SELECTED] += totals[from];
        totals[from] = 0;
    }
}

#define FAR_AHEAD                                                                     \
    "sm.count=2", "sm.clusters=1", "l2.ways=2", "sm.run_ahead=1000", "sm.crowding=0", \
        "sm.fetch_interval=0", "code.latency=0"

static void expect_same_counts(Gpu *gpu, bool has_boards) {
    for (uint64_t seed = 1; seed <= 30; seed++) {
        LaunchCounts together = time_code(gpu, seed, 1, has_boards),
                     apart = time_code(gpu, seed, 2, has_boards);
        assert_true(together.totals[COUNT_INSTRUCTIONS] > (uint64_t)BLOCKS * WARPS * (STEPS - 5));
        assert_int_equal(together.cycles, apart.cycles);
        merge_contention(together.totals);
        merge_contention(apart.totals);
        assert_memory_equal(together.totals, apart.totals, sizeof apart.totals);
        assert_memory_equal(together.stations, apart.stations, sizeof apart.stations);
        counts_free(&together);
        counts_free(&apart);
    }
    gpu_free(gpu);
}

TEST(passages_wait_for_pipes_as_single_steps_do) {
    expect_same_counts(test_gpu("rtx4090", FAR_AHEAD, "pipes.double_interval=3"), false);
}

TEST(passages_wait_for_scoreboards_as_single_steps_do) {
    expect_same_counts(test_gpu("rtx4090", FAR_AHEAD, "pipes.alu_interval=0.01",
                                "pipes.fma_interval=0.01", "pipes.imad_interval=0.01",
                                "pipes.half_interval=0.01", "pipes.double_interval=0.01",
                                "pipes.special_interval=0.01", "pipes.branch_interval=0.01"),
                       true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passages_wait_for_pipes_as_single_steps_do),
        cmocka_unit_test(passages_wait_for_scoreboards_as_single_steps_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
