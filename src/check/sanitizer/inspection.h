// What the files of this folder share.
#pragma once

#include "check/sanitizer/history.h"
#include "check/sanitizer/sanitizer.h"
#include "exec/monitor.h"
#include "exec/state.h"
#include "ir/operations/group_product.h"

enum { REMEMBERED_FREES = 1024, ORIGIN_BYTES = 64 };

typedef struct Freed {
    Allocation allocation;
    char origin[ORIGIN_BYTES];
} Freed;

struct Sanitizer {
    uint32_t checks;
    DeviceMemory *memory;
    VEC(uint32_t *) bitmaps;  // By allocation: a bit for each byte that is set, or NULL if all are.
    uint64_t free_count;
    Freed freed[REMEMBERED_FREES];
};

// A thread of a block, at an instruction.
typedef struct Spot {
    uint32_t site, thread;
    bool is_set;
} Spot;

// For each warp of a block, a time before which its accesses are known to be over.
typedef struct Clock {
    uint32_t times[MAX_BLOCK_WARPS];
} Clock;

// A word of shared memory that a cp.async is writing.
typedef struct PendingWord {
    uint32_t word, group;
} PendingWord;

typedef struct WarpCopies {
    VEC(PendingWord) words;
    uint32_t closed_groups;
} WarpCopies;

// A TMA copy whose mbarrier no thread has yet seen complete.
typedef struct PendingTile {
    CopiedTile copy;
    uint32_t site, thread;
} PendingTile;

// The wgmmas of a warpgroup, by the numbers of their groups.
typedef struct WarpProducts {
    struct Result *results;  // By register.
    uint32_t latest, closed, awaited;
} WarpProducts;

// The bytes that the accesses through a shared array's name have reached, from `low` up to `high`.
typedef struct Edge {
    uint32_t at;
    Actor actor;
} Edge;

typedef struct Extent {
    Edge low, high;
} Extent;

// What orders the accesses of a block's warps.
typedef struct BlockOrder {
    uint32_t now;
    uint32_t fenced;    // The warps that have run a fence since their last barrier.
    bool has_listened;  // It may have heard from another block.
    Clock exited, flags, barriers[NAMED_BARRIERS], warps[MAX_BLOCK_WARPS];
} BlockOrder;

typedef struct BlockSync {
    Spot arrival;          // The first at the __syncthreads() that is under way.
    Spot furthest;         // The last in the source of those that are over.
    Spot leaver;           // The last shared load of a thread that has exited since then.
    Spot skipped, beyond;  // A barrier that a thread left out, and its load further on.
    uint32_t last_sites[MAX_BLOCK_WARPS][WARP_LANES];  // Of each thread's last such load, plus 1.
} BlockSync;

typedef struct QuietLoads {
    VEC(struct QuietLoad) list;
    struct Patch *patches;  // Of shared memory.
    uint32_t settled;       // The time of the last barrier of the whole block.
} QuietLoads;

// Of a resident block. The next in its place takes it over.
typedef struct BlockRecord {
    uint32_t number;  // Its index in the grid, plus 1.
    Cell *cells;      // One for each word of shared memory.
    WarpCopies copies[MAX_BLOCK_WARPS];
    VEC(PendingTile) tiles;
    WarpProducts products[MAX_BLOCK_WARPS / GROUP_WARPS];
    QuietLoads quiet;
    BlockOrder order;
    BlockSync sync;
} BlockRecord;

struct Inspection {
    Monitor monitor;
    Sanitizer *sanitizer;
    const Launch *launch;
    const Hints *hints;
    GuardedParts parts;
    uint32_t checks;  // That judge it.
    uint32_t shared_end;
    OpHandler *shuffle, *shuffle_with_test;  // By index.
    OpHandler *move;
    Extent *extents;  // By array.

    Map places;  // From an ExecBlock to its record.
    VEC(BlockRecord *) records;
    const ExecBlock *last_block;
    BlockRecord *last_record;

    History history;
    Map signals;  // From a block's number to the times of its last signal and, above, fence.

    Findings findings;
    Map known;  // From a kind and two sites to a place among the findings, plus 1.
    Arena arena;
};

static inline bool inspects(const Inspection *inspection, Check check) {
    return inspection->checks >> check & 1;
}

// One warp's op, as the checks get it.
typedef struct Deed {
    Inspection *inspection;
    BlockRecord *block;  // NULL unless racecheck or synccheck needs it.
    const ExecWarp *warp;
    const Op *op;
} Deed;

static inline uint32_t deed_thread(const Deed *deed, unsigned lane) {
    return deed->warp->index * WARP_LANES + lane;
}

static inline const SiteHint *deed_hint(const Deed *deed) {
    return &deed->inspection->hints->sites[deed->op->site];
}

// An earlier block's counts for nothing.
static inline Cell *shared_cell(const BlockRecord *block, uint64_t address) {
    Cell *cell = &block->cells[address / CELL_BYTES];
    if (cell->write.block != block->number) *cell = (Cell){.write.block = block->number};
    return cell;
}

