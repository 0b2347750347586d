#include "path/l1.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"

enum { TAG_BITS = 44 };

bool l1_init(L1 *l1, unsigned sets, unsigned ways, Error *error) {
    *l1 = (L1){.sets = sets, .ways = ways, .capacity = sets * ways};
    l1->lines = calloc((size_t)sets * ways, sizeof *l1->lines);
    l1->partial_bytes = malloc((size_t)sets * ways * sizeof *l1->partial_bytes);
    return (l1->lines && l1->partial_bytes) || error_no_memory(error);
}

void l1_free(L1 *l1) {
    free(l1->lines);
    free(l1->partial_bytes);
}

void l1_invalidate(L1 *l1) {
    if (l1->count > 0) memset(l1->lines, 0, (size_t)l1->sets * l1->ways * sizeof *l1->lines);
    l1->count = l1->next_to_pay = 0;
}

static uint64_t tag_of(const LineRequest *request) {
    return (request->address / LINE_BYTES + 1) & low_mask(TAG_BITS);
}

// Returns `ways` if the line is not there.
static unsigned find(const L1Line *set, unsigned ways, uint64_t tag) {
    unsigned found = ways;
    for (unsigned way = 0; way < ways; way++) found = set[way].tag == tag ? way : found;
    return found;
}

// A free way counts as older than any line.
static unsigned rank_of(L1Line line, unsigned ways) { return line.tag ? (unsigned)line.age : ways; }

static unsigned least_recent(const L1Line *set, unsigned ways) {
    unsigned oldest = 0;
    for (unsigned way = 1; way < ways; way++)
        oldest = rank_of(set[way], ways) > rank_of(set[oldest], ways) ? way : oldest;
    return oldest;
}

static void make_newest(L1Line *set, unsigned ways, unsigned way) {
    const unsigned age = rank_of(set[way], ways);
    if (age == 0) return;
    for (unsigned other = 0; other < ways; other++)
        set[other].age += rank_of(set[other], ways) < age;
    set[way].age = 0;
}

static void make_oldest(L1Line *set, unsigned ways, unsigned way) {
    const unsigned age = set[way].age;
    for (unsigned other = 0; other < ways; other++) {
        if (other == way || !set[other].tag || set[other].age < age) continue;
        set[other].age--;
        set[way].age++;
    }
}

// Returns the tag of the line that had to go, or 0.
static uint64_t take_room(L1 *l1) {
    if (l1->count < l1->capacity) {
        l1->count++;
        return 0;
    }
    for (;;) {
        L1Line *set = &l1->lines[l1->next_to_pay * l1->ways], *oldest = NULL;
        if (++l1->next_to_pay == l1->sets) l1->next_to_pay = 0;
        for (L1Line *line = set; line < set + l1->ways; line++)
            if (line->tag && (!oldest || line->age > oldest->age)) oldest = line;
        if (!oldest) continue;
        const uint64_t tag = oldest->tag;
        *oldest = (L1Line){0};
        return tag;
    }
}

// Finds or allocates the request's line, and puts it in its place in the LRU order.
static inline L1Line *claim(L1 *l1, unsigned set_index, const LineRequest *request,
                            Eviction eviction, L1Result *result) {
    const unsigned ways = l1->ways;
    L1Line *set = &l1->lines[set_index * ways];
    const uint64_t tag = tag_of(request);
    unsigned way = find(set, ways, tag);
    if (way == ways) {
        if (eviction == EVICT_NO_ALLOCATE) return NULL;
        way = least_recent(set, ways);
        result->evicted_tag = set[way].tag ? set[way].tag : take_room(l1);
        make_newest(set, ways, way);
        set[way] = (L1Line){.tag = tag};

    } else if (eviction != EVICT_UNCHANGED) {
        make_newest(set, ways, way);
    }
    if (UNLIKELY(eviction == EVICT_FIRST)) make_oldest(set, ways, way);
    result->slot = set_index * ways + way;
    return &set[way];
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
