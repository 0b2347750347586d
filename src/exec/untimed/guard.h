// Writes to global memory by a launch with no clock, while it has a stint or may be undone.
#pragma once

#include "exec/memory/target.h"

// Ends the warp's stint, or its launch's trial. All three are false then, as an action is.
bool warp_give_up(ExecWarp *warp);
bool guarded_write(ExecWarp *warp, const Places *places, LaneMask lanes, unsigned width, char *row,
                   uint64_t regions);
// The caller goes on to log it if there is a stint, and otherwise to apply it.
bool guarded_prepare_atomic(ExecWarp *warp, const Op *op, Target target);
