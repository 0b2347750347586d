// The state of a launch in progress. During a window, all that changes belongs to one SM.
#pragma once

#include "exec/launch.h"
#include "exec/memory/log.h"
#include "exec/memory/regions.h"
#include "exec/memory/undo.h"
#include "exec/warp/heap.h"

enum { WAITING_LOADS = 16, MAX_STEP_ACCESSES = 2 * WARP_LANES, ADDRESS_LISTS = 16 };

typedef enum PathState {
    PATH_READY,
    PATH_GAVE_WAY,    // It was spinning, and runs again once another has had a turn.
    PATH_WAITING,     // At a collective op, for the lanes that it `needs`.
    PATH_CONVERGING,  // At a convergence barrier.
} PathState;

// Lanes of a warp that are at one op.
typedef struct Path {
    const Op *pc;
    LaneMask lanes, needs;
    uint16_t depth;  // Of calls.
    uint8_t state;   // PathState.
    uint8_t barrier;
} Path;

// What a warp seldom needs, kept apart so that the rest packs densely in the host's cache.
// Room for a bank of transient values follows it, and then the convergence barriers' members.
typedef struct WarpExtras {
    _Alignas(64) uint64_t trail;  // Its part of the launch's signature, so far.
    Path paths[WARP_LANES];       // All but the running one.
    uint32_t link[WARP_LANES];    // The frame that a call or a return hands on.
} WarpExtras;

typedef enum ServiceState { SERVICE_IDLE, SERVICE_ASKED, SERVICE_DONE } ServiceState;

typedef struct ExecBlock ExecBlock;

// Two of the host's cache lines.
struct ExecWarp {
    _Alignas(64) char *banks[BANK_COUNT];
    const Op *pc;
    struct ExecSm *sm;
    LaneMask active, live;

    // The register_bit of each register that an uncommitted atomic, or a waiting load, will write.
    uint64_t awaited, loading;
    char *shared;
    const Op *rival;    // From this op on, another path may have the better claim to run.
    Footprint fetched;  // Since its SM's window began.
    WarpExtras *extras;
    uint32_t impatience;
    uint16_t depth;
    uint16_t whole_barriers;  // The convergence barriers whose members are all its lanes.
    uint16_t number;          // Within its SM.
    uint16_t votes : 11;      // That its last barrier counted.
    uint16_t vain_turns : 5;  // In which spinning lanes kept others from meeting. It wraps round.
    uint8_t index, path_count;
    uint8_t to_block;     // Its block follows this many warps on.
    uint8_t service : 2;  // ServiceState.
    bool any_gave_way : 1;
    bool has_parted : 1;        // Its lanes have, or those of a warp before it in its place.
    bool keeps_transients : 1;  // In its extras, until it tries an op again.
};

typedef struct Barrier {
    uint32_t arrived, waiting;  // Warps, a bit each.
    uint16_t count, expected;   // Of arrivals. None are expected if it takes every live warp.
    uint32_t votes;
} Barrier;

struct ExecBlock {
    Dim3 index;
    uint32_t live;  // Warps, a bit each.
    ExecWarp *warps;
    Barrier barriers[NAMED_BARRIERS];
};

// During a window it is only read, since its blocks may be on different threads. Masks are by rank.
typedef struct Cluster {
    char *shared[MAX_CLUSTER_BLOCKS];
    uint32_t live, arrived;
    uint32_t phase;  // Of its barrier.
} Cluster;

enum { TOKEN_MBARRIERS = (BLOCK_TOKENS - 1) / 2 };

// What only some kernels need of a block. It follows the barriers.
typedef struct BlockExtras {
    uint32_t at_product;  // Warps that wait for the rest of their warpgroups, a bit each.
    uint32_t token_count, token_addresses[TOKEN_MBARRIERS];  // Mbarriers that copies report to.
    uint16_t registers[MAX_BLOCK_WARPS];  // Of each thread, or 0 if they are as at the launch.
    // The lanes that have reached the cluster's barrier in `phase`, and whether it has been told.
    LaneMask arrived[MAX_BLOCK_WARPS];
    uint32_t phase;
    bool has_arrived;
    // These are set when its cluster is placed, if it has one.
    Cluster *cluster;
    uint32_t rank;
    Cluster alone;
} BlockExtras;

