// The state of one L2 set, and what a replacement policy may do with it. All zeros is an empty set.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bits.h"

typedef uint32_t WayMask;

// The arrays of l2_ways.h follow it.
typedef struct L2Set {
    _Alignas(32) WayMask present;
    WayMask pending, dirty, in_fifo;
    WayMask kept;                      // By EVICT_LAST.
    WayMask rrpv_1, rrpv_2;            // At least 1, and 2. They are the policy's to keep.
    uint8_t latest_use, latest_store;  // Stamps.
    uint8_t fills_since_drop;
    bool was_used;
} L2Set;

typedef enum L2Touch {
    TOUCH_LOAD,
    TOUCH_STORE,
    TOUCH_EVICT_FIRST,
    TOUCH_STORE_EVICT_FIRST,
    TOUCH_EVICT_LAST
} L2Touch;

// The cache keeps the order of use itself. A policy is told of each hit and fill, and picks
// victims.
typedef struct L2Policy {
    void (*on_hit)(L2Set *set, unsigned way, L2Touch touch);
    void (*on_fill)(L2Set *set, unsigned way, L2Touch touch);
    // Narrows the candidates, of which the least recently used is then the victim.
    WayMask (*narrow)(L2Set *set, WayMask candidates);
} L2Policy;
