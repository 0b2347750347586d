// What the files of the load/store unit share.
#pragma once

#include "timing/sm/sm.h"

// The code is compiled once for each. Most steps make one access in one of the usual manners: with
// no observer, and in global or local memory with an L1 of the usual kind and no cache operator.
typedef enum Manner { USUAL_LOAD, USUAL_STORE, ANY_MANNER } Manner;

// One instruction, while its accesses are being issued.
typedef struct Issue {
    Sm *sm;
    Warp *warp;
    const Cue *cue;
    const Access *access;
    uint64_t *counts;
    uint64_t id;  // For observers.
    uint64_t start;
    uint64_t leaves;         // When its requests are ready to, once one has been made.
    uint64_t ready;          // Of the parts whose time is known already.
    uint64_t newest_ticket;  // Of the `ticket_count` earlier reads that it waits for.
    Ticks handed, replayed;  // When its scheduler starts to hand it over, and its last wavefront.
    uint32_t ticket_count, read_count;
    uint32_t wavefronts;  // Of its latest access.
    uint32_t lag;         // Cycles that a load waits for the banks.
    uint64_t filled;      // When the reads that it waits for, of those with answers, are done.
    uint32_t read_out;    // As in Load.
    uint8_t pass_cycles;  // In place of its wavefronts, for a part of a split copy. Else 0.
    bool is_second_pass;  // Its reads repeat sectors that it has just asked for.
} Issue;

static inline bool is_observed(const Issue *issue, Manner manner) {
    return manner == ANY_MANNER && UNLIKELY(issue->sm->model->observers);
}

static inline uint64_t lsu_new_id(Sm *sm) { return ++sm->accesses * MAX_SMS + sm->index; }

Event lsu_event(EventKind kind, const Issue *issue, uint64_t start, uint64_t done);

SPECIALISED Issue lsu_begin(Sm *sm, Warp *warp) {
    const Ticks handed =
        max_u64(max_u64(warp->scheduler->next_access, warp->next_access), sm->now_ticks);
    return (Issue){.sm = sm,
                   .warp = warp,
                   .cue = warp->cue,
                   .handed = handed,
                   .replayed = max_u64(handed, warp->scheduler->next_wavefront)};
}

SPECIALISED void lsu_take_access(Issue *issue, const Access *access) {
    issue->access = access;
    issue->counts = tally_row(issue->sm->tally, issue->cue->site, access->allocation);
}

// L1 takes a wavefront each cycle, but those of one scheduler come further apart. Returns the cycle
// of the last.
SPECIALISED uint64_t lsu_take_l1(Issue *issue, unsigned wavefronts, Ticks service) {
    Sm *sm = issue->sm;
    const Ticks replay = sm->model->replay_interval, own = issue->replayed;
    const Ticks start = max_u64(sm->l1_port.free, sm->now_ticks);
    sm->l1_port.free = start + service;
    sm->l1_port.busy += service;
    issue->start = max_u64(start, own) / TICKS_PER_CYCLE;
    issue->replayed = own + wavefronts * replay;
    const Ticks replays = (max_u32(wavefronts, 1) - 1) * replay;
    issue->read_out = (uint32_t)(replays / TICKS_PER_CYCLE) + 1;
    return issue->start + issue->read_out - 1;
}

// The same for an access's own wavefronts. However few, the next waits for l1.access_interval.
SPECIALISED uint64_t lsu_enter_l1(Issue *issue, unsigned wavefronts, Ticks ticks) {
    const Ticks service = max_u64(ticks, issue->sm->model->access_interval);
    const uint64_t last = lsu_take_l1(issue, wavefronts, service);
    issue->wavefronts = wavefronts;
    gate_note_access(issue->sm, issue->cue, service);
    return last;
}

// For wavefronts that its result does not wait for.
SPECIALISED void lsu_pass_again(Issue *issue, unsigned wavefronts) {
    port_take_at(&issue->sm->l1_port, issue->sm->now_ticks, (Ticks)wavefronts * TICKS_PER_CYCLE);
}

// Makes the instruction wait for an earlier read that has no answer. sm->tickets has room.
SPECIALISED void lsu_await_ticket(Issue *issue, uint64_t ticket) {
    *ring_item(&issue->sm->tickets, issue->sm->tickets.at.tail++) = ticket;
    issue->ticket_count++;
    issue->newest_ticket = max_u64(issue->newest_ticket, ticket);
}

