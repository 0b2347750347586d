// One launch, window by window. In each, the SMs run first; then the memory partitions serve what
// they sent while their stores are committed; then freed slots get new blocks. Within each of the
// first two steps nothing depends on anything else, so threads change no result.
#include <inttypes.h>

#include "gpu/occupancy.h"
#include "ops/op.h"
#include "timing/chip.h"
#include "timing/crew.h"

// A window with fewer events takes less time than sharing it out would.
enum { EVENTS_WORTH_SHARING = 600, EVENTS_BETWEEN_REPORTS = 20000, COMMIT_TASK = 0 };

typedef struct Run {
    Engine *engine;
    const LaunchControl *control;
    unsigned sm_count, group_count, slots;
    Port dispatcher;
    uint64_t block_count, blocks_placed, blocks_done;
    VEC(FreeSlot) freed;

    Crew *crew;
    unsigned worker_count;  // That have tallies for this launch.
    bool is_sharing;
    uint64_t events, reported_events;

    uint64_t active_groups;
    uint64_t senders[MAX_PARTITIONS];  // For each partition, the groups with requests for it.
    bool commit_failed;
    Error *error;
} Run;

static void run_group(void *context, unsigned index, unsigned member) {
    const Run *run = context;
    Engine *engine = run->engine;
    group_run(&engine->groups[index], &engine->sms[index * GROUP_SMS], &engine->workers[member]);
}

static void commit(Run *run) {
    uint16_t sms[MAX_GROUPS * GROUP_SMS];
    unsigned count = 0;
    FOR_EACH_BIT (group, run->active_groups)
        FOR_EACH_BIT (sm, run->engine->groups[group].active_sms)
            sms[count++] = (uint16_t)(group * GROUP_SMS + sm);
    Workload *workload = run->engine->model.workload;
    run->commit_failed = count > 0 && !workload->ops->commit(workload, sms, count, run->error);
    if (UNLIKELY(run->engine->model.observers))
        model_tell(&run->engine->model, &(Event){.kind = EVENT_COMMIT});
}

static void run_memory_task(void *context, unsigned task, unsigned member) {
    Run *run = context;
    if (task == COMMIT_TASK) {
        commit(run);
        return;
    }
    const unsigned index = task - 1;
    Partition *partition = &run->engine->partitions[index];
    Worker *worker = &run->engine->workers[member];
    Mailbox *mailboxes[MAX_GROUPS];
    unsigned count = 0;
    FOR_EACH_BIT (sender, run->senders[index])
        mailboxes[count++] = &run->engine->groups[sender].outbox[index];
    partition_run(partition, worker, mailboxes, count);
}

static void run_tasks(Run *run, CrewTask *task, uint64_t tasks) {
    if (run->is_sharing)
        crew_run(run->crew, task, tasks);
    else
        FOR_EACH_BIT (index, tasks) task(run, (unsigned)index, 0);
}

static void run_sms(Run *run) {
    Engine *engine = run->engine;
    run->active_groups = 0;
    for (unsigned i = 0; i < run->group_count; i++)
        run->active_groups |= (uint64_t)(engine->groups[i].due < engine->model.window_end) << i;
    run_tasks(run, run_group, run->active_groups);
}

static void run_memory(Run *run) {
    uint64_t active = 0;
    FOR_EACH_BIT (group, run->active_groups) {
        const uint64_t receivers = run->engine->groups[group].receivers;
        FOR_EACH_BIT (receiver, receivers) run->senders[receiver] |= 1ULL << group;
        active |= receivers;
    }
    run_tasks(run, run_memory_task, active << 1 | 1 << COMMIT_TASK);
    FOR_EACH_BIT (receiver, active) run->senders[receiver] = 0;
}

static void place_block(Run *run, FreeSlot slot) {
    const Model *model = &run->engine->model;
    if (run->blocks_placed == run->block_count) return;
    const uint64_t start =
        port_take(&run->dispatcher, slot.cycle, ticks_of(model->gpu->launch.block_interval));
    sm_place_block(&run->engine->sms[slot.sm], slot.slot, run->blocks_placed++, start);
}

