// What a machine instruction costs because of the code around it, worked out once for a launch.
#pragma once

#include "timing/sm/cue.h"

// Cycles before the warp's next, were it not for that.
static inline unsigned stall_of(const Step *step) {
    if (!step->stall) return step->cost.issues;
    return step->stall + (step->pacing.flags & PACING_TWO_RESULTS ? 2U : 0);
}

void cues_pace(Cue *cues, const Gpu *gpu, size_t count);
