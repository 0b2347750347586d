#include "device/reuse/trials.h"

#include <math.h>
#include <string.h>

// The errors that a lap may have. Its launches' errors are independent, so each may have a larger
// one, up to `loosest`.
static const double time_error = 0.002, dram_error = 0.004, loosest = 0.02;
static const double negligible_traffic = 0.001;  // Of DRAM, as a part of L2's.

enum { KEPT_TRIALS = 256 };

typedef struct Spread {
    double mean, deviation;
} Spread;

static double value_of(const Trials *trials, unsigned back, bool of_dram) {
    const Measure *measure = &trials->measures.items[trials->measures.count - 1 - back];
    return of_dram ? measure->dram_sectors : measure->cycles;
}

// Of `count` values, from the one that is `back` before the latest.
static Spread spread_of(const Trials *trials, unsigned back, unsigned count, bool of_dram) {
    double sum = 0, squares = 0;
    for (unsigned i = 0; i < count; i++) sum += value_of(trials, back + i, of_dram);
    for (unsigned i = 0; i < count; i++) {
        const double distance = value_of(trials, back + i, of_dram) - sum / count;
        squares += distance * distance;
    }
    return (Spread){sum / count, count > 1 ? sqrt(squares / (count - 1)) : 0};
}

static double allowed_error(double own, double lap, double error) {
    return fmin(error * sqrt(fmax(lap, own) * own), loosest * own);
}

// Refreshes make times scatter, so a mean is used, and it must be known well. A few trials may all
// have missed them, so those count as having scattered too. But the latest must not stand out, or
// something has changed. Other counts are the latest's own.
static bool agree(const Trials *trials, unsigned count, const Standard *standard) {
    enum { DEVIATIONS = 4 };
    const Spread time = spread_of(trials, 0, count, false),
                 dram = spread_of(trials, 0, count, true);
    const Spread before = spread_of(trials, 1, count - 1, false);
    const double unseen = dram.mean > 0 ? standard->refresh_cycles / 2 / sqrt(count) : 0;
    const double cycles = allowed_error(time.mean, standard->lap.cycles, time_error);
    const double sectors = allowed_error(dram.mean, standard->lap.dram_sectors, dram_error) +
                           negligible_traffic * standard->l2_sectors;
    return hypot(time.deviation, unseen) / sqrt(count) <= cycles &&
           fabs(value_of(trials, 0, false) - before.mean) <=
               DEVIATIONS * before.deviation + 2 * cycles &&
           dram.deviation / sqrt(count) <= sectors &&
           fabs(value_of(trials, 0, true) - dram.mean) <= sectors;
}

void trials_add(Trials *trials, Measure latest, const Standard *standard) {
    Measure *measures = trials->measures.items;
    if (trials->measures.count == KEPT_TRIALS)
        memmove(measures, measures + 1, --trials->measures.count * sizeof *measures);
    unsigned count = vec_push(&trials->measures, latest) ? (unsigned)trials->measures.count : 0;
    while (count >= standard->least && !agree(trials, count, standard)) count -= 1 + count / 8;
    trials->settled = count >= standard->least ? count : 0;
    if (trials->settled) trials->mean_cycles = spread_of(trials, 0, count, false).mean;
}
