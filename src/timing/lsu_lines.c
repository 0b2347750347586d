// Takes an access through the coalescer and L1, line by line, and makes the requests that go on.
#include "timing/lsu.h"
#include "timing/route.h"

enum { REQUESTS_AHEAD = 8 };

typedef struct L1Counters {
    Counter requests, sectors, hits;
} L1Counters;

static const L1Counters global_counters[] = {
    [ACCESS_LOAD] = {COUNT_GLOBAL_LOAD_REQUESTS, COUNT_GLOBAL_LOAD_SECTORS, COUNT_GLOBAL_LOAD_HITS},
    [ACCESS_STORE] = {COUNT_GLOBAL_STORE_REQUESTS, COUNT_GLOBAL_STORE_SECTORS,
                      COUNT_GLOBAL_STORE_HITS},
    [ACCESS_ATOMIC] = {COUNT_ATOMIC_REQUESTS, COUNT_ATOMIC_SECTORS, COUNT_GLOBAL_STORE_HITS},
    [ACCESS_REDUCTION] = {COUNT_REDUCTION_REQUESTS, COUNT_REDUCTION_SECTORS,
                          COUNT_GLOBAL_STORE_HITS},
};
static const L1Counters local_counters[] = {
    {COUNT_LOCAL_LOAD_REQUESTS, COUNT_LOCAL_LOAD_SECTORS, COUNT_LOCAL_LOAD_HITS},
    {COUNT_LOCAL_STORE_REQUESTS, COUNT_LOCAL_STORE_SECTORS, COUNT_LOCAL_STORE_HITS},
};

// Prefetches and discards move no data through L1, and ncu does not count them there.
static const L1Counters *counters_of(const Access *access) {
    static const L1Counters texture = {COUNT_TEXTURE_REQUESTS, COUNT_TEXTURE_SECTORS,
                                       COUNT_TEXTURE_HITS};
    if (access->op >= COUNT_OF(global_counters)) return NULL;
    if (access->policy.texture) return &texture;
    return access->space == SPACE_LOCAL ? &local_counters[access->op != ACCESS_LOAD]
                                        : &global_counters[access->op];
}

// One of a shape's lines, where this access has it.
typedef struct Visit {
    const LineRequest *line;
    uint64_t address;
    L1Set set;
} Visit;

SPECIALISED AccessOp op_of(const Issue *issue, Manner manner) {
    return manner == ANY_MANNER   ? issue->access->op
           : manner == USUAL_LOAD ? ACCESS_LOAD
                                  : ACCESS_STORE;
}

SPECIALISED CachePolicy l1_policy_of(const Issue *issue, Manner manner) {
    return manner == ANY_MANNER ? issue->access->policy : (CachePolicy){0};
}

SPECIALISED L1Set set_of(const Sm *sm, uint64_t address, Manner manner) {
    const AddressMap *map = &sm->model->map;
    return manner == ANY_MANNER ? l1_set(&sm->l1, address_l1_set(map, address), sm->l1.ways)
                                : l1_set(&sm->l1, l1_hash_of(&map->l1, address), L1_USUAL_WAYS);
}

COLD static void tell_l1(const Issue *issue, Visit visit, L1Result result, uint64_t done) {
    LineRequest line = *visit.line;
    line.address = visit.address;
    Event event = lsu_event(EVENT_L1, issue, issue->start, done);
    event.line = &line;
    event.address = line.address;
    event.physical = route_translate(issue->sm->model, line.address).physical;
    event.l1 = &issue->sm->l1;
    event.set = address_l1_set(&issue->sm->model->map, line.address);
    event.way = result.way == L1_NO_WAY ? NO_WAY : result.way;
    event.evicted = result.evicted ? l1_address(result.evicted) : NO_LINE;
    event.sectors = line.sectors;
    event.hit_sectors = (uint8_t)result.hit;
    event.pending_sectors = (uint8_t)result.pending;
    event.fetched_sectors = (uint8_t)result.fetch;
    event.hit = (result.hit | result.pending) == line.sectors;
    model_tell(issue->sm->model, &event);
}

