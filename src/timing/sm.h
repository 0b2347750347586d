// One SM: its blocks, warps and schedulers (sm.c, issue.c), and its load/store unit (lsu.c) with
// the ports to and from the crossbar (traffic.c).
#pragma once

#include "path/l1.h"
#include "path/tlb.h"
#include "timing/calendar.h"
#include "timing/model.h"

enum { MAX_SM_WARPS = 64, MAX_SM_BLOCKS = 32, MAX_SCHEDULERS = 8, ASYNC_GROUPS = 16 };

// A scoreboard entry is a register's ready cycle above the site that produced it. While a load is
// in flight it is PENDING above the load's order of issue, above its index.
enum { SITE_BITS = 20 };
#define PENDING (1ULL << 63)
static inline uint64_t ready_at(uint64_t cycle, uint32_t site) { return cycle << SITE_BITS | site; }

typedef enum Wait {
    WAIT_UNUSED,
    WAIT_NONE,  // It runs, or has a time to.
    WAIT_LOAD,  // For the one named by `awaited`.
    WAIT_BARRIER,
    WAIT_EXIT_QUEUE,  // Until the queue's head passes `awaited`.
    WAIT_FENCE,
    WAIT_ACQUIRE,
    WAIT_ASYNC,
    WAIT_TOKEN,
    WAIT_RETIRE,  // It has exited, but has loads or stores in flight.
} Wait;

typedef struct Warp {
    const Step *step;
    void *handle;
    uint64_t *scoreboard;
    uint64_t time;  // The earliest cycle for its next instruction.
    uint64_t wake;  // When to look at it again.
    uint64_t awaited;
    uint8_t wait;
    bool has_issued;  // `step` ends a run, and issues at `time`.
    uint8_t index, block, scheduler;
    uint32_t loads, stores;  // In flight.
    Ticks next_access;       // When the load/store unit can take another from it.
    uint64_t last_store;     // When the latest reached L1.
    uint64_t last_acknowledgement;
    const Step *waiting_step;
    uint64_t started;
    struct {
        uint32_t open, in_flight[ASYNC_GROUPS];
        uint64_t ready[ASYNC_GROUPS];
    } groups;
} Warp;

typedef struct Block {
    uint64_t index, time;  // When it starts and, as its warps retire, when it ends.
    uint32_t live_warps;
    uint32_t in_flight[BLOCK_TOKENS];
    uint64_t ready[BLOCK_TOKENS];
} Block;

typedef struct Scheduler {
    Port issue, pipes[PIPE_COUNT];
} Scheduler;

#define NO_INDEX UINT32_MAX

// An instruction that waits for data from beyond L1.
typedef struct Load {
    const Step *step;  // NULL while the entry is free.
    uint64_t ready, id;
    uint32_t next_free, remaining, allocation, tokens;
    uint8_t warp, op, group;
} Load;

// A line request that waits for its data.
typedef struct Miss {
    uint64_t sent, physical;
    uint32_t next_free, load, slot, first_waiter;
} Miss;

// A later load that hit on a miss's pending sectors.
typedef struct Waiter {
    uint32_t next_free, load;  // `next_free` also chains the waiters of one miss.
} Waiter;

#define POOL(Type)           \
    struct {                 \
        VEC(Type) entries;   \
        uint32_t first_free; \
    }

// The index of a free entry, or NO_INDEX when memory runs out.
#define pool_take(pool)                                                                            \
    pool_take_entry(                                                                               \
        &(pool)->first_free,                                                                       \
        (pool)->first_free != NO_INDEX ? &(pool)->entries.items[(pool)->first_free].next_free      \
                                       : NULL,                                                     \
        (pool)->first_free != NO_INDEX || vec_reserve(&(pool)->entries, (pool)->entries.count + 1) \
            ? &(pool)->entries.count                                                               \
            : NULL)
#define pool_give(pool, index) \
    ((pool)->entries.items[index].next_free = (pool)->first_free, (pool)->first_free = (index))
#define pool_clear(pool) ((pool)->entries.count = 0, (pool)->first_free = NO_INDEX)

static inline uint32_t pool_take_entry(uint32_t *first_free, const uint32_t *next_free,
                                       size_t *count) {
    if (!next_free) return count ? (uint32_t)(*count)++ : NO_INDEX;
    const uint32_t index = *first_free;
    *first_free = *next_free;
    return index;
}

