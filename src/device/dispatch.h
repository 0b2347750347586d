// One launch in steps, so that several can be under way at once.
#pragma once

#include "device/progress.h"
#include "device/state.h"
#include "timing/engine/excerpt.h"

typedef enum DispatchPhase {
    PHASE_TIMED,    // It is on the chip, until the engine says that it has ended.
    PHASE_UNTIMED,  // It, or what a sample left out, runs through dispatch_run.
    PHASE_DONE,
} DispatchPhase;

typedef struct Dispatch {
    Device *device;
    void *owner;
    DispatchPhase phase;
    uint64_t first_cycle;  // Of its first block, on the engine's clock.
    uint64_t work_cycles;  // From there to its end, once it is done.
    uint64_t held_cycles;  // Of those, how long it only waited for the kernel ahead.
    uint64_t blocks_done;
    LaunchCounts counts;  // If it was timed.

    uint32_t kernel;  // Its id.
    LaunchConfig config;
    Launch *launch;          // NULL in a replay and for a stand-in.
    Workload *workload;      // Only for those.
    Inspection *inspection;  // Or NULL.
    const StandIn *stand_in;
    StandInLaunch *stood_in;
    Progress progress;
    bool is_timed, is_reused;
    bool has_run;      // It was tried without the model, and that stood.
    bool has_excerpt;  // That is yet to be timed, which dispatch_run does.
    uint32_t id;
    uint64_t order;
    TimedLaunch *on_chip;
    Sample sample;
    Excerpt excerpt;
    Repeat repeat;
    UntimedRun untimed;
} Dispatch;

// If its counts are estimates, the blocks that they come from. Else 0.
static inline uint64_t dispatch_sampled_blocks(const Dispatch *dispatch) {
    return dispatch->sample.timed_blocks + dispatch->excerpt.stretch.timed_blocks;
}

// Whether a launch must have the device to itself.
bool dispatch_is_exclusive(const Device *device);

// On a busy chip, its blocks start from `first_cycle` on. Launches enter the journal by `order`.
Dispatch *dispatch_start(Device *device, const LaunchRequest *request, uint64_t first_cycle,
                         uint64_t order, Error *error);
// For one that is held: the kernel ahead has ended.
void dispatch_let_go(Dispatch *dispatch, uint64_t cycle);
// These end PHASE_TIMED, and run a few milliseconds' worth of PHASE_UNTIMED.
bool dispatch_leave_chip(Dispatch *dispatch, Error *error);
bool dispatch_run(Dispatch *dispatch, Error *error);
// Adds it to the journal, and frees it.
bool dispatch_finish(Dispatch *dispatch, Interval when, Error *error);
// The same in any phase, as far as it got. The cause gains the places that its warps were at.
void dispatch_abandon(Dispatch *dispatch, Interval when, Error *cause);
