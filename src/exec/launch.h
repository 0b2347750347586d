// Launching a kernel: as a Workload for the engine to time, or untimed at full speed.
#pragma once

#include "base/map.h"
#include "exec/kernel.h"
#include "exec/memory/memory.h"
#include "profile/counts.h"
#include "timing/workload.h"

// What lasts from one launch to the next: the device heap and the storage of warps.
typedef struct Executor Executor;

typedef struct ExecutorOptions {
    uint32_t sm_count;                // For %nsmid.
    double clock_mhz;                 // For %globaltimer.
    const struct ImageTable *images;  // Texture and surface objects, or NULL.
    // Gets the text of device printf, and with `is_error` that of failed assertions, in an order
    // that is the same in every run. If NULL, it goes to the standard streams.
    void (*print)(void *context, const char *text, size_t length, bool is_error);
    void *context;
} ExecutorOptions;

Executor *executor_create(DeviceMemory *memory, const ExecutorOptions *options, Error *error);
void executor_destroy(Executor *executor);

// CUDA's limits of these names. The heap's size is fixed once a kernel that uses it is launched.
typedef struct ExecutorLimits {
    uint64_t stack_bytes, heap_bytes;
} ExecutorLimits;

ExecutorLimits *executor_limits(Executor *executor);

typedef struct LaunchConfig {
    Dim3 grid, block;
    Dim3 cluster;  // In blocks. Zeros take what the kernel requires, if anything.
    uint32_t dynamic_shared_bytes;
    const void *parameters;     // Kernel.parameter_bytes of them, which are copied.
    uint32_t registers;         // From the cubin or the user. 0 takes the kernel's estimate.
    int32_t carveout_percent;   // The kernel's preference, or -1.
    bool cooperative;           // The caller has checked that every block fits at once.
    const struct Label *label;  // For the profile, or NULL. It must outlast the launch.
} LaunchConfig;

typedef struct Launch Launch;

// Whether it has a loop that may be waiting for another kernel, or the host, to write.
bool kernel_may_poll(const Kernel *kernel);
// Whether what it reads from memory can change its paths or its addresses.
bool kernel_is_steered(const Kernel *kernel);
// Whether it may print, use the heap, read a clock or ask where on the chip it is.
bool kernel_has_effects(const Kernel *kernel);
// Whether it may let a programmatic dependent launch start before its own end.
bool kernel_signals_next(const Kernel *kernel);

// A shape that CUDA or the kernel's .maxntid or .reqntid forbids is ERROR_INPUT.
bool launch_check(const Kernel *kernel, const LaunchConfig *config, Error *error);
// It checks so too. Launches run in turns, and memory may be allocated or freed only between those.
Launch *launch_create(Executor *executor, const Kernel *kernel, const LaunchConfig *config,
                      Error *error);
void launch_destroy(Launch *launch);

// For engine_launch. After a sample, launch_run takes the blocks that were left out.
Workload *launch_workload(Launch *launch);

// Adds the counters of lanes to what the engine counted. False when memory runs out.
bool launch_count_lanes(const Launch *launch, LaunchCounts *counts);

typedef struct UntimedRun {
    uint64_t first_block;  // Those before it are left out.
    uint64_t start_cycle;  // Clocks count on from here, a few cycles for each instruction.
    // Called now and then, if set. Returning false stops the launch with ERROR_STOPPED.
    bool (*progress)(void *context, uint64_t blocks_done, uint64_t instructions);
    void *context;
    unsigned threads;      // That may share it, which changes no result. 0 is 1.
    uint64_t most_blocks;  // Unless this is 0, only so many run, and the rest of their cluster.
    uint64_t most_instructions;  // It fails soon after more than these, unless this is 0.
    bool may_pause;              // It then returns after each report of progress.
    // The results. Warp instructions are counted as timing counts them.
    uint64_t instructions;
    uint64_t shared_blocks;  // That ran beside others. It varies from run to run.
    bool has_paused;         // Call again with the same UntimedRun to go on.
} UntimedRun;

// Runs the kernel to its end, with no model of time or caches.
bool launch_run(Launch *launch, UntimedRun *run, Error *error);

// These come before a run of either kind, and hold for that one. With the first it gets a
// signature: a hash of its warps' paths and addresses.
void launch_set_signing(Launch *launch, bool signs);
uint64_t launch_signature(const Launch *launch);
// After a timed run: whether the same parameters would surely give the same paths and addresses.
bool launch_is_predictable(const Launch *launch);

// From now on it keeps what it overwrites, within a limit. False if it cannot. A run with no clock
// then fails rather than do what cannot be undone, and a timed one stops keeping.
bool launch_start_undo(Launch *launch);
bool launch_can_undo(const Launch *launch);
// The share of that limit that it has used, while it can undo.
double launch_undo_used(const Launch *launch);
// Each of these ends that. The first leaves memory as it was, and the launch ready to run again.
void launch_undo(Launch *launch);
void launch_drop_undo(Launch *launch);

// What its threads read as %gridid.
uint32_t launch_number(const Launch *launch);

// Adds the states of its live warps to a set of hashes. False if any is new, or a warp has read a
// clock since the last call. A launch that shows nothing new for long is going round in circles.
bool launch_repeats_itself(Launch *launch, Map *states);

// Adds to the error of a launch that was stopped or deadlocked a line for each place that its warps
// were at.
void launch_locate_warps(const Launch *launch, Error *error);