// Makes the instruction wait for an earlier read that has no answer. A prefetch waits for nothing.
SPECIALISED void await_answer(Issue *issue, uint64_t ticket, Manner manner) {
    if (op_of(issue, manner) == ACCESS_PREFETCH) return;
    *ring_item(&issue->sm->tickets, issue->sm->tickets.at.tail++) = ticket;
    issue->ticket_count++;
    issue->newest_ticket = max_u64(issue->newest_ticket, ticket);
}

// Returns false if it has joined the latest request for its line.
SPECIALISED bool send(Issue *issue, Visit visit, unsigned sectors, AccessOp op, bool may_merge,
                      Manner manner) {
    Sm *sm = issue->sm;
    Request *request = ring_item(&sm->requests, sm->requests.at.tail);
    __builtin_prefetch(request + REQUESTS_AHEAD, 1);
    request->cycle = max_u64(issue->start, issue->leaves) + sm->model->l1_out;
    if (manner == ANY_MANNER) request->id = issue->id;
    memcpy(request->bytes, visit.line->bytes, sizeof request->bytes);
    request->site = issue->cue->site;
    request->allocation = issue->access->allocation;
    request->sm = (uint16_t)sm->index;
    request->cluster = (uint8_t)sm->cluster;
    request->policy = issue->access->policy;
    request->warp = issue->warp->index;
    request->op = (uint8_t)op;
    request->sectors = (uint8_t)sectors;
    if (!route_request(sm, request, visit.address, may_merge, issue->counts,
                       is_observed(issue, manner)))
        return false;
    issue->warp->stores += !returns_data(op);
    return true;
}

// A line keeps only the low bits.
SPECIALISED uint64_t ticket_of_line(const Sm *sm, L1Set set, unsigned way) {
    return sm->reads.issued - (uint32_t)(sm->reads.issued - l1_set_tickets(set)[way]);
}

SPECIALISED void fetch(Issue *issue, Visit visit, L1Result result, Manner manner) {
    Sm *sm = issue->sm;
    if (!issue->leaves)
        issue->leaves = port_take(&sm->miss_port, issue->start, sm->model->miss_interval);
    issue->counts[COUNT_L1_FILL_SECTORS] += bit_count(result.fetch);
    const AccessOp op = op_of(issue, manner) == ACCESS_ATOMIC ? ACCESS_ATOMIC : ACCESS_LOAD;
    if (!send(issue, visit, result.fetch, op, result.earlier, manner)) {
        await_answer(issue, ticket_of_line(sm, visit.set, result.way), manner);
        return;
    }
    if (manner != ANY_MANNER || result.way != L1_NO_WAY)
        l1_set_tickets(visit.set)[result.way] = (uint32_t)sm->reads.issued;
    sm->reads.issued++;
    issue->read_count += op_of(issue, manner) != ACCESS_PREFETCH;

    const unsigned line_pair_sectors = 2 * LINE_SECTORS;
    if (LIKELY(l1_policy_of(issue, manner).l2_prefetch_sectors < line_pair_sectors)) return;
    static const LineRequest no_bytes;
    send(issue, (Visit){.line = &no_bytes, .address = visit.address ^ LINE_BYTES},
         (unsigned)low_mask(LINE_SECTORS), ACCESS_PREFETCH, false, manner);
}

// Data does not visit its line when it arrives. The next load of the line finds out whether it has.
SPECIALISED void meet_earlier_fetch(Issue *issue, L1Set set, L1Result *result, Manner manner) {
    const Sm *sm = issue->sm;
    const uint64_t ticket = ticket_of_line(sm, set, result->way);
    if (ticket >= sm->reads.answered) {
        if (result->pending) await_answer(issue, ticket, manner);
        return;
    }
    const uint64_t done = flights_done(&sm->reads, ticket);
    if (done <= issue->start + sm->model->l1_back) {
        l1_fill(set, result->way, result->earlier);
        result->hit |= result->pending;
        result->pending = result->earlier = 0;
    } else if (result->pending && op_of(issue, manner) != ACCESS_PREFETCH) {
        issue->ready = max_u64(issue->ready, done);
        issue->missed = true;
    }
}

