// What the files of this folder share.
#pragma once

#include <stdatomic.h>

#include "base/map.h"
#include "check/sanitizer/sanitizer.h"
#include "device/device.h"
#include "device/progress.h"
#include "device/reuse/reuse.h"
#include "device/selection.h"
#include "observe/observers.h"
#include "profile/journal/journal.h"
#include "timing/engine/engine.h"

typedef struct KnownKernel {
    const Module *module;
    const Kernel *kernel;
    const char *name;    // For messages.
    const char *symbol;  // It outlives the module.
    bool matches_filter;
    uint32_t site_count;  // As the journal has it.
    double pace;          // Of its last timed launch, for estimate_cycles.
    bool is_stand_in;
    uint64_t invocations;
    const Hints *hints;  // For the checks, once they have met it.
} KnownKernel;

struct Device {
    Settings settings;
    Gpu *gpu;
    Engine *engine;
    DeviceMemory *memory;
    Executor *executor;
    ImageTable images;
    Journal *journal;
    Observers *observers;
    Reuse *reuse;          // Or NULL.
    Sanitizer *sanitizer;  // Or NULL.

    Selection selection;
    bool copies_take_no_time;
    VEC(KnownKernel) kernels;  // By their ids in the journal.
    Map kernel_ids;            // By a Kernel's address, while its module is loaded.
    Map build_times;           // By a Module's address.
    uint32_t launch_count;
    unsigned untimed_threads;
    atomic_uint running;
    atomic_bool interrupted;
    VEC(struct HeldLaunch *) held;  // Those that ended before their turn for the journal, in order.
    uint64_t turn;                  // The lowest order that work which has not ended may have.
    ProgressLine progress_line;
    Lifeline lifeline;

    AllocationNamer *namer;
    void *namer_context;

    bool holds_output;
    VEC(char) output;

    NameMap reported;
    Arena arena;
};

// Whether anything must see every access of a timed launch.
static inline bool device_is_observed(const Device *device) {
    const ObserveOptions *observe = &device->settings.observe;
    return observe->analyze || observe->explain || observe->check_visibility;
}

// kernels.c: gives the kernel's id in the journal, and adds it there the first time.
bool device_identify(Device *device, const Module *module, const Kernel *kernel, bool is_stand_in,
                     uint32_t *id, Error *error);
uint32_t device_launch_registers(const Device *device, const Kernel *kernel,
                                 const LaunchConfig *config);

// checks.c: adds what was found in a launch to the journal. `kernel` is an id.
void device_record_findings(Device *device, uint32_t kernel, const LaunchConfig *config,
                            const Findings *findings);

// For ExecutorOptions.print.
void device_print(void *context, const char *text, size_t length, bool is_error);

// Before a timed launch. It is not `chosen` if it is timed only for what it does to the caches.
void device_observe_launch(Device *device, const KnownKernel *known, const LaunchConfig *config,
                           uint32_t id, uint32_t grid, bool chosen);

// Adds a timed launch to the journal, with the names of the allocations that it touched. It
// waits for launches of a lower `order`, and may take over the arrays of its counts.
bool device_record_launch(Device *device, const KnownKernel *known, const LaunchConfig *config,
                          LaunchRecord record, uint64_t order, Error *error);
// All work of a lower order has ended.
void device_record_until(Device *device, uint64_t order);
