#include <stdlib.h>

#include "base/simd.h"
#include "gpus.h"
#include "script.h"
#include "unit.h"

#define BASE (16 * GIB)

typedef struct Rig {
    Gpu *gpu;
    Engine *engine;
    LaunchCounts counts;
} Rig;

static Rig rig_of(Gpu *gpu, unsigned threads) {
    Error error;
    Rig rig = {gpu, engine_create(gpu, threads, &error), {0}};
    assert_true(rig.engine && engine_map(rig.engine, BASE, GIB, false, &error));
    return rig;
}

static void rig_free(Rig *rig) {
    counts_free(&rig->counts);
    engine_destroy(rig->engine);
    gpu_free(rig->gpu);
}

// Returns warp 0's cycles from its first timed turn to its exit.
static uint64_t run(Rig *rig, Script script) {
    Error error;
    counts_free(&rig->counts);
    if (!script_launch(rig->engine, &script, &rig->counts, &error)) fail_msg("%s", error.message);
    return script.last_cycle - script.first_cycle;
}

static double gb_per_s(const Rig *rig, Counter sectors) {
    const double ns = (double)(rig->counts.cycles - rig->counts.overhead_cycles) /
                      rig->gpu->chip.clock_mhz * 1000;
    return (double)rig->counts.totals[sectors] * SECTOR_BYTES / ns;
}

static Script stream(AccessOp op, uint64_t bytes) {
    return (Script){.blocks = bytes / LINE_BYTES / 64,
                    .block_warps = 8,
                    .turns = 8,
                    .step = LINE_BYTES,
                    .pattern = {.op = op, .address = BASE, .stride = 4, .is_independent = true}};
}

TEST(a_lone_load_takes_the_published_times) {
    static const struct {
        uint64_t step, period;
        bool bypass_l1;
        unsigned cycles;
    } rows[] = {{128, 4, false, 40},
                {128, 4, true, 330},
                {2 * MIB, 16, true, 330},
                {2 * MIB, 17, true, 341},
                {128, 0, false, 660}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        Rig rig = rig_of(test_gpu("rtx4090", "dram.refresh_ns=0"), 1);
        const Script chase = {
            .turns = 140,
            .first_timed_turn = 40,
            .step = rows[i].step,
            .period = rows[i].period,
            .pattern = {.address = BASE, .lanes = 1, .bypass_l1 = rows[i].bypass_l1}};
        assert_int_equal(run(&rig, chase), 100 * rows[i].cycles);
        rig_free(&rig);
    }
}

TEST(warps_that_miss_one_line_share_the_fetch) {
    Rig rig = rig_of(test_gpu("rtx4090"), 1);
    run(&rig, (Script){.block_warps = 8, .turns = 1, .pattern = {.address = BASE, .stride = 4}});
    assert_int_equal(rig.counts.totals[COUNT_GLOBAL_LOAD_SECTORS], 32);
    assert_int_equal(rig.counts.totals[COUNT_GLOBAL_LOAD_HITS], 28);
    assert_int_equal(rig.counts.totals[COUNT_DRAM_READ_SECTORS], 4);
    rig_free(&rig);
}

TEST(streams_run_at_the_published_rates) {
    Rig rig = rig_of(test_gpu("rtx4090", "l2.sets=64", "l2.set_function=hashed"), 1);
    run(&rig, stream(ACCESS_LOAD, 32 * MIB));
    assert_in_range(gb_per_s(&rig, COUNT_DRAM_READ_SECTORS), 860, 958);
    run(&rig, stream(ACCESS_STORE, 32 * MIB));
    assert_in_range(gb_per_s(&rig, COUNT_DRAM_WRITE_SECTORS), 860, 958);
    assert_int_equal(rig.counts.dirty_bytes_after, gpu_l2_bytes(rig.gpu) / 2);

    Script one_sm = stream(ACCESS_STORE, MIB);
    one_sm.blocks = 1;
    one_sm.turns = 1024;
    run(&rig, one_sm);
    assert_in_range(gb_per_s(&rig, COUNT_L2_WRITE_SECTORS), 80, 84);
    rig_free(&rig);
}

