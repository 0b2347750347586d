// One SM: its blocks and schedulers (sm.c, issue.c, waits.c), its load/store unit (gate.c, lsu.c),
// its ports to and from the crossbar (route.c, traffic.c), and the loads that wait for them
// (loads.c), and Hopper's units for copies and products (tma.c, products.c).
#pragma once

#include "path/l1/l1.h"
#include "path/l1/tlb.h"
#include "timing/engine/crew.h"
#include "timing/model.h"
#include "timing/ring.h"
#include "timing/sm/constants.h"
#include "timing/sm/flights.h"
#include "timing/sm/warp.h"

enum { MAX_SM_WARPS = 64, MAX_SM_BLOCKS = 32, MAX_SCHEDULERS = 8, ASYNC_GROUPS = 16 };
enum { RECENT_BITS = 7, NO_PAGE_PART = 1 };

// A warp's groups of asynchronous copies. Those that only an mbarrier waits for are in NO_GROUP.
enum { NO_GROUP = ASYNC_GROUPS };
typedef struct CopyGroups {
    uint32_t open, unanswered[ASYNC_GROUPS + 1];
    uint64_t ready[ASYNC_GROUPS + 1];
} CopyGroups;

// The shared memory that a cp.async past L1 is on its way to.
typedef struct CopyTarget {
    uint64_t key, id;
    uint64_t ready;  // NEVER until the copy has its answers.
} CopyTarget;

enum { COPY_TARGETS = 256 };

// When a warp's latest products, and its latest groups of them, are over.
typedef struct ProductGroups {
    uint32_t products, groups;
    uint64_t product_ends[ASYNC_GROUPS], group_ends[ASYNC_GROUPS];
} ProductGroups;

// A copy that the TMA unit has yet to finish asking for.
typedef struct QueuedCopy {
    BulkCopy bulk;
    const Cue *cue;
    uint64_t id, start;
    uint8_t warp, group;
} QueuedCopy;

typedef struct Tma {
    RING(QueuedCopy) copies;
    RING(BulkRow) rows;
    Port port;
    Ticks next_copy;
    uint64_t due;  // If it has copies.
    bool is_armed;
} Tma;

typedef struct Block {
    uint64_t index, time;  // When it starts and, as its warps retire, when it ends.
    uint32_t live_warps;
    uint8_t grid, first_warp;
    uint8_t place;       // The slot that its workload knows it by.
    bool has_signalled;  // A warp has passed FENCE_SIGNAL_NEXT.
} Block;

// The asynchronous copies that a block's mbarriers wait for.
typedef struct Tokens {
    uint32_t unanswered[BLOCK_TOKENS];
    uint64_t ready[BLOCK_TOKENS];
} Tokens;

// An instruction that waits for reads that have not been answered yet.
typedef struct Load {
    alignas(HOST_CACHE_LINE) const Step *step;
    uint64_t ready, id;
    // It waits for the reads that it made, and for `ticket_count` earlier ones in the SM's list.
    uint64_t first_ticket, newest_ticket;
    uint32_t read_count, ticket_count;
    uint32_t allocation, tokens;
    uint16_t lag;       // As in Issue.
    uint16_t issued;    // The low bits of its cycle.
    uint16_t read_out;  // Cycles that it takes to read its data out of L1.
    uint8_t warp, op, group;
    CopyTarget *target;  // Of a cp.async, or NULL.
} Load;

typedef struct GateBlock {
    uint8_t slot, first_warp, warp_count;
} GateBlock;

typedef struct Gate {
    uint64_t waiting;  // Warps, a bit each.
    uint64_t opens;
    int64_t queue_opens;  // For all that L1's backlog cares.
    Port waiting_loads;
    Ticks queue_ticks;    // What a full queue of accesses like the latest takes L1.
    uint32_t turns_owed;  // To the oldest warps, before the next fair turn.
    uint32_t passed;      // Warps let through since the window began.
    bool is_armed;        // It is on the wheel, or letting warps through.
    uint8_t scheduler, last_fair, burst_left;
    uint8_t slot_count;
    GateBlock blocks[MAX_SM_BLOCKS];  // The oldest first.
} Gate;