// The GPU's queue has room for part of a batch, whose warp then stalls further on. For the rest, in
// one cycle of each interval there is a place, which another warp gets.
static inline void lsu_await_place(const Sm *sm, Warp *warp, uint64_t cycle, Ticks interval) {
    const Cue *cue = warp->cue;
    SiteTally *site = &sm->sites[cue->site];
    const Stall throttle = throttle_of_access(cue);
    const uint32_t wait = (uint32_t)warp_hold(warp, site, cycle, throttle);
    const uint32_t room = sm->model->queues[cue->mark >> SITE_BITS],
                   wanted = cue->batch * sm->model->gpu->sm.schedulers;
    const uint32_t further_on = wanted <= room ? wait : wait * room / wanted;
    const uint32_t passed_over =
        (wait - further_on) / max_u32((uint32_t)(interval / TICKS_PER_CYCLE), 1);
    site->stalls[throttle] -= further_on + passed_over;
    site->stalls[cue->after_batch] += further_on;
    site->stalls[STALL_NOT_SELECTED] += passed_over;
}

// A scheduler hands over one access at a time, and a word of each lane's data takes longer. Its
// warp goes on while few are queued, but may not change the registers until they have been read.
SPECIALISED void lsu_pace(const Issue *issue, AccessOp op) {
    enum { READ_CYCLES = 9, QUEUED = 4 };  // As Huerta et al. measured on Ampere.
    Warp *warp = issue->warp;
    const Model *model = issue->sm->model;
    const Access *access = issue->access;
    Ticks interval = model->load_interval;
    if (carries_data(op))
        interval += model->word_interval * (min_u32(max_u32(access->width / WORD_BYTES, 1), 4) -
                                            (access->space == SPACE_SHARED));
    warp->next_access = warp->scheduler->next_access = issue->handed + interval;
    warp->scheduler->next_wavefront = issue->replayed;
    if (UNLIKELY(issue->handed > warp->time * TICKS_PER_CYCLE + QUEUED * interval))
        lsu_await_place(issue->sm, warp, (issue->handed - QUEUED * interval) / TICKS_PER_CYCLE,
                        interval);
    if (issue->cue->read_board)
        scoreboard_count(&warp->scoreboard[issue->cue->read_board - 1],
                         ready_at(issue->start + READ_CYCLES, issue->cue->mark));
}

// For a load whose data has been sent, but is not here yet.
SPECIALISED void lsu_await_fill(Issue *issue) {
    const uint64_t as_hit = issue->ready + 1 - issue->read_out;
    gate_note_waiting_load(issue->sm, issue->sm->now, issue->filled);
    issue->ready =
        loads_read_out(issue->warp, max_u64(as_hit, issue->filled + issue->lag), issue->read_out);
}

// Gives the step its result, or queues it for one. Returns the Load in that case.
SPECIALISED Load *lsu_await_result(Issue *issue) {
    Sm *sm = issue->sm;
    Warp *warp = issue->warp;
    if (!(issue->ticket_count | issue->read_count)) {
        if (issue->filled) lsu_await_fill(issue);
        mark_results(issue->cue, warp->scoreboard, ready_at(issue->ready, issue->cue->mark));
        return NULL;
    }
    mark_results(issue->cue, warp->scoreboard, PENDING | sm->loads.at.tail);
    Load *load = ring_push(&sm->loads);
    if (!sm_check(sm, load)) return NULL;
    warp->loads++;
    load->step = issue->cue->step;
    load->ready = max_u64(issue->ready, issue->filled + issue->lag) - issue->lag;
    load->lag = (uint16_t)min_u32(issue->lag, UINT16_MAX);
    load->issued = (uint16_t)sm->now;
    load->first_ticket = sm->reads.issued - issue->read_count;
    load->newest_ticket = issue->read_count ? sm->reads.issued - 1 : issue->newest_ticket;
    load->read_count = issue->read_count;
    load->ticket_count = issue->ticket_count;
    load->read_out = (uint16_t)issue->read_out;
    load->warp = warp->index;
    return load;
}

SPECIALISED void lsu_finish(Sm *sm) {
    if (sm->departed != sm->requests.at.tail && !sm->is_exit_shut) traffic_drain(sm);
    gate_update(sm);
}

// lsu_lines.c. The first two take a whole step, and the third one access to global or local memory.
void lsu_issue_usual_load(Sm *sm, Warp *warp, const Access *access);
void lsu_issue_usual_store(Sm *sm, Warp *warp, const Access *access);
void lsu_through_l1(Issue *issue);
// For these of its lanes, and as no new request. Returns their sectors.
unsigned lsu_some_through_l1(Issue *issue, LaneMask lanes);

// lsu_copy.c: both sides of a cp.async. `issue` has the source in hand.
// Returns the place that awaits its data, if it goes past L1 and is not dropped.
CopyTarget *lsu_copy(Issue *issue, const Access *target, Wavefronts writes);
