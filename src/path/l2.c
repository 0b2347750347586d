#include "path/l2.h"

#include <string.h>

// One access's view of its set.
typedef struct Visit {
    L2 *l2;
    L2Set *set;
    L2Way *ways;
    size_t first_line;  // The set's place in the slice's arrays by line.
    L2Result *result;
} Visit;

static Visit visit_set(L2 *l2, unsigned index, L2Result *result) {
    L2Set *set = l2_set(l2, index);
    return (Visit){l2, set, l2_ways(l2, set), (size_t)index * l2->ways, result};
}

static void start_result(L2Result *result) {
    memset(result, 0, offsetof(L2Result, write_backs));
    result->evicted = L2_NO_LINE;
}

// A free way's tag is 0, which no line has.
static uint32_t tag_of(uint64_t physical) { return (uint32_t)(physical / LINE_BYTES) + 1; }
static uint64_t line_of(const Visit *visit, unsigned way) {
    return (uint64_t)(visit->set->tags[way] - 1) * LINE_BYTES;
}

// One more than the way, or 0. Whole groups of four let the compiler compare them as vectors.
static unsigned find(const Visit *visit, uint32_t tag) {
    typedef uint32_t Four __attribute__((vector_size(16)));
    const Four *tags = (const Four *)visit->set->tags;
    Four found = {0}, number = {1, 2, 3, 4};
    for (unsigned i = 0; 4 * i < visit->l2->ways; i++, number += 4)
        found |= number & (Four)(tags[i] == tag);
    return found[0] | found[1] | found[2] | found[3];
}

static void set_partial(const Visit *visit, unsigned way, unsigned sectors) {
    visit->ways[way].partial = sectors;
    visit->set->partial = (visit->set->partial & ~(1U << way)) | (WayMask)(sectors != 0) << way;
}

static void make_clean(const Visit *visit, unsigned way) {
    visit->l2->dirty_sectors -= bit_count(visit->ways[way].dirty);
    visit->ways[way].dirty = 0;
    way_list_remove(&visit->set->by_store, visit->ways, LINK_STORE, way);
}

static void write_back(const Visit *visit, unsigned way, WriteBackRule rule) {
    L2Way *line = &visit->ways[way];
    const unsigned merged =
        visit->l2->masks_writes ? 0 : line->dirty & line->partial & ~line->pending;
    visit->result->write_backs[visit->result->write_back_count++] =
        (WriteBack){line_of(visit, way), visit->l2->writers[visit->first_line + way],
                    (uint8_t)line->dirty, (uint8_t)merged, (uint8_t)rule};
    line->valid |= merged;
    set_partial(visit, way, line->partial & ~merged);
    make_clean(visit, way);
}

static void leave_fifo(const Visit *visit, unsigned way) {
    way_list_remove(&visit->set->fifo, visit->ways, LINK_STORE, way);
    visit->set->in_fifo &= ~(1U << way);
}

static void join_fifo(const Visit *visit, unsigned way) {
    if (visit->set->fifo.count == 0) visit->set->fills_since_drop = 0;
    way_list_append(&visit->set->fifo, visit->ways, LINK_STORE, way);
    visit->set->in_fifo |= 1U << way;
}

static unsigned evict(const Visit *visit, unsigned way) {
    L2Set *set = visit->set;
    const WayMask others = ~(1U << way);
    if (set->in_fifo >> way & 1) leave_fifo(visit, way);
    way_list_remove(&set->by_use, visit->ways, LINK_USE, way);
    if (visit->result->evicted == L2_NO_LINE) visit->result->evicted = line_of(visit, way);
    set->tags[way] = 0;
    set->present &= others;
    set->pending &= others;
    set->partial &= others;
    set->kept &= others;
    visit->ways[way] = (L2Way){0};
    return way;
}

static WayMask free_ways(const Visit *visit) {
    return (WayMask)low_mask(visit->l2->ways) & ~visit->set->present;
}
static WayMask candidates(const L2Set *set) { return set->present & ~set->pending & ~set->in_fifo; }

static unsigned make_room(const Visit *visit) {
    L2Set *set = visit->set;
    if (free_ways(visit)) return lowest_bit(free_ways(visit));
    while (candidates(set)) {
        const WayMask loose = candidates(set) & ~set->kept;
        const WayMask narrowed = visit->l2->policy->narrow(set, loose ? loose : candidates(set));
        const unsigned victim = way_list_oldest(set->by_use, visit->ways, LINK_USE, narrowed);
        if (!visit->ways[victim].dirty) return evict(visit, victim);
        write_back(visit, victim, WRITE_BACK_VICTIM);
        if (visit->l2->fifo_fills == 0) return evict(visit, victim);
        join_fifo(visit, victim);
    }
    return evict(visit, set->fifo.oldest);
}

