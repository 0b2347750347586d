// The schedule's kernels, from their start to their last block.
#include "base/bits.h"
#include "device/dispatch.h"
#include "device/jobs.h"

// A kernel that runs without the model has no pace. If it may be waiting for other work, that gets
// this many cycles between its turns.
enum { UNTIMED_TURN_CYCLES = 50000, QUIET_STEPS = 8 };

static bool must_wait(const Schedule *schedule) {
    const Device *device = schedule->device;
    return dispatch_is_exclusive(device) ? schedule->running.count > 0
                                         : schedule->running.count == MOST_LAUNCHES_AT_ONCE;
}

static Interval until_now(const Schedule *schedule, const Job *job) {
    return (Interval){job->when.stream, job->when.start, schedule->now};
}

static void leave(Schedule *schedule, Job *job, uint64_t end) {
    job->dispatch = NULL;
    jobs_remove(&schedule->running, job);
    job_set_timer(schedule, job, JOB_ENDING, end);
    schedule->kernels_end = end;
    if (schedule->in_line.count == 0) return;
    Job *next = schedule->in_line.items[0];
    VEC_FOR_EACH (other, &schedule->in_line)
        if ((*other)->order < next->order) next = *other;
    jobs_remove(&schedule->in_line, next);
    job_set_timer(schedule, next, JOB_DUE, end);
}

// One that runs without the model has a timer, which ends it instead.
static void abandon(Schedule *schedule, Job *job, bool has_timer, Error *cause) {
    dispatch_abandon(job->dispatch, until_now(schedule, job), cause);
    job->dispatch = NULL;
    job->state = JOB_ENDING;
    jobs_remove(&schedule->running, job);
    if (!has_timer) job_set_timer(schedule, job, JOB_ENDING, schedule->now);
}

void kernels_stop(Schedule *schedule, Error *cause) {
    while (schedule->running.count) {
        Job *job = schedule->running.items[0];
        Error quiet = {.code = ERROR_STOPPED};
        abandon(schedule, job, job->dispatch->phase == PHASE_UNTIMED, cause ? cause : &quiet);
        cause = NULL;
    }
    VEC_FOR_EACH (job, &schedule->in_line) job_set_timer(schedule, *job, JOB_ENDING, schedule->now);
    schedule->in_line.count = 0;
}

static void fail_all(Schedule *schedule, const Error *error) {
    schedule_drop(schedule, NULL);
    schedule->ops->fail(error);
}

static void fail(Schedule *schedule, Job *job, Error *error) {
    abandon(schedule, job, false, error);
    fail_all(schedule, error);
}

static void finish(Schedule *schedule, Job *job) {
    Dispatch *dispatch = job->dispatch;
    Interval when = job->when;
    when.end = max_u64(schedule->now, when.start + job->cycles + dispatch->work_cycles) +
               schedule->ops->surcharge(job, dispatch->is_timed && dispatch->launch &&
                                                 !dispatch_sampled_blocks(dispatch));
    if (job->has_children) schedule->ops->watch(job);
    leave(schedule, job, when.end);
    schedule->device->turn = schedule->oldest->order;
    Error error;
    if (!dispatch_finish(dispatch, when, &error)) fail_all(schedule, &error);
}

// Only the model can hold a warp back.
static bool may_start_early(const Schedule *schedule, const Job *job) {
    return !must_wait(schedule) && !dispatch_is_exclusive(schedule->device) &&
           !job->launch.is_hidden && device_would_time(schedule->device, job->launch.kernel->name);
}

void kernel_let_go(const Schedule *schedule, Job *job) {
    job->launch.is_held = false;
    if (job->dispatch) dispatch_let_go(job->dispatch, schedule->now + job->cycles - schedule->lead);
}

// Later work starts at a timer, or no sooner than the limit.
static uint64_t free_cycles(const Schedule *schedule, const Job *job, uint64_t limit) {
    if (schedule->running.count || schedule->polling.count || job->has_children ||
        job->launch.is_held || jobs_copy_rates(schedule).dram > 0)
        return 0;
    if (schedule->timers.count) limit = min_u64(limit, schedule->timers.items[0].cycle);
    return limit == UINT64_MAX ? limit : limit - min_u64(limit, schedule->now + job->cycles);
}

// If a kernel starts just before the host's time, there is no telling yet whether it will have the
// chip to itself. It loses nothing by being simulated later.
bool kernel_can_wait(const Schedule *schedule, const Timer *timer, uint64_t limit) {
    const Device *device = schedule->device;
    const Job *job = timer->job;
    if (limit != schedule->host || job->kind != JOB_KERNEL || job->state != JOB_DUE ||
        schedule->running.count || schedule->is_dropping)
        return false;
    const uint64_t longest = reuse_longest_cycles(device->reuse);
    return device->settings.sample || (longest && limit <= timer->cycle + job->cycles + longest);
}

