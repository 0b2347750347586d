// The simulated device: memory, execution, the engine and the journal, joined up.
//
// Calls on one Device must not overlap, except for device_interrupt.
#pragma once

#include "device/settings.h"
#include "device/stand_in.h"
#include "exec/launch.h"
#include "exec/texture/image.h"
#include "front/choice.h"
#include "gpu/gpu.h"
#include "timing/engine/engine.h"

typedef struct Device Device;

// The strings of `settings` must outlive the device.
Device *device_create(const Settings *settings, Error *error);
void device_destroy(Device *device);
// When the run ends: prints what is held, and completes the journal. The device stays usable.
void device_finish(Device *device);

// Has the journal told if this process exits with a failure. `settings` must last until then.
void device_watch_exit(const Settings *settings);

const Gpu *device_gpu(const Device *device);
Engine *device_engine(Device *device);
// To allocate in and to load modules into. The engine's page tables follow it.
DeviceMemory *device_memory(Device *device);
// For choice_load.
CodeOptions device_code_options(const Device *device);
ExecutorLimits *device_limits(Device *device);
// The caller adds, removes and frees the objects, between launches.
ImageTable *device_images(Device *device);
uint64_t device_cycle(const Device *device);

// Names an allocation that a launch touched but no parameter points into, and gives its size. The
// name, which may be NULL, must last as long as the allocation.
typedef const char *AllocationNamer(void *context, uint32_t allocation, uint64_t *bytes);
void device_set_namer(Device *device, AllocationNamer *namer, void *context);
// How the name starts of one whose origin is not known.
#define UNNAMED_ALLOCATION "allocation "

// For the checks: the program has made an allocation, is about to free it, or has ended with it.
void device_note_allocation(Device *device, const Allocation *allocation);
void device_note_free(Device *device, const Allocation *allocation);
void device_note_leak(Device *device, const Allocation *allocation);

// Rows of bytes, in slices of rows. A plain copy is one row.
typedef struct Extent {
    uint64_t row_bytes, rows, slices;
} Extent;

// Where an Extent lies, in the device's memory or the host's.
typedef struct Region {
    uint64_t pointer, row_pitch, slice_pitch;
    // The start of an array that lies in tiles, or 0. `pointer` is then as if it lay in rows.
    uint64_t tiles;
} Region;

// Running off an allocation's end is ERROR_INPUT.
bool device_check_copy(const Device *device, Region to, Region from, Extent extent, Error *error);
bool device_check_fill(const Device *device, Region to, Extent extent, unsigned value_bytes,
                       Error *error);
// These check so too. They go through L2, and move the engine's clock on.
bool device_copy(Device *device, Region to, Region from, Extent extent, Error *error);
// Repeats the low `value_bytes` (1, 2 or 4) of `value`.
bool device_fill(Device *device, Region to, Extent extent, uint32_t value, unsigned value_bytes,
                 Error *error);

static inline bool device_copy_bytes(Device *device, uint64_t to, uint64_t from, uint64_t bytes,
                                     Error *error) {
    return device_copy(device, (Region){.pointer = to}, (Region){.pointer = from},
                       (Extent){bytes, 1, 1}, error);
}

typedef struct LaunchRequest {
    const Module *module;
    const Kernel *kernel;
    LaunchConfig config;      // Its parameters must last until it has ended.
    Workload *workload;       // Of a trace, or NULL.
    const StandIn *stand_in;  // If it is set there is no kernel, and `config` has only parameters.
    int priority;             // The lowest goes first.
    AccessWindow window;
    PageWatcher watcher;
    const Allocation *const *guarded_parts;  // As in GuardedParts.
    size_t guarded_count;
    uint64_t stream;       // As in Interval.
    uint64_t free_cycles;  // For so long, at least, nothing else will use the chip.
    bool is_held;          // It starts before the kernel ahead of it has ended, and must be timed.
    bool is_hidden;        // It is neither timed nor counted by -s and -c.
} LaunchRequest;

// Whether a GPU would take the launch.
bool device_check_launch(const Device *device, const Kernel *kernel, const LaunchConfig *config,
                         Error *error);
// Runs a kernel to its end, timed if the settings choose it, and adds it to the journal, as far as
// it got. A failure is not yet printed or in the journal: see device_report.
bool device_launch(Device *device, const Module *module, const Kernel *kernel,
                   const LaunchConfig *config, Error *error);
// The same for a launch from a trace. Only the kernel's name, sizes and sites count.
bool device_replay(Device *device, const Kernel *kernel, const LaunchConfig *config,
                   Workload *workload, Error *error);
// Whether the next launch would surely be timed, if it were of this kernel.
bool device_would_time(Device *device, const char *symbol);
// The registers that a launch would have, given the cubin's count or 0.
uint32_t device_registers(const Device *device, const Kernel *kernel, uint32_t from_cubin);
// When a module's code was built, as source_time gives it, to tell whether its source is newer.
void device_set_built(Device *device, const Module *module, uint64_t time);
// Frees a module whose kernels may have been launched.
void device_unload(Device *device, Module *module);

// While it is off, copies do not move the clock. It starts on.
void device_time_copies(Device *device, bool on);
// Writes back and empties every cache, while no launch runs.
void device_flush(Device *device);

// Stops the running launches with ERROR_STOPPED. False if none runs. Safe in a signal handler.
bool device_interrupt(Device *device);

// From now on, what kernels print waits for device_release_output, as it does on a GPU.
void device_hold_output(Device *device);
void device_release_output(Device *device);

// These print a message on standard error, once however often it comes, and put it in the profile.
void device_warn(Device *device, const char *message);
// A launch or a call that failed as it would on a GPU. The profile will not pass a gate.
void device_reject(Device *device, const char *message);
// Work that was cut short or is missing from the counts. The same holds.
void device_omit(Device *device, const char *message);
// A fault, or a refusal of what a GPU might have done. The run also exits with a failure.
void device_report(Device *device, const char *message);
