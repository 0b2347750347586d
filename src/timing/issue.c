// Issuing one warp's instructions against its scoreboard, for as long as it can go on.
//
// A warp runs a little ahead of its SM's clock. It books its scheduler and pipes as of the clock,
// not as of its own time, so the gaps between its dependent instructions stay free for others.
#include "timing/sm.h"

// How far ahead: more is faster to simulate, and less fair among warps.
enum { RUN_AHEAD_CYCLES = 48 };
enum { FETCH_AHEAD_CYCLES = 96 };

static inline uint64_t latest_operand(const Step *step, const uint64_t *scoreboard) {
    const uint16_t *at = step->registers;
    if (LIKELY(step->read_count + step->write_count == USUAL_STEP_REGISTERS))
        return max_u64(max_u64(scoreboard[at[0]], scoreboard[at[1]]),
                       max_u64(scoreboard[at[2]], scoreboard[at[3]]));
    uint64_t latest = 0;
    for (unsigned i = 0; i < (unsigned)step->read_count + step->write_count; i++)
        latest = max_u64(latest, scoreboard[at[i]]);
    return latest;
}

// Code streams into the SM just ahead of the first warp to reach it. Returns when the step is
// there.
static uint64_t fetch_code(Sm *sm, const Step *step) {
    sm->unfetched = (uintptr_t)(step + 1);
    port_take(&sm->fetch_port, sm->now - min_u64(sm->now, FETCH_AHEAD_CYCLES),
              step->cost.issues * sm->model->fetch_interval);
    return port_free_cycle(&sm->fetch_port);
}

static inline uint64_t result_time(const Gpu *gpu, Cost cost, uint64_t issued) {
    const uint32_t latency =
        gpu->pipes[cost.pipe].latency + cost.depth * gpu->pipes[PIPE_ALU].latency;
    return issued + max_u32(latency, cost.issues);
}

// What a walk needs at each step, copied so that it can stay in the host's registers.
typedef struct Walk {
    const Model *model;
    SiteTally *sites;
    Port issue, *pipes;
    uint64_t now;
} Walk;

// Returns the cycle at which the step issues, given that its operands are there at `time`.
static inline uint64_t book(Walk *walk, const Step *step, uint64_t time) {
    const Cost cost = step->cost;
    const bool is_access = step->kind == STEP_MEMORY || step->kind == STEP_ASYNC_COPY;
    walk->sites[step->site].instructions += cost.issues;
    time = max_u64(time, port_take(&walk->issue, walk->now, (Ticks)cost.issues * TICKS_PER_CYCLE));
    if (is_access) return time;
    return max_u64(time, port_take(&walk->pipes[cost.pipe], walk->now,
                                   cost.units * walk->model->pipe_intervals[cost.pipe]));
}

// Times steps up to the one that ends the run. Returns false if the warp must wait before that.
static bool walk_run(Sm *sm, Warp *warp) {
    Scheduler *scheduler = &sm->schedulers[warp->scheduler];
    Walk walk = {sm->model, sm->worker->tally.sites.items, scheduler->issue, scheduler->pipes,
                 sm->now};
    uint64_t *scoreboard = warp->scoreboard;
    uint64_t time = warp->time;
    const Step *step = warp->step;
    for (;; step++) {
        const uint64_t latest = latest_operand(step, scoreboard);
        if (latest >= PENDING) {
            warp->wait = WAIT_LOAD;
            warp->awaited = latest;
            break;
        }
        const Cost cost = step->cost;
        const bool computes = step->kind == STEP_COMPUTE;
        if (cost.issues == 0 && computes) {
            mark_written(step, scoreboard, latest);
            continue;
        }
        const uint64_t ready = max_u64(latest >> SITE_BITS, time);
        walk.sites[latest & (MAX_SITES - 1)].stall_cycles += ready - time;
        time = ready;
        if (time > walk.now + RUN_AHEAD_CYCLES) {
            sm_wake(sm, warp, time);
            break;
        }
        if (UNLIKELY((uintptr_t)step >= sm->unfetched)) time = max_u64(time, fetch_code(sm, step));
        time = book(&walk, step, time);
        if (!computes) {
            warp->has_issued = true;
            break;
        }
        mark_written(step, scoreboard,
                     ready_at(result_time(walk.model->gpu, cost, time), step->site));
        time += cost.issues;
    }
    sm->instructions += (walk.issue.busy - scheduler->issue.busy) / TICKS_PER_CYCLE;
    scheduler->issue = walk.issue;
    warp->step = step;
    warp->time = time;
    return warp->has_issued;
}

