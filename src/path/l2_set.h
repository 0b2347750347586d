// The state of one L2 set, and what a replacement policy may do with it. All zeros is an empty set.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bits.h"

typedef uint32_t WayMask;

enum { L2_GROUP_WAYS = 16, L2_MAX_WAYS = 32 };

// The order of stores is of the dirty ways, and also of those in the write-back FIFO.
typedef enum L2Order { ORDER_USE, ORDER_STORE, L2_ORDERS } L2Order;

// Ways, as an array for each of their fields. What a load needs of a set with one group is in the
// set's first three lines of the host's cache.
typedef struct L2Group {
    _Alignas(32) uint16_t tickets[L2_GROUP_WAYS];  // The caller's name for the latest fetch.
    uint32_t tags[L2_GROUP_WAYS];                  // A free way's is 0, which no line has.
    uint8_t stamps[L2_ORDERS][L2_GROUP_WAYS];      // They rise with time.
    // Two masks of sectors each: valid and then pending, and dirty and then partial. A partial
    // sector holds only the bytes that stores left in it.
    uint8_t filled[L2_GROUP_WAYS], written[L2_GROUP_WAYS];
    uint64_t writers[L2_GROUP_WAYS];  // Of dirty ways.
} L2Group;

typedef struct L2Set {
    WayMask present, pending, dirty, in_fifo;
    WayMask kept;            // By EVICT_LAST.
    WayMask rrpv_1, rrpv_2;  // At least 1, and 2. They are the policy's to keep.
    uint8_t latest_stamps[L2_ORDERS];
    uint8_t fills_since_drop;
    bool was_used;
    L2Group groups[];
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
