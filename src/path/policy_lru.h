// Plain LRU, as in the H100. Only a clean line that is to be evicted first jumps the order of use.
#pragma once

#include "path/l2_set.h"

static inline void lru_on_touch(L2Set *set, unsigned way, L2Touch touch) {
    const WayMask bit = 1U << way;
    set->rrpv_2 = (set->rrpv_2 & ~bit) | (touch == TOUCH_EVICT_FIRST ? bit : 0);
}

static inline WayMask lru_narrow(L2Set *set, WayMask candidates) {
    return candidates & set->rrpv_2 ? candidates & set->rrpv_2 : candidates;
}

static const L2Policy l2_policy_lru = {lru_on_touch, lru_on_touch, lru_narrow};
