// Nsight Compute's metrics, by its names and with its meanings, worked out from a launch's counts.
#pragma once

#include "profile/profile.h"

typedef enum MetricKind {
    METRIC_TOTAL,    // A whole number that adds up over launches.
    METRIC_WHOLE,    // One that does not.
    METRIC_DECIMAL,  // A ratio or a percentage.
} MetricKind;

typedef struct Metric {
    const char *name, *unit;
    MetricKind kind;
    bool standard;  // Shown unless others are asked for. These come first.
} Metric;

extern const Metric metrics[];
extern const size_t metric_count;
enum { MOST_METRICS = 320, METRIC_TIME = 0 };

// Its place in `metrics`, or `metric_count`.
size_t metric_find(const char *name);

// Fills in one value for each of `metrics`. The launch may be a sum of launches.
void metrics_compute(const Profile *profile, const ProfileLaunch *launch,
                     double values[MOST_METRICS]);

// Places in `metrics`, each at most once. Zero-initialise one to start it.
typedef struct MetricList {
    size_t items[MOST_METRICS];
    size_t count;
} MetricList;

void metrics_add(MetricList *list, size_t metric);
// Adds from a list with commas. An item is a name in any letter case, a name without its suffixes,
// "regex:" and an expression, "time", "standard" or "all".
bool metrics_choose(MetricList *list, const char *names, Error *error);
