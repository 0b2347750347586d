// Which launches are timed: -k, -s and -c, as ncu reads them.
#pragma once

#include <regex.h>

#include "device/settings.h"

typedef struct Selection {
    const char *name;  // To match exactly, or NULL.
    bool has_pattern;
    regex_t pattern;
    uint64_t to_skip, to_take;
} Selection;

bool selection_start(Selection *selection, const Settings *settings, Error *error);
void selection_free(Selection *selection);

// `name` is the function's, without namespaces, template arguments or parameters.
bool selection_matches(const Selection *selection, const char *name);
// Counts one launch of a kernel that matches, and says whether it is timed.
bool selection_take(Selection *selection);
// Whether no later launch will be.
bool selection_exhausted(const Selection *selection);
