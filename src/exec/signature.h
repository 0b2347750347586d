// A hash of the paths that a launch's warps take and the addresses that they touch. It is of each
// warp's own order, so it does not matter how warps are interleaved, or whether they are timed.
#pragma once

#include "exec/state.h"

void signature_start_block(ExecBlock *block, uint64_t index);
// After a run, whose accesses are on the desk.
void signature_add_run(ExecWarp *warp);

static inline void signature_add(const ExecWarp *warp, uint64_t value) {
    const uint64_t trail = warp->extras->trail;
    warp->extras->trail = ((trail ^ trail >> 29) + value) * 0x9e3779b97f4a7c15ULL;
}
