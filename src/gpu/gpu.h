// A GPU's description: every size, latency, mask and policy choice of the model.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"
#include "gpu/pipe.h"

#define DEFAULT_GPU "rtx4090"

enum { GPU_NAME_BYTES = 64, GPU_LIST_LENGTH = 16 };

typedef struct GpuList {
    unsigned count;
    uint64_t items[GPU_LIST_LENGTH];
} GpuList;

typedef enum Placement { PLACEMENT_CONTIGUOUS, PLACEMENT_SCATTERED } Placement;
typedef enum AddressFunction { FUNCTION_AD102, FUNCTION_HASHED } AddressFunction;
// A fitted value was chosen by looking at the model's errors.
typedef enum Provenance { PUBLISHED, MEASURED, FITTED, ASSUMED } Provenance;

// Where one key's value came from.
typedef struct GpuSource {
    Provenance provenance;
    const char *note;   // The rest of its comment, or "".
    const char *place;  // As in "my.ini:12". NULL until the key is set.
    unsigned order;     // Later keys have higher ones.
} GpuSource;

// keys.c says what each field means. Times are in SM cycles unless their names say otherwise.
typedef struct Gpu {
    struct {
        char name[GPU_NAME_BYTES];     // As in "rtx4090".
        char product[GPU_NAME_BYTES];  // As cudaGetDeviceProperties gives it.
        uint32_t arch;                 // 89 for sm_89.
        double clock_mhz;
    } chip;
    struct {
        uint32_t overhead, block_latency, first_fetch;
        double block_interval, warp_interval;
    } launch;
    struct {
        uint32_t count, schedulers, max_warps, max_blocks, registers, clusters, barrier_latency,
            fair_turn, burst, fetch_ahead, run_ahead;
        double barrier_interval, fetch_interval, bank_interval, crowding;
    } sm;
    struct {
        uint32_t taken, diverge, converge, indirect;
    } branch;
    struct {
        uint64_t bytes, outer_bytes, prefetch_bytes;
        uint32_t latency;
        double interval, outer_interval;
    } code;
    struct {
        uint32_t latency;
        double interval;
    } pipes[PIPE_COUNT];
    struct {
        double f64, tf32, f16, f8, i8;
    } tensor;
    struct {
        uint32_t latency, queue;
        double least_interval;
    } wgmma;
    struct {
        uint32_t latency, store_latency, max_reads;
        double copy_interval, line_interval;
    } tma;
    struct {
        uint32_t latency;
        double sector_interval;
    } network;
    struct {
        GpuList carveouts;
        uint64_t reserved_bytes, least_carveout, generous_carveout;
        uint32_t latency, constant_latency, queue;
        double atomic_interval;
    } shared;
    struct {
        uint32_t sets, miss_latency, first_latency;
        uint64_t fetch_bytes;
        double miss_interval, replay_interval;
    } constant;
    struct {
        uint32_t sets, ways, latency, lines_per_cycle, max_writes, merge_requests, merge_cycles;
        uint32_t backlog_cycles, queue, waiting_loads;
        GpuList set_masks;
        uint64_t reserved_bytes;
        double load_interval, store_interval, miss_interval, bypass_interval, read_share;
        double access_interval, replay_interval, store_line_interval;
    } l1;
    struct {
        uint32_t entries, miss_latency;
        uint64_t entry_bytes;
    } tlb;
    struct {
        uint64_t device_bytes, host_bytes;
        uint32_t placement, seed;
    } pages;
    struct {
        uint32_t latency, merge_limit, mask_bytes, backlog_cycles, backlog_requests;
        double requests_per_cycle, store_bytes_per_cycle, load_bytes_per_cycle, replies_per_cycle;
    } crossbar;
    struct {
        uint32_t slices, sets, ways, slice_function, set_function;
        uint64_t interleave_bytes, fetch_bytes;
        uint32_t latency, latency_spread, read_sectors, write_sectors, max_misses;
        double interval, atomic_interval, atomic_sector_interval, float_atomic_interval;
        uint32_t atomic_latency, added_wait;
        char policy[GPU_NAME_BYTES];
        uint32_t store_hit_promotes, fifo_fills, dirty_limit, rewrite_cleans, partial_limit;
        uint32_t kept_ways;
    } l2;
    struct {
        uint32_t partitions, latency;
        uint64_t home_bytes;
        double gb_per_s, read_gb_per_s;
    } fabric;
    struct {
        uint64_t bytes, backlog_bytes, write_batch_bytes;
        uint32_t controllers, channels, banks;  // Channels a controller, banks a channel.
        uint32_t bus_bits, latency, refresh_by_bank, refresh_groups, masks_writes;
        GpuList row_masks;
        double clock_mhz, sector_ns, row_ns, activate_ns, turnaround_ns;
        double refresh_ns, refresh_period_ns, write_gb_per_s;
    } dram;
    struct {
        double block;
        uint32_t gpu, system, after_stores, in_rounds;
    } fence;
    struct {
        uint32_t latency, writes_through, evicts_first;
        uint64_t context_bytes;
        uint64_t request_bytes;
        double gb_per_s, pageable_gb_per_s;
    } host;
    struct {
        double launch_ns, copy_ns, event_ns, wake_ns, module_ns, kernel_ns, node_ns, child_ns;
    } calls;
    struct {
        double stream_saving_ns, graph_saving_ns, dependent_saving_ns;
        double graph_ns, event_ns, copy_ns, fill_ns, signal_ns, host_function_ns, child_ns;
    } queue;
    struct {
        double latency_ns, gb_per_s, fresh_gb_per_s;
    } managed;

    GpuSource *sources;  // One for each key, in the order of gpu_keys.
    Arena arena;
} Gpu;

// `source` is a built-in name or a file. Each override is "section.key=value".
Gpu *gpu_load(const char *source, const char *const *overrides, size_t override_count,
              Error *error);
// The same from text; `origin` names it in errors.
Gpu *gpu_parse(const char *text, const char *origin, const char *const *overrides,
               size_t override_count, Error *error);
void gpu_free(Gpu *gpu);

// Changes one value and its source, unchecked against the others. `place` must outlive `gpu`.
bool gpu_set(Gpu *gpu, const char *key, const char *value, GpuSource source, Error *error);

// NULL past the last.
const char *gpu_builtin_name(size_t index);
// Writes the whole description, overrides included, so that gpu_parse gives the same one back.
void gpu_write(const Gpu *gpu, FILE *stream);
// Whether two such texts give every key the same value, whichever releases wrote them.
bool gpu_texts_agree(const char *first, const char *second);

uint64_t gpu_l2_bytes(const Gpu *gpu);
// The most dynamic and static shared memory that one block can opt in to.
uint64_t gpu_max_block_shared_bytes(const Gpu *gpu);

static inline double gpu_cycles_of_ns(const Gpu *gpu, double ns) {
    return ns * gpu->chip.clock_mhz / 1000;
}
