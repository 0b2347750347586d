// The options that let a command line which was written for ncu work with `run`.
#pragma once

#include "cli/outputs.h"

// Zero-initialise one, and let the tables below fill it in.
typedef struct NcuOptions {
    const char *kernel_id, *kernel_regex, *import;
    unsigned name_base, from_start, clocks;
    uint64_t skip_before_match;
    TextList includes, excludes;
    bool lists_metrics, lists_sets, lists_sections;
    // What the options that change nothing set.
    unsigned choice;
    bool flag;
    const char *text;
} NcuOptions;

extern const Option ncu_selection_options[], ncu_other_options[], ncu_ignored_options[];

// Of those that would change what ncu measures, and change nothing here.
void ncu_options_warn(const NcuOptions *options);
// These two put their strings in the arena.
bool ncu_options_select(const NcuOptions *options, Settings *settings, Arena *arena, Error *error);
// Expands %p, %h, %i, %q{NAME} and %% in the names of the profile and the log.
bool ncu_options_name_files(Outputs *outputs, Arena *arena, Error *error);
// The file that --import means, given that -o adds no ".ncu-rep". NULL when memory runs out.
const char *ncu_options_import(const NcuOptions *options, Arena *arena);
