// The two ends of a launch: fitting it to the SMs, and gathering its counts.
#include "timing/engine/launch.h"

#include <string.h>

#include "gpu/occupancy.h"
#include "timing/sm/stalls.h"

// The driver reserves a stack beside what a thread uses. With those gaps, the lines in use fall
// unevenly on sets and slices. Assumed: its default limit, and one more aligned place.
enum { SPARE_STACK_BYTES = 1024 + 16 };

_Static_assert((int)MOST_LAUNCHES_AT_ONCE == MAX_GRIDS, "each launch has a grid");

static bool check_fit(const Gpu *gpu, const Workload *workload, Occupancy occupancy, Error *error) {
    if (occupancy.blocks == 0 || workload->block_threads == 0 ||
        workload->block_threads > MAX_BLOCK_WARPS * WARP_LANES) {
        return error_set(error, ERROR_RESOURCES,
                         "a block of %u threads with %u registers each and %u bytes of shared "
                         "memory does not fit an SM of the %s",
                         workload->block_threads, workload->thread_registers,
                         workload->shared_bytes, gpu->chip.name);
    }
    if (workload->cluster_blocks > 1 && !gpu_resident_clusters(gpu, 1, workload->cluster_blocks))
        return error_set(error, ERROR_RESOURCES, "no GPC of the %s has %u SMs for a cluster",
                         gpu->chip.name, workload->cluster_blocks);
    return workload->site_count <= MAX_SITES ||
           error_set(error, ERROR_UNSUPPORTED, "a kernel is limited to %d instructions", MAX_SITES);
}

// On an empty chip its blocks go to the first SMs, unless they are in clusters. Otherwise there may
// be room on any.
static void fit(TimedLaunch *launch, const Workload *workload, Occupancy occupancy) {
    const Gpu *gpu = launch->engine->model.gpu;
    const uint64_t blocks = max_u64(workload->block_count, 1);
    const bool is_alone = !launch->engine->started && workload->cluster_blocks <= 1;
    launch->sm_count = is_alone && blocks < gpu->sm.count ? (unsigned)blocks : gpu->sm.count;
    if (launch->control.has_one_sm) launch->sm_count = 1;
    launch->slots = (unsigned)min_u64(occupancy.blocks,
                                      is_alone ? divide_up(blocks, launch->sm_count) : blocks);
    launch->l1_lines = gpu_l1_lines(gpu, occupancy.carveout_bytes);
    launch->block_registers = occupancy.block_registers;
    launch->block_shared_bytes = occupancy.block_shared_bytes;
    launch->counts.blocks_per_sm = occupancy.blocks;
    launch->counts.carveout_bytes = occupancy.carveout_bytes;
    memset(launch->places, 0, launch->sm_count * sizeof *launch->places);
}

static bool describe_grid(const TimedLaunch *launch, Workload *workload) {
    Model *model = &launch->engine->model;
    Grid *grid = &model->grids[launch->grid];
    grid->workload = workload;
    grid->launch_id = launch->control.launch_id;
    grid->window = launch->control.window;
    grid->watcher = launch->control.watcher;
    grid->follows_flush = launch->engine->is_flushed;
    kept_code_find(launch->engine, grid);
    grid->is_held = launch->control.is_held;
    grid->let_go = 0;
    grid->block_warps = (uint32_t)divide_up(workload->block_threads, WARP_LANES);
    grid->first_block_warps = low_mask(grid->block_warps);
    grid->local_frame_bytes =
        (round_up(workload->local_bytes, WORD_BYTES) + SPARE_STACK_BYTES) * WARP_LANES;
    grid->code = workload->code;
    return cues_of_steps(&grid->cues, model->gpu, workload->code, workload->step_count,
                         workload->scoreboard_registers) &&
           passages_find(&grid->passages, model->gpu, grid->cues.items, grid->cues.count);
}

static bool provide_tallies(TimedLaunch *launch) {
    Engine *engine = launch->engine;
    const uint32_t sites = engine->model.grids[launch->grid].workload->site_count;
    for (; launch->worker_count < engine->worker_count; launch->worker_count++)
        if (!tally_start(&engine->workers[launch->worker_count].tallies[launch->grid], sites))
            return false;
    return true;
}

bool launches_provide_tallies(Engine *engine) {
    FOR_EACH_BIT (grid, engine->started)
        if (!provide_tallies(&engine->launches[grid])) return false;
    return true;
}

