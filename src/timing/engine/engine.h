// The simulated GPU's clock and memory path. It lives from one launch to the next.
#pragma once

#include "gpu/gpu.h"
#include "profile/counts.h"
#include "timing/access_window.h"
#include "timing/engine/imprint.h"
#include "timing/engine/sample.h"
#include "timing/event.h"
#include "timing/page_watcher.h"
#include "timing/workload.h"

typedef struct Engine Engine;

// `gpu` must outlive the engine. `threads` changes no result; 0 means every available core.
Engine *engine_create(const Gpu *gpu, unsigned threads, Error *error);
void engine_destroy(Engine *engine);

// With any observer, launches run on the calling thread alone.
void engine_add_observer(Engine *engine, Observer *observer);

// Backs whole pages, of Gpu.pages.device_bytes, from this virtual address on. Pages that are backed
// already stay as they are. Pinned host memory has its own page size and bypasses L2.
bool engine_map(Engine *engine, uint64_t address, uint64_t bytes, bool host, Error *error);
// Makes the pages at `address` a second mapping of those at `original`.
bool engine_map_alias(Engine *engine, uint64_t address, uint64_t original, uint64_t bytes,
                      Error *error);
void engine_unmap(Engine *engine, uint64_t address, uint64_t bytes);
bool engine_physical(const Engine *engine, uint64_t address, uint64_t *physical);

// The device's side of a copy to or from the host, which goes through L2.
void engine_copy_read(Engine *engine, uint64_t address, uint64_t bytes);
void engine_copy_write(Engine *engine, uint64_t address, uint64_t bytes);
// The same for a memset or a copy within the device, whose accesses come from all of the SMs.
void engine_device_copy(Engine *engine, uint64_t to, uint64_t from, uint64_t bytes);
void engine_device_fill(Engine *engine, uint64_t address, uint64_t bytes);
// How many lines of each set of L2 may persist, from now on.
void engine_keep_ways(Engine *engine, unsigned ways);
// Lines that persist become like any other.
void engine_release_kept(Engine *engine);
// Leaves in L2 what a driver does when it makes a context.
void engine_start_context(Engine *engine);
// The most that a copy can read and write, together.
double engine_dram_gb_per_s(const Engine *engine);
// Moves the clock on by the time that such a copy takes.
void engine_copy_time(Engine *engine, uint64_t bytes, bool crosses_host_link);
// Writes back and empties every cache of an idle engine, as ncu's --cache-control all does.
void engine_flush(Engine *engine);
uint64_t engine_cycle(const Engine *engine);
void engine_wait_until(Engine *engine, uint64_t cycle);

typedef struct LaunchControl {
    uint32_t launch_id;  // Write-backs name the launch that dirtied the line by this.
    // Called now and then, if set. Returning false stops the launch with ERROR_STOPPED.
    bool (*progress)(void *context, uint64_t blocks_done, uint64_t instructions);
    void *context;
    Sample *sample;    // If set, later blocks may be left out.
    Imprint *imprint;  // If set, it is filled in, provided that the launch runs alone.
    bool has_one_sm;   // On an idle chip, and with no clusters.
    int priority;      // The lowest gets room on the SMs first.
    AccessWindow window;
    PageWatcher watcher;  // It may be zero.
    bool is_cooperative;  // Once it has a block on the chip, no other launch goes before it.
    bool signals_next;    // Look out for ADVANCE_SIGNALLED.
    bool is_held;         // The kernel ahead of it has not ended: see engine_let_go.
} LaunchControl;

// Runs one kernel to its end, on an idle engine. `counts` is filled in even after a fault;
// counts_free it.
bool engine_launch(Engine *engine, Workload *workload, const LaunchControl *control,
                   LaunchCounts *counts, Error *error);

// The same in steps, for launches that share the chip.
typedef struct TimedLaunch TimedLaunch;

enum { MOST_LAUNCHES_AT_ONCE = 64 };

bool engine_is_idle(const Engine *engine);
// Its blocks start from `first_cycle` on, as they find room.
TimedLaunch *engine_start(Engine *engine, Workload *workload, const LaunchControl *control,
                          uint64_t first_cycle, Error *error);
void *engine_launch_context(const TimedLaunch *launch);
uint32_t engine_launch_grid(const TimedLaunch *launch);  // As in its events.
bool engine_has_placed(const TimedLaunch *launch);       // Any of its blocks.

// Whether it has had no other launch and no copy beside it.
bool engine_has_run_alone(const TimedLaunch *launch);
// As LaunchControl.sample, for a launch that is under way.
void engine_start_sample(TimedLaunch *launch, Sample *sample);

typedef enum Advance {
    ADVANCE_REACHED,  // Nothing is left to do before the limit.
    ADVANCE_PAUSED,   // After a few milliseconds of the host's time, at the same point in any run.
    ADVANCE_SIGNALLED,  // Every block of `*launch` has ended, or lets the next kernel start.
    ADVANCE_ENDED,      // `*launch` has, and must be finished.
    ADVANCE_FAILED,     // `*launch` faulted, or was stopped or stuck. All must be finished.
} Advance;

Advance engine_advance(Engine *engine, uint64_t limit, TimedLaunch **launch, Error *error);
// Lets a launch that is held go on at `cycle`. Returns for how long it has done nothing but wait.
uint64_t engine_let_go(TimedLaunch *launch, uint64_t cycle);

// Bytes a cycle.
typedef struct CopyRates {
    double dram, upload, download;
} CopyRates;

// What copies take of DRAM and the host link from now on, beside the launches.
void engine_set_copy_rates(Engine *engine, CopyRates rates);
// The start of the latest window.
uint64_t engine_reached(const Engine *engine);
// Takes a launch off the chip, and moves the clock to its end. `counts` is as for engine_launch.
bool engine_finish(TimedLaunch *launch, LaunchCounts *counts, Error *error);
