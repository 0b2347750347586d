// What a machine instruction costs because of the code around it, worked out once for a launch.
#pragma once

#include "timing/sm/cue.h"

void cues_pace(Cue *cues, const Gpu *gpu, size_t count);