// The sizes and bounds that accesses check, copied to each SM to be near.
typedef struct Bounds {
    const DeviceMemory *memory;
    uint32_t shared_bytes, local_bytes;
} Bounds;

// Global memory does not change during a window, so a load can wait for the host to fetch its data.
typedef struct WaitingLoad {
    ExecWarp *warp;
    const Op *op;
    Places places;
    LaneMask lanes;
} WaitingLoad;

// Where an op last was on the host, and how far it had moved.
typedef struct Stride {
    uintptr_t host;
    intptr_t step;
    intptr_t distance;  // How far ahead the host is to fetch.
} Stride;

// What an SM needs only while it runs. Each thread has one, which stays in the host's cache.
typedef struct Desk {
    _Alignas(64) uint32_t started_loads, finished_loads;  // Those between are waiting.
    Access accesses[MAX_STEP_ACCESSES];
    _Alignas(64) uint64_t addresses[ADDRESS_LISTS][WARP_LANES];
    uint64_t host_offsets[WARP_LANES];  // For the places of one access at a time.
    uint64_t waiting_addresses[WAITING_LOADS][WARP_LANES];
    WaitingLoad waiting[WAITING_LOADS];
    uint64_t written_lines[LOG_FILTER_WORDS];
    Stride strides[256];  // By site, in a launch with no clock.
} Desk;

// What one thread saw of one op. A warp whose lanes all take part adds nothing.
typedef struct LaneTally {
    uint64_t absent;           // From the runs that start there.
    uint64_t masked, skipped;  // By its guard, as the counters of these names are.
    uint64_t splits;           // The times that its guard passed only some.
} LaneTally;

typedef struct ExecSm {
    _Alignas(64) Effect *effect;
    uint64_t cycle;
    Launch *launch;
    Desk *desk;
    LaneTally *lane_tallies;  // Its thread's, by op. Only a timed launch has them.
    char *transients;         // The bank that goes with the desk.
    char *local;              // Words of a warp's lanes alternate, as on the machine.
    Bounds bounds;
    uint32_t index, register_part_bytes;
    bool direct;         // Stores and atomics take effect at once, with no log.
    bool spinning;       // A warp has given way.
    bool guards_writes;  // It is direct, but has a stint or may be undone.
    bool has_read_clock;
    bool has_read_map;  // Of a tensor, from global memory.
    bool has_clusters;  // Of more than one block, or with a barrier.
    Log log;
    uint64_t signature;       // Of the warps that have exited.
    uint32_t used_slots;      // In this launch. They are first used in rising order.
    const ExecWarp *faulted;  // The first to, with `fault`.
    Error fault;
    BulkCopies bulk_copies;
} ExecSm;

// Lazily touched pages that are kept for the next launch.
typedef struct Storage {
    char *bytes;
    uint64_t size;
} Storage;

// Those lanes of a store that one part of a commit applies.
typedef struct StoreShare {
    const LogEntry *entry;
    uint64_t cycle;
    uint32_t order;
    LaneMask lanes;
} StoreShare;

enum { MOST_COMMIT_PARTS = 8 };

typedef struct SplitCommit {
    unsigned parts, log_count;  // The logs are listed in the residence.
    atomic_uint unfinished;
    VEC(StoreShare) shares[MOST_COMMIT_PARTS];
} SplitCommit;

// What a launch holds while it lasts, and hands on to a later one.
typedef struct Residence {
    bool is_taken;
    const Allocation *workspace;  // For a grid's barrier.
    ExecSm *sms;
    SplitCommit split;
    Log **logs;  // Room to list one for each SM.
    unsigned sm_count;
    // What kernels can read is kept apart from the host's pointers, so that even stale contents
    // are the same in every run.
    Storage control, extras, desks, data, banks, local, clusters, lane_tallies;
} Residence;

