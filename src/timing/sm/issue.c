// Issuing one warp's instructions against its scoreboard, for as long as it can go on.
//
// A warp runs a little ahead of its SM's clock. It books its scheduler and pipes as of the clock,
// not as of its own time, so the gaps between its dependent instructions stay free for others.
#include "timing/sm/sm.h"

// A warp on its way along a run, copied so that it can stay in the host's registers.
typedef struct Walk {
    const Cue *cue;
    uint64_t *scoreboard;
    Scheduler *scheduler;
    uint64_t time;
    uint64_t latest;  // The scoreboard's entry that the cue waits for.
} Walk;

// The wait for a result counts against its producer, and as a stall of the cue that needs it.
SPECIALISED void await_operands(Sm *sm, Walk *walk, SiteTally *site, uint64_t ready) {
    sm->sites[walk->latest % MAX_SITES].stall_cycles += ready - walk->time;
    site->stalls[walk->latest >> SITE_BITS & low_mask(MARK_BITS - SITE_BITS)] += ready - walk->time;
    walk->time = ready;
}

SPECIALISED void hold(Walk *walk, SiteTally *site, uint64_t cycle, Stall stall) {
    const uint64_t time = max_u64(walk->time, cycle);
    site->stalls[stall] += time - walk->time;
    walk->time = time;
}

SPECIALISED void take_slots(Walk *walk, SiteTally *site, unsigned instructions, unsigned slots,
                            unsigned packed) {
    Scheduler *scheduler = walk->scheduler;
    site->instructions += instructions;
    const uint32_t owed = scheduler->owed + packed * scheduler->crowding;
    scheduler->owed = owed % TICKS_PER_CYCLE;
    hold(walk, site, max_u64(scheduler->free, walk->time + owed / TICKS_PER_CYCLE),
         STALL_NOT_SELECTED);
    scheduler->free += slots;
    scheduler->idle += slots - instructions;
}

// Waits for the cue's operands, and books it. False if that is too far ahead, or not known yet.
SPECIALISED bool book(Sm *sm, Walk *walk, bool uses_pipe) {
    const Cue *cue = walk->cue;
    const uint64_t ready = max_u64(walk->latest >> MARK_BITS, walk->time);
    if (UNLIKELY(ready > sm->run_ahead_limit)) return false;
    SiteTally *site = &sm->sites[cue->site];
    await_operands(sm, walk, site, ready);
    take_slots(walk, site, cue->issues, cue->slots, cue->is_packed);
    if (UNLIKELY(!places_are_ready(sm->code, place_bits(cue->place, cue->place))))
        walk->time = fetch_code(sm, cue, cue, walk->time);
    if (!uses_pipe) return true;
    Port *pipe = (Port *)((char *)walk->scheduler->pipes + cue->pipe_offset);
    hold(walk, site, port_take_at(pipe, sm->now_ticks, cue->service), STALL_MATH_PIPE_THROTTLE);
    return true;
}

// When a result that needs no access is ready. An exchange between lanes crosses L1's banks.
SPECIALISED uint64_t result_of(Sm *sm, const Cue *cue, uint64_t issued) {
    if (cue_pipe(cue) == PIPE_SHUFFLE && cue->issues) {
        const Ticks service = max_u64(TICKS_PER_CYCLE, sm->model->access_interval);
        issued = max_u64(issued, port_take_at(&sm->l1_port, sm->now_ticks, service));
    }
    return ready_at(issued + cue->latency, cue->mark);
}

SPECIALISED bool compute(Sm *sm, Walk *walk, bool is_unusual) {
    const Cue *cue = walk->cue;
    if (!book(sm, walk, true)) return false;
    const uint64_t entry = result_of(sm, cue, walk->time);
    if (is_unusual)
        mark_results(cue, walk->scoreboard, entry);
    else
        walk->scoreboard[cue->registers[CUE_REGISTERS - 1]] = entry;
    walk->time += cue->stall;
    return true;
}