static void check_fence(Sm *sm, Warp *warp) {
    const Gpu *gpu = sm->model->gpu;
    const unsigned argument = warp->waiting_step->argument, scope = argument & SCOPE_MASK;
    const bool is_far_release = scope != SCOPE_BLOCK && argument & FENCE_RELEASE;
    if (is_far_release && warp->stores > 0) return;

    // A fence goes down the same pipe as stores do, after them.
    const uint64_t start =
        max_u64(warp->time - warp->waiting_step->cost.issues, warp->next_access / TICKS_PER_CYCLE);
    const uint32_t least = !is_far_release      ? gpu->fence.block
                           : scope == SCOPE_GPU ? gpu->fence.gpu
                                                : gpu->fence.system;
    const uint64_t stored =
        is_far_release ? warp->last_acknowledgement + gpu->fence.after_stores : warp->last_store;
    const uint64_t done = max_u64(start + least, stored);
    if (scope != SCOPE_BLOCK && argument & FENCE_ACQUIRE) sm_invalidate_l1(sm, done);
    sm_resume(sm, warp, done);
}

static void check_groups(Sm *sm, Warp *warp) {
    const CopyGroups *groups = &sm->copy_groups[warp->index];
    uint64_t ready = 0;
    for (unsigned age = warp->waiting_step->argument + 1U; age < ASYNC_GROUPS; age++) {
        const unsigned group = (groups->open - age) % ASYNC_GROUPS;
        if (groups->unanswered[group]) return;
        ready = max_u64(ready, groups->ready[group]);
    }
    sm_resume(sm, warp, ready);
}

static void check_acquire(Sm *sm, Warp *warp) {
    const uint64_t latest = latest_operand(warp->waiting_step, warp->scoreboard);
    if (latest >= PENDING) return;
    sm_invalidate_l1(sm, latest >> SITE_BITS);
    sm_resume(sm, warp, latest >> SITE_BITS);
}

void sm_recheck(Sm *sm, Warp *warp) {
    const Tokens *tokens = &sm->tokens[warp->block];
    switch ((Wait)warp->wait) {
        case WAIT_FENCE: check_fence(sm, warp); break;
        case WAIT_ACQUIRE: check_acquire(sm, warp); break;
        case WAIT_ASYNC: check_groups(sm, warp); break;
        case WAIT_TOKEN:
            if (!tokens->unanswered[warp->awaited])
                sm_resume(sm, warp, tokens->ready[warp->awaited]);
            break;
        case WAIT_RETIRE:
            if (warp->loads == 0) sm_retire(sm, warp);
            break;
        default: break;
    }
}

// Returns when the last of them goes on.
static uint64_t wake_from_barrier(Sm *sm, const Warp *waker, uint32_t wake, uint64_t cycle) {
    Warp *block_warps = &sm->warps[waker->block * sm->model->block_warps];
    Ticks release = (cycle + sm->model->gpu->sm.barrier_latency) * TICKS_PER_CYCLE;
    FOR_EACH_BIT (index, wake) {
        if (block_warps[index].wait != WAIT_BARRIER) continue;
        release += sm->model->barrier_interval;
        sm_resume(sm, &block_warps[index], release / TICKS_PER_CYCLE);
    }
    return (release + sm->model->barrier_interval) / TICKS_PER_CYCLE;
}

