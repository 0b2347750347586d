// ncu's filters of NVTX ranges.
#pragma once

#include "base/error.h"
#include "base/vec.h"

// Zero-initialise one, and free it even if it could not be read.
typedef VEC(struct RangeTerm) RangeFilters;

// Each filter in `text` ends with a newline. It may be NULL, and must outlive the filters.
bool range_filters_read(RangeFilters *filters, const char *text, Error *error);
void range_filters_free(RangeFilters *filters);
// Whether any of them matches a label's `range`.
bool range_filters_match(const RangeFilters *filters, const char *path);
