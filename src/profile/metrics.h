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
enum { MOST_DERIVED = 128, MOST_METRICS = 320 + MOST_DERIVED, METRIC_TIME = 0 };
enum { LONGEST_METRIC_NAME = 128 };

// Its place in `metrics`, or `metric_count`.
size_t metric_find(const char *name);

// Fills in one value for each of `metrics`. The launch may be a sum of launches.
void metrics_compute(const Profile *profile, const ProfileLaunch *launch,
                     double values[MOST_METRICS]);

// One that is not in `metrics`. suffixes.c knows what its numbers mean.
typedef struct DerivedMetric {
    char name[LONGEST_METRIC_NAME], unit[24];
    size_t source;  // A place in `metrics`, or `metric_count` if it has no value.
    double scale;
    uint8_t unit_kind, rollup, rate, form, peak;
    bool is_even;  // Every unit has the same.
} DerivedMetric;

// Places in `metrics`, each at most once. Zero-initialise one to start it.
typedef struct MetricList {
    size_t items[MOST_METRICS];
    size_t count;
    // With this set it takes other suffixes, and beside known names unknown ones, as ncu does.
    // Their places follow those of `metrics`.
    bool derives;
    DerivedMetric derived[MOST_DERIVED];
    size_t derived_count;
} MetricList;

Metric metric_at(const MetricList *list, size_t place);
// Adds the list's derived values to those that metrics_compute gave.
void metrics_derive(const MetricList *list, const Profile *profile, const ProfileLaunch *launch,
                    double values[MOST_METRICS]);

void metrics_add(MetricList *list, size_t metric);
// Adds from a list with commas. An item is a name in any letter case, a name without its suffixes,
// "regex:" and an expression, "time", "standard" or "all".
bool metrics_choose(MetricList *list, const char *names, Error *error);
// Says why a name is none of `metrics`, and is false.
bool metric_refuse(const char *name, Error *error);
