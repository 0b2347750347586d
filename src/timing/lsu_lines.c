// Takes an access through the coalescer and L1, line by line, and makes the requests that go on.
#include <string.h>

#include "path/banks.h"
#include "timing/lsu.h"

enum { REQUESTS_AHEAD = 8 };

typedef struct L1Counters {
    Counter requests, sectors, hits;
} L1Counters;

// Prefetches and discards move no data through L1, and ncu does not count them there.
static const L1Counters *counters_of(const Access *access) {
    static const L1Counters global[] = {
        [ACCESS_LOAD] = {COUNT_GLOBAL_LOAD_REQUESTS, COUNT_GLOBAL_LOAD_SECTORS,
                         COUNT_GLOBAL_LOAD_HITS},
        [ACCESS_STORE] = {COUNT_GLOBAL_STORE_REQUESTS, COUNT_GLOBAL_STORE_SECTORS,
                          COUNT_GLOBAL_STORE_HITS},
        [ACCESS_ATOMIC] = {COUNT_ATOMIC_REQUESTS, COUNT_ATOMIC_SECTORS, COUNT_GLOBAL_STORE_HITS},
        [ACCESS_REDUCTION] = {COUNT_REDUCTION_REQUESTS, COUNT_REDUCTION_SECTORS,
                              COUNT_GLOBAL_STORE_HITS},
    };
    static const L1Counters local[] = {
        {COUNT_LOCAL_LOAD_REQUESTS, COUNT_LOCAL_LOAD_SECTORS, COUNT_LOCAL_LOAD_HITS},
        {COUNT_LOCAL_STORE_REQUESTS, COUNT_LOCAL_STORE_SECTORS, COUNT_LOCAL_STORE_HITS},
    };
    static const L1Counters texture = {COUNT_TEXTURE_REQUESTS, COUNT_TEXTURE_SECTORS,
                                       COUNT_TEXTURE_HITS};
    if (access->op >= COUNT_OF(global)) return NULL;
    if (access->policy.texture) return &texture;
    return access->space == SPACE_LOCAL ? &local[access->op != ACCESS_LOAD] : &global[access->op];
}

COLD static void tell_l1(const Issue *issue, const LineRequest *line, unsigned set, L1Result result,
                         uint64_t done) {
    Event event = lsu_event(EVENT_L1, issue, issue->start, done);
    event.line = line;
    event.address = line->address;
    event.physical = traffic_translate(issue->sm, line->address).physical;
    event.l1 = &issue->sm->l1;
    event.set = set;
    event.way = result.slot == L1_NO_SLOT ? NO_WAY : result.slot % issue->sm->l1.ways;
    event.evicted = result.evicted_tag ? l1_address_of_tag(result.evicted_tag) : NO_LINE;
    event.sectors = line->sectors;
    event.hit_sectors = result.hit;
    event.pending_sectors = result.pending;
    event.fetched_sectors = result.fetch;
    event.hit = (result.hit | result.pending) == line->sectors;
    model_tell(issue->sm->model, &event);
}

// Makes the instruction wait for a read that has not been answered. A prefetch waits for nothing.
static void await_answer(Issue *issue, uint64_t ticket) {
    if (issue->access->op == ACCESS_PREFETCH) return;
    uint64_t *queued = ring_push(&issue->sm->tickets);
    if (!worker_check(issue->sm->worker, queued)) return;
    *queued = ticket;
    issue->load.ticket_count++;
    issue->load.newest_ticket = max_u64(issue->load.newest_ticket, ticket);
}

// Returns false if it has joined the latest request for its line.
static bool send(Issue *issue, const LineRequest *line, unsigned sectors, AccessOp op,
                 bool may_merge) {
    Sm *sm = issue->sm;
    Request *request = ring_push(&sm->requests);
    if (!worker_check(sm->worker, request)) return true;
    __builtin_prefetch(ring_item(&sm->requests, sm->requests.at.tail + REQUESTS_AHEAD), 1);
    *request = (Request){.cycle = max_u64(issue->start, issue->leaves) + sm->model->l1_out,
                         .id = issue->load.id,
                         .site = issue->step->site,
                         .allocation = issue->access->allocation,
                         .sm = (uint16_t)sm->index,
                         .policy = issue->access->policy,
                         .warp = issue->warp->index,
                         .op = (uint8_t)op,
                         .sectors = (uint8_t)sectors,
                         .cluster = (uint8_t)sm->cluster};
    memcpy(request->bytes, line->bytes, sizeof request->bytes);
    if (!traffic_route(sm, request, line->address, may_merge, issue->counts)) return false;
    issue->warp->stores += !returns_data(op);
    return true;
}

