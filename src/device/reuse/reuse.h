// Launches that repeat take their counts from a twin: an earlier launch with the same accesses,
// that found the caches in the same state, and whose counts have settled.
#pragma once

#include "profile/counts.h"
#include "timing/engine/engine.h"

typedef struct Reuse Reuse;
typedef struct Twin Twin;

// What is known of one launch. The caller sets the first five.
typedef struct Repeat {
    uint64_t key;         // A hash of its kernel, its shape and the buffers that it is given.
    uint64_t parameters;  // A hash of them all.
    bool is_predictable;  // The same parameters give the same accesses.
    bool may_be_reused;
    bool has_run_before;  // Its kernel has.

    bool needs_signature;  // To tell what it did.
    uint64_t what;         // As in Deed, once that is known.
    Imprint *imprint;      // For a timed run to fill in, or NULL.
} Repeat;

// NULL when memory runs out. If it does later, launches are only not reused.
Reuse *reuse_create(Engine *engine, const Gpu *gpu);
void reuse_destroy(Reuse *reuse);

// These take NULL too. `kind` tells apart the ways in which a copy goes through L2.
void reuse_note_copy(Reuse *reuse, uint64_t address, uint64_t bytes, unsigned kind);
void reuse_note_flush(Reuse *reuse);
// No launch that could be reused takes longer.
uint64_t reuse_longest_cycles(const Reuse *reuse);

// Returns whether the launch, on an idle chip that it has for `free_cycles`, is likely to have a
// twin.
bool reuse_consider(Reuse *reuse, Repeat *repeat, uint64_t free_cycles,
                    uint64_t *most_instructions);
void repeat_sign(Repeat *repeat, uint64_t signature);
// After that, once `what` is known: takes the launch as a repeat, and gives its counts, which start
// at cycle 0. False if it has no twin after all.
bool reuse_take(Reuse *reuse, const Repeat *repeat, uint64_t free_cycles, uint32_t launch_id,
                LaunchCounts *counts);
// It has turned out to have none.
void reuse_note_miss(Reuse *reuse, const Repeat *repeat);

// Before and after a timed run. Only one that `is_typical` can be a twin: it ran whole and alone.
void reuse_prepare(Reuse *reuse, Repeat *repeat);
void reuse_learn(Reuse *reuse, Repeat *repeat, bool is_typical, uint32_t launch_id,
                 const LaunchCounts *counts);