typedef struct FreeSlot {
    uint64_t cycle;
    uint16_t sm, slot;
} FreeSlot;

typedef struct Group {
    alignas(HOST_CACHE_LINE) uint64_t due;
    uint64_t receivers;  // Partitions that it has requests for, a bit each.
    uint16_t first_sm, sm_count;
    uint16_t active_sms;  // Those that ran in this window.
    bool has_fault;
    VEC(FreeSlot) freed;
    uint64_t sm_due[MAX_GROUP_SMS];  // The window that holds this cycle has work for the SM.
    Mailbox outbox[MAX_PARTITIONS];
} Group;

// What few kernels need. It lies apart, so that the host need not provide its pages for the rest.
typedef struct SmExtras {
    alignas(HOST_CACHE_LINE) CopyGroups copy_groups[MAX_SM_WARPS];
    CopyTarget copy_targets[COPY_TARGETS];  // Direct-mapped.
    Tokens tokens[MAX_SM_BLOCKS];
    ProductGroups product_groups[MAX_SM_WARPS];
    Fetched code[MAX_GRIDS];  // Of grids that join another.
} SmExtras;

typedef struct Sm {
    alignas(HOST_CACHE_LINE) const Model *model;
    Group *group;
    Worker *worker;  // Whichever runs it in this window.
    uint64_t grids;  // Those that have had a block here and have not ended, a bit each.
    // Of the grid that it attends to, whose warp runs now: see sm_attend.
    const Grid *grid;
    void (*advance)(void *warp, uint64_t cycle, Effect *effect);
    Tally *tally;
    SiteTally *sites;
    uint8_t attended;
    bool is_mixed;       // It has held two grids at once, since it was last empty.
    uint32_t furnished;  // Until then, the slots whose warps are ready for a block.
    uint64_t window_start, now;
    Ticks now_ticks;  // These two follow `now` while the SM is running.
    uint64_t run_ahead_limit;
    uint64_t horizon;  // Warps that wake before this go on the wheel. 0 unless the SM is running.
    uint32_t index, cluster, side;  // The last is its half of a split L2.
    uint32_t usual_accesses;        // 1, or 0 if no step can be issued in a usual manner.
    uint64_t sleeping, due_warps;   // Those that wake in a later window, and in this one.
    uint64_t expected;          // The due ones, and those that the gate is likely to let through.
    uint64_t first_wake;        // Of the sleeping ones.
    uint64_t senders;           // Warps with requests that are answered in this window.
    uint32_t events;            // In its latest window.
    uint32_t starting, ending;  // Blocks that wait for their `time` to do so.
    uint64_t accesses, read_cycles, last_cycle, active_until;
    const Warp *faulted;
    Fetched *code;                  // Of the grid that it attends to.
    uint32_t scoreboard_registers;  // More than any workload's. Nothing writes the last.
    uint64_t *scoreboards;

    Port l1_port, miss_port, exit_port, return_port, start_port, fetch_port;
    L1 l1;
    uint32_t l1_uses_seen;  // When its latest window began.
    Tlb tlb;
    // What its latest entry covers of one page, and from there to physical memory.
    uint64_t latest_page_part, latest_displacement;
    // Requests from the head up to `departed` have left, and stay until their answers are taken.
    RING(Request) requests;
    uint64_t departed;
    bool is_exit_shut;  // No more can leave in this window.
    Flights reads, writes;
    RING(Load) loads;
    RING(uint64_t) tickets;  // Of the earlier reads that those loads wait for.
    Gate gate;
    SmExtras *extras;
    Tma tma;

    alignas(HOST_CACHE_LINE) uint64_t wakes[MAX_SM_WARPS];
    void *handles[MAX_SM_WARPS];
    uint16_t recent[1 << RECENT_BITS];  // Positions of requests, by a hash of their lines.
    Block blocks[MAX_SM_BLOCKS];
    Scheduler schedulers[MAX_SCHEDULERS];
    Warp warps[MAX_SM_WARPS];
    Port network_port;
    uint64_t first_fetch_end;      // Of the latest grid to come, or 0 before its first block.
    Ticks fence_start, fence_end;  // Of the latest round of system fences.
    Constants constants;
    VEC(char) scoreboard_storage;
    Fetched first_code, *code_of[MAX_GRIDS];
    Cues runs[MAX_SM_WARPS];  // Each warp's next, for a workload that makes its steps as it goes.
} Sm;

