// What one launch counted. Counts only: every ratio is worked out by whoever reports it.
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "profile/mix.h"

// Why a warp did not issue in a cycle, by Nsight Compute's names. A site is charged for the wait
// before it issues, and for any that it imposes afterwards, as a barrier does.
#define STALLS(X)                                                                             \
    X(STALL_WAIT, stall_wait)                         /* A fixed latency. */                  \
    X(STALL_DISPATCH_STALL, stall_dispatch_stall)     /* The banks of the register file. */   \
    X(STALL_SHORT_SCOREBOARD, stall_short_scoreboard) /* Any other result from its own SM. */ \
    X(STALL_LONG_SCOREBOARD, stall_long_scoreboard)   /* One that comes through L1. */        \
    X(STALL_NOT_SELECTED, stall_not_selected)         /* Another warp issued. */              \
    X(STALL_MATH_PIPE_THROTTLE, stall_math_pipe_throttle)                                     \
    X(STALL_MIO_THROTTLE, stall_mio_throttle) /* The queue for shared memory is full. */      \
    X(STALL_LG_THROTTLE, stall_lg_throttle)   /* Or that for global and local memory. */      \
    X(STALL_BRANCH_RESOLVING, stall_branch_resolving)                                         \
    X(STALL_BARRIER, stall_barrier)                                                           \
    X(STALL_NO_INSTRUCTION, stall_no_instruction)                                             \
    X(STALL_IMC_MISS, stall_imc_miss) /* An operand's constant. */                            \
    X(STALL_DRAIN, stall_drain)       /* It has exited, with accesses in hand. */             \
    X(STALL_MEMBAR, stall_membar)                                                             \
    X(STALL_SLEEPING, stall_sleeping)                                                         \
    X(STALL_GMMA, stall_gmma)

#define STALL_ENUMERATOR(NAME, name) NAME,
typedef enum Stall { STALLS(STALL_ENUMERATOR) STALL_COUNT } Stall;