static bool make_room_for_counts(const Gpu *gpu, LaunchCounts *counts) {
    if (!vec_reserve(&counts->slice_sectors, gpu->l2.slices) ||
        !vec_reserve(&counts->controller_sectors, gpu->dram.controllers))
        return false;
    counts->slice_sectors.count = gpu->l2.slices;
    counts->controller_sectors.count = gpu->dram.controllers;
    memset(counts->slice_sectors.items, 0, gpu->l2.slices * sizeof(uint64_t));
    memset(counts->controller_sectors.items, 0, gpu->dram.controllers * sizeof(uint64_t));
    return true;
}

static bool prepare(TimedLaunch *launch, Workload *workload, Error *error) {
    const Gpu *gpu = launch->engine->model.gpu;
    Occupancy occupancy =
        gpu_occupancy(gpu, (BlockNeeds){workload->block_threads, workload->thread_registers,
                                        workload->shared_bytes, workload->carveout_percent});
    if (workload->cluster_blocks > 1)
        occupancy.blocks = min_u32(occupancy.blocks, MOST_CLUSTERED_BLOCKS_PER_SM);
    if (!check_fit(gpu, workload, occupancy, error)) return false;
    fit(launch, workload, occupancy);
    if (!describe_grid(launch, workload) || !provide_tallies(launch) ||
        !make_room_for_counts(gpu, &launch->counts))
        return error_no_memory(error);
    return workload->ops->prepare(workload, launch->sm_count, launch->slots, error);
}

static uint64_t dirty_bytes(const Engine *engine) {
    uint64_t sectors = 0;
    for (unsigned i = 0; i < engine->model.partition_count; i++)
        for (unsigned j = 0; j < engine->partitions[i].slice_count; j++)
            sectors += engine->partitions[i].slices[j].cache.dirty_sectors;
    return sectors * SECTOR_BYTES;
}

static void count_units(const Gpu *gpu, StationLoad *stations) {
    const uint64_t channels = (uint64_t)gpu->dram.controllers * gpu->dram.channels;
    stations[STATION_BLOCK_START].units = 1;
    stations[STATION_ISSUE].units = stations[STATION_PIPES].units =
        (uint64_t)gpu->sm.count * gpu->sm.schedulers;
    stations[STATION_L1].units = stations[STATION_SM_EXIT].units =
        stations[STATION_SM_RETURN].units = gpu->sm.count;
    // Reports leave out a station that has no units, and most kernels use neither of these.
    stations[STATION_TMA].units = stations[STATION_TMA].busy_cycles ? gpu->sm.count : 0;
    stations[STATION_NETWORK].units = stations[STATION_NETWORK].busy_cycles ? gpu->sm.count : 0;
    stations[STATION_L2].units = stations[STATION_L2_ATOMICS].units = gpu->l2.slices;
    stations[STATION_FABRIC].units = gpu->fabric.partitions > 1 ? gpu->dram.controllers : 0;
    stations[STATION_WRITE_BACKLOG].units = gpu->dram.controllers;
    stations[STATION_DRAM].units = channels;
    stations[STATION_DRAM_BANKS].units = channels * gpu->dram.banks;
    stations[STATION_HOST_LINK].units = 2;
}

bool engine_is_idle(const Engine *engine) { return !engine->started; }

static void enrol(TimedLaunch *launch) {
    Engine *engine = launch->engine;
    FOR_EACH_BIT (other, engine->started)
        engine->launches[other].has_overlapped = launch->has_overlapped = true;
    engine->is_flushed = false;
    imprint_attach(engine, launch->has_overlapped ? NULL : launch->control.imprint);
    engine->started |= 1ULL << launch->grid;
    engine->arriving |= 1ULL << launch->grid;
    engine->signalling |= (uint64_t)launch->control.signals_next << launch->grid;
    engine->used_sms = max_u32(engine->used_sms, launch->sm_count);
    engine->used_groups = (unsigned)divide_up(engine->used_sms, engine->groups->sm_count);
}

TimedLaunch *engine_start(Engine *engine, Workload *workload, const LaunchControl *control,
                          uint64_t first_cycle, Error *error) {
    const Gpu *gpu = engine->model.gpu;
    engine_apply_copies(engine);
    const unsigned grid = lowest_bit(~engine->started);
    TimedLaunch *launch = &engine->launches[grid];
    *launch = (TimedLaunch){.engine = engine,
                            .grid = grid,
                            .control = *control,
                            .order = engine->launch_count++,
                            .first_cycle = first_cycle,
                            .block_count = workload->block_count,
                            .counts = {.start_cycle = first_cycle - gpu->launch.overhead,
                                       .dirty_bytes_before = dirty_bytes(engine)},
                            .places = launch->places};
    if (!prepare(launch, workload, error)) {
        counts_free(&launch->counts);
        return NULL;
    }
    enrol(launch);
    return launch;
}