void kernel_start(Schedule *schedule, Job *job, uint64_t limit) {
    if (job->launch.is_held && !may_start_early(schedule, job)) {
        job_fall_back(job);
        return;
    }
    if (!schedule->is_dropping && must_wait(schedule)) {
        job->state = JOB_IN_LINE;
        schedule->in_line.items[schedule->in_line.count++] = job;
        return;
    }
    if (dispatch_is_exclusive(schedule->device) && schedule->now < schedule->kernels_end) {
        job_set_timer(schedule, job, JOB_DUE, schedule->kernels_end);
        return;
    }
    if (schedule->is_dropping || !schedule->ops->start(job)) {
        leave(schedule, job, schedule->now);
        return;
    }
    const bool was_idle = engine_is_idle(schedule->device->engine);
    const uint64_t first = schedule->now + job->cycles;
    job->launch.stream = job->when.stream;
    job->launch.free_cycles = free_cycles(schedule, job, limit);
    Error error;
    Dispatch *dispatch =
        dispatch_start(schedule->device, &job->launch, first - schedule->lead, job->order, &error);
    if (!dispatch) {
        leave(schedule, job, schedule->now);
        fail_all(schedule, &error);
        return;
    }
    if (was_idle) schedule->lead = first - dispatch->first_cycle;
    dispatch->owner = job;
    job->dispatch = dispatch;
    job->state = JOB_RUNNING;
    schedule->running.items[schedule->running.count++] = job;
    if (dispatch->phase == PHASE_UNTIMED) job_set_timer(schedule, job, JOB_RUNNING, schedule->now);
}

// Returns whether any block has ended since the last call.
static bool note_progress(Schedule *schedule) {
    uint64_t blocks = 0;
    VEC_FOR_EACH (job, &schedule->running) blocks += (*job)->dispatch->blocks_done;
    const bool has_progressed = blocks != schedule->blocks_done;
    schedule->blocks_done = blocks;
    schedule->quiet_steps = has_progressed ? 0 : schedule->quiet_steps + 1;
    return has_progressed;
}

void kernel_take_turn(Schedule *schedule, Job *job) {
    Error error;
    if (!dispatch_run(job->dispatch, &error)) {
        fail(schedule, job, &error);
    } else if (job->dispatch->phase == PHASE_DONE) {
        finish(schedule, job);
    } else if (job->dispatch->phase == PHASE_UNTIMED) {
        const Kernel *kernel = job->launch.kernel;
        const bool gives_way =
            !note_progress(schedule) && kernel_may_poll(kernel) && kernel_is_steered(kernel);
        if (job->has_children) schedule->ops->watch(job);
        job_set_timer(schedule, job, JOB_RUNNING,
                      schedule->now + (gives_way ? UNTIMED_TURN_CYCLES : 0));
    }
}

// The lead may be negative, so sums with it wrap round.
bool kernels_advance(Schedule *schedule, uint64_t limit) {
    Engine *engine = schedule->device->engine;
    const int64_t engines_limit = (int64_t)(limit - schedule->lead);
    TimedLaunch *launch = NULL;
    Error error;
    engine_set_copy_rates(engine, jobs_copy_rates(schedule));
    const Advance advance = engine_advance(
        engine, limit == UINT64_MAX ? limit : (uint64_t)(engines_limit > 0 ? engines_limit : 0),
        &launch, &error);
    if (advance == ADVANCE_REACHED) return false;
    if (advance != ADVANCE_ENDED) {
        const int64_t reached = (int64_t)(engine_reached(engine) + schedule->lead);
        if (reached > (int64_t)schedule->now) schedule->now = (uint64_t)reached;
    }
    if (advance == ADVANCE_PAUSED) {
        note_progress(schedule);
        return true;
    }
    Dispatch *dispatch = engine_launch_context(launch);
    Job *job = dispatch->owner;
    if (advance == ADVANCE_SIGNALLED)
        job_signal(schedule, job);
    else if (advance == ADVANCE_FAILED || !dispatch_leave_chip(dispatch, &error))
        fail(schedule, job, &error);
    else if (dispatch->phase == PHASE_DONE)
        finish(schedule, job);
    else
        job_set_timer(schedule, job, JOB_RUNNING, schedule->now);
    return true;
}

bool schedule_is_quiet(const Schedule *schedule) {
    if (schedule->quiet_steps < QUIET_STEPS) return false;
    VEC_FOR_EACH (job, &schedule->running)
        if ((*job)->dispatch->launch && kernel_may_poll((*job)->launch.kernel)) return true;
    return false;
}

bool schedule_repeats_itself(const Schedule *schedule, Map *states) {
    bool repeats = true;
    VEC_FOR_EACH (job, &schedule->running) {
        Launch *launch = (*job)->dispatch->launch;
        repeats &= launch && launch_repeats_itself(launch, states);
    }
    return repeats;
}

bool job_has_warps(const Job *job) {
    return !job->dispatch->on_chip || engine_has_placed(job->dispatch->on_chip);
}

uint32_t job_grid_number(const Job *job) { return launch_number(job->dispatch->launch); }
