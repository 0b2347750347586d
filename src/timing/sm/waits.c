// What a warp waits for other than operands: fences, copies, barriers and its own end.
#include "timing/sm/sm.h"

// When a system fence that is ready at `start` begins. Those that come during a round share the
// next.
static Ticks join_round(Sm *sm, Ticks start) {
    if (start >= sm->fence_start) {
        sm->fence_start = max_u64(start, sm->fence_end);
        sm->fence_end = sm->fence_start + ticks_of(sm->model->gpu->fence.system);
    }
    return sm->fence_start;
}

static void check_fence(Sm *sm, Warp *warp) {
    const Gpu *gpu = sm->model->gpu;
    const unsigned argument = warp->waiting_step->argument, scope = argument & SCOPE_MASK;
    const bool is_far_release = scope != SCOPE_BLOCK && argument & FENCE_RELEASE;
    if (is_far_release && warp->stores > 0) return;

    // A fence goes down the same pipe as stores do, after them.
    const Step *step = warp->waiting_step;
    const uint64_t issued = warp->time - (step->stall ? step->stall : step->cost.issues);
    Ticks start = max_u64(issued * TICKS_PER_CYCLE, warp->next_access);
    if (is_far_release && scope == SCOPE_SYSTEM && gpu->fence.in_rounds)
        start = join_round(sm, start);
    const double least = !is_far_release      ? gpu->fence.block
                         : scope == SCOPE_GPU ? gpu->fence.gpu
                                              : gpu->fence.system;
    warp->next_access = start + ticks_of(least);
    const uint64_t stored =
        is_far_release ? warp->last_acknowledgement + gpu->fence.after_stores : warp->last_store;
    const uint64_t done = max_u64(warp->next_access / TICKS_PER_CYCLE, stored);
    if (scope != SCOPE_BLOCK && argument & FENCE_ACQUIRE) sm_invalidate_l1(sm, done);
    sm_resume(sm, warp, done, STALL_MEMBAR);
}

static void check_dependency(Sm *sm, Warp *warp) {
    const Grid *grid = &sm->model->grids[warp->grid];
    if (warp->waiting_step->argument & FENCE_SIGNAL_NEXT) {
        sm->blocks[warp->block].has_signalled = true;
    } else if (grid->is_held) {
        return;
    } else if (grid->let_go > warp->time) {
        warp->started += grid->let_go - warp->time;
        warp->time = grid->let_go;
    }
    sm_wake(sm, warp, warp->time);
}

bool sm_let_go(Sm *sm, Warp *warp) {
    if (warp->wait != WAIT_DEPENDENCY) return false;
    check_dependency(sm, warp);
    uint64_t *due = sm_due(sm);
    *due = min_u64(*due, sm->first_wake);
    sm->group->due = min_u64(sm->group->due, *due);
    return true;
}

static void check_groups(Sm *sm, Warp *warp) {
    const CopyGroups *groups = &sm->extras->copy_groups[warp->index];
    uint64_t ready = 0;
    for (unsigned age = warp->waiting_step->argument + 1U; age < ASYNC_GROUPS; age++) {
        const unsigned group = (groups->open - age) % ASYNC_GROUPS;
        if (groups->unanswered[group]) return;
        ready = max_u64(ready, groups->ready[group]);
    }
    sm_resume(sm, warp, ready, STALL_LONG_SCOREBOARD);
}

static void check_acquire(Sm *sm, Warp *warp) {
    const uint64_t latest = latest_named(warp->waiting_step, warp->scoreboard);
    if (latest >= PENDING) return;
    sm_invalidate_l1(sm, latest >> MARK_BITS);
    sm_resume(sm, warp, latest >> MARK_BITS, STALL_LONG_SCOREBOARD);
}

