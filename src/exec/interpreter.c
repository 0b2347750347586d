// The inner loop.
#include <string.h>

#include "exec/state.h"

void warp_run(ExecWarp *warp) {
    char *const *banks = warp->banks;
    const LaneMask active = warp->active;
    for (const Op *op = warp->pc;; op++) {
        LaneMask lanes = active;
        if (op->guarded) lanes &= *(const LaneMask *)operand_at(banks, op->guard) ^ op->flip;
        if (LIKELY(!op->action)) {
            if (LIKELY(lanes)) op->compute(op->operands, banks, lanes | op->spare_lanes, op->mode);
        } else if (!op->action(warp, op, lanes)) {
            return;
        } else if (op->ends_run) {
            warp->pc = op + 1;
            return;
        }
    }
}

static size_t transient_bytes(const ExecWarp *warp) {
    return warp->sm->launch->program->bank_bytes[BANK_TRANSIENT];
}

void warp_restore_transients(ExecWarp *warp) {
    memcpy(warp->banks[BANK_TRANSIENT], warp->extras + 1, transient_bytes(warp));
    warp->keeps_transients = false;
}

bool warp_retry(ExecWarp *warp, const Op *op) {
    memcpy(warp->extras + 1, warp->banks[BANK_TRANSIENT], transient_bytes(warp));
    warp->keeps_transients = true;
    warp->pc = op;
    warp->sm->effect->outcome = OUTCOME_RETRY;
    return false;
}
