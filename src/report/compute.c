#include "report/compute.h"

#include "base/bits.h"
#include "report/figure.h"
#include "report/roofline.h"

#define COMPUTE_TITLE(NAME, title) title,
const char *const compute_titles[] = {COMPUTE_NOTES(COMPUTE_TITLE)};

enum { SHOWN_PIPES = 5, SHOWN_STALLS = 4 };

void gauges_add(Gauges *gauges, const char *title, double share) {
    if (!(share > 0) || gauges->count == MOST_GAUGES) return;
    Gauge *place = &gauges->items[gauges->count++];
    for (; place > gauges->items && place[-1].share < share; place--) *place = place[-1];
    *place = (Gauge){title, share};
}

Phrase gauges_note(const Gauges *gauges, size_t most) {
    Phrase note = {0};
    for (size_t i = 0; i < min_u64(gauges->count, most) && gauges->items[i].share >= 0.005; i++)
        phrase_add(&note, "%s%s %s", i ? ", " : "", gauges->items[i].title,
                   figure_percent(gauges->items[i].share).text);
    return note;
}

Gauges pipe_gauges(const Rates *rates) {
    const Gauge all[] = {
        {"ALU", rates->pipes[PIPE_ALU]},
        {"FMA", rates->fma},
        {"FP16", rates->pipes[PIPE_HALF]},
        {"FP64", rates->pipes[PIPE_DOUBLE]},
        {"tensor", rates->pipes[PIPE_TENSOR]},
        {"XU", rates->pipes[PIPE_SPECIAL]},
        {"LSU", rates->accesses},
    };
    Gauges gauges = {0};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        gauges_add(&gauges, all[i].title, share_of(all[i].share, rates->active));
    return gauges;
}

Gauges memory_gauges(const Rates *rates) {
    Gauges gauges = {0};
    gauges_add(&gauges, "L1", rates->l1);
    gauges_add(&gauges, "L2", rates->l2);
    gauges_add(&gauges, "DRAM", rates->dram);
    return gauges;
}

static const char *const stall_titles[] = {
    [STALL_WAIT] = "wait",
    [STALL_DISPATCH_STALL] = "dispatch stall",
    [STALL_SHORT_SCOREBOARD] = "short scoreboard",
    [STALL_LONG_SCOREBOARD] = "long scoreboard",
    [STALL_NOT_SELECTED] = "not selected",
    [STALL_MATH_PIPE_THROTTLE] = "math pipe throttle",
    [STALL_MIO_THROTTLE] = "MIO throttle",
    [STALL_LG_THROTTLE] = "LG throttle",
    [STALL_BRANCH_RESOLVING] = "branch resolving",
    [STALL_BARRIER] = "barrier",
    [STALL_NO_INSTRUCTION] = "no instruction",
    [STALL_IMC_MISS] = "IMC miss",
    [STALL_DRAIN] = "drain",
    [STALL_MEMBAR] = "membar",
    [STALL_SLEEPING] = "sleeping",
    [STALL_GMMA] = "GMMA",
};
_Static_assert(COUNT_OF(stall_titles) == STALL_COUNT, "each reason has a title");

uint64_t counts_stalled(const uint64_t *counts) {
    uint64_t cycles = 0;
    for (Stall i = 0; i < STALL_COUNT; i++) cycles += counts[COUNT_STALL_WAIT + i];
    return cycles;
}

Gauges stall_gauges(const uint64_t *counts, double whole) {
    Gauges gauges = {0};
    for (Stall i = 0; i < STALL_COUNT; i++)
        gauges_add(&gauges, stall_titles[i], share_of((double)counts[COUNT_STALL_WAIT + i], whole));
    return gauges;
}

static Phrase stalls(const LaunchCounts *counts) {
    const double stalled = (double)counts_stalled(counts->totals);
    const Gauges reasons = stall_gauges(counts->totals, stalled);
    Phrase note = {0};
    if (stalled > 0)
        phrase_add(&note, "%s cycles an instruction: %s",
                   figure_ratio(stalled, (double)counts->totals[COUNT_INSTRUCTIONS]).text,
                   gauges_note(&reasons, SHOWN_STALLS).text);
    return note;
}

static Phrase speed_of_light(const Rates *rates) {
    const Gauges units = memory_gauges(rates);
    const Phrase parts = gauges_note(&units, units.count);
    Phrase note = {0};
    phrase_add(&note, "compute %s, memory %s", figure_percent(rates->compute).text,
               figure_percent(rates->memory).text);
    if (*parts.text) phrase_add(&note, " (%s)", parts.text);
    return note;
}

static Phrase arithmetic(const LaunchMix *mix) {
    Phrase note = {0};
    for (Precision i = 0; i < PRECISION_COUNT; i++)
        if (mix_operations(mix, i) > 0)
            phrase_add(&note, "%s%s %s", *note.text ? ", " : "", precision_titles[i],
                       figure_flops(mix_operations(mix, i)).text);
    return note;
}

static Phrase occupancy(const Profile *profile, const ProfileLaunch *launch, const Rates *rates) {
    static const char *const limiters[] = {"the block's size", "the most blocks an SM holds",
                                           "registers", "shared memory"};
    const BlockLimits limits = launch_block_limits(profile, launch);
    const uint64_t warps = launch->counts.blocks_per_sm * launch_block_warps(launch);
    Phrase note = {0};
    if (!warps) return note;
    phrase_add(&note, "%s achieved, of %s in theory", figure_percent(rates->occupancy).text,
               figure_percent(share_of((double)warps, profile->sm_warps)).text);
    if (warps < profile->sm_warps && limits.blocks[limits.tightest] == launch->counts.blocks_per_sm)
        phrase_add(&note, ", limited by %s", limiters[limits.tightest]);
    phrase_add(&note, "; %.2f waves", launch_waves(profile, launch));
    return note;
}

static Phrase divergence(const LaunchCounts *counts) {
    const double instructions = (double)counts->totals[COUNT_INSTRUCTIONS];
    const double divergent = (double)counts->totals[COUNT_DIVERGENT_BRANCHES];
    Phrase note = {0};
    if (!counts->mix.active_lanes) return note;
    phrase_add(&note, "%s of 32 lanes active, %s not predicated off",
               figure_ratio((double)counts->mix.active_lanes, instructions).text,
               figure_ratio((double)counts->mix.enabled_lanes, instructions).text);
    if (divergent > 0)
        phrase_add(
            &note, "; %s of branches diverge",
            figure_percent(share_of(divergent, (double)counts->mix.amounts[MIX_BRANCH])).text);
    return note;
}

Phrase compute_note(const Profile *profile, const ProfileLaunch *launch, ComputeNote note) {
    const Rates rates = launch_rates(profile, launch);
    const Roofline roofline = roofline_of(profile, launch);
    const Gauges pipes = pipe_gauges(&rates);
    switch (note) {
        case NOTE_SPEED_OF_LIGHT: return speed_of_light(&rates);
        case NOTE_ROOFLINE: return roofline_note(&roofline);
        case NOTE_ARITHMETIC: return arithmetic(&launch->counts.mix);
        case NOTE_PIPES: return gauges_note(&pipes, SHOWN_PIPES);
        case NOTE_OCCUPANCY: return occupancy(profile, launch, &rates);
        case NOTE_DIVERGENCE: return divergence(&launch->counts);
        default: return stalls(&launch->counts);
    }
}