static int compare_slots(const void *left, const void *right) {
    const FreeSlot *a = left, *b = right;
    if (a->cycle != b->cycle) return a->cycle < b->cycle ? -1 : 1;
    return a->sm != b->sm ? a->sm - b->sm : a->slot - b->slot;
}

static bool refill_slots(Run *run) {
    const Model *model = &run->engine->model;
    run->freed.count = 0;
    FOR_EACH_BIT (index, run->active_groups) {
        Group *group = &run->engine->groups[index];
        VEC_FOR_EACH (slot, &group->freed)
            if (!vec_push(&run->freed, *slot)) return error_no_memory(run->error);
        group->freed.count = 0;
    }
    run->blocks_done += run->freed.count;
    if (run->freed.count > 1)
        qsort(run->freed.items, run->freed.count, sizeof(FreeSlot), compare_slots);
    VEC_FOR_EACH (slot, &run->freed) {
        slot->cycle = max_u64(slot->cycle + model->gpu->launch.block_latency, model->window_end);
        place_block(run, *slot);
    }
    return true;
}

// Of several faults in one window, the earliest is the one that a GPU would have met.
static bool check_faults(const Run *run) {
    const Engine *engine = run->engine;
    const Warp *first = NULL;
    FOR_EACH_BIT (group, run->active_groups) {
        if (!engine->groups[group].has_fault) continue;
        FOR_EACH_BIT (sm, engine->groups[group].active_sms) {
            const Warp *warp = engine->sms[group * GROUP_SMS + sm].faulted;
            if (warp && (!first || warp->time < first->time)) first = warp;
        }
    }
    if (first) engine->model.workload->ops->fault(first->handle, run->error);
    return !first && !run->commit_failed;
}

// Says where one of the remaining warps is.
static bool fail_at_live_warp(const Run *run, ErrorCode code) {
    const Model *model = &run->engine->model;
    error_format(run->error, code, "the launch was stopped after %" PRIu64 " blocks",
                 run->blocks_done);
    for (const Sm *sm = run->engine->sms; sm < run->engine->sms + run->sm_count; sm++) {
        for (const Warp *warp = sm->warps; warp < sm->warps + run->slots * model->block_warps;
             warp++) {
            if (warp->wait == WAIT_UNUSED || warp->wait == WAIT_RETIRE) continue;
            model->workload->ops->fault(warp->handle, run->error);
            run->error->code = code;
            return false;
        }
    }
    return false;
}

static void decide_on_sharing(Run *run, uint64_t window_events) {
    Engine *engine = run->engine;
    run->is_sharing =
        window_events >= EVENTS_WORTH_SHARING && engine->threads > 1 && !engine->model.observers;
    if (!run->is_sharing || run->crew) return;
    while (
        run->worker_count < engine->threads &&
        tally_start(&engine->workers[run->worker_count].tally, engine->model.workload->site_count))
        engine->workers[run->worker_count++].work = 0;
    run->crew = crew_start(run->worker_count, run);
    run->is_sharing = run->crew;
}

static bool take_stock(Run *run) {
    uint64_t events = 0;
    for (unsigned i = 0; i < run->worker_count; i++) {
        if (run->engine->workers[i].tally.out_of_memory) return error_no_memory(run->error);
        events += run->engine->workers[i].work;
    }
    decide_on_sharing(run, events - run->events);
    run->events = events;
    if (!run->control->progress || events - run->reported_events < EVENTS_BETWEEN_REPORTS)
        return true;

    run->reported_events = events;
    uint64_t instructions = 0;
    for (unsigned i = 0; i < run->sm_count; i++) instructions += run->engine->sms[i].instructions;
    return run->control->progress(run->control->context, run->blocks_done, instructions) ||
           fail_at_live_warp(run, ERROR_STOPPED);
}

