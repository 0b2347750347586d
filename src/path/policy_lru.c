// Plain LRU, as in the H100. Only a clean line that is to be evicted first jumps the order of use.
#include "path/l2_set.h"

static void on_touch(L2Set *set, unsigned way, L2Touch touch) {
    const WayMask bit = 1U << way;
    set->rrpv_2 = (set->rrpv_2 & ~bit) | (touch == TOUCH_EVICT_FIRST ? bit : 0);
}

static WayMask narrow(L2Set *set, WayMask candidates) {
    return candidates & set->rrpv_2 ? candidates & set->rrpv_2 : candidates;
}

const L2Policy l2_policy_lru = {"lru", on_touch, on_touch, narrow};