static inline uint64_t *sm_due(const Sm *sm) {
    return &sm->group->sm_due[sm->index - sm->group->first_sm];
}

// Ids on the wheel: warps, blocks that start, the gate and the TMA unit.
enum { FIRST_BLOCK_ID = MAX_SM_WARPS, GATE_ID = FIRST_BLOCK_ID + MAX_SM_BLOCKS, TMA_ID };

// Ends the SM's window at once, and the launch after it.
COLD void sm_halt(Sm *sm);

static inline bool sm_check(Sm *sm, bool allocated) {
    if (UNLIKELY(!allocated)) sm_halt(sm);
    return worker_check(sm->worker, allocated);
}

// For a warp that waits for nothing else, and a cycle that is not in the past.
static inline void sm_schedule(Sm *sm, const Warp *warp, uint64_t cycle) {
    if (LIKELY(cycle < sm->horizon)) {
        wheel_push(&sm->worker->wheel, cycle - sm->window_start, warp->index);
        return;
    }
    sm->wakes[warp->index] = cycle;
    sm->first_wake = min_u64(sm->first_wake, cycle);
    sm->sleeping |= 1ULL << warp->index;
}

static inline void sm_wake(Sm *sm, Warp *warp, uint64_t cycle) {
    warp->wait = WAIT_NONE;
    sm_schedule(sm, warp, max_u64(cycle, sm->now));
}

// Keeps the warp from issuing before `cycle`. Returns by how much that delays it.
static inline uint64_t warp_hold(Warp *warp, SiteTally *site, uint64_t cycle, Stall stall) {
    const uint64_t delay = max_u64(warp->time, cycle) - warp->time;
    site->stalls[stall] += delay;
    warp->time += delay;
    return delay;
}

// Ends a wait, and charges it to the step that caused it.
static inline void sm_resume(Sm *sm, Warp *warp, uint64_t cycle, Stall stall) {
    SiteTally *site = &sm->worker->tallies[warp->grid].sites.items[warp->waiting_step->site];
    site->stall_cycles += warp_hold(warp, site, cycle, stall);
    sm_wake(sm, warp, warp->time);
}

// residence.c
void sm_switch_grid(Sm *sm, unsigned grid);

// Before a warp of this grid issues.
static inline void sm_attend(Sm *sm, unsigned grid) {
    if (UNLIKELY(grid != sm->attended)) sm_switch_grid(sm, grid);
}

// sm.c: makes the warp cues of its own, for the run from `step` on.
bool sm_cue_run(Sm *sm, Warp *warp, const Step *step);

// Gives the warp the step that it issues next. False if that halts the SM.
static inline bool sm_point_warp(Sm *sm, Warp *warp, const Step *step) {
    const Cues *cues = &sm->grid->cues;
    if (UNLIKELY(cues->count == 0)) return sm_cue_run(sm, warp, step);
    warp->cue = cues->items + (step - sm->grid->code);
    return true;
}

