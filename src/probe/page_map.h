// Finds lines of a simulated GPU by physical address, for the probes that read probes/page_map.cuh.
#pragma once

#include "gpu/gpu.h"

// The offsets hold for a program whose first allocation is as large as the map says.
bool page_map_write(const Gpu *gpu, FILE *stream, Error *error);