// Returns how many sectors do not count as hits.
SPECIALISED unsigned issue_line(Issue *issue, Visit visit, Manner manner) {
    L1 *l1 = &issue->sm->l1;
    const Model *model = issue->sm->model;
    const AccessOp op = op_of(issue, manner);
    const CachePolicy policy = l1_policy_of(issue, manner);
    const unsigned sectors = visit.line->sectors;
    const bool is_cached_read = !policy.bypass_l1 && (op == ACCESS_LOAD || op == ACCESS_PREFETCH);
    const bool is_cached_store = !policy.bypass_l1 && op == ACCESS_STORE;
    L1Result result = {.way = L1_NO_WAY};
    if (is_cached_read) {
        result = l1_load(l1, visit.set, visit.address, visit.line, policy.l1_eviction);
        if (result.earlier) meet_earlier_fetch(issue, visit.set, &result, manner);
    } else if (is_cached_store) {
        result = l1_store(l1, visit.set, visit.address, visit.line, policy.l1_eviction);
    } else {
        if (op != ACCESS_PREFETCH) l1_forget(l1, visit.set, visit.address, sectors);
        result.fetch = returns_data(op) ? sectors : 0;
    }
    const bool stays_in_l1 = is_cached_read && !result.fetch;
    if (is_observed(issue, manner))
        tell_l1(issue, visit, result,
                issue->start + (stays_in_l1 ? model->gpu->l1.latency : model->l1_out));

    if (stays_in_l1) return 0;
    if (result.fetch) {
        fetch(issue, visit, result, manner);
        return bit_count(result.fetch);
    }
    send(issue, visit, sectors, op, is_cached_store, manner);
    return bit_count(sectors & ~result.hit);
}

// The block's other warps are likely to want the lines around these, and the host has not cached
// their sets. The set function is linear, so those differ from this one by known bits.
static OUT_OF_LINE void prefetch_neighbours(const Sm *sm, uint64_t address, unsigned lines) {
    const size_t set = l1_hash_of(&sm->model->map.l1, address);
    for (unsigned i = 1; i < lines; i++)
        prefetch_line(l1_set(&sm->l1, set ^ sm->model->neighbour_sets[i], L1_USUAL_WAYS).lines);
}

SPECIALISED void look_around(const Issue *issue, uint64_t address) {
    const unsigned lines = min_u32(NEIGHBOUR_LINES, 2U * issue->access->width);
    uint32_t *last = &issue->sm->sites[issue->cue->site].last_line;
    if (LIKELY(((uint32_t)address ^ *last) < lines * LINE_BYTES)) return;
    *last = (uint32_t)address;
    prefetch_neighbours(issue->sm, address, lines);
}

// Returns how many sectors do not count as hits.
SPECIALISED unsigned visit_lines(Issue *issue, const Shape *shape, uint64_t moved, Manner manner) {
    const Sm *sm = issue->sm;
    const LineRequest *lines = shape->lines;
    const size_t count = shape->line_count;
    const unsigned ways = manner == ANY_MANNER ? sm->l1.ways : L1_USUAL_WAYS;
    if (manner != ANY_MANNER && count == 1) {
        const uint64_t address = lines->address + moved;
        return issue_line(issue, (Visit){lines, address, set_of(sm, address, manner)}, manner);
    }
    L1Line **sets = sm->worker->l1_sets;
    for (size_t i = 0; i < count; i++) {
        const L1Set set = set_of(sm, lines[i].address + moved, manner);
        sets[i] = set.lines;
        __builtin_prefetch(set.lines);
        if (op_of(issue, manner) == ACCESS_STORE && shape->partial_sectors)
            __builtin_prefetch(l1_partial_bytes(&sm->l1, set, 0));
    }
    unsigned misses = 0;
    for (const LineRequest *line = lines; line < lines + count; line++)
        misses += issue_line(issue, (Visit){line, line->address + moved, {*sets++, ways}}, manner);
    return misses;
}