TEST(l2_keeps_copies_and_stores_until_a_flush) {
    Rig rig = rig_of(test_gpu("rtx4090"), 1);
    engine_copy_write(rig.engine, BASE, MIB);
    run(&rig, stream(ACCESS_LOAD, MIB));
    assert_int_equal(rig.counts.totals[COUNT_L2_READ_HITS], MIB / SECTOR_BYTES);
    assert_int_equal(rig.counts.dirty_bytes_before, MIB);
    engine_flush(rig.engine);
    run(&rig, stream(ACCESS_LOAD, MIB));
    assert_int_equal(rig.counts.totals[COUNT_DRAM_READ_SECTORS], MIB / SECTOR_BYTES);
    assert_int_equal(rig.counts.dirty_bytes_after, 0);
    rig_free(&rig);
}

TEST(write_backs_name_the_store_that_dirtied_the_line) {
    Rig rig = rig_of(test_gpu("rtx4090", "l2.sets=8", "l2.set_function=hashed"), 1);
    engine_copy_write(rig.engine, BASE + 64 * MIB, 64 * KIB);
    run(&rig, stream(ACCESS_LOAD, 4 * MIB));
    assert_int_equal(rig.counts.write_backs.count, 1);
    assert_int_equal(rig.counts.write_backs.items[0].launch_id, LAUNCH_OF_COPIES);
    assert_int_equal(rig.counts.write_backs.items[0].sectors, 64 * KIB / SECTOR_BYTES);
    rig_free(&rig);
}

static Action load_store_fence_load(const Script *script, uint64_t warp, unsigned turn) {
    (void)warp;
    const Action actions[] = {{DO_ACCESS, ACCESS_LOAD, .address = BASE},
                              {DO_ACCESS, ACCESS_STORE, .address = BASE + 128},
                              {DO_FENCE, .scope = script->pattern.scope},
                              {DO_ACCESS, ACCESS_LOAD, .address = BASE},
                              {.what = DO_EXIT}};
    return actions[turn];
}

TEST(fences_wait_and_the_far_ones_invalidate_l1) {
    static const struct {
        Scope scope;
        unsigned fence, load;
    } rows[] = {{SCOPE_BLOCK, 2, 40}, {SCOPE_GPU, 364, 330}, {SCOPE_SYSTEM, 2260, 330}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        Rig rig = rig_of(test_gpu("rtx4090"), 1);
        const unsigned store = 6;  // With a block's fence it is 6.1 + 2.6, in the ninth cycle.
        assert_int_equal(run(&rig, (Script){load_store_fence_load, .first_timed_turn = 1,
                                            .pattern.scope = rows[i].scope}),
                         store + rows[i].fence + rows[i].load);
        rig_free(&rig);
    }
}

TEST(half_of_a_stream_crosses_a_split_l2) {
    Rig rig = rig_of(test_gpu("h100"), 1);
    run(&rig, stream(ACCESS_LOAD, 8 * MIB));
    const uint64_t sectors = 8 * MIB / SECTOR_BYTES;
    assert_int_equal(rig.counts.totals[COUNT_DRAM_READ_SECTORS], sectors);
    assert_in_range(rig.counts.totals[COUNT_L2_FABRIC_SECTORS], sectors * 0.47, sectors * 0.53);
    rig_free(&rig);
}

static Action halves_of_sectors(const Script *script, uint64_t warp, unsigned turn) {
    (void)warp;
    return (Action){turn < 2 ? DO_ACCESS : DO_EXIT, ACCESS_STORE, BASE + turn * 4ULL, 8,
                    .bypass_l1 = script->pattern.bypass_l1};
}

TEST(l1_merges_stores_that_follow_each_other_to_one_line) {
    static const struct {
        const char *merging;
        bool bypass_l1;
        unsigned requests;
    } rows[] = {{NULL, false, 2}, {NULL, true, 4}, {"l1.merge_requests=0", false, 4}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        Rig rig = rig_of(test_gpu("h100", rows[i].merging), 1);
        run(&rig, (Script){halves_of_sectors, .pattern.bypass_l1 = rows[i].bypass_l1});
        assert_int_equal(rig.counts.totals[COUNT_GLOBAL_STORE_SECTORS], 16);
        assert_int_equal(rig.counts.totals[COUNT_L2_WRITE_REQUESTS], rows[i].requests);
        assert_int_equal(rig.counts.dirty_bytes_after, 2 * LINE_BYTES);
        rig_free(&rig);
    }
}

