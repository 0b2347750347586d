// One L2 slice: sectors, replacement and write-back.
#pragma once

#include "base/prefetch.h"
#include "base/vec.h"
#include "gpu/gpu.h"
#include "path/coalescer.h"
#include "path/l2_set.h"

enum { L2_MAX_WAYS = 32 };

typedef enum WriteBackRule {
    WRITE_BACK_VICTIM,       // It was chosen as a victim while dirty.
    WRITE_BACK_DIRTY_LIMIT,  // A store found too many dirty lines in the set.
    WRITE_BACK_THROUGH,      // The store itself asked for it.
    WRITE_BACK_FLUSH,
    WRITE_BACK_PARTIAL_LIMIT,  // A store left too many partly written lines in the set.
} WriteBackRule;

typedef struct L2 {
    unsigned sets, ways, fifo_fills, dirty_limit, partial_limit, kept_ways, fetch_sectors;
    bool store_hit_promotes, rewrite_cleans, masks_writes;
    const L2Policy *policy;
    size_t set_bytes, ways_offset;
    char *memory;  // The sets.
    uint32_t (*partial_bytes)[LINE_SECTORS];
    uint64_t *writers;
    uint32_t *used_sets;  // So that a flush costs no more than the accesses before it.
    unsigned used_set_count;
    uint64_t dirty_sectors;
} L2;

typedef struct L2Request {
    uint64_t physical;  // Of the line.
    uint32_t set;
    uint8_t sectors;
    uint8_t eviction;  // Eviction.
    uint16_t ticket;   // For a load: names its fetch, if it makes one.
    // For a store.
    const uint32_t *bytes;
    uint64_t writer;   // Whatever the caller wants a write-back to say.
    bool stays_clean;  // A copy of a line whose home is elsewhere.
} L2Request;

typedef struct WriteBack {
    uint64_t physical, writer;
    uint8_t sectors;
    uint8_t merged;  // Those of them that must be read first.
    uint8_t rule;    // WriteBackRule.
} WriteBack;

#define L2_NO_LINE UINT64_MAX

typedef struct L2Result {
    uint8_t way;
    uint8_t hit, pending;  // Of the sectors asked for. A store hits what held anything.
    uint8_t fetch;         // May have more than were asked for.
    uint8_t merged;        // Whole sectors that a store changed a part of.
    bool had_pending;      // The line had a fetch in flight, named by `pending_ticket`.
    uint16_t pending_ticket;
    uint64_t evicted;  // Or L2_NO_LINE.
    unsigned write_back_count;
    WriteBack write_backs[L2_MAX_WAYS + 2];
} L2Result;

// A slice lives in l2_storage_bytes of zeroed memory, aligned to 64, which the caller owns. All
// slices can then share a few of the host's huge pages.
size_t l2_storage_bytes(const Gpu *gpu);
void l2_init(L2 *l2, const Gpu *gpu, void *storage);

// These two change nothing and return false if the request must wait, as every way is being filled.
bool l2_load(L2 *l2, const L2Request *request, L2Result *result);
bool l2_store(L2 *l2, const L2Request *request, L2Result *result);
// Ends the way's fetches, unless a later one has taken the ticket's place.
void l2_fill(L2 *l2, unsigned set, unsigned way, uint16_t ticket);

// Adds the write-back of the way that `result` names, if it is dirty.
void l2_clean(L2 *l2, unsigned set, WriteBackRule rule, L2Result *result);
// Drops the line, if it is there, with whatever is dirty in it. Returns whether it was.
bool l2_discard(L2 *l2, unsigned set, uint64_t physical);
// Empties one set that has been used. Returns false when none is left.
bool l2_flush_next(L2 *l2, L2Result *result);

static inline L2Set *l2_set(const L2 *l2, unsigned set) {
    return (L2Set *)(l2->memory + set * l2->set_bytes);
}
static inline L2Way *l2_ways(const L2 *l2, const L2Set *set) {
    return (L2Way *)((char *)set + l2->ways_offset);
}

static inline void l2_prefetch_tags(const L2 *l2, unsigned set) {
    prefetch_bytes(l2_set(l2, set), l2->ways_offset);
}
static inline void l2_prefetch(const L2 *l2, unsigned set, bool for_store) {
    prefetch_bytes(l2_set(l2, set), l2->set_bytes);
    if (for_store || l2->dirty_sectors)
        prefetch_bytes(&l2->writers[set * l2->ways], l2->ways * sizeof *l2->writers);
}
// The bytes that a line's partial sectors hold. The set itself should be cached by now.
void l2_prefetch_partial(L2 *l2, unsigned set, uint64_t physical);

// Adds the other sectors of each aligned unit of `fetch_sectors` that has any.
static inline unsigned l2_widen_sectors(unsigned sectors, unsigned fetch_sectors) {
    if (fetch_sectors >= 2) sectors |= (sectors & 0x5) << 1 | (sectors & 0xa) >> 1;
    if (fetch_sectors >= 4) sectors |= (sectors & 0x3) << 2 | sectors >> 2;
    return sectors;
}

// A set's state, laid out for people.
typedef struct L2View {
    unsigned way_count;
    struct L2WayView {
        bool present;
        uint64_t physical;
        uint8_t rrpv;
        uint8_t valid_sectors, partial_sectors, dirty_sectors, pending_sectors;
        uint8_t use_rank;      // 0 for the most recently used.
        int8_t fifo_position;  // 0 for the oldest in the write-back FIFO, -1 if not in it.
    } ways[L2_MAX_WAYS];
} L2View;

void l2_view(const L2 *l2, unsigned index, L2View *view);
