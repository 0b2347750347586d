// A GPU's description: every size, latency, mask and policy choice of the model.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"
#include "gpu/pipe.h"

enum { GPU_NAME_BYTES = 64, GPU_LIST_LENGTH = 16 };

typedef struct GpuList {
    unsigned count;
    uint64_t items[GPU_LIST_LENGTH];
} GpuList;

// Times are in SM cycles unless their names say otherwise.
typedef struct Gpu {
    struct {
        char name[GPU_NAME_BYTES];     // As in "rtx4090".
        char product[GPU_NAME_BYTES];  // As cudaGetDeviceProperties gives it.
        uint32_t arch;                 // 89 for sm_89.
        double clock_mhz;
    } chip;
    struct {
        uint32_t count, schedulers, max_warps, max_blocks, registers;
    } sm;
    struct {
        GpuList carveouts;        // The sizes that shared memory can have, rising.
        uint64_t reserved_bytes;  // That the system takes for each block.
    } shared;
    struct {
        uint32_t sets, ways;
    } l1;
    struct {
        uint64_t device_bytes, host_bytes;
    } pages;
    struct {
        uint32_t slices, sets, ways;
    } l2;
    struct {
        uint64_t bytes;
        uint32_t controllers, channels, banks;  // Channels a controller, banks a channel.
        uint32_t bus_bits;
        double clock_mhz;
    } dram;
} Gpu;

// `source` is a built-in name or a file. Each override is "section.key=value".
Gpu *gpu_load(const char *source, const char *const *overrides, size_t override_count,
              Error *error);
// The same from text; `origin` names it in errors.
Gpu *gpu_parse(const char *text, const char *origin, const char *const *overrides,
               size_t override_count, Error *error);
void gpu_free(Gpu *gpu);

// NULL past the last.
const char *gpu_builtin_name(size_t index);
// Writes the whole description, overrides included, so that gpu_parse gives the same one back.
void gpu_write(const Gpu *gpu, FILE *stream);

uint64_t gpu_l2_bytes(const Gpu *gpu);
// The most dynamic and static shared memory that one block can opt in to.
uint64_t gpu_max_block_shared_bytes(const Gpu *gpu);
