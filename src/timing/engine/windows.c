// The launches on the chip, window by window. In each, the SMs run first; then the memory
// partitions serve what they sent while their stores are committed and freed room gets new
// blocks. Within each of the two steps nothing depends on anything else, so threads change no
// result.
#include <inttypes.h>

#include "base/float_environment.h"
#include "timing/engine/launch.h"

// A window with fewer events takes less time than sharing it out would.
enum { EVENTS_WORTH_SHARING = 600, EVENTS_BETWEEN_REPORTS = 20000, COMMIT_TASK = 0 };
// Each part of a split commit reads all of the window's stores.
enum { THREADS_FOR_A_PART = 2 };

static Workload *workload_of(const TimedLaunch *launch) {
    return launch->engine->model.grids[launch->grid].workload;
}

static void run_group(void *context, unsigned index, unsigned member) {
    Engine *engine = context;
    groups_run(engine->groups, 1ULL << index, engine->sms, &engine->workers[member], engine->crew);
    commit_release_thread(engine, member);
}

// Placing blocks touches nothing that the partitions do, so it goes on beside them.
static void commit_and_refill(Engine *engine) {
    if (!engine->commit_parts) commit_window(engine);
    engine->has_refilled = !engine->failed && placement_refill(engine, engine->error);
}

// After the first come the partitions, and then the parts of a split commit.
static unsigned first_part_task(const Engine *engine) { return engine->model.partition_count + 2; }

static void run_memory_task(void *context, unsigned task, unsigned member) {
    Engine *engine = context;
    if (task == COMMIT_TASK)
        commit_and_refill(engine);
    else if (task >= first_part_task(engine))
        commit_part(engine, task - first_part_task(engine));
    else
        partitions_run(engine->partitions, 1ULL << (task - 1), engine->groups, engine->senders,
                       &engine->workers[member]);
}

static void run_sms(Engine *engine) {
    engine->active_groups = 0;
    for (unsigned i = 0; i < engine->used_groups; i++)
        engine->active_groups |= (uint64_t)(engine->groups[i].due < engine->model.window_end) << i;
    if (engine->is_sharing)
        crew_run(engine->crew, run_group, engine->active_groups);
    else
        groups_run(engine->groups, engine->active_groups, engine->sms, engine->workers, NULL);
}

static void run_memory(Engine *engine) {
    uint64_t active = 0;
    FOR_EACH_BIT (group, engine->active_groups) {
        const uint64_t receivers = engine->groups[group].receivers;
        FOR_EACH_BIT (receiver, receivers) engine->senders[receiver] |= 1ULL << group;
        active |= receivers;
    }
    if (engine->is_sharing) {
        const unsigned first = first_part_task(engine);
        engine->commit_parts =
            commit_split(engine, min_u32(engine->threads / THREADS_FOR_A_PART, 64 - first));
        const uint64_t parts = low_mask(first + engine->commit_parts) & ~low_mask(first);
        crew_run(engine->crew, run_memory_task, parts | active << 1 | 1 << COMMIT_TASK);
    } else {
        engine->commit_parts = 0;
        commit_and_refill(engine);
        partitions_run(engine->partitions, active, engine->groups, engine->senders,
                       engine->workers);
    }
    FOR_EACH_BIT (receiver, active) engine->senders[receiver] = 0;
}

// Of several faults in one window, the earliest is the one that a GPU would have met.
static bool check_faults(Engine *engine) {
    const Sm *first = NULL;
    FOR_EACH_BIT (group, engine->active_groups) {
        if (!engine->groups[group].has_fault) continue;
        FOR_EACH_BIT (index, engine->groups[group].active_sms) {
            const Sm *sm = &engine->sms[engine->groups[group].first_sm + index];
            if (sm->faulted && (!first || sm->faulted->time < first->faulted->time)) first = sm;
        }
    }
    if (!first) return !engine->failed;
    engine->failed = &engine->launches[first->faulted->grid];
    workload_of(engine->failed)->ops->fault(first->handles[first->faulted->index], engine->error);
    return false;
}

