// The timed runs of one launch of a loop, and whether they agree well enough to stand for the next.
#pragma once

#include <stdint.h>

#include "base/vec.h"

typedef struct Measure {
    double cycles, dram_sectors;
} Measure;

// Zero-initialise one.
typedef struct Trials {
    VEC(Measure) measures;  // The latest.
    unsigned settled;       // How many of the latest agree, or 0 if too few do.
    double mean_cycles;     // Of those.
} Trials;

typedef struct Standard {
    Measure lap;     // The whole turn of the loop.
    unsigned least;  // Trials that must agree.
    double refresh_cycles, l2_sectors;
} Standard;

void trials_add(Trials *trials, Measure latest, const Standard *standard);
