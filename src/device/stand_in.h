// Work that takes the place of a closed library's kernel. The host works out its answer, and a
// workload that holds no data gives its time and traffic.
#pragma once

#include "exec/launch.h"
#include "gpu/gpu.h"
#include "profile/counts.h"

typedef struct StandInLaunch {
    const Kernel *kernel;  // Only its name, parameters and sites count. It outlives the device.
    LaunchConfig config;
    Workload *workload;
    uint64_t estimated_cycles;  // By which the clock moves on if it is not timed.
    uint64_t signature;         // A hash of all that its workload depends on.
} StandInLaunch;

typedef struct StandIn {
    const char *name;  // Of the library.
    // When the work's turn has come: writes the answer into `memory`. NULL is a fault.
    StandInLaunch *(*start)(const void *arguments, const Gpu *gpu, const DeviceMemory *memory,
                            Error *error);
    // After a timed run: adds the counts of the requests that the workload left out, for speed.
    void (*amend)(const StandInLaunch *launch, LaunchCounts *counts);
    void (*destroy)(StandInLaunch *launch);
} StandIn;
