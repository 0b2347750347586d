// The one interface through which timing sees warps. PTX execution and traces implement it.
//
// A warp's code is a series of runs: any number of STEP_COMPUTE steps and then one of another
// kind, adjacent in memory. Timing walks a run against the scoreboard first, and calls `advance`
// once, at the moment when its last step issues.
#pragma once

#include "base/error.h"
#include "base/prefetch.h"
#include "base/vec.h"
#include "gpu/pipe.h"
#include "path/access.h"

typedef enum StepKind {
    STEP_COMPUTE,
    STEP_CONTROL,         // A branch, call, return or exit: whatever may change the next step.
    STEP_MEMORY,          // Its written registers are ready when its accesses are complete.
    STEP_BARRIER,         // May block the warp or wake others.
    STEP_FENCE,           // `argument` is a Scope, with FENCE_ bits.
    STEP_ASYNC_COPY,      // Like STEP_MEMORY, but it joins the warp's open group, or Effect.token.
    STEP_ASYNC_COMMIT,    // Closes the open group.
    STEP_ASYNC_WAIT,      // Until at most `argument` closed groups are in flight.
    STEP_TOKEN_ARRIVE,    // Effect.token also waits for the warp's earlier copies.
    STEP_TOKEN_WAIT,      // Until the block has no copy in flight for Effect.token.
    STEP_BULK_COPY,       // Hands Effect.bulk_copies to the TMA unit. Stores join the open group.
    STEP_PRODUCT,         // wgmma. Three warps block, and the fourth wakes them.
    STEP_PRODUCT_COMMIT,  // These two are as those for copies, with groups of their own.
    STEP_PRODUCT_WAIT,
} StepKind;

typedef enum Scope { SCOPE_BLOCK, SCOPE_GPU, SCOPE_SYSTEM, SCOPE_MASK = 3 } Scope;

// A release waits for the warp's earlier stores, and an acquire invalidates L1. membar is both.
// A step of kind STEP_MEMORY takes a Scope and FENCE_ACQUIRE too, as ld.acquire does.
enum { FENCE_RELEASE = 4, FENCE_ACQUIRE = 8 };
// The two sides of a programmatic dependent launch. Each stands alone: the first says that, for
// this block, the next kernel may start, and the second waits for the end of the kernel ahead.
enum { FENCE_SIGNAL_NEXT = 16, FENCE_AWAIT_PREVIOUS = 32 };

enum { MAX_SITES = 1 << 20, MAX_STEP_WRITES = 8, BLOCK_TOKENS = 32, MAX_THREADS = 64 };

// A workload of machine code has this many registers, of which its steps name the first six.
enum { SCOREBOARDS = 6, SCOREBOARD_REGISTERS = 2 * SCOREBOARDS + 1 };

enum { MOST_WARP_PIECES = 208 };

// The `argument` of STEP_PRODUCT: one less than its tiles of eight columns, and these.
enum { STEP_TILES_MASK = 31, STEP_READS_A = 32, STEP_IS_SPARSE = 64, STEP_ENDS_GROUP = 128 };

// Banks of constants are numbered as in machine code.
enum { PARAMETER_BANK = 0, VARIABLE_BANK = 3, CONSTANT_LINE_BYTES = 64, NO_CONSTANT = 0 };

static inline uint16_t constant_line(unsigned bank, uint16_t offset) {
    return (uint16_t)(((bank + 1) << 16 | offset) / CONSTANT_LINE_BYTES);
}

typedef struct Step {
    Cost cost;
    uint8_t kind;  // StepKind.
    uint8_t argument;
    uint8_t read_count;
    uint8_t write_count;  // At most MAX_STEP_WRITES for a memory step.
    // Of machine code, the cycles before the warp's next step. Its registers are then scoreboards:
    // it waits for those that it reads, and the one that it writes counts it until it is done.
    uint8_t stall;
    bool stays_in_sm;   // It accesses shared or constant memory.
    uint16_t constant;  // The constant_line that an operand is in, or NO_CONSTANT.
    Pacing pacing;
    uint32_t site;              // What its counts are charged to, below Workload.site_count.
    const uint16_t *registers;  // Those it reads, then those it writes.
} Step;

// The scoreboards that a step of machine code waits for, a bit each.
static inline unsigned step_boards(const Step *step) {
    unsigned boards = 0;
    for (unsigned i = 0; i < step->read_count; i++) boards |= 1U << step->registers[i];
    return boards;
}

typedef enum Outcome {
    OUTCOME_CONTINUE,
    OUTCOME_BLOCKED,  // Resumes at `next` when another warp of the block wakes it.
    OUTCOME_EXITED,
    OUTCOME_RETRY,  // The last step needs a commit first. `next` is that step, to issue again.
    OUTCOME_FAULT,  // Ends the launch; `fault` has the error.
} Outcome;