static double l2_fills(const Engine *engine) {
    uint64_t sectors = 0;
    for (unsigned i = 0; i < engine->model.partition_count; i++)
        for (unsigned j = 0; j < engine->partitions[i].slice_count; j++)
            sectors += engine->partitions[i].slices[j].sectors;
    return (double)sectors * SECTOR_BYTES / (double)gpu_l2_bytes(engine->model.gpu);
}

// After the second mark no more blocks are placed.
static void mark_sample(Run *run, Sample *sample) {
    const Engine *engine = run->engine;
    if (run->blocks_placed == run->block_count ||
        !sample_wants_mark(sample, run->blocks_done, (uint64_t)run->sm_count * run->slots,
                           l2_fills(engine)))
        return;
    SampleMark *mark = &sample->marks[sample->mark_count++];
    *mark = (SampleMark){.blocks = run->blocks_done, .cycle = engine->model.window_end};
    for (unsigned i = 0; i < run->worker_count; i++)
        tally_total(&engine->workers[i].tally, mark->totals);
    if (sample->mark_count == COUNT_OF(sample->marks))
        sample->timed_blocks = run->block_count = run->blocks_placed;
}

static uint64_t next_due(const Run *run) {
    uint64_t due = NEVER;
    for (unsigned i = 0; i < run->group_count; i++) due = min_u64(due, run->engine->groups[i].due);
    return due;
}

static bool run_windows(Run *run, uint64_t first_cycle) {
    Model *model = &run->engine->model;
    for (unsigned slot = 0; slot < run->slots; slot++)
        for (unsigned sm = 0; sm < run->sm_count; sm++)
            place_block(run, (FreeSlot){first_cycle, (uint16_t)sm, (uint16_t)slot});

    for (uint64_t due; (due = next_due(run)) != NEVER;) {
        model->window_start = due;
        model->window_end = due + model->window_cycles;
        run_sms(run);
        run_memory(run);
        if (!check_faults(run) || !refill_slots(run) || !take_stock(run)) return false;
        if (run->control->sample && run->freed.count) mark_sample(run, run->control->sample);
    }
    return run->blocks_done == run->block_count || fail_at_live_warp(run, ERROR_DEADLOCK);
}

// Drops whatever a fault left behind.
static void reset_group(Group *group) {
    for (unsigned i = 0; i < MAX_PARTITIONS; i++) group->outbox[i].count = 0;
    for (unsigned i = 0; i < GROUP_SMS; i++) group->sm_due[i] = NEVER;
    group->due = NEVER;
    group->freed.count = 0;
    group->has_fault = false;
}

