// The inner loop.
#include "exec/state.h"

void warp_run(ExecWarp *warp) {
    char *const *banks = warp->banks;
    const LaneMask active = warp->active;
    for (const Op *op = warp->pc;; op++) {
        LaneMask lanes = active;
        if (op->guarded) lanes &= *(const LaneMask *)operand_at(banks, op->guard) ^ op->flip;
        if (LIKELY(!op->action)) {
            if (LIKELY(lanes)) op->compute(op->operands, banks, lanes, op->mode);
        } else if (!op->action(warp, op, lanes)) {
            return;
        } else if (op->ends_run) {
            warp->pc = op + 1;
            return;
        }
    }
}
