// One line of an access: its lookup in L1, and the request that goes on. Read issue_line first.
#pragma once

#include "path/l1/l1_rules.h"
#include "timing/sm/lsu.h"
#include "timing/sm/route.h"

enum { REQUESTS_AHEAD = 8 };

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

// A prefetch waits for nothing.
SPECIALISED void await_answer(Issue *issue, uint64_t ticket, Manner manner) {
    if (op_of(issue, manner) != ACCESS_PREFETCH) lsu_await_ticket(issue, ticket);
}

// A request leaves L1 after half of its latency. Returns false if it has joined the latest request
// for its line.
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
    request->cluster =
        (uint8_t)(sm->cluster | (manner == ANY_MANNER && issue->is_second_pass ? SECOND_PASS : 0));
    request->policy = issue->access->policy;
    request->grid = sm->attended;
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

// Instructions that miss take turns [l1.miss_interval]. Each line's read gets a ticket, which the
// instruction and later loads of the line wait for. A hint of 256 bytes prefetches the line beside.
SPECIALISED void fetch(Issue *issue, Visit visit, L1Result result, Manner manner) {
    Sm *sm = issue->sm;
    if (!issue->leaves)
        issue->leaves = port_take(&sm->miss_port, issue->start,
                                  sm->model->miss_intervals[l1_policy_of(issue, manner).bypass_l1]);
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
        l1_end_fetch(set, result->way, result->earlier);
        result->hit |= result->pending;
        result->pending = result->earlier = 0;
    } else if (result->pending && op_of(issue, manner) != ACCESS_PREFETCH) {
        issue->filled = max_u64(issue->filled, done);
    }
}

// A load goes on only for what L1 lacks. A store updates L1 and always goes on, and any other
// access goes past it. Returns how many sectors do not count as hits: those on their way do count.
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
