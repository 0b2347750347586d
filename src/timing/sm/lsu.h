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
    uint32_t read_out;  // As in Load.
    bool missed;        // It waits for a read that has been answered.
} Issue;

static inline bool is_observed(const Issue *issue, Manner manner) {
    return manner == ANY_MANNER && UNLIKELY(issue->sm->model->observers);
}

static inline uint64_t lsu_new_id(Sm *sm) { return ++sm->accesses * MAX_SMS + sm->index; }

Event lsu_event(EventKind kind, const Issue *issue, uint64_t start, uint64_t done);

SPECIALISED Issue lsu_begin(Sm *sm, Warp *warp) {
    const Ticks handed = max_u64(warp->scheduler->next_access, sm->now_ticks);
    return (Issue){.sm = sm, .warp = warp, .cue = warp->cue, .handed = handed, .replayed = handed};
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
    gate_note_access(issue->sm, issue->cue, service);
    return last;
}

// A scheduler hands over one access at a time, and a word of each lane's data takes longer. Its
// warp goes on meanwhile, but may not change the registers until they have been read.
SPECIALISED void lsu_pace(const Issue *issue, AccessOp op) {
    enum { READ_CYCLES = 9 };
    Warp *warp = issue->warp;
    const Model *model = issue->sm->model;
    const Access *access = issue->access;
    Ticks interval = model->load_interval;
    if (carries_data(op))
        interval += model->word_interval * (min_u32(max_u32(access->width / WORD_BYTES, 1), 4) -
                                            (access->space == SPACE_SHARED));
    warp->next_access = warp->scheduler->next_access =
        max_u64(issue->handed + interval, issue->replayed);
    if (issue->cue->read_board)
        scoreboard_count(&warp->scoreboard[issue->cue->read_board - 1],
                         ready_at(issue->start + READ_CYCLES, issue->cue->mark));
}

// A load that only waits for others' misses counts as a hit, but takes a turn among them.
SPECIALISED void lsu_queue_behind_misses(Issue *issue) {
    const Model *model = issue->sm->model;
    if (!model->wait_interval) return;
    const uint64_t turn = port_take(&issue->sm->miss_port, issue->start, model->wait_interval);
    issue->ready = max_u64(issue->ready, turn + model->gpu->l1.latency);
}

// Gives the step its result, or queues it for one. Returns the Load in that case.
SPECIALISED Load *lsu_await_result(Issue *issue) {
    Sm *sm = issue->sm;
    Warp *warp = issue->warp;
    if (!issue->read_count && (issue->ticket_count || issue->missed))
        lsu_queue_behind_misses(issue);
    if (!(issue->ticket_count | issue->read_count)) {
        if (issue->missed) issue->ready = loads_read_out(warp, issue->ready, issue->read_out);
        mark_results(issue->cue, warp->scoreboard, ready_at(issue->ready, issue->cue->mark));
        return NULL;
    }
    mark_results(issue->cue, warp->scoreboard, PENDING | sm->loads.at.tail);
    Load *load = ring_push(&sm->loads);
    if (!sm_check(sm, load)) return NULL;
    warp->loads++;
    load->step = issue->cue->step;
    load->ready = issue->ready;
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