// Says where one of the remaining warps is.
static bool fail_at_live_warp(TimedLaunch *launch, ErrorCode code) {
    Engine *engine = launch->engine;
    engine->failed = launch;
    error_format(engine->error, code, "the launch was stopped after %" PRIu64 " blocks",
                 launch->blocks_done);
    for (unsigned i = 0; i < launch->sm_count; i++) {
        const Sm *sm = &engine->sms[i];
        FOR_EACH_BIT (index, engine->rooms[i].warps) {
            const Warp *warp = &sm->warps[index];
            if (warp->grid != launch->grid || warp->wait == WAIT_UNUSED ||
                warp->wait == WAIT_RETIRE)
                continue;
            workload_of(launch)->ops->fault(sm->handles[index], engine->error);
            engine->error->code = code;
            return false;
        }
    }
    return false;
}

static bool decide_on_sharing(Engine *engine, uint64_t window_events) {
    engine->is_sharing =
        window_events >= EVENTS_WORTH_SHARING && engine->threads > 1 && !engine->model.observers;
    if (!engine->is_sharing || engine->crew) return true;
    engine->worker_count = engine->threads;
    if (!launches_provide_tallies(engine)) return false;
    engine->crew = crew_start(engine->worker_count, engine);
    engine->is_sharing = engine->crew;
    return true;
}

static bool take_stock(Engine *engine) {
    uint64_t events = 0;
    bool is_short = false;
    for (unsigned i = 0; i < engine->worker_count; i++) {
        const Worker *worker = &engine->workers[i];
        is_short |= worker->out_of_memory;
        FOR_EACH_BIT (grid, engine->started) is_short |= worker->tallies[grid].out_of_memory;
        events += worker->work;
    }
    const uint64_t window_events = events - engine->events;
    engine->events = events;
    return (!is_short && decide_on_sharing(engine, window_events)) ||
           error_no_memory(engine->error);
}

// The SMs' own counts are quicker to add up, but do not tell launches apart.
static uint64_t instructions_of(const TimedLaunch *launch) {
    uint64_t totals[COUNTER_COUNT] = {0};
    if (launch->has_overlapped) launch_total(launch, totals);
    for (unsigned i = 0; !launch->has_overlapped && i < launch->sm_count; i++)
        totals[COUNT_INSTRUCTIONS] += sm_instructions(&launch->engine->sms[i]);
    return totals[COUNT_INSTRUCTIONS];
}

static bool report_progress(Engine *engine) {
    engine->reported_events = engine->events;
    FOR_EACH_BIT (grid, engine->started & ~engine->arriving) {
        TimedLaunch *launch = &engine->launches[grid];
        const LaunchControl *control = &launch->control;
        if (control->progress &&
            !control->progress(control->context, launch->blocks_done, instructions_of(launch)))
            return fail_at_live_warp(launch, ERROR_STOPPED);
    }
    return true;
}

// Traffic that stays within L2 counts for a little too, or a kernel that reuses its data well
// would be timed for long.
double engine_l2_fills(const Engine *engine) {
    enum { HITS_WORTH_A_FILL = 8 };
    uint64_t sectors = 0;
    for (unsigned i = 0; i < engine->model.partition_count; i++) {
        const Partition *partition = &engine->partitions[i];
        sectors += partition->controllers[0].sectors + partition->controllers[1].sectors;
        for (unsigned j = 0; j < partition->slice_count; j++)
            sectors += partition->slices[j].sectors / HITS_WORTH_A_FILL;
    }
    return (double)sectors * SECTOR_BYTES / (double)gpu_l2_bytes(engine->model.gpu);
}

// After the second mark no more blocks are placed. The rates of a launch that has shared the chip
// would not stand for the rest of it.
static void mark_sample(TimedLaunch *launch, Sample *sample) {
    Engine *engine = launch->engine;
    if (launch->blocks_placed == launch->block_count || launch->has_overlapped ||
        !sample_wants_mark(sample, launch->blocks_done, (uint64_t)launch->sm_count * launch->slots,
                           engine_l2_fills(engine)))
        return;
    SampleMark *mark = &sample->marks[sample->mark_count++];
    *mark = (SampleMark){.blocks = launch->blocks_done, .cycle = engine->model.window_end};
    launch_total(launch, mark->totals);
    if (sample->mark_count < COUNT_OF(sample->marks)) return;
    sample->timed_blocks = launch->block_count = launch->blocks_placed;
    engine->signalling = 0;
    placement_withdraw(launch);
}

