// Loads that wait for answers. An answer says when its data will arrive, so a load is complete, as
// far as the scoreboard goes, as soon as it has them all. Loads get theirs in the order of issue.
#include "timing/sm/sm.h"

static uint32_t bit_of(unsigned token) { return token ? 1U << token : 0; }

static void join_token(Sm *sm, Load *load, unsigned token) {
    if (load->tokens >> token & 1) return;
    load->tokens |= 1U << token;
    sm->extras->tokens[sm->warps[load->warp].block].unanswered[token]++;
}

void loads_add_copy(Sm *sm, Load *load, unsigned group, unsigned token) {
    CopyGroups *groups = &sm->extras->copy_groups[load->warp];
    load->group = (uint8_t)group;
    load->tokens = 0;
    groups->unanswered[load->group]++;
    if (token) join_token(sm, load, token);
}

void loads_attach_token(Sm *sm, const Warp *warp, unsigned token) {
    uint64_t *ready = &sm->extras->tokens[warp->block].ready[token];
    for (unsigned group = 0; group < ASYNC_GROUPS; group++)
        *ready = max_u64(*ready, sm->extras->copy_groups[warp->index].ready[group]);
    for (uint64_t position = sm->loads.at.head; position < sm->loads.at.tail; position++) {
        Load *load = ring_item(&sm->loads, position);
        if (load->warp == warp->index && load->step->kind == STEP_ASYNC_COPY)
            join_token(sm, load, token);
    }
}

// Makes a warp's group, and the block's tokens in `tokens`, wait until a copy's data is there.
static void await_copy(Sm *sm, const Warp *warp, unsigned group, uint32_t tokens, uint64_t cycle) {
    uint64_t *group_ready = &sm->extras->copy_groups[warp->index].ready[group];
    uint64_t *token_ready = sm->extras->tokens[warp->block].ready;
    *group_ready = max_u64(*group_ready, cycle);
    FOR_EACH_BIT (token, tokens) token_ready[token] = max_u64(token_ready[token], cycle);
}

void loads_add_known_copy(Sm *sm, const Warp *warp, uint64_t ready, unsigned token) {
    await_copy(sm, warp, sm_open_group(sm, warp), bit_of(token), ready);
}

static void finish_copy(Sm *sm, const Warp *warp, unsigned group, uint32_t tokens, uint64_t ready) {
    await_copy(sm, warp, group, tokens, ready);
    sm->extras->copy_groups[warp->index].unanswered[group]--;
    FOR_EACH_BIT (token, tokens) sm->extras->tokens[warp->block].unanswered[token]--;
    Warp *block_warps = &sm->warps[warp->first_of_block];
    for (unsigned i = 0; tokens && i < sm->model->grids[warp->grid].block_warps; i++)
        if (block_warps[i].wait == WAIT_TOKEN) sm_recheck(sm, &block_warps[i]);
}

void loads_hold(Sm *sm, Warp *warp, unsigned group, unsigned token) {
    warp->loads++;
    sm->extras->copy_groups[warp->index].unanswered[group]++;
    if (token) sm->extras->tokens[warp->block].unanswered[token]++;
}

void loads_release(Sm *sm, Warp *warp, unsigned group, unsigned token, uint64_t ready) {
    warp->loads--;
    warp->last_result = max_u64(warp->last_result, ready);
    finish_copy(sm, warp, group, bit_of(token), ready);
    sm_recheck(sm, warp);
}

COLD static void tell_complete(const Sm *sm, const Load *load) {
    const Event event = {.kind = EVENT_COMPLETE,
                         .id = load->id,
                         .grid = sm->warps[load->warp].grid,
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

// When the last of the reads that it waits for is done.
static inline uint64_t filled_at(Sm *sm, const Load *load) {
    const Flights *reads = &sm->reads;
    const uint64_t *done = reads->done, mask = reads->mask, oldest = reads->oldest_kept;
    const uint64_t end = load->first_ticket + load->read_count;
    uint64_t filled = load->ready;
    for (uint64_t ticket = max_u64(load->first_ticket, oldest); ticket < end; ticket++)
        filled = max_u64(filled, done[ticket & mask]);
    const uint64_t first = sm->tickets.at.head, last = first + load->ticket_count;
    for (uint64_t position = first; position < last; position++) {
        const uint64_t ticket = *ring_item(&sm->tickets, position);
        filled = max_u64(filled, ticket < oldest ? 0 : done[ticket & mask]);
    }
    sm->tickets.at.head = last;
    return filled;
}

static void complete(Sm *sm, Load *load, uint64_t position) {
    Warp *warp = &sm->warps[load->warp];
    const uint64_t filled = filled_at(sm, load);
    gate_note_waiting_load(sm, sm->now - (uint16_t)(sm->now - load->issued), filled);
    load->ready = loads_read_out(warp, filled + load->lag, load->read_out);
    mark_answered(load->step, warp->scoreboard, position,
                  ready_at(load->ready, mark_of(load->step->site, STALL_LONG_SCOREBOARD)));
    warp->loads--;
    if (UNLIKELY(sm->model->observers) && load->id) tell_complete(sm, load);
    if (load->step->kind == STEP_ASYNC_COPY && load->target && load->target->id == load->id)
        load->target->ready = load->ready;
    if (load->step->kind == STEP_ASYNC_COPY || load->step->kind == STEP_BULK_COPY)
        finish_copy(sm, warp, load->group, load->tokens, load->ready);
    if (warp->wait == WAIT_LOAD) {
        if (warp->awaited == (PENDING | position)) sm_wake(sm, warp, load->ready);
    } else if (warp->wait != WAIT_NONE) {
        sm_recheck(sm, warp);
    }
}

OUT_OF_LINE void loads_complete(Sm *sm) {
    for (; !ring_is_empty(&sm->loads); sm->loads.at.head++) {
        Load *load = ring_item(&sm->loads, sm->loads.at.head);
        if (load->newest_ticket >= sm->reads.answered) return;
        complete(sm, load, sm->loads.at.head);
    }
    ring_rewind(&sm->loads);
    ring_rewind(&sm->tickets);
}