// The share of the launch for which its oldest warp lives, when all 32 want a busy exit port.
static double life_of_oldest_warp(const char *fair_turn, const char *burst) {
    Rig rig = rig_of(test_gpu("rtx4090", fair_turn, burst), 1);
    Script stores = stream(ACCESS_STORE, MIB);
    stores.blocks = 1, stores.block_warps = 32, stores.turns = 64;
    const double life = (double)run(&rig, stores);
    const double share = life / (double)(rig.counts.cycles - rig.counts.overhead_cycles);
    rig_free(&rig);
    return share;
}

TEST(old_warps_go_first_at_a_busy_l1_but_for_the_fair_turns) {
    assert_true(life_of_oldest_warp("sm.fair_turn=1000", "sm.burst=8") < 0.2);
    assert_true(life_of_oldest_warp("sm.fair_turn=1", "sm.burst=1") > 0.8);
}

// Cycles for each load, when 32 warps of an SM all read one cold line `turns` times.
static double cycles_per_load(Gpu *gpu, unsigned turns) {
    Rig rig = rig_of(gpu, 1);
    run(&rig, (Script){.block_warps = 32,
                       .turns = turns,
                       .pattern = {.address = BASE, .stride = 4, .is_independent = true}});
    const double cycles = (double)(rig.counts.cycles - rig.counts.overhead_cycles) / 32 / turns;
    rig_free(&rig);
    return cycles;
}

TEST(ada_takes_a_load_every_two_cycles_and_hopper_every_cycle) {
    assert_float_equal(cycles_per_load(test_gpu("rtx4090"), 1024), 2, 0.05);
    assert_float_equal(cycles_per_load(test_gpu("h100"), 1024), 1, 0.05);
}

static double cycles_per_miss(const char *limit) {
    enum { WARPS = 32, TURNS = 256 };
    Rig rig = rig_of(test_gpu("h100", limit), 1);
    Script script = stream(ACCESS_LOAD, 0);
    script.blocks = 1;
    script.block_warps = WARPS;
    script.turns = TURNS;
    run(&rig, script);
    const double cycles = (double)(rig.counts.cycles - rig.counts.overhead_cycles);
    rig_free(&rig);
    return cycles / (WARPS * TURNS);
}

TEST(only_so_many_loads_can_wait_for_their_data) {
    assert_true(cycles_per_miss("l1.waiting_loads=0") < 4);
    // Each keeps one of the places for DRAM's latency, a little more from the far side.
    assert_in_range((unsigned)(cycles_per_miss("l1.waiting_loads=20") * 20), 564, 900);
}

static Action fence_often(const Script *script, uint64_t warp, unsigned turn) {
    (void)warp;
    return (Action){turn < script->turns ? DO_FENCE : DO_EXIT, .scope = SCOPE_SYSTEM};
}

// As a multiple of fence.system.
static double time_of_system_fence(unsigned warps, const char *in_rounds) {
    Rig rig = rig_of(test_gpu("h100", in_rounds), 1);
    const double cycles = (double)run(
        &rig, (Script){fence_often, .block_warps = warps, .turns = 20, .first_timed_turn = 10});
    const double fences = cycles / 10 / rig.gpu->fence.system;
    rig_free(&rig);
    return fences;
}

TEST(a_system_fence_waits_for_the_round_that_has_begun) {
    assert_float_equal(time_of_system_fence(1, "fence.in_rounds=yes"), 1, 0.01);
    assert_float_equal(time_of_system_fence(4, "fence.in_rounds=yes"), 2, 0.01);
    assert_float_equal(time_of_system_fence(4, "fence.in_rounds=no"), 1, 0.01);
}

// Cycles for 512 warps, in blocks of this many, to read one line 16 times each.
static uint64_t time_on_one_line(unsigned block_warps, const char *sms) {
    Rig rig = rig_of(test_gpu("h100", sms, "sm.clusters=2", "l2.interval=8"), 1);
    run(&rig,
        (Script){
            .blocks = 512 / block_warps,
            .block_warps = block_warps,
            .turns = 16,
            .pattern = {.address = BASE, .stride = 4, .bypass_l1 = true, .is_independent = true}});
    assert_in_range(rig.counts.totals[COUNT_L2_READ_REQUESTS], 512 * 16 / 4, 512 * 16 / 3);
    const uint64_t cycles = rig.counts.cycles - rig.counts.overhead_cycles;
    rig_free(&rig);
    return cycles;
}