static bool run_window(Engine *engine, uint64_t start) {
    Model *model = &engine->model;
    if (UNLIKELY(engine->channel_share) && start >= model->window_start)
        engine_book_copies(engine, model->window_end, start + model->window_cycles);
    model->window_start = start;
    model->window_end = start + model->window_cycles;
    model->first_exit = (model->window_start + model->l1_out) * TICKS_PER_CYCLE;
    model->exit_end = (model->window_end + model->l1_out) * TICKS_PER_CYCLE;
    run_sms(engine);
    run_memory(engine);
    if (!check_faults(engine) || !engine->has_refilled || !take_stock(engine)) return false;
    TimedLaunch *first = &engine->launches[lowest_bit(engine->started)];
    if (first->control.sample && engine->freed.count) mark_sample(first, first->control.sample);
    return true;
}

static uint64_t next_due(const Engine *engine) {
    uint64_t due = NEVER;
    for (unsigned i = 0; i < engine->used_groups; i++) due = min_u64(due, engine->groups[i].due);
    return due;
}

static TimedLaunch *next_to_arrive(Engine *engine) {
    TimedLaunch *next = NULL;
    FOR_EACH_BIT (grid, engine->arriving)
        if (!next || engine->launches[grid].first_cycle < next->first_cycle)
            next = &engine->launches[grid];
    return next;
}

static bool has_ended(const TimedLaunch *launch) {
    if (launch->blocks_done < launch->block_count) return false;
    for (unsigned i = 0; i < launch->sm_count; i++)
        if (sm_awaits_answers(&launch->engine->sms[i], launch->grid)) return false;
    return true;
}

static TimedLaunch *find_ended(Engine *engine) {
    FOR_EACH_BIT (grid, engine->started & ~engine->arriving & ~engine->placing)
        if (has_ended(&engine->launches[grid])) return &engine->launches[grid];
    return NULL;
}

// Nothing is due, so whichever launch has room is stuck, unless it is yet to be let go.
static Advance stand_still(Engine *engine) {
    TimedLaunch *stuck = &engine->launches[lowest_bit(engine->started)];
    bool any_is_held = false;
    FOR_EACH_BIT (grid, engine->started) {
        TimedLaunch *launch = &engine->launches[grid];
        if (engine->model.grids[grid].is_held) {
            any_is_held = true;
        } else if (launch->blocks_placed > launch->blocks_done) {
            stuck = launch;
            any_is_held = false;
            break;
        }
    }
    if (any_is_held) return ADVANCE_REACHED;
    fail_at_live_warp(stuck, ERROR_DEADLOCK);
    return ADVANCE_FAILED;
}

static Advance advance(Engine *engine, uint64_t limit, TimedLaunch **launch) {
    while (!(*launch = find_ended(engine))) {
        if (UNLIKELY(engine->signalling) && (*launch = dependents_take_signal(engine)))
            return ADVANCE_SIGNALLED;
        const uint64_t due = next_due(engine);
        TimedLaunch *next = next_to_arrive(engine);
        if (due == NEVER && !next) return stand_still(engine);
        if (min_u64(due, next ? next->first_cycle : NEVER) >= limit) return ADVANCE_REACHED;
        if (next && (due == NEVER || next->first_cycle < due + engine->model.window_cycles)) {
            if (!placement_admit(next, engine->error)) return ADVANCE_FAILED;
            continue;
        }
        if (!run_window(engine, due)) return ADVANCE_FAILED;
        if (engine->events - engine->reported_events >= EVENTS_BETWEEN_REPORTS)
            return report_progress(engine) ? ADVANCE_PAUSED : ADVANCE_FAILED;
    }
    (*launch)->has_ended = true;
    return ADVANCE_ENDED;
}

Advance engine_advance(Engine *engine, uint64_t limit, TimedLaunch **launch, Error *error) {
    if (!engine->started) return ADVANCE_REACHED;
    engine_apply_copies(engine);
    engine->error = error;
    if (engine->channel_share) engine->launches[lowest_bit(engine->started)].has_met_copies = true;
    const uint64_t environment = float_environment_enter();
    TimedLaunch *found = NULL;
    const Advance result = advance(engine, limit, &found);
    float_environment_leave(environment);
    if (found) *launch = found;
    if (result == ADVANCE_FAILED)
        *launch = engine->failed ? engine->failed : &engine->launches[lowest_bit(engine->started)];
    return result;
}

uint64_t engine_reached(const Engine *engine) { return engine->model.window_start; }