// The second name is the counter's key in a saved profile. L1 counts a hit on a pending miss as a
// hit, and so does L2. "Ideal" is the fewest that the distinct bytes of each request could need.
#define COUNTERS(X)                                                                            \
    X(INSTRUCTIONS, instructions) /* Warp-wide machine instructions. */                        \
    X(STALL_CYCLES, stall_cycles) /* That warps waited for this site's result or fence. */     \
    X(GLOBAL_LOAD_REQUESTS, global_load_requests)                                              \
    X(GLOBAL_LOAD_SECTORS, global_load_sectors)                                                \
    X(GLOBAL_LOAD_HITS, global_load_hits)                                                      \
    X(GLOBAL_STORE_REQUESTS, global_store_requests)                                            \
    X(GLOBAL_STORE_SECTORS, global_store_sectors)                                              \
    X(GLOBAL_STORE_HITS, global_store_hits)                                                    \
    X(ATOMIC_REQUESTS, atomic_requests)                                                        \
    X(ATOMIC_SECTORS, atomic_sectors)                                                          \
    X(REDUCTION_REQUESTS, reduction_requests)                                                  \
    X(REDUCTION_SECTORS, reduction_sectors)                                                    \
    X(LOCAL_LOAD_REQUESTS, local_load_requests)                                                \
    X(LOCAL_LOAD_SECTORS, local_load_sectors)                                                  \
    X(LOCAL_LOAD_HITS, local_load_hits)                                                        \
    X(LOCAL_STORE_REQUESTS, local_store_requests)                                              \
    X(LOCAL_STORE_SECTORS, local_store_sectors)                                                \
    X(LOCAL_STORE_HITS, local_store_hits)                                                      \
    X(TEXTURE_REQUESTS, texture_requests)                                                      \
    X(TEXTURE_SECTORS, texture_sectors)                                                        \
    X(TEXTURE_HITS, texture_hits)                                                              \
    X(IDEAL_SECTORS, ideal_sectors) /* Against the sum of the L1 sector counts above. */       \
    X(USED_BYTES, used_bytes)       /* The distinct bytes that lanes asked of those. */        \
    X(PARTIAL_STORE_SECTORS, partial_store_sectors)                                            \
    X(L1_LINES, l1_lines)               /* Line requests out of the coalescer. */              \
    X(L1_FILL_SECTORS, l1_fill_sectors) /* Data that came back from the crossbar. */           \
    X(SHARED_LOAD_REQUESTS, shared_load_requests)                                              \
    X(SHARED_LOAD_WAVEFRONTS, shared_load_wavefronts)                                          \
    X(SHARED_LOAD_CONFLICTS, shared_load_conflicts) /* Wavefronts beyond the ideal. */         \
    X(SHARED_STORE_REQUESTS, shared_store_requests)                                            \
    X(SHARED_STORE_WAVEFRONTS, shared_store_wavefronts)                                        \
    X(SHARED_STORE_CONFLICTS, shared_store_conflicts)                                          \
    X(SHARED_ATOMIC_REQUESTS, shared_atomic_requests)                                          \
    X(SHARED_ATOMIC_WAVEFRONTS, shared_atomic_wavefronts)                                      \
    X(SHARED_ATOMIC_CONFLICTS, shared_atomic_conflicts)                                        \
    X(SHARED_OTHER_WAVEFRONTS, shared_other_wavefronts) /* Copies, shuffles and idle lanes. */ \
    X(SHARED_OTHER_CONFLICTS, shared_other_conflicts)                                          \
    X(PRODUCT_WAVEFRONTS, product_wavefronts) /* That wgmma reads of shared memory. */         \
    X(REMOTE_SECTORS, remote_sectors)         /* To or from other SMs' shared memory. */       \
    X(TMA_LINES, tma_lines)                   /* Requests of bulk copies. */                   \
    X(TMA_SECTORS, tma_sectors)                                                                \
    X(TMA_LOAD_SECTORS, tma_load_sectors)   /* For each SM that receives them. */              \
    X(TMA_STORE_SECTORS, tma_store_sectors) /* Reductions too. */                              \
    X(CONSTANT_REQUESTS, constant_requests)                                                    \
    X(TLB_LOOKUPS, tlb_lookups)                                                                \
    X(TLB_MISSES, tlb_misses)                                                                  \
    X(L2_READ_REQUESTS, l2_read_requests)                                                      \
    X(L2_READ_SECTORS, l2_read_sectors)                                                        \
    X(L2_READ_HITS, l2_read_hits)                                                              \
    X(L2_WRITE_REQUESTS, l2_write_requests)                                                    \
    X(L2_WRITE_SECTORS, l2_write_sectors)                                                      \
    X(L2_WRITE_HITS, l2_write_hits)                                                            \
    X(L2_ATOMIC_REQUESTS, l2_atomic_requests) /* Reductions too. */                            \
    X(L2_ATOMIC_SECTORS, l2_atomic_sectors)                                                    \
    X(L2_ATOMIC_HITS, l2_atomic_hits)                                                          \
    X(L2_ATOMIC_WAIT_CYCLES, l2_atomic_wait_cycles) /* Behind other atomics. */                \
    X(L2_FABRIC_SECTORS, l2_fabric_sectors) /* Served a second time, by their home slice. */   \
    X(L2_FABRIC_HITS, l2_fabric_hits)                                                          \
    X(HOST_SECTORS, host_sectors) /* To or from pinned host memory. */                         \
    X(DRAM_READ_SECTORS, dram_read_sectors)                                                    \
    X(DRAM_WRITE_SECTORS, dram_write_sectors) /* Charged to the access that set them off. */   \
    X(DRAM_ACCESSES, dram_accesses)                                                            \
    X(DRAM_ROW_HITS, dram_row_hits)                                                            \
    X(ABSENT_LANES, absent_lanes)   /* Of instructions: on another path, or ended. */          \
    X(MASKED_LANES, masked_lanes)   /* That fail a guard which others of the warp pass. */     \
    X(SKIPPED_LANES, skipped_lanes) /* That fail one which none passes. */                     \
    X(DIVERGENT_BRANCHES, divergent_branches)                                                  \
    STALLS(X)                                                                                  \
    X(L1_COLD_MISSES, l1_cold_misses) /* Sectors of reads. These six need --analyze. */        \
    X(L1_CAPACITY_MISSES, l1_capacity_misses)                                                  \
    X(L1_CONFLICT_MISSES, l1_conflict_misses) /* That a fully associative LRU would hit. */    \
    X(L2_COLD_MISSES, l2_cold_misses)                                                          \
    X(L2_CAPACITY_MISSES, l2_capacity_misses)                                                  \
    X(L2_CONFLICT_MISSES, l2_conflict_misses)

