// Which launches are timed: -k, -s, -c and the like, as ncu reads them.
#pragma once

#include "base/regex.h"
#include "device/range_filter.h"
#include "device/settings.h"
#include "profile/label.h"

typedef enum NameBase { NAME_BASE_FUNCTION, NAME_BASE_DEMANGLED, NAME_BASE_MANGLED } NameBase;

typedef struct Selection {
    const char *name;  // To match exactly, or NULL.
    NameBase name_base;
    Regex *pattern, *invocations, *streams;  // Or NULL.
    RangeFilters includes, excludes;
    uint64_t to_pass, to_skip, to_take;
} Selection;

bool selection_start(Selection *selection, const Settings *settings, Error *error);
void selection_free(Selection *selection);

// Counts a launch of any kernel, and says whether --launch-skip-before-match is past.
bool selection_has_begun(Selection *selection);
// By default it is the function's name that counts, without namespaces, template arguments or
// parameters.
bool selection_matches(const Selection *selection, const char *symbol);
// Whether a launch of such a kernel passes the other filters. `invocation` counts the kernel's
// launches from 1, and `label` may be NULL.
bool selection_admits(const Selection *selection, uint64_t invocation, uint64_t stream,
                      const Label *label);
// Whether those could turn any away.
bool selection_has_launch_filters(const Selection *selection);
// Counts one launch that they all let through, and says whether it is timed.
bool selection_take(Selection *selection);
// Whether no later launch will be.
bool selection_exhausted(const Selection *selection);
