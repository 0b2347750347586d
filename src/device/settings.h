// How the simulated device is to run, and the file that carries this into a program.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "observe/options.h"

// Names the saved settings in the environment of a program under `waystation run`.
#define SETTINGS_VARIABLE "WAYSTATION_SETTINGS"
// Another way to them, which works even if a cleaner of temporary files has removed them.
#define SPARE_SETTINGS_VARIABLE "WAYSTATION_SPARE_SETTINGS"

// The `launch_count` that -c 0 gives.
#define NO_LAUNCHES UINT64_MAX

// Zero is every member's default. A member is saved if it has a row in the table of settings.c.
typedef struct Settings {
    const char *description;          // Of the GPU, as gpu_write gives it.
    const char *journal;              // The path of a file that exists.
    const char *spare_journal;        // As journal_spare_path gives it.
    const char *ptxas, *cubin_cache;  // As in Toolchain.
    uint64_t code;                    // A CodeChoice.
    const char *kernel_filter;        // -k: a function's name, or "regex:" and an expression.
    uint64_t name_base;               // A NameBase, for that filter.
    const char *invocations;          // An expression for which of a kernel's launches, from 1.
    const char *streams;              // Another, for the numbers that ncu gives streams.
    const char *range_includes, *range_excludes;  // As in range_filter.h.
    uint64_t skip_before_match;                   // Of all launches, in each process.
    uint64_t launch_skip;       // -s: of the launches that pass the filter, in each process.
    uint64_t launch_count;      // -c: 0 is no limit.
    uint64_t max_instructions;  // Warp instructions in one launch. 0 is no limit.
    uint64_t registers;         // For a thread, in place of the cubin's count or the estimate.
    uint64_t threads;           // 0 is every available core.
    uint64_t checks;            // A bit for each Check.
    uint64_t error_stream;      // The command's, as settings_error_stream gives it.
    bool is_program;            // The device is not in the command's own process.
    bool awaits_profiler_start;
    bool flush_caches;   // Before each launch.
    bool sample;         // Time only the first blocks of a large launch.
    bool times_repeats;  // No launch takes its counts from an earlier one.
    bool show_progress;  // On standard error, once a launch has taken a while.
    ObserveOptions observe;
} Settings;

bool settings_save(const Settings *settings, const char *path, Error *error);
// A number for the file that this process's standard error leads to.
uint64_t settings_error_stream(void);
// Loads those that the environment names, or named when the program started. The strings are put
// in `arena`.
bool settings_inherit(Settings *settings, Arena *arena, Error *error);
