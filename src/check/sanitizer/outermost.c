#include "check/sanitizer/inspection.h"

// Distances from the first lane mostly fit in a word, and the host compares those many at a time.
static bool find_nearby(const Access *access, Outermost *outer) {
    const uint64_t start = access->addresses[0] - INT32_MAX;
    uint32_t low = UINT32_MAX, high = 0, beyond = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        const uint64_t distance = access->addresses[lane] - start;
        low = min_u32(low, (uint32_t)distance);
        high = max_u32(high, (uint32_t)distance);
        beyond |= (uint32_t)(distance >> 32);
    }
    *outer = (Outermost){start + low, start + high};
    return !beyond && outer->lowest <= outer->highest;
}

Outermost outermost_of(const Access *access) {
    if (access->pattern != PATTERN_SCATTERED)
        return (Outermost){access_address(access, lowest_bit(access->lanes)),
                           access_address(access, highest_bit(access->lanes))};
    Outermost outer;
    if (access->lanes == ALL_LANES && find_nearby(access, &outer)) return outer;
    outer = (Outermost){UINT64_MAX, 0};
    FOR_EACH_BIT (lane, access->lanes) {
        outer.lowest = min_u64(outer.lowest, access->addresses[lane]);
        outer.highest = max_u64(outer.highest, access->addresses[lane]);
    }
    return outer;
}