// sm.c. An SM's caches live in two pieces of zeroed memory, which the caller owns. The second is
// seldom touched.
size_t sm_storage_bytes(const Gpu *gpu);
size_t sm_spare_bytes(const Gpu *gpu);
void sm_init(Sm *sm, const Model *model, Group *group, uint32_t index, char *storage, char *spare);
void sm_free(Sm *sm);
// How many reads it may have in flight, with an L1 of this size. TMA's need no room there.
uint32_t sm_read_credits(const Gpu *gpu, unsigned l1_lines, bool copies_past_l1);
void sm_start_block(Sm *sm, unsigned slot);
// A window has two parts: taking the last one's answers, which tells which warps are due, and
// running those. The second returns when the SM is next due.
void sm_begin_window(Sm *sm, Worker *worker);
uint64_t sm_run(Sm *sm);
uint64_t sm_instructions(const Sm *sm);  // Since sm_collect.
void sm_retire(Sm *sm, Warp *warp);
void sm_invalidate_l1(Sm *sm, uint64_t cycle);
// Hands over the busy times since the last call.
void sm_collect(Sm *sm, LaunchCounts *counts);

// residence.c, between windows. Before a grid's first block here: an empty SM is set up for `slots`
// of them, and takes the size of its L1 from it. False when memory runs out.
bool sm_admit(Sm *sm, unsigned grid, unsigned slots, unsigned l1_lines);
void sm_place_block(Sm *sm, unsigned slot, Block block);
bool sm_awaits_answers(const Sm *sm, unsigned grid);
// The grid has ended. With the last, whatever a fault left behind is forgotten.
void sm_release(Sm *sm, unsigned grid, uint64_t cycle);

// group.c: runs one window of the `chosen` groups, a bit each. The arrays are the whole chip's.
// As a task of a crew it goes on to other groups of the round, to keep its pipeline full.
void groups_run(Group *groups, uint64_t chosen, Sm *sms, Worker *worker, Crew *crew);

// fetch.c. The last returns when these cues can issue, if they are not all ready.
void fetch_start(Fetched *fetched, const Grid *grid);
uint64_t fetch_total(const Fetched *fetched, const Grid *grid);  // In bytes.
OUT_OF_LINE uint64_t fetch_code(Sm *sm, const Cue *first, const Cue *last, uint64_t cycle);

// issue.c: runs what is on the wheel, and returns how many events that was.
unsigned sm_turn_wheel(Sm *sm);

// waits.c: what the step that ends a run does to time, apart from its accesses. Returns whether
// the warp can go straight on.
bool waits_follow_step(Sm *sm, Warp *warp, const Effect *effect, uint64_t issued);
// A block of one warp wakes nobody at a barrier, but takes as long.
static inline bool sm_is_lone_barrier(const Sm *sm, const Cue *cue) {
    return cue->kind == STEP_BARRIER && sm->grid->block_warps == 1;
}
// Wakes a warp that waits for accesses, if those that it needs have been answered by now.
void sm_recheck(Sm *sm, Warp *warp);
// Between windows, once its grid is no longer held: wakes a warp that awaits the kernel ahead, and
// charges it nothing for that. Returns whether it did.
bool sm_let_go(Sm *sm, Warp *warp);

// gate.c
void gate_note_block(Sm *sm, unsigned slot);
// The waiting warp whose turn it is.
unsigned gate_choose(Sm *sm);
// Ends its wait there.
void gate_charge(Sm *sm, Warp *warp);
// A guess at the warps that it lets through in this window.
uint64_t gate_next_warps(const Sm *sm);

// An access has joined the queue for L1, which has room for so many whatever they cost.
static inline void gate_note_access(Sm *sm, const Cue *cue, Ticks service) {
    enum { MEMORY_BITS = 4 };
    Gate *gate = &sm->gate;
    const Ticks full = service * sm->model->queues[cue->mark >> SITE_BITS];
    gate->queue_ticks += (full >> MEMORY_BITS) - (gate->queue_ticks >> MEMORY_BITS);
    const int64_t opens = (int64_t)port_free_cycle(&sm->l1_port) -
                          (int64_t)(gate->queue_ticks / TICKS_PER_CYCLE) -
                          sm->model->l1_backlog_cycles;
    if (opens > gate->queue_opens) gate->queue_opens = opens;
}