// Returns the first cycle at which its pipes let it end.
SPECIALISED uint64_t take_pipes(const Sm *sm, Scheduler *scheduler, const Passage *passage) {
    int64_t end = 0;
    for (const PipeUse *use = passage->uses; use < passage->uses + passage->pipe_count; use++) {
        Port *pipe = (Port *)((char *)scheduler->pipes + use->offset);
        const Ticks start = max_u64(pipe->free, sm->now_ticks);
        pipe->free = start + use->service;
        pipe->busy += use->service;
        const int64_t reached = (int64_t)start + use->reach;
        end = reached > end ? reached : end;
    }
    return (Ticks)end / TICKS_PER_CYCLE;
}

// As `book`, and leaves the walk at the passage's last cue.
SPECIALISED bool pass(Sm *sm, Walk *walk) {
    const Cue *cue = walk->cue;
    const Passage *passage = cue->passage;
    uint64_t *board = walk->scoreboard;
    walk->latest = max_u64(board[passage->first_boards[0]], board[passage->first_boards[1]]);
    const uint64_t ready = max_u64(walk->latest >> MARK_BITS, walk->time);
    if (UNLIKELY(ready > sm->run_ahead_limit)) return false;
    const uint8_t *later = passage->later_boards;
    if (max_u64(max_u64(board[later[0]], board[later[1]]), board[later[2]]) >> MARK_BITS >
        ready + passage->slack)
        passage = passage->fallback;
    SiteTally *site = &sm->sites[cue->site];
    if (ready != walk->time) await_operands(sm, walk, site, ready);
    site->passages[passage->is_fallback]++;
    take_slots(walk, site, passage->length, passage->slots, passage->packed);
    walk->cue += passage->length - 1;
    walk->time += passage->cycles;
    if (UNLIKELY(!places_are_ready(sm->code, passage->places)))
        walk->time = fetch_code(sm, cue, walk->cue, walk->time);
    hold(walk, site, take_pipes(sm, walk->scheduler, passage), STALL_MATH_PIPE_THROTTLE);
    for (const LateResult *result = passage->results;
         result < passage->results + passage->result_count; result++)
        scoreboard_count(&board[result->board],
                         ready_at(walk->time + result->cycles, result->mark));
    return true;
}

// Times cues up to the one that ends the run. Returns false if the warp must wait before that.
SPECIALISED bool walk_cues(Sm *sm, Walk *walk) {
    for (;; walk->cue++) {
        const Cue *cue = walk->cue;
        if (cue->passage) {
            if (!pass(sm, walk)) return false;
            if (walk->cue->flags & CUE_ENDS_RUN) return true;
            continue;
        }
        const uint64_t *board = walk->scoreboard;
        walk->latest = max_u64(max_u64(board[cue->registers[0]], board[cue->registers[1]]),
                               max_u64(board[cue->registers[2]], board[cue->registers[3]]));
        if (LIKELY(cue->flags == CUE_WRITES)) {
            if (!compute(sm, walk, false)) return false;
            continue;
        }
        if (UNLIKELY(cue->flags & CUE_IS_WIDE)) walk->latest = latest_awaited(cue->step, board);
        if (cue->flags & CUE_USES_LSU) return book(sm, walk, false);
        if (cue->flags & CUE_ENDS_RUN) return book(sm, walk, true);
        if (walk->latest >= PENDING) return false;
        if (cue->flags & CUE_PASSES_ON)
            mark_results(cue, walk->scoreboard, walk->latest);
        else if (!compute(sm, walk, true))
            return false;
    }
}

// Booking finds the long waits for a scheduler, but not the short ones behind other warps' bursts
// [sm.crowding]. Those grow with its recent load, until booking takes over near saturation. Only
// packed code suffers: warps with gaps after every instruction soon fall into step, and so do two.
static OUT_OF_LINE void measure_crowding(const Sm *sm, Scheduler *scheduler) {
    const uint64_t issued = scheduler->free - scheduler->idle;
    const float lately = (float)(issued - min_u64(issued, scheduler->issued));
    const float load = fminf(lately / (float)(sm->window_start - scheduler->window), 1);
    const float others = fmaxf(1 - 2 / (float)scheduler->warps, 0);
    scheduler->crowding =
        (uint32_t)((float)sm->model->crowding * others * load * (1 - load * load));
    scheduler->window = sm->window_start;
    scheduler->issued = issued;
}

