#include <math.h>

#include "base/bits.h"
#include "device/jobs.h"
#include "device/state.h"

// How often memory is looked at for a job that polls, or for a kernel's children.
enum { LOOK_CYCLES = 1024 };

uint64_t schedule_cycles(const Schedule *schedule, double nanoseconds) {
    return (uint64_t)llround(gpu_cycles_of_ns(schedule->device->gpu, nanoseconds));
}

void jobs_remove(Jobs *jobs, const Job *job) {
    size_t kept = 0;
    VEC_FOR_EACH (each, jobs)
        if (*each != job) jobs->items[kept++] = *each;
    jobs->count = kept;
}

static bool is_sooner(Timer a, Timer b) {
    return a.cycle != b.cycle ? a.cycle < b.cycle : a.job->number < b.job->number;
}

void job_set_timer(Schedule *schedule, Job *job, JobState state, uint64_t cycle) {
    const Timer timer = {cycle, job};
    Timer *heap = schedule->timers.items;
    size_t at = schedule->timers.count++;
    for (; at > 0 && is_sooner(timer, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = timer;
    job->state = state;
}

static Timer take_timer(Schedule *schedule) {
    Timer *heap = schedule->timers.items;
    const size_t count = --schedule->timers.count;
    const Timer first = heap[0], last = heap[count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_sooner(heap[child + 1], heap[child]);
        if (!is_sooner(heap[child], last)) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

// Each list has room for every job, so that nothing fails later.
Job *job_create(Schedule *schedule, size_t bytes, Job *parent) {
    const size_t count = schedule->job_count + 1;
    const bool has_room =
        vec_reserve(&schedule->timers, count) && vec_reserve(&schedule->running, count) &&
        vec_reserve(&schedule->in_line, count) && vec_reserve(&schedule->polling, count);
    Job *job = has_room ? calloc(1, bytes) : NULL;
    if (!job) return NULL;
    job->number = ++schedule->created;
    job->order = parent ? parent->order : job->number;
    job->holders = 2;  // The schedule holds it too, until it is done.
    job->awaited = 1;
    job->parent = parent;
    if (parent) parent->children++;
    job->older = schedule->newest;
    *(job->older ? &job->older->newer : &schedule->oldest) = schedule->newest = job;
    schedule->job_count = count;
    return job;
}

static void note_end(const Schedule *schedule, Job *job, const Job *earlier) {
    const double signal_ns =
        job->when.stream == earlier->when.stream ? 0 : schedule->device->gpu->queue.signal_ns;
    job->ready = max_u64(job->ready, earlier->when.end + schedule_cycles(schedule, signal_ns));
}

bool job_follow(const Schedule *schedule, Job *job, Job *earlier) {
    if (!earlier) return true;
    if (earlier->state == JOB_DONE) {
        note_end(schedule, job, earlier);
        return true;
    }
    if (!vec_push(&earlier->followers, job)) return false;
    job->awaited++;
    return true;
}

void job_allow_early_start(Job *job, Job *leader) {
    if (leader && leader->kind == JOB_KERNEL && leader->state != JOB_DONE) job->leader = leader;
}

// From then on, the leader holds up only its end, as a child would.
static void start_early_if_free(Schedule *schedule, Job *job) {
    if (job->awaited != 1 || !job->leader || !job->leader->has_signalled) return;
    job->awaited = 0;
    job->children++;
    job->launch.is_held = true;
    job_set_timer(schedule, job, JOB_DUE, max_u64(job->ready, schedule->now));
}

// Its children might need the room that those would take.
void job_signal(Schedule *schedule, Job *job) {
    job->has_signalled = !job->has_children;
    VEC_FOR_EACH (follower, &job->followers) start_early_if_free(schedule, *follower);
}

void job_fall_back(Job *job) {
    job->awaited = 1;
    job->children--;
    job->launch.is_held = false;
    job->leader = NULL;
    job->state = JOB_QUEUED;
}

static void release(Schedule *schedule, Job *job) {
    if (--job->awaited == 0)
        job_set_timer(schedule, job, JOB_DUE, job->ready);
    else
        start_early_if_free(schedule, job);
}

static void lose_child(Schedule *schedule, Job *parent) {
    if (--parent->children == 0 && parent->state == JOB_PARENT)
        job_set_timer(schedule, parent, JOB_PARENT, schedule->now);
}

static void tell_follower(Schedule *schedule, Job *follower, const Job *ended) {
    if (follower->leader == ended) follower->leader = NULL;
    if (follower->launch.is_held) {
        kernel_let_go(schedule, follower);
        lose_child(schedule, follower);
        return;
    }
    note_end(schedule, follower, ended);
    release(schedule, follower);
}

void schedule_submit(Schedule *schedule, Job *job) {
    job->ready = max_u64(job->ready, job->parent ? schedule->now : schedule->host);
    schedule->kernel_count += job->kind == JOB_KERNEL;
    release(schedule, job);
}

void job_hold(Job **holder, Job *job) {
    if (job) job->holders++;
    if (*holder && --(*holder)->holders == 0) free(*holder);
    *holder = job;
}

static void unlist(Schedule *schedule, const Job *job) {
    *(job->older ? &job->older->newer : &schedule->oldest) = job->newer;
    *(job->newer ? &job->newer->older : &schedule->newest) = job->older;
    schedule->job_count--;
}

void job_cancel(Schedule *schedule, Job *job) {
    unlist(schedule, job);
    if (job->parent) job->parent->children--;
    free(job);
}

static void complete(Schedule *schedule, Job *job) {
    job->state = JOB_DONE;
    job->when.end = schedule->now;
    unlist(schedule, job);
    schedule->kernel_count -= job->kind == JOB_KERNEL;
    schedule->ended++;
    schedule->quiet_steps = 0;
    VEC_FOR_EACH (follower, &job->followers) tell_follower(schedule, *follower, job);
    vec_free(&job->followers);
    if (job->parent) lose_child(schedule, job->parent);
    device_record_until(schedule->device, schedule->oldest ? schedule->oldest->order : UINT64_MAX);
    schedule->ops->clear(job);
    job_hold(&job, NULL);
}

static void end(Schedule *schedule, Job *job) {
    const bool is_shown = job->kind == JOB_TRANSFER || job->kind == JOB_HOST;
    job->when.end = schedule->now;
    if (job->children) {
        job->state = JOB_PARENT;
        return;
    }
    if (is_shown && !schedule->is_dropping)
        device_record_activity(schedule->device,
                               &(Activity){job->activity, job->when, job->bytes, NULL});
    job->state = JOB_PARENT;
    schedule->ops->act(job);
    if (!job->children) complete(schedule, job);
}

// A memset and a copy within the device both take all of DRAM's time.
static uint64_t *engine_for(Schedule *schedule, ActivityKind activity) {
    return &schedule->engines_free[activity == ACTIVITY_FILL ? ACTIVITY_MOVE : activity];
}

CopyRates jobs_copy_rates(const Schedule *schedule) {
    CopyRates rates = {0};
    VEC_FOR_EACH (timer, &schedule->timers) {
        const Job *job = timer->job;
        if (job->kind != JOB_TRANSFER || job->state != JOB_ENDING || !job->cycles ||
            job->when.start > schedule->now)
            continue;
        const double rate = (double)job->bytes / (double)job->cycles;
        rates.dram += job->activity == ACTIVITY_MOVE ? 2 * rate : rate;
        if (job->activity == ACTIVITY_UPLOAD) rates.upload += rate;
        if (job->activity == ACTIVITY_DOWNLOAD) rates.download += rate;
    }
    return rates;
}

static void start(Schedule *schedule, Job *job, uint64_t limit) {
    job->when.start = schedule->now;
    switch (job->kind) {
        case JOB_KERNEL: kernel_start(schedule, job, limit); return;
        case JOB_POLL:
            job->state = JOB_RUNNING;
            schedule->polling.items[schedule->polling.count++] = job;
            return;
        case JOB_TRANSFER:
            if (!schedule->ops->start(job)) break;
            job->when.start = max_u64(schedule->now, *engine_for(schedule, job->activity));
            *engine_for(schedule, job->activity) = job->when.start + job->cycles;
            break;
        case JOB_HOST: job->has_returned = !schedule->ops->start(job); break;
        case JOB_DELAY: break;
    }
    job_set_timer(schedule, job, JOB_ENDING, job->when.start + job->cycles);
}

static bool end_a_poll(Schedule *schedule) {
    VEC_FOR_EACH (each, &schedule->polling) {
        Job *job = *each;
        if (!schedule->is_dropping && !schedule->ops->is_met(job)) continue;
        jobs_remove(&schedule->polling, job);
        job_set_timer(schedule, job, JOB_ENDING, schedule->now + job->cycles);
        return true;
    }
    return false;
}

static bool must_look(const Schedule *schedule) {
    VEC_FOR_EACH (job, &schedule->running)
        if ((*job)->has_children) return true;
    return schedule->polling.count > 0;
}

// False if the chip has nothing to do before the limit.
static bool run_chip(Schedule *schedule, uint64_t limit) {
    if (engine_is_idle(schedule->device->engine)) return false;
    const uint64_t look = round_up(schedule->now + 1, LOOK_CYCLES);
    if (look >= limit || !must_look(schedule)) return kernels_advance(schedule, limit);
    if (!kernels_advance(schedule, look)) schedule->now = look;
    for (size_t i = 0; i < schedule->running.count; i++)
        if (schedule->running.items[i]->has_children)
            schedule->ops->watch(schedule->running.items[i]);
    return true;
}

static bool is_held(const Job *job) {
    return job->kind == JOB_HOST && job->state == JOB_ENDING && !job->has_returned;
}

StepResult schedule_step(Schedule *schedule, uint64_t limit) {
    if (end_a_poll(schedule)) return STEP_WORKED;
    const uint64_t next = schedule->timers.count ? schedule->timers.items[0].cycle : UINT64_MAX;
    if (run_chip(schedule, min_u64(next, limit))) return STEP_WORKED;
    if (next == UINT64_MAX && engine_is_idle(schedule->device->engine)) return STEP_IDLE;
    if (next > limit || kernel_can_wait(schedule, schedule->timers.items, limit))
        return STEP_REACHED;
    if (is_held(schedule->timers.items[0].job)) return STEP_HELD;
    Job *job = take_timer(schedule).job;
    schedule->now = max_u64(schedule->now, next);
    if (job->state == JOB_DUE)
        start(schedule, job, limit);
    else if (job->state == JOB_RUNNING)
        kernel_take_turn(schedule, job);
    else
        end(schedule, job);
    return STEP_WORKED;
}

void schedule_return(Schedule *schedule, Job *job) {
    job->has_returned = true;
    if (job->state == JOB_OVERDUE)
        job_set_timer(schedule, job, JOB_ENDING, job->when.start + job->cycles);
}

bool schedule_pass_over(Schedule *schedule) {
    take_timer(schedule).job->state = JOB_OVERDUE;
    return schedule->timers.count || schedule->running.count;
}

void schedule_drop(Schedule *schedule, Error *cause) {
    schedule->is_dropping = true;
    kernels_stop(schedule, cause);
    device_record_until(schedule->device, UINT64_MAX);
}