static unsigned allocate(const Visit *visit, const L2Request *request, L2Touch touch) {
    L2 *l2 = visit->l2;
    L2Set *set = visit->set;
    if (!set->was_used) l2->used_sets[l2->used_set_count++] = request->set;
    set->was_used = true;

    const unsigned way = make_room(visit);
    set->tags[way] = tag_of(request->physical);
    set->present |= 1U << way;
    way_list_append(&set->by_use, visit->ways, LINK_USE, way);
    l2->policy->on_fill(set, way, touch);
    if (set->fifo.count > 0 && ++set->fills_since_drop == l2->fifo_fills) {
        set->fills_since_drop = 0;
        evict(visit, set->fifo.oldest);
    }
    return way;
}

static L2Touch touch_of(const L2Request *request, L2Touch usual) {
    if (request->eviction == EVICT_FIRST || request->eviction == EVICT_NO_ALLOCATE)
        return usual == TOUCH_STORE && !request->stays_clean ? TOUCH_STORE_EVICT_FIRST
                                                             : TOUCH_EVICT_FIRST;
    return request->eviction == EVICT_LAST ? TOUCH_EVICT_LAST : usual;
}

// `found` is what `find` returned.
static unsigned touch_line(const Visit *visit, const L2Request *request, unsigned found,
                           L2Touch usual) {
    if (!found) return allocate(visit, request, touch_of(request, usual));
    const unsigned way = found - 1;
    if (request->eviction == EVICT_UNCHANGED) return way;
    way_list_remove(&visit->set->by_use, visit->ways, LINK_USE, way);
    way_list_append(&visit->set->by_use, visit->ways, LINK_USE, way);
    visit->l2->policy->on_hit(visit->set, way, touch_of(request, usual));
    return way;
}

// One kept line too many lets the least recently used of them go.
static void apply_priority(const Visit *visit, unsigned way, Eviction eviction) {
    L2Set *set = visit->set;
    if (eviction == EVICT_UNCHANGED) return;
    set->kept = (set->kept & ~(1U << way)) | (WayMask)(eviction == EVICT_LAST) << way;
    if (bit_count(set->kept) > visit->l2->kept_ways)
        set->kept &= ~(1U << way_list_oldest(set->by_use, visit->ways, LINK_USE, set->kept));
}

static unsigned claim(const Visit *visit, const L2Request *request, unsigned found, L2Touch usual) {
    const unsigned way = touch_line(visit, request, found, usual);
    if (UNLIKELY(request->eviction != EVICT_NORMAL)) apply_priority(visit, way, request->eviction);
    return way;
}

static bool has_room(const Visit *visit) {
    return free_ways(visit) || candidates(visit->set) || visit->set->fifo.count > 0;
}

__attribute__((flatten)) bool l2_load(L2 *l2, const L2Request *request, L2Result *result) {
    const Visit visit = visit_set(l2, request->set, result);
    const unsigned found = find(&visit, tag_of(request->physical));
    if (!found && !has_room(&visit)) return false;
    start_result(result);
    const unsigned way = claim(&visit, request, found, TOUCH_LOAD);

    L2Way *line = &visit.ways[way];
    const unsigned absent = ~(unsigned)(line->valid | line->pending);
    result->way = (uint8_t)way;
    result->hit = (uint8_t)(request->sectors & line->valid);
    result->pending = (uint8_t)(request->sectors & line->pending & ~line->valid);
    result->fetch =
        (uint8_t)(l2_widen_sectors(request->sectors & absent, l2->fetch_sectors) & absent);
    result->had_pending = line->pending != 0;
    result->pending_ticket = line->ticket;
    if (result->fetch) {
        line->pending |= result->fetch;
        line->ticket = request->ticket;
        visit.set->pending |= 1U << way;
    }
    return true;
}

static void merge_bytes(const Visit *visit, unsigned way, const L2Request *request) {
    L2Way *line = &visit->ways[way];
    visit->result->hit =
        (uint8_t)(request->sectors & (line->valid | line->partial | line->pending));
    const unsigned whole = whole_sectors(request->bytes);
    visit->result->merged = (uint8_t)(request->sectors & ~whole & line->valid);
    unsigned valid = line->valid | whole;
    FOR_EACH_BIT (sector, request->sectors & ~valid) {
        uint32_t *bytes = &visit->l2->partial_bytes[visit->first_line + way][sector];
        *bytes = request->bytes[sector] | (line->partial >> sector & 1 ? *bytes : 0);
        if (*bytes == UINT32_MAX) valid |= 1U << sector;
    }
    line->valid = valid;
    set_partial(visit, way, (line->partial | request->sectors) & ~valid);
}

