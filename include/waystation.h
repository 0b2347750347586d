// libwaystation: the memory path of an NVIDIA GPU, for programs that make their own accesses.
//
// Create a simulator, submit each warp's instructions, run them as one launch, and read metrics.
// Caches keep their contents from one launch to the next. They hold no data, only addresses.
//
// Simulators share nothing, so each may be used on a thread of its own. Calls on one simulator
// must not overlap. A call that fails returns false or NULL and fills in `error`, which may be
// NULL. The library never prints and never exits.
#ifndef WAYSTATION_H
#define WAYSTATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum WsErrorCode {
    WS_ERROR_INPUT = 1,  // A bad description or argument. The simulator stays usable.
    WS_ERROR_NO_MEMORY,  // The host's or the GPU's.
    WS_ERROR_SYSTEM,     // A file could not be read or written.
} WsErrorCode;

typedef struct WsError {
    WsErrorCode code;
    char message[1024];
} WsError;

// As in "0.1.0".
const char *ws_version(void);
// The built-in GPUs and the metrics, from 0. NULL past the last.
const char *ws_gpu_name(size_t index);
const char *ws_metric_name(size_t index);

// ---- Simulators

typedef struct WsSimulator WsSimulator;

// Zero is each member's default.
typedef struct WsOptions {
    const char *gpu;               // A built-in name or a description's file. Default "rtx4090".
    const char *const *overrides;  // Such as "l2.ways=8", and then NULL.
    unsigned threads;              // Host threads for a launch, which change no result. Default 1.
    unsigned loads_in_flight;      // Of one warp, up to 64. Default 8.
} WsOptions;

// `options` may be NULL, and need not outlive the call.
WsSimulator *ws_create(const WsOptions *options, WsError *error);
void ws_destroy(WsSimulator *simulator);

// ---- Addresses

typedef struct WsLocation {
    uint64_t physical;
    uint32_t l1_set;
    uint32_t slice, l2_set;  // In a split L2, the home slice.
    uint32_t controller, channel, bank, row;
} WsLocation;

// Where a virtual address below 2^50 lives. A page gets its physical place when it is first used.
bool ws_locate(WsSimulator *simulator, uint64_t address, WsLocation *location, WsError *error);
// The same for a physical address. `l1_set` is that of the same number as a virtual address.
bool ws_locate_physical(const WsSimulator *simulator, uint64_t physical, WsLocation *location,
                        WsError *error);

// ---- Instructions
//
// Each warp executes its own in the order of submission. Warps may be submitted in any order, and
// run side by side. A store or an atomic waits for the warp's earlier loads.

typedef struct WsWarp {
    uint32_t block;  // Blocks start in the order of these numbers, which may have gaps.
    uint32_t index;  // Within the block, below 32.
} WsWarp;

typedef enum WsOp { WS_LOAD, WS_STORE, WS_ATOMIC, WS_REDUCE, WS_PREFETCH } WsOp;
// Addresses in all but global memory are offsets.
typedef enum WsSpace { WS_GLOBAL, WS_SHARED, WS_LOCAL, WS_CONSTANT } WsSpace;
typedef enum WsScope { WS_SCOPE_BLOCK, WS_SCOPE_GPU, WS_SCOPE_SYSTEM } WsScope;

// PTX's .cg, .cs and .wt.
enum { WS_BYPASS_L1 = 1, WS_EVICT_FIRST = 2, WS_WRITE_THROUGH = 4 };

typedef struct WsAccess {
    WsOp op;
    WsSpace space;
    unsigned flags;
    unsigned width;  // Bytes a lane: a power of two up to 32, which divides each address. 0 is 4.
    uint32_t lanes;  // A bit for each active lane. 0 is all 32.
    // Lane i is at addresses[i] or, if that is NULL, at base + i * stride.
    const uint64_t *addresses;
    uint64_t base;
    int64_t stride;
    uint32_t tag;  // Comes back in events, like a pc. A simulator takes about a million of them.
} WsAccess;

