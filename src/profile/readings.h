// Each kernel's metrics over a whole run, whether Waystation or Nsight Compute measured them.
#pragma once

#include "base/map.h"
#include "profile/metrics.h"

typedef struct KernelReadings {
    const char *name;
    uint64_t launches;
    double sums[MOST_METRICS];
    uint64_t counts[MOST_METRICS];  // Of the launches that have each metric.
} KernelReadings;

// Zero-initialise one to start it. Kernels of one name are one.
typedef struct Readings {
    VEC(KernelReadings) kernels;
    KernelReadings all;
    NameMap index;
    Arena arena;
} Readings;

void readings_free(Readings *readings);

// A value that was not measured is NaN.
bool readings_add(Readings *readings, const char *kernel, const double values[MOST_METRICS],
                  Error *error);
bool readings_add_profile(Readings *readings, const Profile *profile, Error *error);
// From ncu's --csv, of the raw or the details page. `origin` names it in errors.
bool readings_add_csv(Readings *readings, const char *text, size_t length, const char *origin,
                      Error *error);

// The sum over launches of a metric that adds up, and the mean of any other. NaN if a launch lacks
// it.
double reading_of(const KernelReadings *kernel, size_t metric);
