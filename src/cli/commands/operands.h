// What one command takes from another.
#pragma once

#include "cli/outputs.h"

typedef struct LaunchOptions {
    const char *grid, *block, *shared, *kernel;
    uint64_t repeats;
} LaunchOptions;

extern const Option shape_options[];  // --grid, --block and the like.

typedef struct ReplayOptions {
    unsigned format;  // TraceFormat.
    const char *source;
    uint64_t loads_in_flight;
} ReplayOptions;

extern const Option trace_options[];  // --format and the like.

void replay_add_inputs(const ReplayOptions *replay, const char *trace, Files *files);

// Each carries out its command on parsed options and operands, and returns the exit status.
int run_operands(SessionOptions *options, Outputs *outputs, char **operands);
int launch_operands(const LaunchOptions *launch, SessionOptions *options, Outputs *outputs,
                    char **operands);
int replay_operands(const ReplayOptions *replay, SessionOptions *options, Outputs *outputs,
                    char **operands);
int report_operand(const Settings *selection, Outputs *outputs, const char *path);
int metrics_list(const char *names);