// A line keeps only the low bits.
static uint64_t ticket_of_line(const Sm *sm, uint32_t slot) {
    return sm->reads.issued - (uint32_t)(sm->reads.issued - sm->l1.lines[slot].ticket);
}

static void fetch(Issue *issue, const LineRequest *line, L1Result result) {
    Sm *sm = issue->sm;
    if (!issue->leaves)
        issue->leaves = port_take(&sm->miss_port, issue->start, sm->model->miss_interval);
    issue->counts[COUNT_L1_FILL_SECTORS] += bit_count(result.fetch);
    const AccessOp op = issue->access->op == ACCESS_ATOMIC ? ACCESS_ATOMIC : ACCESS_LOAD;
    if (!send(issue, line, result.fetch, op, result.earlier)) {
        await_answer(issue, ticket_of_line(sm, result.slot));
        return;
    }
    if (result.slot != L1_NO_SLOT) sm->l1.lines[result.slot].ticket = (uint32_t)sm->reads.issued;
    await_answer(issue, sm->reads.issued++);

    const unsigned line_pair_sectors = 2 * LINE_SECTORS;
    if (LIKELY(issue->access->policy.l2_prefetch_sectors < line_pair_sectors)) return;
    const LineRequest other = {.address = line->address ^ LINE_BYTES};
    send(issue, &other, (unsigned)low_mask(LINE_SECTORS), ACCESS_PREFETCH, false);
}

// Data does not visit its line when it arrives. The next load of the line finds out whether it has.
static void meet_earlier_fetch(Issue *issue, L1Result *result) {
    Sm *sm = issue->sm;
    const uint64_t ticket = ticket_of_line(sm, result->slot);
    if (ticket >= sm->reads.answered) {
        if (result->pending) await_answer(issue, ticket);
        return;
    }
    const uint64_t done = flights_done(&sm->reads, ticket);
    if (done <= issue->start + sm->model->l1_back) {
        l1_fill(&sm->l1, result->slot, result->earlier);
        result->hit |= result->pending;
        result->pending = result->earlier = 0;
    } else if (result->pending && issue->access->op != ACCESS_PREFETCH) {
        issue->load.ready = max_u64(issue->load.ready, done);
        issue->missed = true;
    }
}

// Returns the sectors that count as hits.
static unsigned issue_line(Issue *issue, const LineRequest *line, unsigned set) {
    Sm *sm = issue->sm;
    const Model *model = sm->model;
    const Access *access = issue->access;
    const bool reads = access->op == ACCESS_LOAD || access->op == ACCESS_PREFETCH;
    L1Result result = {.slot = L1_NO_SLOT};
    if (!access->policy.bypass_l1 && reads) {
        result = l1_load(&sm->l1, set, line, access->policy.l1_eviction);
        if (result.earlier) meet_earlier_fetch(issue, &result);
    } else if (!access->policy.bypass_l1 && access->op == ACCESS_STORE) {
        result = l1_store(&sm->l1, set, line, access->policy.l1_eviction);
    } else {
        if (access->op != ACCESS_PREFETCH) l1_forget(&sm->l1, set, line);
        result.fetch = returns_data(access->op) ? line->sectors : 0;
    }
    const bool stays_in_l1 = reads && !access->policy.bypass_l1 && !result.fetch;
    if (UNLIKELY(model->observers))
        tell_l1(issue, line, set, result,
                issue->start + (stays_in_l1 ? model->gpu->l1.latency : model->l1_out));

    if (result.fetch)
        fetch(issue, line, result);
    else if (!stays_in_l1)
        send(issue, line, line->sectors, access->op,
             access->op == ACCESS_STORE && !access->policy.bypass_l1);
    return result.hit | result.pending;
}

static void count_lines(const Issue *issue, const L1Counters *counters, const LineRequest *lines,
                        unsigned count, unsigned hits) {
    unsigned sectors = 0, bytes = 0, whole = 0;
    for (const LineRequest *line = lines; line < lines + count; line++) {
        uint64_t halves[2];
        memcpy(halves, line->bytes, sizeof halves);
        sectors += bit_count(line->sectors);
        bytes += bit_count(halves[0]) + bit_count(halves[1]);
        if (issue->access->op == ACCESS_STORE) whole += bit_count(whole_sectors(line->bytes));
    }
    uint64_t *counts = issue->counts;
    counts[counters->sectors] += sectors;
    counts[counters->hits] += hits;
    counts[COUNT_L1_LINES] += count;
    counts[COUNT_USED_BYTES] += bytes;
    counts[COUNT_IDEAL_SECTORS] += divide_up(bytes, SECTOR_BYTES);
    if (issue->access->op == ACCESS_STORE) counts[COUNT_PARTIAL_STORE_SECTORS] += sectors - whole;
}