// The shape's lines are `moved` further on.
SPECIALISED void issue_lines(Issue *issue, const L1Counters *counters, const Shape *shape,
                             uint64_t moved, Manner manner) {
    Sm *sm = issue->sm;
    // A line may prefetch its neighbour, and may wait for an earlier fetch as well as its own.
    const unsigned most = 2 * shape->line_count;
    if (!sm_check(sm, ring_reserve(&sm->requests, most) &&
                          (manner == USUAL_STORE || ring_reserve(&sm->tickets, most))))
        return;
    issue->wavefronts = shape->wavefronts.count;
    const uint64_t last = lsu_take_l1(issue, (Ticks)issue->wavefronts * TICKS_PER_CYCLE);
    issue->ready = max_u64(issue->ready, last + sm->model->gpu->l1.latency);
    if (carries_data(op_of(issue, manner)))
        issue->warp->last_store = max_u64(issue->warp->last_store, last);
    if (manner != ANY_MANNER && issue->access->pattern == PATTERN_CONTIGUOUS)
        look_around(issue, shape->lines->address + moved);

    const unsigned misses = visit_lines(issue, shape, moved, manner);
    if (!counters) return;
    uint64_t *counts = issue->counts;
    counts[counters->sectors] += shape->sectors;
    counts[counters->hits] += shape->sectors - misses;
    counts[COUNT_L1_LINES] += shape->line_count;
    counts[COUNT_USED_BYTES] += shape->bytes;
    counts[COUNT_IDEAL_SECTORS] += shape->ideal_sectors;
    if (manner != USUAL_LOAD) counts[COUNT_PARTIAL_STORE_SECTORS] += shape->partial_sectors;
}

static uint64_t frame_of(const Issue *issue) {
    const Model *model = issue->sm->model;
    const uint64_t warp =
        (uint64_t)issue->sm->index * model->gpu->sm.max_warps + issue->warp->index;
    return LOCAL_WINDOW + warp * model->local_frame_bytes;
}

SPECIALISED void issue_usual(Sm *sm, Warp *warp, const Access *access, Manner manner) {
    Issue issue = {.sm = sm, .warp = warp, .cue = warp->cue};
    lsu_take_access(&issue, access);
    const AccessOp op = op_of(&issue, manner);
    uint64_t moved = 0;
    const Shape *shape = shapes_find(&sm->worker->shapes, access, &moved);
    const L1Counters *counters = &global_counters[op];
    if (UNLIKELY(access->space == SPACE_LOCAL)) {
        moved = frame_of(&issue) + moved * WARP_LANES;
        counters = &local_counters[op];
    }
    issue.counts[counters->requests]++;
    issue_lines(&issue, counters, shape, moved, manner);
    lsu_pace(&issue, op);
    lsu_await_result(&issue);
    lsu_finish(sm);
}

OUT_OF_LINE void lsu_issue_usual_load(Sm *sm, Warp *warp, const Access *access) {
    issue_usual(sm, warp, access, USUAL_LOAD);
}

OUT_OF_LINE void lsu_issue_usual_store(Sm *sm, Warp *warp, const Access *access) {
    issue_usual(sm, warp, access, USUAL_STORE);
}

static OUT_OF_LINE void issue_any_lines(Issue *issue, const Shape *shape, uint64_t moved) {
    if (issue->access->space == SPACE_LOCAL) moved = frame_of(issue) + moved * WARP_LANES;
    issue_lines(issue, counters_of(issue->access), shape, moved, ANY_MANNER);
}

static void issue_range(Issue *issue, Shapes *shapes) {
    for (Access rest = *issue->access; rest.range_bytes > 0;) {
        const Shape *shape = shapes_work_out(shapes, &rest, rest.lanes);
        issue_any_lines(issue, shape, 0);
        const uint64_t end = shape->lines[shape->line_count - 1].address + LINE_BYTES;
        const uint32_t done = (uint32_t)min_u64(end - rest.base, rest.range_bytes);
        rest.base += done;
        rest.range_bytes -= done;
    }
}

void lsu_through_l1(Issue *issue) {
    const Access *access = issue->access;
    const L1Counters *counters = counters_of(access);
    Shapes *shapes = &issue->sm->worker->shapes;
    if (counters) issue->counts[counters->requests]++;

    if (access->pattern == PATTERN_RANGE) {
        issue_range(issue, shapes);
    } else if (access->op <= ACCESS_STORE) {
        uint64_t moved = 0;
        const Shape *shape = shapes_find(shapes, access, &moved);
        issue_any_lines(issue, shape, moved);
    } else if (access->space == SPACE_GLOBAL && carries_data(access->op)) {
        for (LaneMask rest = access->lanes; rest;)
            issue_any_lines(
                issue, shapes_work_out(shapes, access, coalesce_atomic_pass(access, &rest)), 0);
    } else {
        issue_any_lines(issue, shapes_work_out(shapes, access, access->lanes), 0);
    }
}