TEST(merged_reads_share_a_reply_only_between_sms) {
    // A lone SM uses one half of L2, and needs four times the replies.
    const double ratio =
        (double)time_on_one_line(32, "sm.count=1") / (double)time_on_one_line(8, "sm.count=64");
    assert_in_range((int)(10 * ratio), 65, 85);
}

TEST(a_copy_reaches_only_the_home_and_a_memset_either_half) {
    Rig rig = rig_of(test_gpu("h100"), 1);
    const uint64_t sectors = 4 * MIB / SECTOR_BYTES;
    engine_copy_write(rig.engine, BASE, 4 * MIB);
    run(&rig, stream(ACCESS_LOAD, 4 * MIB));
    assert_int_equal(rig.counts.dirty_bytes_before, 0);
    assert_int_equal(rig.counts.totals[COUNT_DRAM_READ_SECTORS], 0);
    assert_in_range(rig.counts.totals[COUNT_L2_READ_HITS], sectors * 0.45, sectors * 0.55);

    engine_device_fill(rig.engine, BASE, 4 * MIB);
    run(&rig, stream(ACCESS_LOAD, 4 * MIB));
    assert_int_equal(rig.counts.dirty_bytes_before, 4 * MIB);
    assert_in_range(rig.counts.totals[COUNT_L2_READ_HITS], sectors * 0.7, sectors * 0.8);
    rig_free(&rig);
}

TEST(a_slice_takes_a_cycle_more_for_the_masks_of_a_partial_store) {
    for (unsigned lanes = 7; lanes <= 8; lanes++) {
        Rig rig = rig_of(test_gpu("h100", "fabric.partitions=1", "l2.interval=1"), 1);
        Script stores = stream(ACCESS_STORE, MIB);
        stores.pattern.lanes = (LaneMask)low_mask(lanes);
        run(&rig, stores);
        assert_int_equal(rig.counts.stations[STATION_L2].busy_cycles,
                         (lanes == 8 ? 1 : 2) * MIB / LINE_BYTES);
        rig_free(&rig);
    }
}

static Action anything(const Script *script, uint64_t warp, unsigned turn) {
    const uint64_t random = mix_bits(warp << 16 | turn);
    if (turn == script->turns) return (Action){.what = DO_EXIT};
    return (Action){random % 16 ? DO_ACCESS : DO_FENCE,
                    (AccessOp)(random / 16 % 6),
                    BASE + (random >> 32) % (2 * MIB) * 4,
                    4ULL << (random >> 10) % 8,
                    .bypass_l1 = random >> 20 & 1,
                    .is_independent = true,
                    .scope = SCOPE_GPU};
}

TEST(threads_change_no_count) {
    static const char *const gpus[] = {"rtx4090", "h100"};
    for (size_t i = 0; i < COUNT_OF(gpus); i++) {
        Rig rigs[2];
        for (unsigned j = 0; j < 2; j++) {
            rigs[j] = rig_of(test_gpu(gpus[i], "l2.sets=16", "l2.set_function=hashed"), 1 + 2 * j);
            run(&rigs[j], (Script){anything, .blocks = 1200, .block_warps = 4, .turns = 5});
        }
        assert_true(rigs[0].counts.totals[COUNT_DRAM_WRITE_SECTORS] > 0);
        assert_memory_equal(&rigs[0].counts, &rigs[1].counts, offsetof(LaunchCounts, rows));
        assert_memory_equal(rigs[0].counts.rows.items, rigs[1].counts.rows.items,
                            rigs[0].counts.rows.count * sizeof(CountRow));
        rig_free(&rigs[0]);
        rig_free(&rigs[1]);
    }
}

static void see_nothing(Observer *observer, const Event *event) { (void)observer, (void)event; }

