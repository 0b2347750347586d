// The inside of the engine, for the files that make it up.
#pragma once

#include "timing/engine/crew.h"
#include "timing/engine/engine.h"
#include "timing/memory/partition.h"
#include "timing/sm/sm.h"

// Part of a copy, within one page, or else a launch that was reused.
typedef struct CopySpan {
    uint64_t physical;
    uint32_t bytes;
    uint8_t op;  // AccessOp.
    bool by_host;
    uint64_t cycle;  // When it was made. When it is applied must not matter.
    Imprint *imprint;
    uint32_t launch_id;
} CopySpan;

// What blocks hold of one SM.
typedef struct Room {
    uint64_t warps;  // These two have a bit each.
    uint32_t slots;
    uint32_t registers, shared_bytes;
} Room;

enum { KEPT_KERNELS = 256 };

typedef struct KeptCode {
    uint64_t id, bytes;  // Those that the first SM fetched.
    unsigned sm_count;
} KeptCode;

struct TimedLaunch {
    Engine *engine;
    unsigned grid;  // Its index here and in the model.
    LaunchControl control;
    uint64_t order, first_cycle;
    unsigned sm_count, slots;  // It may have this many blocks on each of the first SMs.
    unsigned l1_lines;
    uint32_t block_registers, block_shared_bytes;
    Port dispatcher;
    uint64_t block_count, blocks_placed, blocks_done;
    unsigned worker_count;  // That have tallies for it.
    bool has_ended, has_overlapped, has_met_copies;
    LaunchCounts counts;
    uint64_t collected[COUNTER_COUNT];  // Its totals when the stations' loads were last shared out.
    uint32_t *places;                   // For each SM, which of its `slots` are taken.
};

struct Engine {
    Model model;
    uint64_t cycle;
    unsigned threads, group_count;
    void *memory;  // Holds all of the arrays below, and the slices' caches.
    size_t memory_bytes;
    Worker *workers;
    Sm *sms;
    Group *groups;
    Partition *partitions;  // One more than the model counts, for the host link.
    Room *rooms;
    // Copies matter only to a later launch that no flush precedes, so they wait for one.
    VEC(CopySpan) copies;
    size_t repeats;  // Among them.
    uint64_t epoch;
    bool is_flushed;                   // Since the latest launch started.
    KeptCode kept_code[KEPT_KERNELS];  // The latest first.

    // What running copies take of each cycle: of a channel, and of each way of the host link.
    Ticks channel_share, link_shares[2];

    // Launches, a bit each: all, those whose first cycle is to come, those with blocks to place,
    // and those that may yet signal.
    uint64_t started, arriving, placing, signalling;
    uint64_t launch_count;
    unsigned used_sms, used_groups;  // The rest have had no block since the chip was last empty.
    VEC(FreeSlot) freed;

    Crew *crew;
    unsigned worker_count;
    unsigned commit_parts;  // Of this window, or 0 if its commit is whole.
    bool is_sharing, has_refilled;
    uint64_t events, reported_events;

    uint64_t active_groups;
    uint64_t senders[MAX_PARTITIONS];  // For each partition, the groups with requests for it.
    TimedLaunch *failed;
    Error *error;
    TimedLaunch launches[MAX_GRIDS];
};

void engine_queue_span(Engine *engine, CopySpan span);
void engine_apply_copies(Engine *engine);
void engine_drop_copies(Engine *engine);

// imprint.c. The partitions add their requests to the one that is attached, which may be NULL.
void imprint_attach(Engine *engine, Imprint *imprint);
void imprint_finish(Engine *engine, Imprint *imprint, const LaunchCounts *counts);
uint64_t imprint_dram_sectors(const Imprint *imprint);
void imprint_apply(Engine *engine, const Imprint *imprint, uint32_t launch_id);

// kept_code.c. These are for a launch that starts, and one that ends.
void kept_code_find(const Engine *engine, Grid *grid);
void kept_code_add(const TimedLaunch *launch);

// Books the running copies' share of these cycles.
void engine_book_copies(Engine *engine, uint64_t from, uint64_t to);
// Drops whatever a fault left behind.
void engine_reset_groups(Engine *engine);