SPECIALISED bool walk_run(Sm *sm, Warp *warp) {
    Scheduler *scheduler = warp->scheduler;
    if (scheduler->window != sm->window_start) measure_crowding(sm, scheduler);
    Walk walk = {warp->cue, warp->scoreboard, scheduler, warp->time, 0};
    const uint64_t start = max_u64(scheduler->free, sm->now);
    scheduler->idle += start - scheduler->free;
    scheduler->free = start;
    const bool has_issued = walk_cues(sm, &walk);
    warp->cue = walk.cue;
    warp->time = walk.time;
    if (has_issued) return true;
    if (walk.latest >= PENDING) {
        warp->wait = WAIT_LOAD;
        warp->awaited = walk.latest;
        return false;
    }
    await_operands(sm, &walk, &sm->sites[walk.cue->site],
                   max_u64(walk.latest >> MARK_BITS, walk.time));
    warp->time = walk.time;
    sm_schedule(sm, warp, warp->time);
    return false;
}

static OUT_OF_LINE void fail_or_retry(Sm *sm, Warp *warp, const Effect *effect) {
    if (effect->outcome == OUTCOME_FAULT) {
        sm->faulted = warp;
        sm->group->has_fault = true;
        sm_halt(sm);
        return;
    }
    warp->waiting_step = warp->cue->step;
    warp->has_issued = effect->next == warp->waiting_step;
    if (sm_point_warp(sm, warp, effect->next))
        sm_resume(sm, warp, sm->model->window_end, STALL_LONG_SCOREBOARD);
}

// For a step after which the warp does not simply go on to the next.
static OUT_OF_LINE bool leave_step(Sm *sm, Warp *warp, const Effect *effect, uint64_t issued) {
    const Gpu *gpu = sm->model->gpu;
    const Cue *cue = warp->cue;
    if (UNLIKELY(effect->sleep))
        warp_hold(warp, &sm->sites[cue->site],
                  warp->time + (uint64_t)gpu_cycles_of_ns(gpu, effect->sleep), STALL_SLEEPING);
    if (effect->outcome | effect->wake | (cue->flags & CUE_HAS_SEQUEL) ||
        sm_is_lone_barrier(sm, cue))
        return waits_follow_step(sm, warp, effect, issued);
    return sm_point_warp(sm, warp, effect->next);
}

// Where lanes part, the branch takes its pipe once more, to note the path that must wait.
SPECIALISED void resolve_branch(Sm *sm, Warp *warp, bool jumps, bool diverges) {
    const Cue *cue = warp->cue;
    unsigned cycles = jumps ? cue->on_jump : cue->on_next;
    if (UNLIKELY(diverges)) {
        cycles += sm->model->gpu->branch.diverge;
        port_take_at(&warp->scheduler->pipes[PIPE_BRANCH], sm->now_ticks, cue->service);
    }
    warp_hold(warp, &sm->sites[cue->site], warp->time + cycles, STALL_BRANCH_RESOLVING);
}