// Of the addresses of an access's lanes.
typedef struct Outermost {
    uint64_t lowest, highest;
} Outermost;

// outermost.c
Outermost outermost_of(const Access *access);

// findings.c. Both count one more time. A new finding is returned, for the caller to describe.
Finding *finding_add(const Deed *deed, DefectKind kind, uint32_t site, uint32_t other_site);
// The same with the deed's lane as its access, and no other.
Finding *finding_add_lane(const Deed *deed, DefectKind kind, unsigned lane, uint32_t bytes);
void finding_say(Inspection *inspection, Finding *finding, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void finding_set_buffer(Finding *finding, const Allocation *allocation);
Actor actor_at(const Inspection *inspection, const char *what, uint32_t site, uint64_t block,
               uint32_t thread);
Actor actor_of_lane(const Deed *deed, unsigned lane, uint32_t bytes);

// bounds.c: memcheck.
uint32_t bounds_shared_end(const Launch *launch);
void bounds_check_global(const Deed *deed, const Access *access, bool faulted);
void bounds_check_shared(const Deed *deed, const Access *access);
void bounds_check_row(const Deed *deed, CopiedRow row);

// arrays.c: the part of memcheck that tells shared arrays apart.
void arrays_check(const Deed *deed, const Access *access, Outermost outer);

// unset.c: initcheck.
void unset_note_write(void *context, uint64_t pointer, uint64_t bytes);
void unset_forget(Sanitizer *sanitizer, uint32_t allocation);
void unset_check(const Deed *deed, const Access *access);

// order.c: what racecheck takes for synchronisation.
void order_start_block(BlockRecord *block, unsigned warps);
void order_arrive(const Deed *deed, unsigned barrier);
void order_exit(const Deed *deed);
void order_release(const Deed *deed, unsigned barrier, uint32_t waiting);
// Whom a signal tells that the block's earlier accesses are over. Its writes need a fence.
typedef enum Audience { TELLS_BLOCK, TELLS_GRID_FOR_READS, TELLS_GRID } Audience;
// Through anything but a block's barrier.
void order_signal(const Deed *deed, Audience audience);
// It may hear from other blocks if it is `far`.
void order_listen(const Deed *deed, bool far);
// Whether the block of an access has signalled so far since then.
bool order_has_signalled(const Inspection *inspection, Stamp earlier, Audience audience);
// Orders the lanes of the warp.
void order_gather(const Deed *deed);

// races.c
bool races_start_block(const Inspection *inspection, BlockRecord *block);
void races_check(const Deed *deed, const Access *access);
// Only that no cp.async is still writing the first lane's word.
void races_check_arrival(const Deed *deed, const Access *access);
// Until at most this many closed groups of the warp's copies are in flight, or with ALL_COPIES
// none.
enum { ALL_COPIES = -1 };
void races_await_copies(const Deed *deed, int64_t groups);
void races_note_mbarrier(const Deed *deed, uint32_t offset);

// quiet.c: shared loads that cannot be in a race yet.
bool quiet_start_block(const Launch *launch, QuietLoads *quiet);
// All of the block's warps have met.
void quiet_settle(BlockRecord *block);
// False if its lanes must go to their cells. The stamp has the warp's first thread.
bool quiet_list_load(BlockRecord *block, const Access *access, Stamp stamp);
// Before a store or an atomic goes to its cells.
void quiet_note_write(BlockRecord *block, const Access *access);
// Counts a word whose loads always go to its cell, or takes one back.
void quiet_note_restless(BlockRecord *block, uint64_t address, int change);

// tiles.c: the part of racecheck that follows TMA's loads.
void tiles_add(const Deed *deed, CopiedTile copy);
void tiles_note_test(const Deed *deed, LaneMask lanes);
void tiles_check_load(const Deed *deed, const Access *access);

// products.c: the part that follows wgmma.
void products_start_block(BlockRecord *block);
void products_follow(const Deed *deed, LaneMask lanes);
void products_check_operands(const Deed *deed);

// sync.c: synccheck.
void sync_start_block(BlockRecord *block, unsigned warps);
void sync_check_collective(const Deed *deed, LaneMask lanes);
void sync_arrive(const Deed *deed, LaneMask lanes);
void sync_exit(const Deed *deed, LaneMask lanes);
void sync_release(const Deed *deed);
void sync_note_shared_load(const Deed *deed, LaneMask lanes);

// The bytes that a lane touches, which are fewer for a cp.async that fills the rest with zeros.
static inline uint32_t deed_global_bytes(const Deed *deed, const Access *access, unsigned lane) {
    enum { COPY_READ_BYTES = 2 };
    return deed->op->kind == IR_COPY
               ? min_u32(warp_words(deed->warp, deed->op, COPY_READ_BYTES)[lane], access->width)
               : access->width;
}