void sm_recheck(Sm *sm, Warp *warp) {
    const Tokens *tokens = &sm->extras->tokens[warp->block];
    switch ((Wait)warp->wait) {
        case WAIT_FENCE: check_fence(sm, warp); break;
        case WAIT_DEPENDENCY: check_dependency(sm, warp); break;
        case WAIT_ACQUIRE: check_acquire(sm, warp); break;
        case WAIT_ASYNC: check_groups(sm, warp); break;
        case WAIT_TOKEN:
            if (!tokens->unanswered[warp->awaited])
                sm_resume(sm, warp, tokens->ready[warp->awaited], STALL_LONG_SCOREBOARD);
            break;
        case WAIT_PRODUCTS:
            sm_resume(sm, warp, products_ready(sm, warp, warp->waiting_step->argument), STALL_GMMA);
            break;
        case WAIT_RETIRE:
            if (warp->loads == 0) sm_retire(sm, warp);
            break;
        default: break;
    }
}

// Returns when the last of them goes on.
static uint64_t wake_from_barrier(Sm *sm, const Warp *waker, uint32_t wake, uint64_t cycle) {
    Warp *block_warps = &sm->warps[waker->first_of_block];
    Ticks release = (cycle + sm->model->gpu->sm.barrier_latency) * TICKS_PER_CYCLE;
    FOR_EACH_BIT (index, wake) {
        if (block_warps[index].wait != WAIT_BARRIER) continue;
        release += sm->model->barrier_interval;
        sm_resume(sm, &block_warps[index], release / TICKS_PER_CYCLE, STALL_BARRIER);
    }
    return (release + sm->model->barrier_interval) / TICKS_PER_CYCLE;
}

static void follow_kind(Sm *sm, Warp *warp, const Effect *effect) {
    switch ((StepKind)warp->cue->kind) {
        case STEP_MEMORY: warp->wait = WAIT_ACQUIRE; break;
        case STEP_FENCE:
            warp->wait = warp->waiting_step->argument & (FENCE_SIGNAL_NEXT | FENCE_AWAIT_PREVIOUS)
                             ? WAIT_DEPENDENCY
                             : WAIT_FENCE;
            break;
        case STEP_ASYNC_COMMIT: sm->extras->copy_groups[warp->index].open++; break;
        case STEP_ASYNC_WAIT: warp->wait = WAIT_ASYNC; break;
        case STEP_TOKEN_ARRIVE:
            if (effect->token) loads_attach_token(sm, warp, effect->token);
            break;
        case STEP_TOKEN_WAIT:
            warp->wait = WAIT_TOKEN;
            warp->awaited = effect->token;
            break;
        case STEP_BULK_COPY:
            if (effect->bulk_copies) tma_take(sm, warp, effect->bulk_copies);
            break;
        case STEP_PRODUCT_COMMIT: products_commit(sm, warp); break;
        case STEP_PRODUCT_WAIT: warp->wait = WAIT_PRODUCTS; break;
        default: break;
    }
}

bool waits_follow_step(Sm *sm, Warp *warp, const Effect *effect, uint64_t issued) {
    warp->waiting_step = warp->cue->step;
    if (warp->cue->flags & CUE_HAS_SEQUEL) follow_kind(sm, warp, effect);
    if (effect->wake && UNLIKELY(warp->cue->kind == STEP_PRODUCT))
        products_issue(sm, warp, effect->wake, issued);
    else if (effect->wake || sm_is_lone_barrier(sm, warp->cue))
        warp_hold(warp, &sm->sites[warp->cue->site],
                  wake_from_barrier(sm, warp, effect->wake, issued), STALL_BARRIER);
    if (effect->outcome != OUTCOME_CONTINUE)
        warp->wait = effect->outcome == OUTCOME_BLOCKED ? WAIT_BARRIER : WAIT_RETIRE;
    if (effect->outcome != OUTCOME_EXITED && !sm_point_warp(sm, warp, effect->next)) return false;
    if (warp->wait == WAIT_NONE) return true;
    sm_recheck(sm, warp);
    return false;
}
