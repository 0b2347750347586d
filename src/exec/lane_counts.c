// Counts the lanes that took no part in a timed launch's instructions. Warps only tally them by op,
// and the ops' steps are charged when the launch has ended.
#include <string.h>

#include "exec/state.h"

enum { LANE_COUNTERS = COUNT_DIVERGENT_BRANCHES - COUNT_ABSENT_LANES + 1 };

typedef uint64_t SiteLanes[LANE_COUNTERS];
#define OF(site, NAME) (site)[COUNT_##NAME - COUNT_ABSENT_LANES]

static size_t thread_bytes(const Launch *launch) {
    return round_up(launch->program->op_count * sizeof(LaneTally), HOST_CACHE_LINE);
}

static LaneTally *tallies_at(const Launch *launch, unsigned thread) {
    return (LaneTally *)(launch->residence->lane_tallies.bytes + thread * thread_bytes(launch));
}

bool lane_tallies_reserve(Launch *launch) {
    memset(launch->has_lane_tallies, 0, sizeof launch->has_lane_tallies);
    return storage_reserve(&launch->residence->lane_tallies, MAX_THREADS * thread_bytes(launch),
                           false);
}

LaneTally *lane_tallies_of(Launch *launch, unsigned thread) {
    if (UNLIKELY(!launch->has_lane_tallies[thread])) {
        launch->has_lane_tallies[thread] = true;
        memset(tallies_at(launch, thread), 0, thread_bytes(launch));
    }
    return tallies_at(launch, thread);
}

static void charge_steps(const Program *program, const LaneTally *tallies, SiteLanes *sites) {
    const Step *steps = program->ops->first_step;
    for (const Op *op = program->ops; op < program->ops + program->op_count; op++) {
        const uint64_t absent = tallies[op->number].absent;
        if (op->kind == IR_BRANCH || op->kind == IR_GO_TO)
            OF(sites[op->site], DIVERGENT_BRANCHES) += tallies[op->number].splits;
        for (const Step *step = op->first_step; absent && step <= op->last_step; step++)
            OF(sites[step->site], ABSENT_LANES) += absent * step->cost.issues;
    }
    for (uint32_t i = 0; i < program->step_count; i++) {
        if (!program->step_guards[i]) continue;
        const LaneTally *guard = &tallies[program->step_guards[i] - 1];
        OF(sites[steps[i].site], MASKED_LANES) += guard->masked * steps[i].cost.issues;
        OF(sites[steps[i].site], SKIPPED_LANES) += guard->skipped * steps[i].cost.issues;
    }
}

bool launch_count_lanes(const Launch *launch, LaunchCounts *counts) {
    SiteLanes *sites = calloc(launch->kernel->site_count + 1ULL, sizeof *sites);
    if (!sites) return false;
    for (unsigned thread = 0; thread < MAX_THREADS; thread++)
        if (launch->has_lane_tallies[thread])
            charge_steps(launch->program, tallies_at(launch, thread), sites);
    // One of a site's rows has all of its instructions.
    VEC_FOR_EACH (row, &counts->rows) {
        for (unsigned i = 0; row->counts[COUNT_INSTRUCTIONS] && i < LANE_COUNTERS; i++) {
            row->counts[COUNT_ABSENT_LANES + i] = sites[row->site][i];
            counts->totals[COUNT_ABSENT_LANES + i] += sites[row->site][i];
        }
    }
    free(sites);
    return true;
}
