// The state of one L2 set, and what a replacement policy may do with it. All zeros is an empty set.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bits.h"

typedef uint32_t WayMask;

// Ways in an order, as a ring: the newest is the one before the oldest.
typedef struct WayList {
    uint8_t oldest, count;
} WayList;

typedef struct WayLink {
    uint8_t older, newer;
} WayLink;

// A way is in the order of use, and in either the order of stores or the write-back FIFO.
typedef enum LinkKind { LINK_USE, LINK_STORE, LINK_KINDS } LinkKind;

typedef struct L2Way {
    WayLink links[LINK_KINDS];
    uint16_t valid : 4, dirty : 4, pending : 4;
    uint16_t partial : 4;  // Sectors that hold only the bytes that stores left in them.
    uint16_t ticket;       // The caller's name for the latest fetch.
} L2Way;

typedef struct L2Set {
    WayMask present, pending, in_fifo, partial;
    WayMask kept;            // By EVICT_LAST.
    WayMask rrpv_1, rrpv_2;  // At least 1, and 2. They are the policy's to keep.
    WayList by_use, by_store, fifo;
    uint8_t fills_since_drop;
    bool was_used;
    _Alignas(16) uint32_t tags[];  // The ways follow them.
} L2Set;

typedef enum L2Touch {
    TOUCH_LOAD,
    TOUCH_STORE,
    TOUCH_EVICT_FIRST,
    TOUCH_STORE_EVICT_FIRST,
    TOUCH_EVICT_LAST
} L2Touch;

// The cache keeps `by_use` itself. A policy is told of each hit and fill, and picks victims.
typedef struct L2Policy {
    const char *name;
    void (*on_hit)(L2Set *set, unsigned way, L2Touch touch);
    void (*on_fill)(L2Set *set, unsigned way, L2Touch touch);
    // Narrows the candidates, of which the least recently used is then the victim.
    WayMask (*narrow)(L2Set *set, WayMask candidates);
} L2Policy;

static inline void way_list_append(WayList *list, L2Way *ways, LinkKind kind, unsigned way) {
    if (list->count++ == 0) {
        list->oldest = (uint8_t)way;
        ways[way].links[kind] = (WayLink){(uint8_t)way, (uint8_t)way};
        return;
    }
    const uint8_t newest = ways[list->oldest].links[kind].older;
    ways[way].links[kind] = (WayLink){newest, list->oldest};
    ways[newest].links[kind].newer = ways[list->oldest].links[kind].older = (uint8_t)way;
}

static inline void way_list_remove(WayList *list, L2Way *ways, LinkKind kind, unsigned way) {
    const WayLink link = ways[way].links[kind];
    ways[link.older].links[kind].newer = link.newer;
    ways[link.newer].links[kind].older = link.older;
    list->oldest = list->oldest == way ? link.newer : list->oldest;
    list->count--;
}

// One of `among` must be in the list.
static inline unsigned way_list_oldest(WayList list, const L2Way *ways, LinkKind kind,
                                       WayMask among) {
    unsigned way = list.oldest;
    while (!(among >> way & 1)) way = ways[way].links[kind].newer;
    return way;
}
