// The inner loop.
#include <string.h>

#include "exec/monitor.h"
#include "exec/signature.h"

static inline void tell_before(Monitor *monitor, const ExecWarp *warp, const Op *op,
                               LaneMask lanes) {
    if (monitor->kinds_before >> op->kind & 1) monitor->before(monitor, warp, op, lanes);
}

SPECIALISED void compute(Monitor *monitor, const ExecWarp *warp, const Op *op, LaneMask lanes) {
    if (monitor && (lanes != ALL_LANES || monitor->hears_all))
        tell_before(monitor, warp, op, lanes);
    op->compute(op->operands, warp->banks, lanes | op->spare_lanes, op->mode);
}

SPECIALISED bool act(Monitor *monitor, ExecWarp *warp, const Op *op, LaneMask lanes) {
    if (!monitor) return op->action(warp, op, lanes);
    tell_before(monitor, warp, op, lanes);
    const bool goes_on = op->action(warp, op, lanes);
    if (monitor->kinds_after >> op->kind & 1 && warp->sm->effect->outcome != OUTCOME_RETRY)
        monitor->after(monitor, warp, op, lanes);
    return goes_on;
}

// The op's guard has stopped some of the active lanes.
SPECIALISED void tally_guard(const ExecWarp *warp, const Op *op, LaneMask active, LaneMask lanes) {
    LaneTally *tally = &warp->sm->lane_tallies[op->number];
    if (lanes) {
        tally->masked += bit_count(active ^ lanes);
        tally->splits++;
        warp->sm->effect->parts_lanes = op->ends_run;
    } else {
        tally[op->guarded_ops ? op->guarded_ops - 1 : 0].skipped += bit_count(active);
    }
}

SPECIALISED void run(ExecWarp *warp, Monitor *monitor, bool is_timed) {
    char *const *banks = warp->banks;
    const LaneMask active = warp->active;
    for (const Op *op = warp->pc;; op++) {
        for (; op->is_plain; op++) compute(monitor, warp, op, active);
        LaneMask lanes = active;
        if (op->guarded) lanes &= *(const LaneMask *)operand_at(banks, op->guard) ^ op->flip;
        if (is_timed && lanes != active) tally_guard(warp, op, active, lanes);
        if (!lanes && op->guarded_ops)
            op += op->guarded_ops - 1;
        else if (!op->action)
            compute(monitor, warp, op, lanes);
        else if (!act(monitor, warp, op, lanes))
            return;
        if (LIKELY(op->ends_run)) {
            warp->pc = op + 1;
            return;
        }
    }
}

void warp_run(ExecWarp *warp) { run(warp, NULL, false); }

void warp_run_monitored(ExecWarp *warp) { run(warp, warp->sm->launch->monitor, false); }

static size_t transient_bytes(const ExecWarp *warp) {
    return warp->sm->launch->program->bank_bytes[BANK_TRANSIENT];
}

bool warp_retry(ExecWarp *warp, const Op *op) {
    memcpy(warp->extras + 1, warp->banks[BANK_TRANSIENT], transient_bytes(warp));
    warp->keeps_transients = true;
    warp->pc = op;
    warp->sm->effect->outcome = OUTCOME_RETRY;
    return false;
}

// False if the run must wait for a commit.
static __attribute__((noinline)) bool make_ready(ExecWarp *warp) {
    const ExecSm *sm = warp->sm;
    const uint64_t touched = warp->pc->touched;
    if (UNLIKELY(warp->keeps_transients)) {
        memcpy(sm->transients, warp->extras + 1, transient_bytes(warp));
        warp->keeps_transients = false;
    }
    while (warp->loading & touched) sm->launch->program->finish_oldest_load(sm->desk);
    // Timing holds back what reads an atomic's result, but not all that merely moves it.
    return !(warp->awaited & touched) || warp_retry(warp, warp->pc);
}

SPECIALISED void advance(ExecWarp *warp, uint64_t cycle, Effect *effect, Monitor *monitor) {
    ExecSm *sm = warp->sm;
    *effect = (Effect){.accesses = sm->desk->accesses};
    sm->effect = effect;
    sm->cycle = cycle;
    warp->banks[BANK_TRANSIENT] = sm->transients;
    if (UNLIKELY(warp->active != ALL_LANES) && !warp->keeps_transients)
        sm->lane_tallies[warp->pc->number].absent += bit_count(~warp->active);
    const bool is_ready =
        !(((warp->loading | warp->awaited) & warp->pc->touched) | warp->keeps_transients);
    if (LIKELY(is_ready) || make_ready(warp)) run(warp, monitor, true);
    const Op *next = warp->pc;
    effect->next = UNLIKELY(effect->outcome == OUTCOME_RETRY) ? next->last_step : next->first_step;
    const Footprint missing = (next->leg | next->results) & ~warp->fetched;
    if (!missing) return;
    warp->fetched |= missing;
    warp_fetch(warp, missing);
}

void warp_advance(void *handle, uint64_t cycle, Effect *effect) {
    advance(handle, cycle, effect, NULL);
}

void warp_advance_signed(void *handle, uint64_t cycle, Effect *effect) {
    warp_advance(handle, cycle, effect);
    signature_add_run(handle);
}

void warp_advance_monitored(void *handle, uint64_t cycle, Effect *effect) {
    advance(handle, cycle, effect, ((ExecWarp *)handle)->sm->launch->monitor);
}
