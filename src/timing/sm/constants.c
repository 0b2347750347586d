#include "timing/sm/constants.h"

#include <string.h>

#include "path/l1/coalescer.h"

enum { LINE_BITS = 16 };

void constants_empty(Constants *constants) {
    constants->first_piece = 0;
    memset(constants->fetched, 0, sizeof constants->fetched);
    memset(constants->lines, 0, sizeof constants->lines);
}

// The larger cache reads a piece when it is first wanted. It has the parameters from the start,
// but an SM's first miss is slow for a new kernel, or after a flush [constant.first_latency].
static uint64_t await_piece(Constants *constants, const Gpu *gpu, const Grid *grid, unsigned line,
                            uint64_t cycle) {
    if (!constants->first_piece)
        constants->first_piece =
            cycle + (grid->follows_flush || grid->is_new ? gpu->constant.first_latency : 0);
    cycle = max_u64(cycle, constants->first_piece);
    if (line < constant_line(PARAMETER_BANK + 1, 0)) return cycle;
    const uint64_t piece = line * CONSTANT_LINE_BYTES / gpu->constant.fetch_bytes % CONSTANT_PIECES;
    if (!(constants->fetched[piece / 64] >> piece % 64 & 1)) {
        constants->fetched[piece / 64] |= 1ULL << piece % 64;
        constants->latest_piece = cycle + fetch_far_latency(gpu, grid);
    }
    return max_u64(cycle, constants->latest_piece);
}

uint64_t constants_look_up(Constants *constants, const Model *model, const Grid *grid,
                           unsigned line, uint64_t cycle) {
    const Gpu *gpu = model->gpu;
    if (!gpu->constant.sets) return cycle;
    uint64_t *set = constants->lines[line % gpu->constant.sets];
    unsigned way = 0;
    while (way < CONSTANT_WAYS - 1 && (uint16_t)set[way] != line) way++;
    uint64_t entry = set[way];
    if ((uint16_t)entry != line) {
        const uint64_t start = port_take(&constants->miss_port, cycle, model->constant_miss);
        const uint64_t read = await_piece(constants, gpu, grid, line, start);
        entry = (read + gpu->constant.miss_latency) << LINE_BITS | line;
    }
    for (; way > 0; way--) set[way] = set[way - 1];
    set[0] = entry;
    return max_u64(cycle, entry >> LINE_BITS);
}

// It serves one address at a time, and a warp's next comes round later than another warp's could.
uint64_t constants_load(Constants *constants, const Model *model, const Grid *grid,
                        const Access *access, uint64_t cycle) {
    LaneMask lanes = access->lanes;
    const LaneMask distinct = access->pattern == PATTERN_BROADCAST
                                  ? lanes & -lanes
                                  : coalesce_atomic_pass(access, &lanes);
    const unsigned count = bit_count(distinct);
    const uint64_t start = port_take(&constants->port, cycle, count * model->constant_interval);
    const Ticks alone = model->constant_interval + (max_u32(count, 1) - 1) * model->constant_replay;
    uint64_t ready = max_u64(port_free_cycle(&constants->port), cycle + alone / TICKS_PER_CYCLE);
    const unsigned bank = access->is_parameter ? PARAMETER_BANK : VARIABLE_BANK;
    FOR_EACH_BIT (lane, distinct) {
        const unsigned line = constant_line(bank, (uint16_t)access_address(access, (unsigned)lane));
        ready = max_u64(ready, constants_look_up(constants, model, grid, line, start));
    }
    return ready + model->gpu->shared.constant_latency;
}