struct Executor {
    DeviceMemory *memory;
    ExecutorOptions options;
    ExecutorLimits limits;
    Heap heap;
    uint32_t launch_count;
    VEC(Residence *) residences;
    Residence *spares[MAX_THREADS];  // For launch_copy.
    Map unshared;  // From a program to how many of its launches in a row have gained nothing from
                   // threads.
    Undo undo;
    bool undo_is_taken;
};

struct Launch {
    Workload workload;
    Executor *executor;
    Residence *residence;
    struct Runner *runner;    // Of an untimed run that has paused.
    struct Monitor *monitor;  // Or NULL.
    Undo *undo;               // Or NULL.
    bool signs;
    uint32_t number;
    const Kernel *kernel;
    const Program *program;
    LaunchConfig config;
    Bounds bounds;
    unsigned block_warps, sm_count;
    unsigned gang_warps;                    // The most, in a run with no clock. Otherwise 1.
    Dim3 cluster_size;                      // At least one block.
    size_t next_cluster, cluster_capacity;  // Among the residence's.
    uint32_t shared_part;  // The bytes of its block's shared memory that each warp prefetches.
    uint64_t data_bytes;   // For a block: its bank, its warps' registers, its shared memory.
    bool has_lane_tallies[MAX_THREADS];
    _Alignas(64) char parameters[];
};

// launch.c: the same launch with storage of its own, for one of the threads that share it. NULL
// when memory runs out. Threads may call this at the same time.
Launch *launch_copy(const Launch *launch, unsigned thread);

// resident.c: makes room for `slots` blocks on each SM.
bool resident_prepare(Launch *launch, unsigned sm_count, unsigned slots, bool direct, Error *error);
ExecBlock *resident_start(Launch *launch, unsigned sm, unsigned slot, uint64_t index);
// Clears all that a block in the first `places` could find of those before it.
void resident_wipe(Launch *launch, unsigned places);
// As WorkloadOps.place_cluster.
void resident_place_cluster(Launch *launch, uint64_t index, const unsigned *sms,
                            const unsigned *slots, uint64_t *blocks);
// The block that was last started there.
ExecBlock *resident_block(const Launch *launch, unsigned sm, unsigned slot);
// Its bank, its warps' registers and its shared memory.
char *resident_data(const Launch *launch, unsigned sm, unsigned slot);
// Gives the SM the desk and the transient bank of a thread.
void resident_seat(const Launch *launch, ExecSm *sm, unsigned thread);
bool storage_reserve(Storage *storage, uint64_t bytes, bool dense);
void storage_free(Storage *storage);

// lane_counts.c
bool lane_tallies_reserve(Launch *launch);
LaneTally *lane_tallies_of(Launch *launch, unsigned thread);

// interpreter.c: executes one run, and sets the outcome of sm->effect if it is not to continue.
void warp_run(ExecWarp *warp);
// The same as WorkloadOps.advance.
void warp_advance(void *handle, uint64_t cycle, Effect *effect);
void warp_advance_signed(void *handle, uint64_t cycle, Effect *effect);
// These two are for a launch that has a monitor.
void warp_run_monitored(ExecWarp *warp);
void warp_advance_monitored(void *handle, uint64_t cycle, Effect *effect);
// The op needs a commit first. False, as an action is.
bool warp_retry(ExecWarp *warp, const Op *op);

// untimed/runner.c
void runner_free(struct Runner *runner);

// commit.c: as WorkloadOps.commit.
void launch_commit(Launch *launch, const uint16_t *sms, unsigned sm_count);

// split_commit.c: as WorkloadOps.split_commit and commit_part.
unsigned launch_split_commit(Launch *launch, const uint16_t *sms, unsigned sm_count,
                             unsigned most_parts);
void launch_commit_part(Launch *launch, unsigned part);

// prefetch.c: has the host fetch what the warp's next runs will touch.
void warp_fetch(const ExecWarp *warp, Footprint footprint);
// The same as WorkloadOps.list_warp and list_block.
Piece *prefetch_list_warp(void *handle, Piece *next);
Piece *prefetch_list_block(const Workload *workload, unsigned sm, unsigned slot, Piece *next);

