#include "path/l1.h"

#include <string.h>

#include "base/bits.h"

// Lines that are to be evicted first all count as used before any other.
enum { TAG_BITS = 44, USED_FIRST = 1, USUAL_WAYS = 4 };

size_t l1_storage_bytes(unsigned sets, unsigned ways) {
    const L1 *l1 = NULL;
    return round_up((size_t)sets * ways * (sizeof *l1->lines + sizeof *l1->partial_bytes),
                    HOST_CACHE_LINE);
}

void l1_init(L1 *l1, unsigned sets, unsigned ways, void *storage) {
    *l1 = (L1){
        .sets = sets, .ways = ways, .capacity = sets * ways, .uses = USED_FIRST, .lines = storage};
    l1->partial_bytes = (uint32_t(*)[LINE_SECTORS])(l1->lines + (size_t)sets * ways);
}

void l1_invalidate(L1 *l1) {
    if (l1->count > 0) memset(l1->lines, 0, (size_t)l1->sets * l1->ways * sizeof *l1->lines);
    l1->count = l1->next_to_pay = 0;
    l1->uses = USED_FIRST;
}

static uint64_t tag_of(const LineRequest *request) {
    return (request->address / LINE_BYTES + 1) & low_mask(TAG_BITS);
}

// Returns `ways` if the line is not there.
static inline unsigned find(const L1Line *set, unsigned ways, uint64_t tag) {
    unsigned found = ways;
#pragma GCC unroll 4
    for (unsigned way = 0; way < ways; way++) found = set[way].tag == tag ? way : found;
    return found;
}

// Free ways come first or, with `held` 1, last.
static inline L1Line *least_recent(L1Line *set, unsigned ways, uint32_t held) {
    uint64_t least = UINT64_MAX;
#pragma GCC unroll 4
    for (unsigned way = 0; way < ways; way++)
        least = min_u64(least, (uint64_t)(set[way].used - held) << 32 | way);
    return &set[(uint32_t)least];
}

// Returns the tag of the line that had to go, or 0.
static inline uint64_t take_room(L1 *l1, unsigned ways) {
    if (l1->count < l1->capacity) {
        l1->count++;
        return 0;
    }
    for (;;) {
        L1Line *oldest = least_recent(&l1->lines[l1->next_to_pay * ways], ways, 1);
        if (++l1->next_to_pay == l1->sets) l1->next_to_pay = 0;
        __builtin_prefetch(&l1->lines[(l1->next_to_pay + 8) * ways]);
        const uint64_t tag = oldest->tag;
        *oldest = (L1Line){0};
        if (tag) return tag;
    }
}

// Before the count of uses runs over, lines that have been idle for half of it become equals.
static void restart_uses(L1 *l1) {
    const uint32_t shift = UINT32_MAX / 2;
    for (L1Line *line = l1->lines; line < l1->lines + (size_t)l1->sets * l1->ways; line++)
        if (line->tag) line->used = line->used > shift ? line->used - shift : USED_FIRST;
    l1->uses -= shift;
}

// Finds or allocates the request's line, and puts it in its place in the LRU order.
static inline __attribute__((always_inline)) L1Line *claim_among(L1 *l1, unsigned ways,
                                                                 unsigned set_index,
                                                                 const LineRequest *request,
                                                                 Eviction eviction,
                                                                 L1Result *result) {
    L1Line *set = &l1->lines[set_index * ways];
    const uint64_t tag = tag_of(request);
    const unsigned way = find(set, ways, tag);
    L1Line *line = &set[way];
    if (UNLIKELY(l1->uses == UINT32_MAX)) restart_uses(l1);
    if (way == ways) {
        if (eviction == EVICT_NO_ALLOCATE) return NULL;
        line = least_recent(set, ways, 0);
        result->evicted_tag = line->tag ? line->tag : take_room(l1, ways);
        *line = (L1Line){.tag = tag, .used = ++l1->uses};
    } else if (eviction != EVICT_UNCHANGED) {
        line->used = ++l1->uses;
    }
    if (UNLIKELY(eviction == EVICT_FIRST)) line->used = USED_FIRST;
    result->slot = (uint32_t)(line - l1->lines);
    return line;
}

// With the number of ways known, the loops over them unroll.
static inline __attribute__((always_inline)) L1Line *claim(L1 *l1, unsigned set,
                                                           const LineRequest *request,
                                                           Eviction eviction, L1Result *result) {
    return l1->ways == USUAL_WAYS ? claim_among(l1, USUAL_WAYS, set, request, eviction, result)
                                  : claim_among(l1, l1->ways, set, request, eviction, result);
}

L1Result l1_load(L1 *l1, unsigned set, const LineRequest *request, Eviction eviction) {
    L1Result result = {.slot = L1_NO_SLOT, .fetch = request->sectors};
    L1Line *line = claim(l1, set, request, eviction, &result);
    if (!line) return result;

    unsigned hit = request->sectors & line->valid;
    FOR_EACH_BIT (sector, request->sectors & line->partial)
        if (!(request->bytes[sector] & ~l1->partial_bytes[result.slot][sector]))
            hit |= 1U << sector;
    result.hit = (uint8_t)hit;
    result.pending = (uint8_t)(request->sectors & line->pending & ~hit);
    result.fetch = (uint8_t)(request->sectors & ~hit & ~result.pending);
    result.earlier = (uint8_t)line->pending;
    line->pending |= result.fetch;
    return result;
}

L1Result l1_store(L1 *l1, unsigned set, const LineRequest *request, Eviction eviction) {
    L1Result result = {.slot = L1_NO_SLOT};
    L1Line *line = claim(l1, set, request, eviction, &result);
    if (!line) return result;

    result.hit = (uint8_t)(request->sectors & (line->valid | line->partial | line->pending));
    unsigned valid = line->valid | whole_sectors(request->bytes);
    FOR_EACH_BIT (sector, request->sectors & ~valid) {
        uint32_t *bytes = &l1->partial_bytes[result.slot][sector];
        *bytes = request->bytes[sector] | (line->partial >> sector & 1 ? *bytes : 0);
        if (*bytes == UINT32_MAX) valid |= 1U << sector;
    }
    line->valid = valid;
    line->partial = (line->partial | request->sectors) & ~valid;
    return result;
}

void l1_forget(L1 *l1, unsigned set_index, const LineRequest *request) {
    if (l1->count == 0) return;
    L1Line *set = &l1->lines[set_index * l1->ways];
    const unsigned way = find(set, l1->ways, tag_of(request));
    if (way == l1->ways) return;
    const unsigned kept = ~(unsigned)request->sectors;
    set[way].valid &= kept;
    set[way].partial &= kept;
    set[way].pending &= kept;
}
