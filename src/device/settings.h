// How the simulated device is to run, and the file that carries this into a program.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "observe/options.h"

// Names the saved settings in the environment of a program under `waystation run`.
#define SETTINGS_VARIABLE "WAYSTATION_SETTINGS"

// Zero is every member's default. A member is saved if it has a row in the table of settings.c.
typedef struct Settings {
    const char *description;    // Of the GPU, as gpu_write gives it.
    const char *journal;        // The path of a file that exists.
    const char *kernel_filter;  // -k: a function's name, or "regex:" and an expression.
    uint64_t launch_skip;       // -s: of the launches that pass the filter, in each process.
    uint64_t launch_count;      // -c: 0 is no limit.
    uint64_t max_instructions;  // Warp instructions in one launch. 0 is no limit.
    uint64_t registers;         // For a thread, in place of the cubin's count or the estimate.
    uint64_t threads;           // 0 is every available core.
    bool flush_caches;          // Before each launch.
    bool sample;                // Time only the first blocks of a large launch.
    bool show_progress;         // On standard error, once a launch has taken a while.
    ObserveOptions observe;
} Settings;

bool settings_save(const Settings *settings, const char *path, Error *error);
// The strings are put in `arena`.
bool settings_load(Settings *settings, const char *path, Arena *arena, Error *error);