#define COUNTER_ENUMERATOR(NAME, name) COUNT_##NAME,
typedef enum Counter { COUNTERS(COUNTER_ENUMERATOR) COUNTER_COUNT } Counter;

// Whatever has a finite rate, and so can limit a kernel. The third field is its name in reports.
#define STATIONS(X)                                          \
    X(BLOCK_START, block_launch, "block launch")             \
    X(ISSUE, issue, "instruction issue")                     \
    X(PIPES, pipes, "arithmetic pipes")                      \
    X(L1, l1, "L1 and shared memory")                        \
    X(TMA, tma, "TMA units")                                 \
    X(NETWORK, network, "network between SMs")               \
    X(SM_EXIT, sm_exit, "SM exit port")                      \
    X(SM_RETURN, sm_return, "SM return port")                \
    X(L2, l2, "L2 slices")                                   \
    X(L2_ATOMICS, l2_atomics, "L2 atomic units")             \
    X(FABRIC, fabric, "fabric between L2 partitions")        \
    X(WRITE_BACKLOG, write_backlog, "controller write-back") \
    X(DRAM, dram, "DRAM channels")                           \
    X(DRAM_BANKS, dram_banks, "DRAM banks")                  \
    X(HOST_LINK, host_link, "host link")

#define STATION_ENUMERATOR(NAME, name, title) STATION_##NAME,
typedef enum Station { STATIONS(STATION_ENUMERATOR) STATION_COUNT } Station;

typedef struct StationLoad {
    uint64_t units;           // How many of it the GPU has.
    uint64_t busy_cycles;     // Summed over them.
    uint64_t busiest_cycles;  // Of the busiest one.
} StationLoad;

// A launch tells apart only so many of the allocations that one site touches: the oldest.
enum { MOST_SITE_ALLOCATIONS = 256 };
#define OTHER_ALLOCATIONS (UINT32_MAX - 1)  // Stands for the rest.

// The counts of one site on one allocation.
typedef struct CountRow {
    uint32_t site, allocation;
    uint64_t counts[COUNTER_COUNT];
} CountRow;

#define LAUNCH_OF_COPIES UINT32_MAX

// Sectors written back during this launch, by the store that last dirtied their line.
typedef struct WriteBackRow {
    uint32_t launch_id;  // This launch's, an earlier one's, or LAUNCH_OF_COPIES.
    uint32_t site;
    uint64_t sectors;
} WriteBackRow;

typedef struct LaunchCounts {
    uint64_t start_cycle, cycles;  // `cycles` includes the launch overhead and the closing fence.
    uint64_t overhead_cycles;      // Those two alone.
    uint64_t warp_cycles;          // Summed over the lives of all warps.
    uint64_t active_cycles;        // Summed over SMs: those in which one had a warp.
    uint64_t read_cycles;  // Summed over L1 misses: with `cycles`, the mean number in flight.
    uint64_t blocks_per_sm, carveout_bytes;
    uint64_t dirty_bytes_before, dirty_bytes_after;  // In L2, by whole sectors.
    uint64_t totals[COUNTER_COUNT];
    StationLoad stations[STATION_COUNT];
    LaunchMix mix;                     // What its rows imply is added when the journal is read.
    VEC(CountRow) rows;                // By site and then allocation. None is all zero.
    VEC(WriteBackRow) write_backs;     // By launch and then site.
    VEC(uint64_t) slice_sectors;       // Served by each L2 slice.
    VEC(uint64_t) controller_sectors;  // Read or written by each memory controller.
} LaunchCounts;

static inline void counts_free(LaunchCounts *counts) {
    vec_free(&counts->rows);
    vec_free(&counts->write_backs);
    vec_free(&counts->slice_sectors);
    vec_free(&counts->controller_sectors);
}