// A load keeps one of l1.waiting_loads places until its data comes. By Little's law that is a port,
// which each holds for its latency divided by their number.
static inline void gate_note_waiting_load(Sm *sm, uint64_t issued, uint64_t filled) {
    Gate *gate = &sm->gate;
    const uint64_t latency = filled - min_u64(filled, issued);
    port_take(&gate->waiting_loads, issued, latency * sm->model->waiting_share >> SHARE_BITS);
    const int64_t opens = (int64_t)port_free_cycle(&gate->waiting_loads) - (int64_t)latency;
    if (opens > gate->queue_opens) gate->queue_opens = opens;
}

// Works out when it opens, after anything that changes a backlog.
static inline void gate_update(Sm *sm) {
    const Model *model = sm->model;
    const int64_t for_l1 = sm->gate.queue_opens,
                  for_exit = (int64_t)port_free_cycle(&sm->exit_port) - model->exit_backlog_cycles;
    const int64_t opens = for_l1 > for_exit ? for_l1 : for_exit;
    const bool is_full = sm->requests.at.tail - sm->departed > model->exit_backlog_requests;
    sm->gate.opens = is_full ? NEVER : (uint64_t)(opens > 0 ? opens : 0);
}

// Puts it on the wheel, if it opens in this window and a warp waits.
static inline void gate_arm(Sm *sm) {
    Gate *gate = &sm->gate;
    if (gate->is_armed || !gate->waiting || gate->opens >= sm->horizon) return;
    gate->is_armed = true;
    wheel_push(&sm->worker->wheel, max_u64(gate->opens, sm->now) - sm->window_start, GATE_ID);
}

// lsu.c: takes the accesses of the memory step that the warp issues now.
void lsu_issue(Sm *sm, Warp *warp, const Effect *effect);
// One whose lanes are all switched off still takes its turn in L1.
void lsu_issue_without_access(Sm *sm, Warp *warp);

// tma.c: queues the copies of the step that the warp issues now.
void tma_take(Sm *sm, Warp *warp, const BulkCopies *bulk_copies);
// Puts it on the wheel, if it has work in this window.
void tma_arm(Sm *sm);
// Makes its next few requests.
void tma_run(Sm *sm);

// products.c: the last of a warpgroup has issued a product, and wakes the `others` of its block.
void products_issue(Sm *sm, Warp *warp, uint32_t others, uint64_t issued);
void products_commit(Sm *sm, const Warp *warp);
// When at most `groups` are unfinished.
uint64_t products_ready(const Sm *sm, const Warp *warp, unsigned groups);

static inline unsigned sm_open_group(const Sm *sm, const Warp *warp) {
    return sm->extras->copy_groups[warp->index].open % ASYNC_GROUPS;
}

// loads.c: makes a load that has just been queued an asynchronous copy. `token` is as in Effect.
void loads_add_copy(Sm *sm, Load *load, unsigned group, unsigned token);
// Makes a group and a token wait for a copy that is no load yet, and then ends that.
void loads_hold(Sm *sm, Warp *warp, unsigned group, unsigned token);
void loads_release(Sm *sm, Warp *warp, unsigned group, unsigned token, uint64_t ready);
// The same for one that waits for no answer, and so has nothing to queue.
void loads_add_known_copy(Sm *sm, const Warp *warp, uint64_t ready, unsigned token);
// When a load has its result, given when its data is in L1: a warp's loads are read out in order.
static inline uint64_t loads_read_out(Warp *warp, uint64_t filled, unsigned cycles) {
    return warp->last_result = max_u64(filled - 1, warp->last_result) + cycles;
}
// Completes the loads whose reads have all been answered.
void loads_complete(Sm *sm);
// Makes the block's token wait for the warp's unanswered copies too.
void loads_attach_token(Sm *sm, const Warp *warp, unsigned token);

// traffic.c
// Lets out what can leave in this window.
void traffic_drain(Sm *sm);
// Tells the partitions of what has left. Returns when the SM is next due for its traffic.
uint64_t traffic_post(Sm *sm);
void traffic_take_answers(Sm *sm);