bool ws_access(WsSimulator *simulator, WsWarp warp, const WsAccess *access, WsError *error);
// Waits for the warp's stores and, beyond the block's scope, invalidates its SM's L1.
bool ws_fence(WsSimulator *simulator, WsWarp warp, WsScope scope, WsError *error);
// Waits for the block's other warps.
bool ws_barrier(WsSimulator *simulator, WsWarp warp, WsError *error);
// Waits for the warp's loads.
bool ws_wait(WsSimulator *simulator, WsWarp warp, WsError *error);
// Issues this many independent multiply-adds.
bool ws_compute(WsSimulator *simulator, WsWarp warp, uint32_t count, WsError *error);

// ---- Launches

// What limits the blocks that an SM holds.
typedef struct WsLaunch {
    uint32_t registers;     // For a thread. 0 is 32.
    uint32_t shared_bytes;  // For a block.
} WsLaunch;

// Runs what has been submitted as one launch, and drops it even on failure. `launch` may be NULL.
bool ws_run(WsSimulator *simulator, const WsLaunch *launch, WsError *error);
// One of Nsight Compute's metrics for the latest launch, in base units: ns, bytes and so on.
bool ws_metric(const WsSimulator *simulator, const char *name, double *value, WsError *error);

// These two act at once, so before any instructions that have not yet run.
// A copy from the host, which leaves its lines dirty in L2.
bool ws_copy_in(WsSimulator *simulator, uint64_t address, uint64_t bytes, WsError *error);
// Writes back and empties every cache.
void ws_flush(WsSimulator *simulator);

// ---- Events

// Beside each station are the members of WsEvent that it adds to those down to `done`.
typedef enum WsStation {
    WS_AT_ISSUE,       // A warp issues an access: `warp`.
    WS_AT_SHARED,      // It passes the banks of shared memory: `wavefronts`.
    WS_AT_L1,          // One 128-byte line: `address`, `physical`, the sectors, `set` to `evicted`.
    WS_AT_TLB,         // `address`, `physical`, `hit`.
    WS_AT_SM_EXIT,     // `physical`, `sectors`.
    WS_AT_CROSSBAR,    // `physical`, `sectors`, `slice`.
    WS_AT_L2,          // `physical`, the sectors, `slice`, `set` to `evicted`.
    WS_AT_FABRIC,      // On to the home `slice` of a split L2: `physical`, `sectors`.
    WS_AT_WRITE_BACK,  // Dirty `sectors` of `physical` leave L2, to make way for this access.
    WS_AT_DRAM_READ,   // `physical`, `sectors`, `controller` to `row`; `hit` if the row was open.
    WS_AT_DRAM_WRITE,  // The same.
    WS_AT_RETURN,      // Data or an acknowledgement enters the SM: `physical`, `sectors`.
    WS_AT_COMPLETE,    // The result is in registers.
} WsStation;

#define WS_NO_WAY UINT32_MAX
#define WS_NO_LINE UINT64_MAX

typedef struct WsEvent {
    WsStation station;
    uint64_t id;  // The same in all events of one access. 0 for a copy or a flush.
    uint32_t tag, sm;
    WsOp op;
    uint64_t arrival, start, done;  // In SM cycles. It queued until `start`.

    WsWarp warp;
    uint32_t wavefronts;
    uint64_t address, physical;
    // A bit for each of the line's four. Pending ones were on their way already.
    uint8_t sectors, hit_sectors, pending_sectors, fetched_sectors;
    uint32_t slice, set, way;  // WS_NO_WAY if it went past the cache.
    bool hit;
    uint64_t evicted;  // The line that lost its way, or WS_NO_LINE.
    uint32_t controller, channel, bank, row;
} WsEvent;

// It is called on the caller's thread, and must not call the simulator. Events of one SM or one
// slice come in the order in which its state changes, and others only roughly in order of time.
typedef void WsObserver(void *context, const WsEvent *event);

// Replaces the observer; NULL removes it. Observing changes no result, but from then on launches
// use one thread.
void ws_observe(WsSimulator *simulator, WsObserver *observer, void *context);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
