// The load/store unit: takes a warp's accesses through the banks, the coalescer and L1.
#include <string.h>

#include "path/banks.h"
#include "timing/sm.h"

// A warp goes on once its instruction is this near the front of L1's queue.
enum { QUEUE_CYCLES = 32, LOAD_INDEX_BITS = 24 };

// One instruction, while its accesses are being issued.
typedef struct Issue {
    Sm *sm;
    Warp *warp;
    const Step *step;
    const Access *access;
    uint64_t *counts;
    uint64_t id, arrival, start;
    uint64_t ready;  // Of the parts that need nothing from beyond L1.
    uint32_t load;   // NO_INDEX until a part does.
} Issue;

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

static Event event_of_issue(EventKind kind, const Issue *issue, uint64_t start, uint64_t done) {
    const Sm *sm = issue->sm;
    return (Event){.kind = kind,
                   .id = issue->id,
                   .site = issue->step->site,
                   .allocation = issue->access->allocation,
                   .sm = sm->index,
                   .op = issue->access->op,
                   .arrival = issue->arrival,
                   .start = start,
                   .done = done,
                   .access = issue->access,
                   .block = sm->blocks[issue->warp->block].index,
                   .warp = issue->warp->index % sm->model->block_warps,
                   .warp_slot = issue->warp->index,
                   .evicted = NO_LINE};
}

static void tell(EventKind kind, const Issue *issue, uint64_t start, uint64_t done,
                 uint32_t wavefronts) {
    Event event = event_of_issue(kind, issue, start, done);
    event.wavefronts = wavefronts;
    model_tell(issue->sm->model, &event);
}