// Adjacent bytes of global memory.
typedef struct BulkRow {
    uint64_t address;
    uint32_t bytes;
} BulkRow;

// One bulk copy.
typedef struct BulkCopy {
    Access access;  // A range from its first byte. In shared memory if it stays in the cluster.
    uint32_t row_count;  // Of the step's rows, which follow those of the copy before.
    uint8_t receivers;   // How many blocks get its data.
    uint8_t token;       // As in Effect.
} BulkCopy;

typedef struct BulkCopies {
    VEC(BulkCopy) list;
    VEC(BulkRow) rows;
} BulkCopies;

typedef struct Effect {
    const Step *next;
    uint8_t outcome;
    uint8_t token;     // 1 to BLOCK_TOKENS - 1 for an mbarrier's phase, else 0.
    bool parts_lanes;  // The last step's guard passed some, but not all.
    uint32_t wake;     // Blocked warps of the block that may go on, a bit each.
    uint32_t sleep;    // Nanoseconds.
    uint32_t access_count;
    const Access *accesses;         // Valid until the next call for this SM.
    const BulkCopies *bulk_copies;  // Likewise, or NULL.
} Effect;

typedef struct Workload Workload;

// Calls for different SMs may come from different threads at once, except where it says "alone".
typedef struct WorkloadOps {
    // Alone, before anything else: each of `sm_count` SMs holds up to `slots` blocks at a time.
    bool (*prepare)(Workload *workload, unsigned sm_count, unsigned slots, Error *error);
    // Alone, if it has clusters: the blocks of this one are to have these SMs and slots, by rank.
    // Gives their linear indexes.
    void (*place_cluster)(Workload *workload, uint64_t cluster, const unsigned *sms,
                          const unsigned *slots, uint64_t *blocks);
    // Starts a block, by its linear index, in a free slot. Gives each warp's handle and first step.
    void (*start_block)(Workload *workload, unsigned sm, unsigned slot, uint64_t block,
                        void **warps, const Step **first_steps);
    // Executes the warp's run and fills in the whole of `effect`. Within an SM `cycle` never
    // falls, except that a STEP_CONTROL may run ahead of the others.
    void (*advance)(void *warp, uint64_t cycle, Effect *effect);
    // Optional: the SM is about to have its window, on this of the MAX_THREADS.
    void (*enter)(Workload *workload, unsigned sm, unsigned thread);
    // Optional: a warp runs soon, or a block starts in a slot. These list what the host should
    // fetch, in at most MOST_WARP_PIECES for each warp, and return the list's new end. The first
    // piece at the warp's handle has been fetched.
    Piece *(*list_warp)(void *warp, Piece *next);
    Piece *(*list_block)(const Workload *workload, unsigned sm, unsigned slot, Piece *next);
    // Alone, when a window ends: makes the stores and atomics of these SMs, given in rising order,
    // visible to all in (cycle, SM) order, and delivers the atomics' results.
    bool (*commit)(Workload *workload, const uint16_t *sms, unsigned count, Error *error);
    // Optional, as a set, for a window that threads share. Each thread leaves once it has no more
    // SMs. Then, alone, the commit may be split, unless that gives 0. Its parts run at the same
    // time.
    void (*leave)(Workload *workload, unsigned thread);
    unsigned (*split_commit)(Workload *workload, const uint16_t *sms, unsigned count,
                             unsigned most_parts);
    void (*commit_part)(Workload *workload, unsigned part);
    // Alone: why this warp faulted or, if it did not, where it is and what it waits for.
    void (*fault)(void *warp, Error *error);
} WorkloadOps;

struct Workload {
    const WorkloadOps *ops;
    uint64_t block_count;
    uint32_t block_threads;
    uint32_t thread_registers;      // The real machine's, for occupancy.
    uint32_t shared_bytes;          // Static and dynamic, for a block.
    uint32_t local_bytes;           // For a thread.
    int32_t carveout_percent;       // The kernel's preference, or -1.
    uint32_t scoreboard_registers;  // Steps name registers below this.
    uint32_t site_count;
    uint32_t cluster_blocks;  // It has clusters if this is more than 1.
    bool copies_past_l1;
    bool has_copy_targets;  // A cp.async's shared addresses are real. A trace makes them up.
    // The first step, if all are in one array in the order of the machine's code. Else NULL.
    const Step *code;
    uint32_t step_count;  // In that array.
    uint64_t code_id;     // The same for each launch of that code, or 0.
};
