// Whether a launch can go any further, and where its warps were when it was stopped.
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "exec/state.h"

enum { SHOWN_PLACES = 4 };

static void count_warps(const Launch *launch, uint32_t *warps_at) {
    for (unsigned sm = 0; sm < launch->sm_count; sm++) {
        for (unsigned slot = 0; slot < launch->residence->sms[sm].used_slots; slot++) {
            const ExecBlock *block = resident_block(launch, sm, slot);
            FOR_EACH_BIT (index, block->live) warps_at[warp_position(&block->warps[index])->site]++;
        }
    }
}

static void add_place(const Kernel *kernel, const Site *site, uint32_t warps, Error *error) {
    const SourcePlace *place = site->place;
    while (place && place->inlined_at) place = place->inlined_at;
    error_append(error, "\n  %u warp%s at ", warps, warps == 1 ? "" : "s");
    if (!place && site->is_machine)
        error_append(error, "SASS 0x%04x: %.60s", site->offset, site->text);
    else
        error_append(error, "%s:%u: %.60s", basename(place ? place->file : kernel->source_name),
                     place ? place->line : site->ptx_line, site->text);
}

void launch_locate_warps(const Launch *launch, Error *error) {
    const Kernel *kernel = launch->kernel;
    uint32_t *warps_at = calloc(kernel->site_count, sizeof *warps_at);
    if (!warps_at) return;
    count_warps(launch, warps_at);
    for (unsigned shown = 0; shown < SHOWN_PLACES; shown++) {
        uint32_t most = 0;
        for (uint32_t i = 0; i < kernel->site_count; i++)
            if (warps_at[i] > warps_at[most]) most = i;
        if (warps_at[most] == 0) break;
        add_place(kernel, &kernel->sites[most], warps_at[most], error);
        warps_at[most] = 0;
    }
    uint32_t others = 0;
    for (uint32_t i = 0; i < kernel->site_count; i++) others += warps_at[i];
    if (others) error_append(error, "\n  %u more elsewhere", others);
    free(warps_at);
}

bool kernel_may_poll(const Kernel *kernel) {
    return kernel && kernel->program && kernel->program->may_poll;
}

bool kernel_is_steered(const Kernel *kernel) {
    return kernel && kernel->program && kernel->program->is_steered;
}

bool kernel_has_effects(const Kernel *kernel) { return kernel->program->has_effects; }

bool kernel_signals_next(const Kernel *kernel) {
    return kernel && kernel->program && kernel->program->signals_next;
}

static uint64_t state_of(const Launch *launch, const ExecWarp *warp) {
    uint64_t hash = mix_bits((uintptr_t)warp + warp->active) + (uintptr_t)warp->pc;
    for (uint32_t at = 0; at < launch->program->bank_bytes[LEVEL_VARYING]; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, warp->banks[LEVEL_VARYING] + at, sizeof word);
        hash = mix_bits(hash) + word;
    }
    const Dim3 block = warp_block(warp)->index;
    return mix_bits(mix_bits(hash + block.x) + block.y + ((uint64_t)block.z << 32)) >> 1;
}

bool launch_repeats_itself(Launch *launch, Map *states) {
    const size_t known = states->count;
    bool is_timeless = true;
    for (unsigned i = 0; i < launch->sm_count; i++) {
        ExecSm *sm = &launch->residence->sms[i];
        is_timeless &= !sm->has_read_clock;
        sm->has_read_clock = false;
        for (unsigned slot = 0; slot < sm->used_slots; slot++) {
            const ExecBlock *block = resident_block(launch, i, slot);
            FOR_EACH_BIT (index, block->live)
                if (!map_insert(states, state_of(launch, &block->warps[index]))) return false;
        }
    }
    return is_timeless && states->count == known;
}
