// Takes an access to global or local memory through the coalescer and L1, and counts it.
#include "timing/sm/lsu_visit.h"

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

// Each word of a thread's local memory is a request of its own.
static inline unsigned requests_of(const Access *access) {
    return UNLIKELY(access->space == SPACE_LOCAL) ? max_u32(access->width / WORD_BYTES, 1) : 1;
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

// A store's lines are read out again on their way to L2. One whole sector takes half as long, and a
// part of a word is merged first. A texture's lanes come two quads at a time, and meet in no bank.
SPECIALISED uint64_t enter_l1(Issue *issue, const Shape *shape, Manner manner) {
    enum { TEXTURE_PASSES = 4 };
    unsigned wavefronts = shape->wavefronts.count;
    if (l1_policy_of(issue, manner).texture)
        wavefronts = max_u32(TEXTURE_PASSES, min_u32(wavefronts, 2 * TEXTURE_PASSES));
    if (manner == ANY_MANNER && issue->pass_cycles) wavefronts = issue->pass_cycles;
    Ticks service = (Ticks)wavefronts * TICKS_PER_CYCLE;
    if (op_of(issue, manner) == ACCESS_STORE) {
        const Ticks line = issue->sm->model->store_line;
        const bool merges = issue->access->width < WORD_BYTES && shape->partial_sectors;
        const bool is_narrow = shape->sectors == shape->line_count && !shape->partial_sectors;
        service =
            max_u64(service, (merges ? line + line / 3 : line >> is_narrow) * shape->line_count);
    }
    return lsu_enter_l1(issue, wavefronts, service);
}

// An access holds L1 for a cycle a wavefront, and its hits are ready l1.latency after the last. A
// load's tags are looked up at once, and what it waits for the banks comes after any miss. The
// shape's lines are `moved` further on.
SPECIALISED void issue_lines(Issue *issue, const L1Counters *counters, const Shape *shape,
                             uint64_t moved, Manner manner) {
    Sm *sm = issue->sm;
    // A line may prefetch its neighbour, and may wait for an earlier fetch as well as its own.
    const unsigned most = 2 * shape->line_count;
    if (!sm_check(sm, ring_reserve(&sm->requests, most) &&
                          (manner == USUAL_STORE || ring_reserve(&sm->tickets, most))))
        return;
    const uint64_t last = enter_l1(issue, shape, manner);
    if (op_of(issue, manner) == ACCESS_LOAD) {
        const uint64_t looked_up = issue->handed / TICKS_PER_CYCLE;
        issue->lag = (uint32_t)(issue->start - looked_up);
        issue->start = looked_up;
    }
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

// Each of the chip's warp slots has a frame of local memory, for each grid.
static uint64_t frame_of(const Issue *issue) {
    const Sm *sm = issue->sm;
    const uint64_t warp = (uint64_t)sm->index * sm->model->gpu->sm.max_warps + issue->warp->index;
    return LOCAL_WINDOW + ((uint64_t)sm->attended << GRID_LOCAL_BITS) +
           warp * sm->grid->local_frame_bytes;
}

SPECIALISED void issue_usual(Sm *sm, Warp *warp, const Access *access, Manner manner) {
    Issue issue = lsu_begin(sm, warp);
    lsu_take_access(&issue, access);
    const AccessOp op = op_of(&issue, manner);
    uint64_t moved = 0;
    const Shape *shape = shapes_find(&sm->worker->shapes, access, &moved);
    const L1Counters *counters = &global_counters[op];
    if (UNLIKELY(access->space == SPACE_LOCAL)) {
        moved = frame_of(&issue) + moved * WARP_LANES;
        counters = &local_counters[op];
    }
    issue.counts[counters->requests] += requests_of(access);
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

unsigned lsu_some_through_l1(Issue *issue, LaneMask lanes) {
    const Shape *shape = shapes_work_out(&issue->sm->worker->shapes, issue->access, lanes);
    issue_any_lines(issue, shape, 0);
    return shape->sectors;
}

void lsu_through_l1(Issue *issue) {
    const Access *access = issue->access;
    const L1Counters *counters = counters_of(access);
    Shapes *shapes = &issue->sm->worker->shapes;
    if (counters) issue->counts[counters->requests] += requests_of(access);
    if (access->policy.texture) {
        issue->counts[COUNT_TEXTURE_SECTORS] += access->repeated_sectors;
        issue->counts[COUNT_TEXTURE_HITS] += access->repeated_sectors;
        issue->counts[COUNT_IDEAL_SECTORS] += access->repeated_sectors;
    }

    if (access->pattern == PATTERN_RANGE) {
        issue_range(issue, shapes);
    } else if (access->op <= ACCESS_STORE) {
        uint64_t moved = 0;
        const Shape *shape = shapes_find(shapes, access, &moved);
        issue_any_lines(issue, shape, moved);
    } else if (access->space == SPACE_GLOBAL && carries_data(access->op)) {
        for (LaneMask rest = access->lanes; rest;)
            lsu_some_through_l1(issue, coalesce_atomic_pass(access, &rest));
    } else {
        lsu_some_through_l1(issue, access->lanes);
    }
}