static void tell_l1(const Issue *issue, const LineRequest *line, unsigned set, L1Result result,
                    uint64_t done) {
    Event event = event_of_issue(EVENT_L1, issue, issue->start, done);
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

// Returns the cycle of the last wavefront.
static uint64_t take_l1(Issue *issue, Ticks service) {
    issue->start = port_take(&issue->sm->l1_port, issue->arrival, service);
    const uint64_t last = max_u64(issue->start + 1, port_free_cycle(&issue->sm->l1_port)) - 1;
    if (issue->start > issue->warp->time + QUEUE_CYCLES)
        issue->warp->time = issue->start - QUEUE_CYCLES;
    return last;
}

static void issue_shared(Issue *issue) {
    const Model *model = issue->sm->model;
    const Wavefronts wavefronts = banks_shared(issue->access);
    const AccessOp op = issue->access->op;
    uint64_t *counts = issue->counts;
    Ticks each = TICKS_PER_CYCLE;
    if (op == ACCESS_LOAD || op == ACCESS_STORE) {
        counts[op == ACCESS_LOAD ? COUNT_SHARED_LOAD_REQUESTS : COUNT_SHARED_STORE_REQUESTS]++;
        counts[op == ACCESS_LOAD ? COUNT_SHARED_LOAD_WAVEFRONTS : COUNT_SHARED_STORE_WAVEFRONTS] +=
            wavefronts.count;
        counts[op == ACCESS_LOAD ? COUNT_SHARED_LOAD_CONFLICTS : COUNT_SHARED_STORE_CONFLICTS] +=
            wavefronts.count - wavefronts.ideal;
    } else {
        counts[COUNT_SHARED_ATOMIC_REQUESTS]++;
        counts[COUNT_SHARED_ATOMIC_WAVEFRONTS] += wavefronts.count;
        each = model->shared_atomic;
    }
    // An address that is in the instruction saves a cycle of reading registers.
    const bool is_immediate = issue->step->read_count == 0;
    const uint64_t done =
        take_l1(issue, wavefronts.count * each) + model->gpu->shared.latency - is_immediate;
    issue->ready = max_u64(issue->ready, done);
    if (UNLIKELY(model->observers)) tell(EVENT_SHARED, issue, issue->start, done, wavefronts.count);
}

// The copy engine fills shared memory as the data arrives, and ncu counts no wavefronts for it.
static void issue_async_fill(Issue *issue) {
    take_l1(issue, (Ticks)banks_shared(issue->access).count * TICKS_PER_CYCLE);
}

static void issue_constant(Issue *issue) {
    const Model *model = issue->sm->model;
    const Ticks service = banks_constant(issue->access) * model->pipe_intervals[PIPE_UNIFORM];
    Port *port = &issue->sm->schedulers[issue->warp->scheduler].pipes[PIPE_UNIFORM];
    port_take(port, issue->arrival, service);
    issue->counts[COUNT_CONSTANT_REQUESTS]++;
    issue->ready =
        max_u64(issue->ready, port_free_cycle(port) + model->gpu->shared.constant_latency);
}

// Makes the instruction wait for one more thing. A prefetch waits for nothing.
static uint32_t await_one_more(Issue *issue) {
    Sm *sm = issue->sm;
    if (issue->access->op == ACCESS_PREFETCH) return NO_INDEX;
    if (issue->load == NO_INDEX) {
        issue->load = pool_take(&sm->loads);
        if (!worker_check(sm->worker, issue->load != NO_INDEX)) return NO_INDEX;
        sm->loads.entries.items[issue->load] = (Load){.step = issue->step,
                                                      .id = issue->id,
                                                      .allocation = issue->access->allocation,
                                                      .warp = issue->warp->index,
                                                      .op = issue->access->op};
    }
    sm->loads.entries.items[issue->load].remaining++;
    return issue->load;
}

static void send(Issue *issue, const LineRequest *line, unsigned sectors, AccessOp op,
                 unsigned ticket, uint64_t cycle) {
    Sm *sm = issue->sm;
    Request request = {.cycle = cycle + sm->model->l1_out,
                       .id = issue->id,
                       .site = issue->step->site,
                       .allocation = issue->access->allocation,
                       .sm = (uint16_t)sm->index,
                       .ticket = (uint16_t)ticket,
                       .op = (uint8_t)op,
                       .sectors = (uint8_t)sectors,
                       .policy = issue->access->policy};
    memcpy(request.bytes, line->bytes, sizeof request.bytes);
    if (!returns_data(op)) issue->warp->stores++;
    traffic_send(sm, &request, line->address);
}

static void fetch(Issue *issue, const LineRequest *line, L1Result result, uint64_t cycle) {
    Sm *sm = issue->sm;
    const uint32_t miss = pool_take(&sm->misses);
    if (!worker_check(sm->worker, miss != NO_INDEX)) return;
    const uint32_t load = await_one_more(issue);
    sm->misses.entries.items[miss] =
        (Miss){.sent = cycle, .load = load, .slot = result.slot, .first_waiter = NO_INDEX};
    if (result.slot != L1_NO_SLOT)
        FOR_EACH_BIT (sector, result.fetch)
            sm->miss_of_sector[result.slot][sector] = (uint16_t)miss;
    send(issue, line, result.fetch,
         issue->access->op == ACCESS_ATOMIC ? ACCESS_ATOMIC : ACCESS_LOAD, miss, cycle);

    const unsigned line_pair_sectors = 2 * LINE_SECTORS;
    if (LIKELY(issue->access->policy.l2_prefetch_sectors < line_pair_sectors)) return;
    const LineRequest other = {.address = line->address ^ LINE_BYTES};
    send(issue, &other, (unsigned)low_mask(LINE_SECTORS), ACCESS_PREFETCH, issue->warp->index,
         cycle);
}

static void join_misses(Issue *issue, L1Result result) {
    Sm *sm = issue->sm;
    uint32_t joined = NO_INDEX;
    FOR_EACH_BIT (sector, result.pending) {
        const uint32_t index = sm->miss_of_sector[result.slot][sector];
        if (index == joined) continue;
        joined = index;
        const uint32_t waiter = pool_take(&sm->waiters);
        if (!worker_check(sm->worker, waiter != NO_INDEX)) return;
        Miss *miss = &sm->misses.entries.items[index];
        sm->waiters.entries.items[waiter] = (Waiter){miss->first_waiter, await_one_more(issue)};
        miss->first_waiter = waiter;
    }
}

// Returns the sectors that count as hits.
static unsigned issue_line(Issue *issue, const LineRequest *line, uint64_t cycle) {
    Sm *sm = issue->sm;
    const Model *model = sm->model;
    const Access *access = issue->access;
    const unsigned set = address_l1_set(&model->map, line->address);
    const bool reads = access->op == ACCESS_LOAD || access->op == ACCESS_PREFETCH;
    L1Result result = {.slot = L1_NO_SLOT};
    if (!access->policy.bypass_l1 && reads) {
        result = l1_load(&sm->l1, set, line, access->policy.l1_eviction);
    } else if (!access->policy.bypass_l1 && access->op == ACCESS_STORE) {
        result = l1_store(&sm->l1, set, line, access->policy.l1_eviction);
    } else {
        if (access->op != ACCESS_PREFETCH) l1_forget(&sm->l1, set, line);
        result.fetch = returns_data(access->op) ? line->sectors : 0;
    }
    const bool stays_in_l1 = reads && !access->policy.bypass_l1 && !result.fetch;
    if (UNLIKELY(model->observers))
        tell_l1(issue, line, set, result,
                cycle + (stays_in_l1 ? model->gpu->l1.latency : model->l1_out));

    if (result.pending) join_misses(issue, result);
    if (result.fetch)
        fetch(issue, line, result, cycle);
    else if (!stays_in_l1)
        send(issue, line, line->sectors, access->op, issue->warp->index, cycle);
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

static void issue_lines(Issue *issue, const L1Counters *counters, const LineRequest *lines,
                        unsigned count) {
    const Model *model = issue->sm->model;
    const unsigned lookups =
        count == 1 ? 1
                   : (count + model->gpu->l1.lines_per_cycle - 1) / model->gpu->l1.lines_per_cycle;
    const unsigned passes = max_u32(register_passes(issue->access), lookups);
    const Ticks service = (Ticks)max_u32(passes, banks_of_lines(lines, count)) * TICKS_PER_CYCLE;
    const uint64_t last = take_l1(issue, service);
    issue->ready = max_u64(issue->ready, last + model->gpu->l1.latency);
    if (carries_data(issue->access->op))
        issue->warp->last_store = max_u64(issue->warp->last_store, last);

    unsigned hits = 0;
    for (unsigned i = 0; i < count; i++)
        hits += bit_count(issue_line(issue, &lines[i], issue->start));
    if (issue->load != NO_INDEX && service < model->miss_interval)
        port_take(&issue->sm->l1_port, last, model->miss_interval - service);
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

static void issue_through_l1(Issue *issue) {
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

// The unit reads a warp's registers for one access at a time, and a store has more to read.
static void pace(Issue *issue) {
    Warp *warp = issue->warp;
    const Model *model = issue->sm->model;
    const Ticks start = max_u64(warp->next_access, issue->arrival * TICKS_PER_CYCLE);
    warp->next_access =
        start + (carries_data(issue->access->op) ? model->store_interval : model->load_interval);
    warp->time = max_u64(warp->time, start / TICKS_PER_CYCLE + 1);
}

static void issue_access(Issue *issue) {
    const Access *access = issue->access;
    issue->counts = tally_row(&issue->sm->worker->tally, issue->step->site, access->allocation);
    if (UNLIKELY(issue->sm->model->observers))
        tell(EVENT_ISSUE, issue, issue->arrival, issue->arrival, 0);
    if (access->space == SPACE_CONSTANT) {
        issue_constant(issue);
    } else if (access->space == SPACE_SHARED) {
        (issue->step->kind == STEP_ASYNC_COPY ? issue_async_fill : issue_shared)(issue);
    } else {
        issue_through_l1(issue);
    }
}

static void mark_results(const Step *step, Warp *warp, uint64_t entry) {
    for (unsigned i = 0; i < step->write_count; i++)
        warp->scoreboard[step->registers[step->read_count + i]] = entry;
}

static void leave_pending(const Issue *issue, unsigned token) {
    Warp *warp = issue->warp;
    Load *load = &issue->sm->loads.entries.items[issue->load];
    load->ready = issue->ready;
    warp->loads++;
    mark_results(issue->step, warp,
                 PENDING | (uint32_t)issue->sm->accesses * (1ULL << LOAD_INDEX_BITS) | issue->load);
    if (issue->step->kind != STEP_ASYNC_COPY) return;
    load->group = warp->groups.open % ASYNC_GROUPS;
    warp->groups.in_flight[load->group]++;
    if (token == 0) return;
    load->tokens = 1U << token;
    issue->sm->blocks[warp->block].in_flight[token]++;
}

void lsu_issue(Sm *sm, Warp *warp, const Step *step, const Effect *effect) {
    Issue issue = {.sm = sm,
                   .warp = warp,
                   .step = step,
                   .arrival = sm->now,
                   .load = NO_INDEX,
                   .id = ++sm->accesses * MAX_GROUPS * GROUP_SMS + sm->index};
    for (unsigned i = 0; i < effect->access_count; i++) {
        issue.access = &effect->accesses[i];
        issue_access(&issue);
    }
    pace(&issue);
    if (issue.load != NO_INDEX) {
        leave_pending(&issue, effect->token);
    } else {
        mark_results(step, warp, ready_at(issue.ready, step->site));
        if (UNLIKELY(sm->model->observers) && returns_data(effect->accesses[0].op))
            tell(EVENT_COMPLETE, &issue, issue.arrival, issue.ready, 0);
    }
    if (sm->exit_queue.head != sm->exit_queue.tail) traffic_drain(sm);
}

static void finish_async_copy(Sm *sm, Warp *warp, const Load *load) {
    Block *block = &sm->blocks[warp->block];
    warp->groups.in_flight[load->group]--;
    warp->groups.ready[load->group] = max_u64(warp->groups.ready[load->group], load->ready);
    FOR_EACH_BIT (token, load->tokens) {
        block->in_flight[token]--;
        block->ready[token] = max_u64(block->ready[token], load->ready);
    }
    Warp *block_warps = &sm->warps[warp->block * sm->model->block_warps];
    for (unsigned i = 0; load->tokens && i < sm->model->block_warps; i++)
        if (block_warps[i].wait == WAIT_TOKEN) sm_recheck(sm, &block_warps[i]);
}

void lsu_deliver(Sm *sm, uint32_t index, uint64_t cycle) {
    Load *load = &sm->loads.entries.items[index];
    load->ready = max_u64(load->ready, cycle);
    if (--load->remaining > 0) return;

    Warp *warp = &sm->warps[load->warp];
    mark_results(load->step, warp, ready_at(load->ready, load->step->site));
    warp->loads--;
    if (UNLIKELY(sm->model->observers)) {
        const Event event = {.kind = EVENT_COMPLETE,
                             .id = load->id,
                             .site = load->step->site,
                             .allocation = load->allocation,
                             .sm = sm->index,
                             .op = load->op,
                             .arrival = load->ready,
                             .start = load->ready,
                             .done = load->ready,
                             .evicted = NO_LINE};
        model_tell(sm->model, &event);
    }
    if (load->step->kind == STEP_ASYNC_COPY) finish_async_copy(sm, warp, load);
    if (warp->wait != WAIT_LOAD)
        sm_recheck(sm, warp);
    else if ((warp->awaited & low_mask(LOAD_INDEX_BITS)) == index)
        sm_wake(sm, warp, load->ready);
    load->step = NULL;
    pool_give(&sm->loads, index);
}