// fault.c. Both are false, as an action then is.
bool warp_fault(ExecWarp *warp, const Op *op, unsigned lane, ErrorCode code, const char *format,
                ...) __attribute__((format(printf, 5, 6)));
bool warp_bad_address(ExecWarp *warp, const Op *op, unsigned lane, IrSpace space, uint64_t address,
                      uint64_t bytes);
// Why it faulted or else where it is.
void warp_describe(const ExecWarp *warp, Error *error);
// The op that a live warp waits at, or will run next.
const Op *warp_position(const ExecWarp *warp);
Dim3 warp_thread_index(const Launch *launch, unsigned warp, unsigned lane);

static inline void sm_finish_loads(const ExecSm *sm) {
    while (UNLIKELY(sm->desk->finished_loads != sm->desk->started_loads))
        sm->launch->program->finish_oldest_load(sm->desk);
}

static inline ExecWarp *gang_warp(const Gang *gang, unsigned index) {
    _Static_assert(offsetof(ExecWarp, banks) == 0, "a warp starts with its banks");
    return (ExecWarp *)gang->banks[index];
}

static inline ExecBlock *warp_block(const ExecWarp *warp) {
    return (ExecBlock *)(warp + warp->to_block);
}

static inline BlockExtras *block_extras(const Launch *launch, ExecBlock *block) {
    return (BlockExtras *)&block->barriers[launch->program->barrier_count];
}

// If its program needs them, or its launch has clusters.
static inline BlockExtras *warp_block_extras(const ExecWarp *warp) {
    return block_extras(warp->sm->launch, warp_block(warp));
}

static inline void *warp_operand(const ExecWarp *warp, const Op *op, unsigned index) {
    return operand_at(warp->banks, op->operands[index]);
}

static inline const void *warp_source(const ExecWarp *warp, const Op *op, unsigned index) {
    return warp_operand(warp, op, op->destination_count + index);
}

static inline const uint32_t *warp_words(const ExecWarp *warp, const Op *op, unsigned source) {
    return warp_source(warp, op, source);
}

static inline void set_words(uint32_t *words, LaneMask lanes, uint32_t value) {
    FOR_EACH_BIT (lane, lanes) words[lane] = value;
}

static inline void set_predicate(LaneMask *predicate, LaneMask lanes, LaneMask value) {
    *predicate = (*predicate & ~lanes) | (value & lanes);
}

// The byte at this address of a lane's local memory. Its word is whole, but the next is not there.
static inline char *warp_local(const ExecWarp *warp, unsigned lane, uint64_t address) {
    const uint64_t row = (uint64_t)warp->number * warp->sm->bounds.local_bytes + address / 4 * 4;
    return warp->sm->local + row * WARP_LANES + (uint64_t)lane * 4 + address % 4;
}

// Adds an access to the step's effect.
static inline Access *warp_new_access(const ExecWarp *warp) {
    return &warp->sm->desk->accesses[warp->sm->effect->access_count++];
}

// A new entry of its SM's log, with this many bytes for the caller to fill. NULL on a fault.
static inline LogEntry *log_add(ExecWarp *warp, const Op *op, EntryKind kind, LaneMask lanes,
                                unsigned data_bytes) {
    Log *log = &warp->sm->log;
    const uint32_t bytes = (uint32_t)round_up(sizeof(LogEntry) + data_bytes, _Alignof(LogEntry));
    if (UNLIKELY(log->used + 2 * bytes > log->capacity) && !log_grow(warp, op, lanes, 2 * bytes))
        return NULL;
    LogEntry *entry = (LogEntry *)(log->entries + log->used);
    log->used += bytes;
    log->has_more_than_stores |= kind != ENTRY_STORE;
    log->latest_cycle = max_u64(log->latest_cycle, warp->sm->cycle);
    *entry = (LogEntry){.cycle = log->latest_cycle,
                        .warp = warp,
                        .op = op,
                        .bytes = bytes,
                        .lanes = lanes,
                        .kind = (uint8_t)kind};
    prefetch_bytes((char *)entry + bytes, bytes);
    return entry;
}
