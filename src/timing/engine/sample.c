#include "timing/engine/sample.h"

#include <math.h>
#include <string.h>

#include "base/bits.h"

enum { SETTLING_FILLS = 2, MOST_SETTLING_WAVES = 32, LEAST_STRETCH_WAVES = 2 };

// A count that is this near to being in proportion to the instructions is taken to be so.
static const double proportional = 0.02;

bool sample_wants_mark(const Sample *sample, uint64_t blocks_done, uint64_t wave_blocks,
                       double l2_fills) {
    const uint64_t waves = blocks_done / wave_blocks;
    if (sample->mark_count == 0)
        return waves >= (l2_fills >= SETTLING_FILLS ? 1 : MOST_SETTLING_WAVES);
    // Whole waves, so that blocks which run in step are at the same point at both marks.
    const uint64_t start = sample->marks[0].blocks;
    const uint64_t stretch = max_u64(start / wave_blocks / 2, LEAST_STRETCH_WAVES) * wave_blocks;
    return sample->mark_count == 1 && blocks_done >= start + stretch;
}

static void scale(uint64_t *count, double factor) {
    *count = (uint64_t)llround((double)*count * factor);
}

static double factor_for(uint64_t timed, uint64_t in_stretch, double stretches) {
    return timed ? 1 + (double)in_stretch * stretches / (double)timed : 1;
}

static void scale_rows(LaunchCounts *counts, const double *factors) {
    VEC_FOR_EACH (row, &counts->rows)
        for (Counter i = 0; i < COUNTER_COUNT; i++) scale(&row->counts[i], factors[i]);
}

static void scale_time(LaunchCounts *counts, double time, double factor) {
    counts->cycles -= counts->overhead_cycles;
    scale(&counts->cycles, time);
    counts->cycles += counts->overhead_cycles;
    scale(&counts->warp_cycles, factor);
    scale(&counts->active_cycles, factor);
    scale(&counts->read_cycles, factor);
    for (Station station = 0; station < STATION_COUNT; station++) {
        scale(&counts->stations[station].busy_cycles, factor);
        scale(&counts->stations[station].busiest_cycles, factor);
    }
    VEC_FOR_EACH (sectors, &counts->slice_sectors) scale(sectors, factor);
    VEC_FOR_EACH (sectors, &counts->controller_sectors) scale(sectors, factor);
}

// What earlier launches left dirty has been paid for already, so the rest is this launch's own.
static void add_write_backs(LaunchCounts *counts, uint32_t launch_id, uint64_t sectors) {
    uint64_t own = 0;
    VEC_FOR_EACH (row, &counts->write_backs) own += row->launch_id == launch_id ? row->sectors : 0;
    VEC_FOR_EACH (row, &counts->write_backs)
        if (row->launch_id == launch_id) scale(&row->sectors, factor_for(own, sectors, 1));
}

static double stretches_in(const Sample *sample, uint64_t instructions) {
    const uint64_t each =
        sample->marks[1].totals[COUNT_INSTRUCTIONS] - sample->marks[0].totals[COUNT_INSTRUCTIONS];
    return (double)instructions / (double)max_u64(each, 1);
}

void sample_find_factors(const Sample *sample, uint64_t other_instructions,
                         const LaunchCounts *counts, double *factors) {
    const SampleMark *start = &sample->marks[0], *end = &sample->marks[1];
    const double stretches = stretches_in(sample, other_instructions);
    const double work = factor_for(counts->totals[COUNT_INSTRUCTIONS], other_instructions, 1);
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const double factor = factor_for(counts->totals[counter],
                                         end->totals[counter] - start->totals[counter], stretches);
        // Lanes and fixed stalls are counted at the end, so the marks have none.
        const bool of_lanes =
            counter >= COUNT_ABSENT_LANES && counter <= COUNT_STALL_DISPATCH_STALL;
        factors[counter] = of_lanes || fabs(factor / work - 1) < proportional ? work : factor;
    }
}

void sample_finish(LaunchCounts *counts, uint32_t launch_id, uint64_t written, double time,
                   double work) {
    memset(counts->totals, 0, sizeof counts->totals);
    VEC_FOR_EACH (row, &counts->rows)
        for (Counter i = 0; i < COUNTER_COUNT; i++) counts->totals[i] += row->counts[i];
    add_write_backs(counts, launch_id,
                    max_u64(counts->totals[COUNT_DRAM_WRITE_SECTORS], written) - written);
    scale_time(counts, time, work);
}

void sample_extrapolate(const Sample *sample, uint64_t other_instructions, uint32_t launch_id,
                        LaunchCounts *counts) {
    double factors[COUNTER_COUNT];
    sample_find_factors(sample, other_instructions, counts, factors);
    scale_rows(counts, factors);
    const double time = factor_for(counts->cycles - counts->overhead_cycles,
                                   sample->marks[1].cycle - sample->marks[0].cycle,
                                   stretches_in(sample, other_instructions));
    sample_finish(counts, launch_id, counts->totals[COUNT_DRAM_WRITE_SECTORS], time, time);
}
