// Timing only the first blocks of a launch. They run until the caches have settled, and then for a
// stretch whose rates stand for all of the blocks that are left out.
#pragma once

#include "profile/counts.h"

// How far a launch had got at some moment.
typedef struct SampleMark {
    uint64_t blocks, cycle, totals[COUNTER_COUNT];
} SampleMark;

// Zero-initialise one for LaunchControl.
typedef struct Sample {
    SampleMark marks[2];  // The stretch's start and end.
    unsigned mark_count;
    uint64_t timed_blocks;  // The result: 0 if the launch ended first, and so was timed whole.
} Sample;

// Whether the next mark is due. `l2_fills` is how often L2 has been turned over so far.
bool sample_wants_mark(const Sample *sample, uint64_t blocks_done, uint64_t wave_blocks,
                       double l2_fills);

// Scales the timed blocks' counts up, given the instructions that the rest took with no model.
void sample_extrapolate(const Sample *sample, uint64_t other_instructions, uint32_t launch_id,
                        LaunchCounts *counts);
// Its two halves. The first gives a factor for each counter. The second follows the scaling of the
// rows, given the sectors that had been `written` to DRAM, and factors for the time and the
// stations.
void sample_find_factors(const Sample *sample, uint64_t other_instructions,
                         const LaunchCounts *counts, double *factors);
void sample_finish(LaunchCounts *counts, uint32_t launch_id, uint64_t written, double time,
                   double work);