static bool prepare(Run *run, Workload *workload, LaunchCounts *counts) {
    Engine *engine = run->engine;
    Model *model = &engine->model;
    const Gpu *gpu = model->gpu;
    const Occupancy occupancy =
        gpu_occupancy(gpu, (BlockNeeds){workload->block_threads, workload->thread_registers,
                                        workload->shared_bytes, workload->carveout_percent});
    if (occupancy.blocks == 0 || workload->block_threads == 0 ||
        workload->block_threads > MAX_BLOCK_WARPS * WARP_LANES) {
        return error_set(run->error, ERROR_RESOURCES,
                         "a block of %u threads with %u registers each and %u bytes of shared "
                         "memory does not fit an SM of the %s",
                         workload->block_threads, workload->thread_registers,
                         workload->shared_bytes, gpu->chip.name);
    }
    if (workload->site_count > MAX_SITES)
        return error_set(run->error, ERROR_UNSUPPORTED, "a kernel is limited to %d instructions",
                         MAX_SITES);
    counts->blocks_per_sm = occupancy.blocks;
    counts->carveout_bytes = occupancy.carveout_bytes;
    model->workload = workload;
    model->launch_id = run->control->launch_id;
    model->block_warps = (uint32_t)divide_up(workload->block_threads, WARP_LANES);
    model->local_frame_bytes = round_up(workload->local_bytes, WORD_BYTES) * WARP_LANES;

    run->sm_count = (unsigned)min_u64(gpu->sm.count, max_u64(workload->block_count, 1));
    run->group_count = (unsigned)divide_up(run->sm_count, GROUP_SMS);
    run->slots = (unsigned)min_u64(occupancy.blocks,
                                   max_u64(divide_up(workload->block_count, run->sm_count), 1));
    for (unsigned i = 0; i < run->group_count; i++) reset_group(&engine->groups[i]);
    for (unsigned i = 0; i < run->sm_count; i++)
        if (!sm_prepare(&engine->sms[i], run->slots, gpu_l1_lines(gpu, occupancy.carveout_bytes),
                        run->error))
            return false;

    engine->workers[0].work = 0;
    run->worker_count = 1;
    if (!tally_start(&engine->workers[0].tally, workload->site_count) ||
        !vec_reserve(&counts->slice_sectors, gpu->l2.slices) ||
        !vec_reserve(&counts->controller_sectors, gpu->dram.controllers))
        return error_no_memory(run->error);
    return workload->ops->prepare(workload, run->sm_count, run->slots, run->error);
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
    stations[STATION_BLOCK_LAUNCH].units = 1;
    stations[STATION_ISSUE].units = stations[STATION_PIPES].units =
        (uint64_t)gpu->sm.count * gpu->sm.schedulers;
    stations[STATION_L1].units = stations[STATION_SM_EXIT].units =
        stations[STATION_SM_RETURN].units = gpu->sm.count;
    stations[STATION_L2].units = stations[STATION_L2_ATOMICS].units = gpu->l2.slices;
    stations[STATION_FABRIC].units = gpu->fabric.partitions > 1 ? gpu->dram.controllers : 0;
    stations[STATION_WRITE_BACKLOG].units = gpu->dram.controllers;
    stations[STATION_DRAM].units = channels;
    stations[STATION_DRAM_BANKS].units = channels * gpu->dram.banks;
    stations[STATION_HOST_LINK].units = 2;
}

static bool collect(Run *run, uint64_t last_cycle, LaunchCounts *counts) {
    Engine *engine = run->engine;
    const Gpu *gpu = engine->model.gpu;
    for (unsigned i = 0; i < run->sm_count; i++)
        last_cycle = max_u64(last_cycle, engine->sms[i].last_cycle);
    engine->cycle = last_cycle + gpu->fence.system;
    counts->cycles = engine->cycle - counts->start_cycle;
    counts->overhead_cycles = (uint64_t)gpu->launch.overhead + gpu->fence.system;

    count_units(gpu, counts->stations);
    station_collect(&counts->stations[STATION_BLOCK_LAUNCH], &run->dispatcher.busy);
    counts->slice_sectors.count = gpu->l2.slices;
    counts->controller_sectors.count = gpu->dram.controllers;
    for (unsigned i = 0; i < run->sm_count; i++) sm_collect(&engine->sms[i], counts);
    for (unsigned i = 0; i <= engine->model.partition_count; i++)
        partition_collect(&engine->partitions[i], counts);
    counts->dirty_bytes_after = dirty_bytes(engine);

    for (unsigned i = 1; i < run->worker_count; i++)
        tally_add(&engine->workers[0].tally, &engine->workers[i].tally);
    return tally_finish(&engine->workers[0].tally, counts);
}

bool engine_launch(Engine *engine, Workload *workload, const LaunchControl *control,
                   LaunchCounts *counts, Error *error) {
    engine_apply_copies(engine);
    *counts =
        (LaunchCounts){.start_cycle = engine->cycle, .dirty_bytes_before = dirty_bytes(engine)};
    Run run = {
        .engine = engine, .control = control, .block_count = workload->block_count, .error = error};
    if (!prepare(&run, workload, counts)) return false;

    const uint64_t first_cycle = engine->cycle + engine->model.gpu->launch.overhead;
    const uint64_t environment = op_enter_float_environment();
    const bool finished = run_windows(&run, first_cycle);
    crew_stop(run.crew);
    vec_free(&run.freed);
    const bool collected = collect(&run, finished ? first_cycle : engine->model.window_end, counts);
    op_leave_float_environment(environment);
    return finished && (collected || error_no_memory(error));
}
