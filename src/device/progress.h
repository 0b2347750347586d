// Watches a running launch: the line on a terminal, Ctrl-C and the limit on instructions.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef struct Progress {
    const char *kernel;
    uint64_t block_count;
    uint64_t max_instructions;  // Or 0.
    const atomic_bool *interrupted;
    bool show;

    double next_drawing;  // In seconds of the host's clock. 0 before the first call.
    bool drawn;
} Progress;

// For LaunchControl.progress and UntimedRun.progress, with a Progress as the context.
bool progress_update(void *context, uint64_t blocks_done, uint64_t instructions);
// Erases the line and, if `error` says that the launch was stopped, adds why. `error` may be NULL.
void progress_finish(const Progress *progress, Error *error);