// What the step that ends a run does to time, apart from its accesses. May set the warp waiting.
static void follow_kind(Sm *sm, Warp *warp, const Step *step, const Effect *effect,
                        uint64_t issued) {
    const Gpu *gpu = sm->model->gpu;
    switch ((StepKind)step->kind) {
        case STEP_CONTROL:
            if (effect->next != step + 1)
                warp->time = max_u64(warp->time, issued + gpu->pipes[PIPE_BRANCH].latency);
            break;
        case STEP_MEMORY:
            if (step->argument & FENCE_ACQUIRE && (step->argument & SCOPE_MASK) != SCOPE_BLOCK)
                warp->wait = WAIT_ACQUIRE;
            break;
        case STEP_FENCE: warp->wait = WAIT_FENCE; break;
        case STEP_ASYNC_COMMIT: sm->copy_groups[warp->index].open++; break;
        case STEP_ASYNC_WAIT: warp->wait = WAIT_ASYNC; break;
        case STEP_TOKEN_ARRIVE: loads_attach_token(sm, warp, effect->token); break;
        case STEP_TOKEN_WAIT:
            warp->wait = WAIT_TOKEN;
            warp->awaited = effect->token;
            break;
        case STEP_COMPUTE:
        case STEP_BARRIER:
        case STEP_ASYNC_COPY: break;
    }
}

static bool uses_lsu(const Step *step) {
    return step->kind == STEP_MEMORY || step->kind == STEP_ASYNC_COPY;
}

// A load or a store whose lanes are all switched off still takes its turn in L1.
static void finish_without_access(Sm *sm, Warp *warp, const Step *step, uint64_t issued) {
    uint64_t ready = result_time(sm->model->gpu, step->cost, issued);
    if (uses_lsu(step) && step->cost.issues) {
        ready = port_take(&sm->l1_port, sm->now, TICKS_PER_CYCLE) + sm->model->gpu->shared.latency;
        gate_update(sm);
    }
    mark_written(step, warp->scoreboard, ready_at(ready, step->site));
}

// Executes the run. Returns whether the warp can go straight on.
static bool finish_run(Sm *sm, Warp *warp) {
    const Model *model = sm->model;
    const Step *step = warp->waiting_step = warp->step;
    const uint64_t issued = warp->time;
    Effect effect;
    model->workload->ops->advance(warp->handle, issued, &effect);
    warp->has_issued = false;
    warp->step = effect.next;
    warp->time = issued + step->cost.issues;
    if (UNLIKELY(effect.outcome == OUTCOME_FAULT)) {
        sm->faulted = warp;
        sm->group->has_fault = true;
        return false;
    }
    if (UNLIKELY(effect.outcome == OUTCOME_RETRY)) {
        warp->has_issued = effect.next == step;
        sm_resume(sm, warp, model->window_end);
        return false;
    }

    if (effect.access_count)
        lsu_issue(sm, warp, step, &effect);
    else
        finish_without_access(sm, warp, step, issued);
    if (UNLIKELY(effect.sleep)) warp->time += (uint64_t)gpu_cycles_of_ns(model->gpu, effect.sleep);
    follow_kind(sm, warp, step, &effect, issued);
    if (effect.wake)
        warp->time = max_u64(warp->time, wake_from_barrier(sm, warp, effect.wake, issued));

    if (effect.outcome != OUTCOME_CONTINUE)
        warp->wait = effect.outcome == OUTCOME_BLOCKED ? WAIT_BARRIER : WAIT_RETIRE;
    if (warp->wait == WAIT_NONE) return true;
    sm_recheck(sm, warp);
    return false;
}

// Only a branch may be taken ahead of the clock, since no other warp can tell.
static bool must_wait_its_turn(const Sm *sm, const Warp *warp) {
    if (warp->time <= sm->now) return false;
    return warp->step->kind != STEP_CONTROL || warp->time >= sm->model->window_end;
}

void sm_issue(Sm *sm, Warp *warp) {
    do {
        if (!warp->has_issued && !walk_run(sm, warp)) return;
        if (must_wait_its_turn(sm, warp)) {
            sm_wake(sm, warp, warp->time);
            return;
        }
        if ((sm->gate.waiting || sm->gate.opens > sm->now) && uses_lsu(warp->step)) {
            sm->gate.waiting |= 1ULL << warp->index;
            gate_arm(sm);
            return;
        }
    } while (finish_run(sm, warp));
}

void sm_issue_access(Sm *sm, Warp *warp) {
    sm->worker->tally.sites.items[warp->step->site].stall_cycles += sm->now - warp->time;
    warp->time = sm->now;
    if (finish_run(sm, warp)) sm_issue(sm, warp);
}
