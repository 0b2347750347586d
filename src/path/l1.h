// One SM's L1: sectored, write-through, LRU, and indexed and tagged by virtual address.
//
// A carve-out leaves every tag in place, but room for fewer lines. When that room is full, a line
// that finds a free way takes the room of another set's oldest line, the sets paying in turn.
#pragma once

#include "base/prefetch.h"
#include "path/coalescer.h"

typedef struct L1Line {
    uint64_t tag : 44;  // One more than the line's number, or 0 for a free way.
    uint64_t valid : 4, pending : 4;
    uint64_t partial : 4;  // Sectors that hold only the bytes that stores left in them.
    uint32_t used;         // The cache's `uses` when it last was, and 0 for a free way.
    uint32_t ticket;       // The caller's name for the latest fetch.
} L1Line;

typedef struct L1 {
    unsigned sets, ways;
    unsigned capacity, count;  // Of lines.
    unsigned next_to_pay;
    uint32_t uses;
    L1Line *lines;
    uint32_t (*partial_bytes)[LINE_SECTORS];
} L1;

#define L1_NO_SLOT UINT32_MAX

typedef struct L1Result {
    uint32_t slot;  // set * ways + way, or L1_NO_SLOT if the line was not allocated.
    uint8_t hit, pending, fetch;
    uint8_t earlier;       // All sectors of the line that were pending before a load.
    uint64_t evicted_tag;  // 0 if none.
} L1Result;

// The cache lives in l1_storage_bytes of zeroed memory, aligned to 64, which the caller owns.
size_t l1_storage_bytes(unsigned sets, unsigned ways);
void l1_init(L1 *l1, unsigned sets, unsigned ways, void *storage);
void l1_invalidate(L1 *l1);

// The sectors to fetch become pending, until l1_fill.
L1Result l1_load(L1 *l1, unsigned set, const LineRequest *request, Eviction eviction);
// `hit` has the sectors that held anything before.
L1Result l1_store(L1 *l1, unsigned set, const LineRequest *request, Eviction eviction);
// Forgets the request's sectors, which an access that goes past L1 has made stale.
void l1_forget(L1 *l1, unsigned set, const LineRequest *request);

// Does nothing for sectors that have been evicted or invalidated since they were asked for.
static inline void l1_fill(L1 *l1, uint32_t slot, unsigned sectors) {
    L1Line *line = &l1->lines[slot];
    const unsigned filled = line->pending & sectors;
    line->valid |= filled;
    line->pending &= ~filled;
    line->partial &= ~filled;
}

static inline void l1_prefetch(const L1 *l1, unsigned set, bool for_partial_store) {
    __builtin_prefetch(&l1->lines[set * l1->ways]);
    if (for_partial_store) __builtin_prefetch(l1->partial_bytes[set * l1->ways]);
}

static inline void l1_prefetch_payers(const L1 *l1) {
    if (l1->count == l1->capacity)
        prefetch_bytes(&l1->lines[l1->next_to_pay * l1->ways], (size_t)8 * HOST_CACHE_LINE);
}

static inline uint64_t l1_address_of_tag(uint64_t tag) { return (tag - 1) * LINE_BYTES; }