typedef struct FreeSlot {
    uint64_t cycle;
    uint16_t sm, slot;
} FreeSlot;

typedef struct Group {
    alignas(HOST_CACHE_LINE) uint64_t due;
    uint64_t senders;    // Partitions with replies for it, a bit each.
    uint64_t receivers;  // Partitions that it has requests for.
    uint8_t active_sms;  // Those that ran in this window.
    bool has_fault;
    VEC(FreeSlot) freed;
    Requests outbox[MAX_PARTITIONS];
} Group;

typedef struct Sm {
    alignas(HOST_CACHE_LINE) const Model *model;
    Group *group;
    Worker *worker;  // Whichever runs it in this window.
    uint64_t now, due;
    uint32_t index, cluster;
    uint64_t sleeping;  // Warps that wake in a later window.
    uint32_t starting;  // Blocks that have been placed, and have not started.
    uint64_t instructions, accesses, warp_cycles, read_cycles, last_cycle;
    const Warp *faulted;

    Port l1_port, exit_port, return_port, launch_port;
    L1 l1;
    uint16_t (*miss_of_sector)[LINE_SECTORS];  // For each line of L1, where a sector is pending.
    Tlb tlb;
    uint64_t last_page;  // The latest that was translated, and where it is.
    Translation last_translation;
    RequestQueue exit_queue;
    uint64_t queue_waiters;  // Warps in WAIT_EXIT_QUEUE.
    uint64_t first_release;  // The least of their `awaited`.
    uint32_t reads_in_flight, writes_in_flight, max_reads;
    POOL(Load) loads;
    POOL(Miss) misses;
    POOL(Waiter) waiters;

    Scheduler schedulers[MAX_SCHEDULERS];
    Calendar inbox;
    VEC(uint64_t) scoreboards;
    Warp warps[MAX_SM_WARPS];
    Block blocks[MAX_SM_BLOCKS];
} Sm;

// Ids on the wheel: warps, then blocks that start, then the worker's due replies.
enum { FIRST_BLOCK_ID = MAX_SM_WARPS, FIRST_REPLY_ID = FIRST_BLOCK_ID + MAX_SM_BLOCKS };

static inline void sm_wake(Sm *sm, Warp *warp, uint64_t cycle) {
    warp->wait = WAIT_NONE;
    warp->wake = cycle = max_u64(cycle, sm->now);
    if (cycle < sm->model->window_end)
        wheel_push(&sm->worker->wheel, (unsigned)(cycle - sm->model->window_start), warp->index);
    else
        sm->sleeping |= 1ULL << warp->index;
}

// sm.c
void sm_init(Sm *sm, const Model *model, Group *group, uint32_t index);
void sm_free(Sm *sm);
bool sm_prepare(Sm *sm, unsigned slots, unsigned l1_lines, Error *error);
void sm_place_block(Sm *sm, unsigned slot, uint64_t block, uint64_t cycle);
void sm_run(Sm *sm, Worker *worker);
void sm_retire(Sm *sm, Warp *warp, uint64_t cycle);
void sm_invalidate_l1(Sm *sm, uint64_t cycle);
// Ends the launch: hands over the busy times, and forgets whatever a fault left behind.
void sm_collect(Sm *sm, LaunchCounts *counts);

// issue.c
void sm_issue(Sm *sm, Warp *warp);
// Wakes a warp that waits for accesses in flight, if those that it needs are done by now.
void sm_recheck(Sm *sm, Warp *warp);

// lsu.c: takes the accesses of the memory step that the warp issues now. May hold the warp back.
void lsu_issue(Sm *sm, Warp *warp, const Step *step, const Effect *effect);
// One of the things that a load waits for is there at `cycle`.
void lsu_deliver(Sm *sm, uint32_t load, uint64_t cycle);

// traffic.c
Translation traffic_translate(Sm *sm, uint64_t address);
// Translates the line's address and queues the request, which has all but its route filled in.
void traffic_send(Sm *sm, Request *request, uint64_t address);
// Sends on what can leave in this window.
void traffic_drain(Sm *sm);
// Holds the warp back if the exit queue is too long.
void traffic_throttle(Sm *sm, Warp *warp);
void traffic_receive(Sm *sm, uint32_t reply_id);
uint64_t traffic_due(const Sm *sm);
// Local memory has addresses of its own, which no page table covers.
#define LOCAL_WINDOW (1ULL << 47)
