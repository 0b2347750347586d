// How near a launch, or a sum of launches, came to its GPU's peak rates, by ncu's definitions.
#pragma once

#include "profile/profile.h"

// The second name is for reports.
#define PRECISIONS(X)             \
    X(FP32, "FP32")               \
    X(FP64, "FP64")               \
    X(FP16, "FP16")               \
    X(TENSOR_F16, "FP16 tensor")  \
    X(TENSOR_BF16, "BF16 tensor") \
    X(TENSOR_TF32, "TF32 tensor") \
    X(TENSOR_F64, "FP64 tensor")  \
    X(TENSOR_F8, "FP8 tensor")    \
    X(TENSOR_INTEGER, "INT8 tensor")

#define PRECISION_ENUMERATOR(NAME, title) PRECISION_##NAME,
typedef enum Precision { PRECISIONS(PRECISION_ENUMERATOR) PRECISION_COUNT } Precision;
extern const char *const precision_titles[PRECISION_COUNT];

// A multiply-add is two operations, and an instruction on halves works on a pair.
double mix_operations(const LaunchMix *mix, Precision precision);

// These are for a cycle of the whole GPU, and 0 if it lacks the unit or its description is unknown.
double peak_operations(const Gpu *gpu, Precision precision);
double peak_dram_bytes(const Gpu *gpu);
double peak_l2_bytes(const Gpu *gpu);

// Shares run from 0 to 1, and are of the elapsed cycles.
typedef struct Rates {
    double active;     // For which the average SM has a warp.
    double occupancy;  // Of an SM's room for warps, while it is active.
    double issue, pipes[PIPE_COUNT];
    double fma;           // The pipes of floats and of integer products, as the one that ncu shows.
    double accesses;      // Of the rate at which instructions can enter the load/store unit.
    double l1, l2, dram;  // The busiest part of each.
    double arrays, links;    // The busiest within a cache, and between two levels.
    double compute, memory;  // The greatest of the SM's, and of the memory path's.
} Rates;

Rates launch_rates(const Profile *profile, const ProfileLaunch *launch);

// The blocks that an SM could hold if only one resource counted.
typedef enum Limiter {
    LIMITER_WARPS,
    LIMITER_BLOCKS,
    LIMITER_REGISTERS,
    LIMITER_SHARED,
    LIMITER_COUNT
} Limiter;

typedef struct BlockLimits {
    uint64_t blocks[LIMITER_COUNT];
    Limiter tightest;
} BlockLimits;

// All zeros if the GPU's description is unknown.
BlockLimits launch_block_limits(const Profile *profile, const ProfileLaunch *launch);

uint64_t launch_block_warps(const ProfileLaunch *launch);
// Its blocks, over those that the GPU holds at once.
double launch_waves(const Profile *profile, const ProfileLaunch *launch);
