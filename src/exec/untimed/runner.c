// Runs a launch with no clock. One block at a time keeps the host's caches warm, so another joins
// only when those that are resident spin without finishing: they may be waiting for it. The blocks
// of a cluster come and go together.
#include "exec/untimed/runner.h"

#include "base/float_environment.h"
#include "exec/untimed/stint.h"

enum {
    IDLE_ROUNDS = 16,  // In which a block only spins, before others have their turn.
    PROGRESS_INSTRUCTIONS = 1 << 20,
    STINT_INSTRUCTIONS = 1 << 26,  // Nothing can stop a stint, so it gives up after so many.
    GRAIN_WARPS = 256,
    LEAST_GRAINS = 256,
    MOST_WIPED_BYTES = 2 << 20,  // Of local memory.
    SM_BLOCKS = 32,
    SM_WARPS = 64,
};

static void start_next(Runner *runner, Resident *resident) {
    Launch *launch = runner->launch;
    const unsigned size = launch->workload.cluster_blocks;
    const unsigned first = (unsigned)(resident - runner->residents.items) * size;
    if (runner->next_block == runner->block_count) return;
    unsigned sms[MAX_CLUSTER_BLOCKS], slots[MAX_CLUSTER_BLOCKS];
    uint64_t blocks[MAX_CLUSTER_BLOCKS];
    for (unsigned rank = 0; rank < size; rank++) {
        sms[rank] = (first + rank) % launch->sm_count;
        slots[rank] = (first + rank) / launch->sm_count;
        blocks[rank] = runner->next_block;
    }
    if (size > 1) resident_place_cluster(launch, runner->next_block / size, sms, slots, blocks);
    for (unsigned rank = 0; rank < size; rank++) {
        resident->blocks[rank] = resident_start(launch, sms[rank], slots[rank], blocks[rank]);
        resident->runnable[rank] = resident->blocks[rank]->live;
    }
    resident->live = (uint32_t)low_mask(size);
    runner->next_block += size;
}

static bool describe_block(const Runner *runner, const ExecBlock *block, ErrorCode code,
                           const char *cause) {
    warp_describe(&block->warps[lowest_bit(block->live)], runner->error);
    runner->error->code = code;
    return error_prefix(runner->error, "%s: ", cause);
}

// Reports progress, if that is due.
static bool may_go_on(Runner *runner) {
    UntimedRun *run = runner->run;
    if (LIKELY(run->instructions < runner->next_progress)) return true;
    if (run->most_instructions && run->instructions > run->most_instructions) return false;
    runner->next_progress = run->instructions + PROGRESS_INSTRUCTIONS;
    run->has_paused = run->progress && run->may_pause;
    return !run->progress || run->progress(run->context, runner->blocks_done, run->instructions);
}

// Gives each of its warps that can run a turn.
static bool run_block(Runner *runner, Resident *resident, unsigned rank) {
    ExecBlock *block = resident->blocks[rank];
    uint32_t *runnable = &resident->runnable[rank];
    if (!*runnable) return describe_block(runner, block, ERROR_DEADLOCK, "deadlock");
    Turn turn = {runner->run->start_cycle, runner->slept_cycles, runner->run->instructions,
                 .runnable = *runnable};
    block_take_turn(block, &turn);
    runner->slept_cycles = turn.slept_cycles;
    runner->run->instructions = turn.instructions;
    runner->spun |= turn.has_spun;
    *runnable = turn.runnable;
    if (turn.faulted) {
        warp_describe(turn.faulted, runner->error);
        return false;
    }
    if (block->live) return true;
    resident->live &= ~(1U << rank);
    runner->blocks_done++;
    runner->blocks_left--;
    runner->idle_rounds = 0;
    return true;
}

// Only a block that memory steers can be waiting for another.
static bool run_resident(Runner *runner, Resident *resident) {
    runner->spun = false;
    FOR_EACH_BIT (rank, resident->live)
        if (!run_block(runner, resident, (unsigned)rank)) return false;
    runner->idle_rounds += runner->spun && resident->live && runner->launch->program->is_steered;
    return true;
}

// A block may read what it never wrote, and that must not depend on which thread ran the last.
static void wipe(Runner *runner) {
    resident_wipe(runner->launch, runner->launch->workload.cluster_blocks);
}

static bool is_between_grains(const Runner *runner) {
    return runner->grain && runner->residents.count == 1 &&
           (runner->next_block - runner->run->first_block) % runner->grain == 0;
}

// It is left empty if no block is left, or the run has paused.
static bool refill(Runner *runner, Resident *resident) {
    if (is_between_grains(runner) || (runner->grain && !runner->blocks_left)) {
        for (bool has_moved = true; has_moved;) {
            if (!team_run_round(runner, &has_moved)) return false;
            if (has_moved && runner->blocks_left && !may_go_on(runner)) {
                runner->next_progress = 0;  // It stops where it has a block to show.
                runner->run->has_paused = has_moved = false;
            }
            if (runner->run->has_paused) return true;
        }
        wipe(runner);
    }
    start_next(runner, resident);
    return true;
}

