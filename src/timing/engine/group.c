// One window of some SMs. The host's cache misses would be most of its cost, so the SMs go through
// a pipeline: while one runs, the host is asked for what each of the next few needs for its next
// stage.
#include "timing/sm/sm.h"

enum { HANDLE_BYTES = 128, MOST_SCOREBOARD_BYTES = 1024, MOST_RING_BYTES = 8192 };
enum { MOST_L1_BYTES = 64 * 1024, PAYERS_BYTES = 512, RECENT_READS = 384 };
enum { LOOKUPS_WORTH_RECENT_READS = 24, LOOKUPS_WORTH_ALL_OF_L1 = 48 };

// How many places before its run an SM has each part of it asked for.
enum { AHEAD_REGISTERS = 1, AHEAD_WARPS, AHEAD_ANSWERS, AHEAD_HEADER };

static Piece *list_warps(Piece *next, const Sm *sm, uint64_t warps) {
    const size_t registers = sm->scoreboard_registers;
    const size_t bytes = min_u64(registers * sizeof(uint64_t), MOST_SCOREBOARD_BYTES);
    FOR_EACH_BIT (index, warps) {
        *next++ = (Piece)&sm->warps[index];
        next = pieces_add(next, sm->scoreboards + index * registers, bytes);
    }
    return next;
}

// Of a ring with `mask`, the items from `first` up to `end`.
SPECIALISED Piece *list_items(Piece *next, const void *items, size_t item_bytes, uint64_t mask,
                              uint64_t first, uint64_t end) {
    end = min_u64(end, first + MOST_RING_BYTES / item_bytes);
    for (uint64_t at = first; at < end; at += PIECE_BYTES / item_bytes)
        *next++ = (Piece)items + (at & mask) * item_bytes;
    return next;
}

#define LIST_RING(next, ring, count)                                                \
    list_items(next, (ring)->items, sizeof *(ring)->items, (ring)->at.capacity - 1, \
               (ring)->at.head, min_u64((ring)->at.head + (count), (ring)->at.tail))

// The places that answers will fill, and those of the holders of the next credits.
static Piece *list_flights(Piece *next, const Flights *flights) {
    enum { CREDITS_AHEAD = 64 };
    const uint64_t first =
        max_u64(flights->settled + flights->credits, flights->departed) - flights->credits;
    if (flights->departed + CREDITS_AHEAD > first + flights->credits)
        next = list_items(next, flights->done, sizeof *flights->done, flights->mask, first,
                          min_u64(flights->answered, first + CREDITS_AHEAD));
    return list_items(next, flights->done, sizeof *flights->done, flights->mask, flights->answered,
                      flights->departed);
}

static OUT_OF_LINE Piece *list_answers(Piece *next, const Sm *sm) {
    if (ring_is_empty(&sm->requests)) return next;
    const uint64_t answers = sm->departed - sm->requests.at.head;
    next = LIST_RING(next, &sm->requests, sm->requests.at.capacity);  // The rest leave next.
    next = LIST_RING(next, &sm->loads, answers);
    next = LIST_RING(next, &sm->tickets, 2 * answers);
    next = list_flights(list_flights(next, &sm->reads), &sm->writes);
    return list_warps(next, sm, sm->senders);
}

static Piece *list_starting_blocks(Piece *next, const Sm *sm) {
    const Model *model = sm->model;
    FOR_EACH_BIT (slot, sm->starting) {
        const Block *block = &sm->blocks[slot];
        if (block->time >= model->window_end) continue;
        const Grid *grid = &model->grids[block->grid];
        const Workload *workload = grid->workload;
        next = list_warps(next, sm, grid->first_block_warps << block->first_warp);
        if (workload->ops->list_block)
            next = workload->ops->list_block(workload, sm->index, block->place, next);
    }
    return next;
}

static OUT_OF_LINE Piece *list_expected(Piece *next, const Sm *sm) {
    if (!sm->expected && !sm->starting) return next;
    next = pieces_add(next, sm->schedulers, sm->model->gpu->sm.schedulers * sizeof(Scheduler));
    next = list_warps(next, sm, sm->expected & ~sm->senders);
    FOR_EACH_BIT (index, sm->expected) next = pieces_add(next, sm->handles[index], HANDLE_BYTES);
    *next++ = (Piece)sm->tlb.pages;
    *next++ = (Piece)sm->code;
    if (sm->l1.count < sm->l1.capacity) return next;
    return pieces_add(next, l1_set(&sm->l1, sm->l1.next_to_pay, sm->l1.ways).lines, PAYERS_BYTES);
}