void *engine_launch_context(const TimedLaunch *launch) { return launch->control.context; }

uint32_t engine_launch_grid(const TimedLaunch *launch) { return launch->grid; }

bool engine_has_placed(const TimedLaunch *launch) { return launch->blocks_placed > 0; }

bool engine_has_run_alone(const TimedLaunch *launch) {
    return !launch->has_overlapped && !launch->has_met_copies;
}

void engine_start_sample(TimedLaunch *launch, Sample *sample) { launch->control.sample = sample; }

// Returns when the last of its warps and requests were done.
static uint64_t last_cycle_of(const TimedLaunch *launch) {
    const Engine *engine = launch->engine;
    uint64_t last = max_u64(launch->first_cycle, launch->has_ended ? 0 : engine->model.window_end);
    for (unsigned i = 0; i < launch->sm_count; i++)
        if (engine->sms[i].grids >> launch->grid & 1)
            last = max_u64(last, engine->sms[i].last_cycle);
    return last;
}

static void rest(Engine *engine) {
    crew_stop(engine->crew);
    engine->crew = NULL;
    engine->is_sharing = false;
    for (unsigned i = 0; i < engine->worker_count; i++) {
        engine->workers[i].work = 0;
        engine->workers[i].out_of_memory = false;
    }
    engine->worker_count = 1;
    engine->events = engine->reported_events = engine->used_sms = engine->used_groups = 0;
    for (unsigned i = 0; i < engine->model.partition_count; i++)
        partition_end_fetches(&engine->partitions[i]);
    if (engine->failed) engine_reset_groups(engine);
    engine->failed = NULL;
}

static void leave_chip(TimedLaunch *launch, uint64_t cycle) {
    Engine *engine = launch->engine;
    const uint64_t own = 1ULL << launch->grid;
    for (unsigned i = 0; i < launch->sm_count; i++)
        if (engine->sms[i].grids & own) sm_release(&engine->sms[i], launch->grid, cycle);
    if (!launch->has_ended) engine->failed = launch;
    engine->started &= ~own;
    engine->arriving &= ~own;
    engine->signalling &= ~own;
    placement_withdraw(launch);
    if (!engine->started) rest(engine);
}

bool engine_finish(TimedLaunch *launch, LaunchCounts *counts, Error *error) {
    Engine *engine = launch->engine;
    const Gpu *gpu = engine->model.gpu;
    const uint64_t end = last_cycle_of(launch) + gpu->fence.system;
    const bool collected = launches_collect_loads(engine);
    *counts = launch->counts;
    engine_wait_until(engine, end);
    counts->cycles = end - counts->start_cycle;
    counts->overhead_cycles = (uint64_t)gpu->launch.overhead + gpu->fence.system;
    counts->dirty_bytes_after = dirty_bytes(engine);
    count_units(gpu, counts->stations);
    station_collect(&counts->stations[STATION_BLOCK_START], &launch->dispatcher.busy);
    kept_code_add(launch);
    leave_chip(launch, end);

    Tally *sum = &engine->workers[0].tallies[launch->grid];
    for (unsigned i = 1; i < launch->worker_count; i++)
        tally_add(sum, &engine->workers[i].tallies[launch->grid]);
    stalls_settle(&engine->model.grids[launch->grid], sum);
    imprint_attach(engine, NULL);
    if (!tally_finish(sum, counts) || !collected) return error_no_memory(error);
    if (launch->control.imprint) imprint_finish(engine, launch->control.imprint, counts);
    return true;
}

bool engine_launch(Engine *engine, Workload *workload, const LaunchControl *control,
                   LaunchCounts *counts, Error *error) {
    *counts = (LaunchCounts){.start_cycle = engine->cycle};
    TimedLaunch *launch = engine_start(engine, workload, control,
                                       engine->cycle + engine->model.gpu->launch.overhead, error);
    if (!launch) return false;
    Advance advance = ADVANCE_PAUSED;
    while (advance == ADVANCE_PAUSED) advance = engine_advance(engine, NEVER, &launch, error);
    Error ignored;
    const bool ended = advance == ADVANCE_ENDED;
    return engine_finish(launch, counts, ended ? error : &ignored) && ended;
}