// An observer makes the slices run their general code, in place of that for one shape of L2.
TEST(slices_count_the_same_in_each_back_end_and_when_observed) {
    static const char *const shapes[] = {"l2.policy=lru", "l2.policy=rrpv", "l2.ways=24"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        LaunchCounts first;
        for (unsigned round = 0; round < 2 * SIMD_LEVEL_COUNT; round++) {
            setenv("WAYSTATION_SIMD", simd_name(round / 2), true);
            Rig rig = rig_of(
                test_gpu("h100", "l2.sets=2", "sm.count=16", "host.context_bytes=0", shapes[i]), 1);
            Observer observer = {.see = see_nothing};
            if (round % 2) engine_add_observer(rig.engine, &observer);
            engine_device_fill(rig.engine, BASE, MIB / 8);
            run(&rig, (Script){anything, .blocks = 100, .block_warps = 4, .turns = 5});
            if (round == 0) first = rig.counts;
            assert_memory_equal(&rig.counts, &first, offsetof(LaunchCounts, rows));
            rig_free(&rig);
        }
    }
    unsetenv("WAYSTATION_SIMD");
}

static Action one_warp_goes_wrong(const Script *script, uint64_t warp, unsigned turn) {
    return warp == 77 && turn == 3 ? script->pattern : anything(script, warp, turn);
}

TEST(a_fault_or_a_deadlock_names_its_warp_and_leaves_the_engine_usable) {
    Rig rig = rig_of(test_gpu("rtx4090"), 1);
    for (int what = DO_FAULT; what <= DO_BLOCK; what++) {
        Error error;
        Script script = {one_warp_goes_wrong, .blocks = 200, .block_warps = 2, .turns = 6,
                         .pattern.what = what};
        counts_free(&rig.counts);
        assert_false(script_launch(rig.engine, &script, &rig.counts, &error));
        assert_string_equal(error.message, "warp 77");
        assert_int_equal(error.code, what == DO_FAULT ? ERROR_TRAP : ERROR_DEADLOCK);
        run(&rig, stream(ACCESS_LOAD, MIB));
        assert_int_equal(rig.counts.totals[COUNT_L2_READ_SECTORS], MIB / SECTOR_BYTES);
    }
    rig_free(&rig);
}

TEST(the_engine_survives_failed_allocations) {
    Gpu *gpu = test_gpu("h100", "sm.count=2", "l2.slices=4", "dram.controllers=2", "l2.sets=2",
                        "dram.bytes=64MiB");
    bool finished = false;
    for (long count = 0; !finished; count++) {
        Error error = {0};
        LaunchCounts counts = {0};
        fail_allocation_after(count);
        Engine *engine = engine_create(gpu, 1, &error);
        finished = engine && script_launch(engine, &(Script){anything, .blocks = 4, .turns = 8},
                                           &counts, &error);
        fail_allocation_after(-1);
        assert_true(finished || error.code == ERROR_NO_MEMORY);
        counts_free(&counts);
        engine_destroy(engine);
    }
    gpu_free(gpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_load_takes_the_published_times),
        cmocka_unit_test(warps_that_miss_one_line_share_the_fetch),
        cmocka_unit_test(streams_run_at_the_published_rates),
        cmocka_unit_test(l2_keeps_copies_and_stores_until_a_flush),
        cmocka_unit_test(write_backs_name_the_store_that_dirtied_the_line),
        cmocka_unit_test(fences_wait_and_the_far_ones_invalidate_l1),
        cmocka_unit_test(half_of_a_stream_crosses_a_split_l2),
        cmocka_unit_test(l1_merges_stores_that_follow_each_other_to_one_line),
        cmocka_unit_test(old_warps_go_first_at_a_busy_l1_but_for_the_fair_turns),
        cmocka_unit_test(ada_takes_a_load_every_two_cycles_and_hopper_every_cycle),
        cmocka_unit_test(only_so_many_loads_can_wait_for_their_data),
        cmocka_unit_test(a_system_fence_waits_for_the_round_that_has_begun),
        cmocka_unit_test(merged_reads_share_a_reply_only_between_sms),
        cmocka_unit_test(a_copy_reaches_only_the_home_and_a_memset_either_half),
        cmocka_unit_test(a_slice_takes_a_cycle_more_for_the_masks_of_a_partial_store),
        cmocka_unit_test(threads_change_no_count),
        cmocka_unit_test(slices_count_the_same_in_each_back_end_and_when_observed),
        cmocka_unit_test(a_fault_or_a_deadlock_names_its_warp_and_leaves_the_engine_usable),
        cmocka_unit_test(the_engine_survives_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