// Executes the run. Returns whether the warp can go straight on.
SPECIALISED bool finish_run(Sm *sm, Warp *warp) {
    const Cue *cue = warp->cue;
    const uint64_t issued = warp->time;
    Effect effect;
    warp->time = issued + cue->stall;
    warp->has_issued = false;
    sm->advance(sm->handles[warp->index], issued, &effect);
    if (UNLIKELY(effect.outcome >= OUTCOME_RETRY)) {
        fail_or_retry(sm, warp, &effect);
        return false;
    }

    if (effect.access_count)
        lsu_issue(sm, warp, &effect);
    else if (cue->flags & CUE_USES_LSU && cue->issues)
        lsu_issue_without_access(sm, warp);
    else if (cue->flags & (CUE_USES_LSU | CUE_WRITES))
        mark_results(cue, warp->scoreboard, result_of(sm, cue, issued));
    const bool jumps = effect.next != cue->step + 1;
    if (cue->kind == STEP_CONTROL) resolve_branch(sm, warp, jumps, effect.parts_lanes);
    if (jumps || effect.outcome || (effect.wake | effect.sleep) || cue->kind == STEP_BARRIER ||
        cue->flags & (CUE_HAS_SEQUEL | CUE_IS_LOOSE))
        return leave_step(sm, warp, &effect, issued);
    warp->cue = cue + 1;
    return true;
}

// Whether the warp must wait for the clock to reach its step, or at the gate. Only a branch may be
// taken ahead of the clock, since no other warp can tell.
SPECIALISED bool waits_its_turn(Sm *sm, Warp *warp) {
    const Gate *gate = &sm->gate;
    const Cue *cue = warp->cue;
    if (warp->time <= sm->now || (cue->kind == STEP_CONTROL && warp->time < sm->horizon))
        return false;
    warp->has_issued = true;
    // A gate with a queue only ever opens later than it says, so the warp may as well join it now.
    if (gate->waiting && cue->flags & CUE_USES_LSU &&
        warp->time < min_u64(gate->opens, sm->horizon))
        sm->gate.waiting |= 1ULL << warp->index;
    else
        sm_schedule(sm, warp, warp->time);
    return true;
}

SPECIALISED bool waits_at_gate(Sm *sm, Warp *warp) {
    Gate *gate = &sm->gate;
    if ((!gate->waiting && gate->opens <= sm->now) || !(warp->cue->flags & CUE_USES_LSU))
        return false;
    warp->has_issued = true;
    gate->waiting |= 1ULL << warp->index;
    gate_arm(sm);
    return true;
}

// Goes on for as long as the warp can. One that `is_admitted` has come through the gate.
SPECIALISED void issue(Sm *sm, Warp *warp, bool is_admitted) {
    if (!is_admitted) {
        sm_attend(sm, warp->grid);
        if (!warp->has_issued && (!walk_run(sm, warp) || waits_its_turn(sm, warp))) return;
        if (waits_at_gate(sm, warp)) return;
    }
    while (finish_run(sm, warp) && walk_run(sm, warp))
        if (waits_its_turn(sm, warp) || waits_at_gate(sm, warp)) return;
}

static OUT_OF_LINE void open_gate(Sm *sm) {
    Gate *gate = &sm->gate;
    while (gate->waiting && gate->opens <= sm->now) {
        const unsigned index = gate_choose(sm);
        Warp *warp = &sm->warps[index];
        gate->waiting ^= 1ULL << index;
        gate->passed++;
        sm_attend(sm, warp->grid);
        gate_charge(sm, warp);
        issue(sm, warp, true);
    }
    gate->is_armed = false;
    gate_arm(sm);
}

OUT_OF_LINE unsigned sm_turn_wheel(Sm *sm) {
    Worker *worker = sm->worker;
    const uint64_t run_ahead = sm->model->gpu->sm.run_ahead;
    unsigned events = 0, id = 0;
    for (size_t offset = 0; wheel_pop(&worker->wheel, &offset, &id); events++) {
        sm->now = sm->window_start + offset;
        sm->now_ticks = sm->now * TICKS_PER_CYCLE;
        sm->run_ahead_limit = sm->now + run_ahead;
        lookahead_step(&worker->lookahead);
        if (LIKELY(id < FIRST_BLOCK_ID))
            issue(sm, &sm->warps[id], false);
        else if (id == GATE_ID)
            open_gate(sm);
        else if (id == TMA_ID)
            tma_run(sm);
        else
            sm_start_block(sm, id - FIRST_BLOCK_ID);
    }
    return events;
}