// Runs blocks in one place until one of them does nothing but spin, or none is left.
static bool run_place(Runner *runner, Resident *resident) {
    while (runner->idle_rounds < IDLE_ROUNDS) {
        if (!resident->live && !refill(runner, resident)) return false;
        if (!resident->live) break;
        if (!may_go_on(runner))
            return describe_block(runner, resident->blocks[lowest_bit(resident->live)],
                                  ERROR_STOPPED, "stopped");
        if (runner->run->has_paused) break;
        if (!run_resident(runner, resident)) return false;
    }
    return true;
}

bool runner_run_stint(Launch *launch, uint64_t grain, Stint *stint) {
    Resident resident = {0};
    UntimedRun run = {0};
    Error ignored;
    Runner runner = {.launch = launch,
                     .run = &run,
                     .error = &ignored,
                     .residents = {&resident, 1, 1},
                     .next_block = stint->first_block,
                     .block_count = stint->first_block + stint->block_count,
                     .blocks_left = stint->block_count};
    stint_enter(stint, launch);
    bool ok = true;
    while (ok && runner.blocks_left) {
        if (!resident.live && runner.blocks_done % grain == 0) wipe(&runner);
        if (!resident.live) start_next(&runner, &resident);
        ok = run_resident(&runner, &resident) && !runner.idle_rounds && !stint_is_full(stint) &&
             run.instructions < STINT_INSTRUCTIONS;
    }
    stint_leave(stint, launch);
    stint->instructions = run.instructions;
    stint->slept_cycles = runner.slept_cycles;
    return ok;
}

static bool begin_round(Runner *runner) {
    const size_t wanted = min_u64(2 * runner->residents.count + 1, runner->capacity);
    while (runner->blocks_done == runner->done_before_round && runner->residents.count < wanted) {
        if (!vec_push(&runner->residents, (Resident){0})) return error_no_memory(runner->error);
        if (runner->residents.count > 1) start_next(runner, &vec_last(&runner->residents));
    }
    runner->done_before_round = runner->blocks_done;
    runner->turn = 0;
    return true;
}

static bool run_all(Runner *runner) {
    while (runner->blocks_left) {
        if (runner->turn == runner->residents.count && !begin_round(runner)) return false;
        if (!run_place(runner, &runner->residents.items[runner->turn])) return false;
        if (runner->run->has_paused) return true;
        runner->idle_rounds = 0;
        runner->turn++;
    }
    return true;
}

void runner_free(Runner *runner) {
    if (!runner) return;
    team_free(runner->team);
    vec_free(&runner->residents);
    free(runner);
}

// It is the same at any number of threads. When a kernel that waits pauses is seen by others.
static uint64_t grain_of(const Launch *launch, uint64_t blocks) {
    const Program *program = launch->program;
    const uint64_t size = launch->workload.cluster_blocks, warps = size * launch->block_warps;
    if (blocks <= 2 * size || launch->monitor || launch->config.cooperative ||
        (program->may_poll && program->is_steered) ||
        warps * WARP_LANES * launch->bounds.local_bytes > MOST_WIPED_BYTES)
        return 0;
    return size * max_u64(min_u64(GRAIN_WARPS / warps, blocks / size / LEAST_GRAINS), 1);
}

static bool start_runner(Launch *launch, UntimedRun *run, Error *error) {
    const uint64_t block_count = run->most_blocks
                                     ? round_up(run->most_blocks, launch->workload.cluster_blocks)
                                     : dim3_volume(launch->config.grid);
    const uint64_t first = min_u64(run->first_block, block_count);
    const unsigned sms =
        (unsigned)min_u64(max_u32(launch->executor->options.sm_count, 1), block_count);
    const unsigned size = launch->workload.cluster_blocks;
    const unsigned fitting = launch->config.cooperative
                                 ? UINT16_MAX
                                 : min_u32(SM_BLOCKS, SM_WARPS / launch->block_warps);
    const unsigned slots =
        (unsigned)max_u64(min_u64(divide_up(block_count, sms), fitting), divide_up(size, sms));
    runner_free(launch->runner);
    if (!(launch->runner = malloc(sizeof *launch->runner))) return error_no_memory(error);
    *launch->runner = (Runner){.launch = launch,
                               .run = run,
                               .capacity = (size_t)sms * slots / size,
                               .next_block = first,
                               .block_count = block_count,
                               .blocks_left = block_count - first,
                               .grain = grain_of(launch, block_count - first),
                               .next_progress = PROGRESS_INSTRUCTIONS};
    run->instructions = 0;
    return resident_prepare(launch, sms, slots, true, error);
}

bool launch_run(Launch *launch, UntimedRun *run, Error *error) {
    if (!run->has_paused && !start_runner(launch, run, error)) return false;
    run->has_paused = false;
    launch->runner->error = error;
    const uint64_t environment = float_environment_enter();
    const bool ok = run_all(launch->runner);
    float_environment_leave(environment);
    if (ok && run->has_paused) return true;
    if (!ok && launch->runner->grain) wipe(launch->runner);
    runner_free(launch->runner);
    launch->runner = NULL;
    return ok;
}