// A line's worth of registers moves in a cycle, and lanes that are idle take no room.
static unsigned register_passes(const Access *access) {
    if (access->space != SPACE_GLOBAL || access->width <= WORD_BYTES) return 1;
    return (unsigned)divide_up((uint64_t)bit_count(access->lanes) * access->width, LINE_BYTES);
}

// The block's other warps are likely to want the lines around these, and the host has not cached
// their sets. The set function is linear, so those differ from this one by known bits.
static void prefetch_neighbours(const Issue *issue, uint64_t address, unsigned set) {
    const Sm *sm = issue->sm;
    const unsigned lines = min_u32(NEIGHBOUR_LINES, 2U * issue->access->width);
    uint64_t *last = &sm->worker->tally.sites.items[issue->step->site].last_line;
    if ((address ^ *last) < lines * LINE_BYTES) return;
    *last = address;
    for (unsigned i = 1; i < lines; i++)
        l1_prefetch(&sm->l1, set ^ sm->model->neighbour_sets[i], false);
}

static void issue_lines(Issue *issue, const L1Counters *counters, const LineRequest *lines,
                        unsigned count) {
    const Model *model = issue->sm->model;
    unsigned sets[MAX_ACCESS_LINES];
    for (unsigned i = 0; i < count; i++) {
        sets[i] = address_l1_set(&model->map, lines[i].address);
        l1_prefetch(
            &issue->sm->l1, sets[i],
            issue->access->op == ACCESS_STORE && whole_sectors(lines[i].bytes) != lines[i].sectors);
    }
    if (count > 0 && issue->access->pattern == PATTERN_CONTIGUOUS)
        prefetch_neighbours(issue, lines[0].address, sets[0]);
    const unsigned lookups =
        count == 1 ? 1
                   : (count + model->gpu->l1.lines_per_cycle - 1) / model->gpu->l1.lines_per_cycle;
    const unsigned passes = max_u32(register_passes(issue->access), lookups);
    const unsigned wavefronts = issue->access->pattern == PATTERN_CONTIGUOUS &&
                                        issue->access->space == SPACE_GLOBAL &&
                                        issue->access->lanes == ALL_LANES
                                    ? passes
                                    : max_u32(passes, banks_of_lines(lines, count));
    const uint64_t last = lsu_take_l1(issue, (Ticks)wavefronts * TICKS_PER_CYCLE);
    issue->load.wavefronts = (uint16_t)wavefronts;
    issue->load.ready = max_u64(issue->load.ready, last + model->gpu->l1.latency);
    if (carries_data(issue->access->op))
        issue->warp->last_store = max_u64(issue->warp->last_store, last);

    unsigned hits = 0;
    for (unsigned i = 0; i < count; i++) hits += bit_count(issue_line(issue, &lines[i], sets[i]));
    if (counters) count_lines(issue, counters, lines, count, hits);
}

static void issue_range(Issue *issue, const L1Counters *counters, LineRequest *lines) {
    Access rest = *issue->access;
    while (rest.range_bytes > 0) {
        const unsigned count = coalesce(&rest, lines);
        issue_lines(issue, counters, lines, count);
        const uint32_t done =
            (uint32_t)min_u64(lines[count - 1].address + LINE_BYTES - rest.base, rest.range_bytes);
        rest.base += done;
        rest.range_bytes -= done;
    }
}

void lsu_through_l1(Issue *issue) {
    const Sm *sm = issue->sm;
    const Model *model = sm->model;
    const Access *access = issue->access;
    const L1Counters *counters = counters_of(access);
    LineRequest *lines = sm->worker->lines;
    if (counters) issue->counts[counters->requests]++;

    if (access->space == SPACE_LOCAL) {
        const uint64_t frame =
            LOCAL_WINDOW + ((uint64_t)sm->index * model->gpu->sm.max_warps + issue->warp->index) *
                               model->local_frame_bytes;
        issue_lines(issue, counters, lines, coalesce_local(access, frame, lines));
    } else if (access->pattern == PATTERN_RANGE) {
        issue_range(issue, counters, lines);
    } else if (access->op == ACCESS_ATOMIC || access->op == ACCESS_REDUCTION) {
        Access pass = *access;
        for (LaneMask rest = access->lanes; rest;) {
            pass.lanes = coalesce_atomic_pass(access, &rest);
            issue_lines(issue, counters, lines, coalesce(&pass, lines));
        }
    } else {
        issue_lines(issue, counters, lines, coalesce(access, lines));
    }
}