static OUT_OF_LINE Piece *list_registers(Piece *next, const Sm *sm) {
    Piece *(*const list_warp)(void *, Piece *) =
        sm->is_mixed ? NULL : sm->grid->workload->ops->list_warp;
    FOR_EACH_BIT (index, list_warp ? sm->expected : 0) next = list_warp(sm->handles[index], next);
    return list_starting_blocks(next, sm);
}

// A lookup that finds a line pending goes on to see when its read is done.
static Piece *list_l1(Piece *next, Sm *sm) {
    const Flights *reads = &sm->reads;
    const size_t bytes = (size_t)L1_WAY_BYTES * sm->l1.sets * sm->l1.ways;
    const uint32_t lookups = sm->expected ? sm->l1.uses - sm->l1_uses_seen : 0;
    sm->l1_uses_seen = sm->l1.uses;
    if (lookups < LOOKUPS_WORTH_RECENT_READS) return next;
    next = list_items(next, reads->done, sizeof *reads->done, reads->mask,
                      max_u64(reads->oldest_kept + RECENT_READS, reads->answered) - RECENT_READS,
                      reads->answered);
    if (lookups < LOOKUPS_WORTH_ALL_OF_L1 || bytes > MOST_L1_BYTES) return next;
    return pieces_add(next, sm->l1.lines, bytes);
}

// `at` is the place of the SM that runs now. Places before and after the line are NULL.
static void look_ahead(Sm *const *at, Worker *worker) {
    Piece *next = worker->lookahead.pieces;
    if (at[AHEAD_ANSWERS]) next = list_answers(next, at[AHEAD_ANSWERS]);
    if (at[AHEAD_WARPS]) next = list_expected(next, at[AHEAD_WARPS]);
    if (at[AHEAD_HEADER]) next = pieces_add(next, at[AHEAD_HEADER], offsetof(Sm, schedulers));
    if (at[AHEAD_REGISTERS])
        next = list_l1(list_registers(next, at[AHEAD_REGISTERS]), at[AHEAD_REGISTERS]);
    lookahead_start(&worker->lookahead, next);
    lookahead_pace(&worker->lookahead, at[0] ? at[0]->events : 0);
}

static void enter_workloads(const Sm *sm, const Worker *worker) {
    FOR_EACH_BIT (grid, sm->grids) {
        Workload *workload = sm->model->grids[grid].workload;
        if (workload->ops->enter) workload->ops->enter(workload, sm->index, worker->index);
    }
}

static void run_stage(Sm *const *at, Worker *worker) {
    if (at[AHEAD_WARPS]) {
        enter_workloads(at[AHEAD_WARPS], worker);
        sm_begin_window(at[AHEAD_WARPS], worker);
    }
    look_ahead(at, worker);
    Sm *sm = at[0];
    if (sm) {
        const uint64_t due = *sm_due(sm) = sm_run(sm);
        sm->group->due = min_u64(sm->group->due, due);
    }
    lookahead_finish(&worker->lookahead);
}

// Adds those of the group's SMs that are due to the line, and returns its new end.
static Sm **join_line(Sm **end, Group *group, Sm *sms, uint64_t window_end) {
    group->active_sms = 0;
    group->receivers = 0;
    group->due = NEVER;
    for (unsigned i = 0; i < group->sm_count; i++) {
        if (group->sm_due[i] >= window_end) {
            group->due = min_u64(group->due, group->sm_due[i]);
            continue;
        }
        group->active_sms |= 1U << i;
        *end++ = &sms[group->first_sm + i];
    }
    for (unsigned i = 0; i < AHEAD_HEADER; i++) end[i] = NULL;
    return end;
}

void groups_run(Group *groups, uint64_t chosen, Sm *sms, Worker *worker, Crew *crew) {
    const Model *model = sms->model;
    Sm *line[AHEAD_HEADER + MAX_SMS + AHEAD_HEADER], **end = line;
    while (end < line + AHEAD_HEADER) *end++ = NULL;
    FOR_EACH_BIT (index, chosen) end = join_line(end, &groups[index], sms, model->window_end);
    for (Sm **at = line; chosen && at < end; at++) {
        unsigned index = 0;
        if (crew && at + AHEAD_HEADER == end && crew_adopt(crew, worker->index, &index))
            end = join_line(end, &groups[index], sms, model->window_end);
        run_stage(at, worker);
    }
}
