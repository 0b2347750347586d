#include "profile/mix.h"

#include "base/bits.h"
#include "base/warp.h"
#include "gpu/gpu.h"
#include "profile/counts.h"

#define KEY_OF(NAME, name) #name,
const char *const mix_names[] = {MIX_KINDS(KEY_OF)};
const char *const pipe_keys[] = {PIPES(KEY_OF)};

static uint64_t less(uint64_t whole, uint64_t part) { return whole - min_u64(whole, part); }

uint64_t counts_active_lanes(const uint64_t *counts) {
    return less(counts[COUNT_INSTRUCTIONS] * WARP_LANES, counts[COUNT_ABSENT_LANES]);
}

uint64_t counts_enabled_lanes(const uint64_t *counts) {
    return less(counts_active_lanes(counts),
                counts[COUNT_MASKED_LANES] + counts[COUNT_SKIPPED_LANES]);
}

Pipe traits_pipe(const Traits *traits, const Gpu *gpu) {
    const bool is_special = traits->kind == MIX_WIDENING &&
                            gpu->pipes[PIPE_SPECIAL].interval > gpu->pipes[traits->pipe].interval;
    return is_special ? PIPE_SPECIAL : traits->pipe;
}

void mix_add_site(LaunchMix *sum, const Traits *traits, const uint64_t *counts, const Gpu *gpu) {
    if (!traits->issues) return;
    const uint64_t instructions = counts[COUNT_INSTRUCTIONS], lanes = counts_enabled_lanes(counts);
    const uint64_t taken = less(instructions, counts[COUNT_SKIPPED_LANES] / WARP_LANES);
    const uint64_t times = traits->kind <= MIX_HFMA    ? lanes
                           : traits->kind < MIX_BRANCH ? taken
                                                       : instructions;
    sum->active_lanes += counts_active_lanes(counts);
    sum->enabled_lanes += lanes;
    sum->amounts[traits->kind] += times * traits->amount / traits->issues;
    // Accesses go down the pipe of shuffles.
    if (traits->bytes) sum->pipe_instructions[PIPE_SHUFFLE] += instructions;
    const Pipe pipe = traits_pipe(traits, gpu);
    sum->pipe_instructions[pipe] +=
        instructions * min_u32(traits->units, traits->issues) / traits->issues;
    sum->pipe_units[pipe] += instructions * traits->units / traits->issues;
}

void mix_add(LaunchMix *sum, const LaunchMix *mix) {
    sum->active_lanes += mix->active_lanes;
    sum->enabled_lanes += mix->enabled_lanes;
    for (MixKind i = 0; i < MIX_KIND_COUNT; i++) sum->amounts[i] += mix->amounts[i];
    for (Pipe i = 0; i < PIPE_COUNT; i++) {
        sum->pipe_instructions[i] += mix->pipe_instructions[i];
        sum->pipe_units[i] += mix->pipe_units[i];
    }
}