static void make_dirty(const Visit *visit, unsigned way, const L2Request *request) {
    L2Way *line = &visit->ways[way];
    if (visit->set->in_fifo >> way & 1) leave_fifo(visit, way);
    if (line->dirty) way_list_remove(&visit->set->by_store, visit->ways, LINK_STORE, way);
    way_list_append(&visit->set->by_store, visit->ways, LINK_STORE, way);
    visit->l2->dirty_sectors += bit_count(request->sectors & ~line->dirty);
    line->dirty |= request->sectors;
    visit->l2->writers[visit->first_line + way] = request->writer;
}

static void enforce_partial_limit(const Visit *visit) {
    WayMask dirty_partial = 0;
    FOR_EACH_BIT (way, visit->set->partial)
        dirty_partial |= (WayMask)(visit->ways[way].dirty != 0) << way;
    if (bit_count(dirty_partial) <= visit->l2->partial_limit) return;
    write_back(visit, way_list_oldest(visit->set->by_store, visit->ways, LINK_STORE, dirty_partial),
               WRITE_BACK_PARTIAL_LIMIT);
}

__attribute__((flatten)) bool l2_store(L2 *l2, const L2Request *request, L2Result *result) {
    const Visit visit = visit_set(l2, request->set, result);
    const unsigned found = find(&visit, tag_of(request->physical));
    if (!found && !has_room(&visit)) return false;
    start_result(result);
    if (!request->stays_clean && l2->dirty_limit && visit.set->by_store.count >= l2->dirty_limit &&
        (l2->rewrite_cleans || !found || !visit.ways[found - 1].dirty))
        write_back(&visit, visit.set->by_store.oldest, WRITE_BACK_DIRTY_LIMIT);

    const unsigned way =
        claim(&visit, request, found, found && l2->store_hit_promotes ? TOUCH_LOAD : TOUCH_STORE);
    result->way = (uint8_t)way;
    merge_bytes(&visit, way, request);
    if (request->stays_clean) return true;
    make_dirty(&visit, way, request);
    if (l2->partial_limit && visit.ways[way].partial) enforce_partial_limit(&visit);
    return true;
}

void l2_fill(L2 *l2, unsigned set, unsigned way, uint16_t ticket) {
    const Visit visit = visit_set(l2, set, NULL);
    L2Way *line = &visit.ways[way];
    if (line->ticket != ticket) return;
    line->valid |= line->pending;
    set_partial(&visit, way, line->partial & ~line->pending);
    line->pending = 0;
    visit.set->pending &= ~(1U << way);
}

void l2_prefetch_partial(L2 *l2, unsigned set, uint64_t physical) {
    const Visit visit = visit_set(l2, set, NULL);
    const unsigned found = find(&visit, tag_of(physical));
    if (found)
        __builtin_prefetch(l2->partial_bytes[visit.first_line + found - 1], 1);
    else
        prefetch_bytes(l2->partial_bytes[visit.first_line], l2->ways * sizeof *l2->partial_bytes);
}

void l2_clean(L2 *l2, unsigned set, WriteBackRule rule, L2Result *result) {
    const Visit visit = visit_set(l2, set, result);
    if (visit.ways[result->way].dirty) write_back(&visit, result->way, rule);
}

bool l2_discard(L2 *l2, unsigned set, uint64_t physical) {
    L2Result ignored;
    const Visit visit = visit_set(l2, set, &ignored);
    const unsigned found = find(&visit, tag_of(physical));
    if (!found) return false;
    start_result(&ignored);
    if (visit.ways[found - 1].dirty) make_clean(&visit, found - 1);
    evict(&visit, found - 1);
    return true;
}

bool l2_flush_next(L2 *l2, L2Result *result) {
    if (l2->used_set_count == 0) return false;
    const Visit visit = visit_set(l2, l2->used_sets[--l2->used_set_count], result);
    start_result(result);
    while (visit.set->by_store.count > 0)
        write_back(&visit, visit.set->by_store.oldest, WRITE_BACK_FLUSH);
    memset(visit.set, 0, l2->set_bytes);
    return true;
}
