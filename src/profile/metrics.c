#include "profile/metrics.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/bits.h"
#include "base/regex.h"
#include "base/text.h"
#include "profile/rates.h"
#include "profile/suffixes.h"

enum { LONGEST_ITEM = 256 };

#define METRIC(name, unit, KIND, value) {name, unit, METRIC_##KIND, false},
#define STANDARD(name, unit, KIND, value) {name, unit, METRIC_##KIND, true},
const Metric metrics[] = {
#include "profile/metrics.def"
};
#undef METRIC
#undef STANDARD

_Static_assert(COUNT_OF(metrics) + MOST_DERIVED <= MOST_METRICS, "MOST_METRICS is too small");
const size_t metric_count = COUNT_OF(metrics);

static double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

static double busy_percent(const LaunchCounts *counts, Station station) {
    const StationLoad *load = &counts->stations[station];
    return 100 * ratio((double)load->busy_cycles, (double)load->units * (double)counts->cycles);
}

// As ncu prints them, so that a profile and its own CSV agree exactly.
static double rounded(MetricKind kind, double value) {
    return kind == METRIC_DECIMAL ? round(100 * value) / 100 : round(value);
}

void metrics_compute(const Profile *profile, const ProfileLaunch *launch,
                     double values[MOST_METRICS]) {
#define C(NAME) ((double)totals[COUNT_##NAME])
#define PERCENT(part, whole) (100 * ratio(part, whole))
#define BUSY(NAME) busy_percent(&launch->counts, STATION_##NAME)
#define MIX(NAME) ((double)mix->amounts[MIX_##NAME])
#define ISSUED(NAME) ((double)mix->pipe_instructions[PIPE_##NAME])
#define OF_ACTIVE(share) PERCENT(share, rates.active)
    const Gpu *gpu = profile_gpu(profile);
    const Rates rates = launch_rates(profile, launch);
    const BlockLimits limits = launch_block_limits(profile, launch);
    const LaunchMix *mix = &launch->counts.mix;
    const uint64_t *totals = launch->counts.totals;
    const LaunchShape *shape = &launch->shape;
    const double cycles = (double)launch->counts.cycles;
    const double seconds = ratio(cycles, profile->clock_mhz * 1e6);
    const double active_cycles = rates.active * cycles, sms = profile->sm_count;
    const double schedulers = (double)launch->counts.stations[STATION_ISSUE].units;
    const double most_warps = (double)(launch->counts.blocks_per_sm * launch_block_warps(launch));
    const double l1_sectors = (double)(counts_l1_sectors(totals) - totals[COUNT_TMA_SECTORS]);
    const double l1_hits = (double)counts_l1_hits(totals);
    const double l2_sectors = (double)counts_l2_sectors(totals) + C(L2_FABRIC_SECTORS);
    const double l2_hits = (double)counts_l2_hits(totals) + C(L2_FABRIC_HITS);
    const double dram_bytes = (C(DRAM_READ_SECTORS) + C(DRAM_WRITE_SECTORS)) * SECTOR_BYTES;
#define METRIC(name, unit, KIND, value) *values++ = rounded(METRIC_##KIND, (double)(value));
#define STANDARD METRIC
#include "profile/metrics.def"
}

Metric metric_at(const MetricList *list, size_t place) {
    if (place < metric_count) return metrics[place];
    const DerivedMetric *derived = &list->derived[place - metric_count];
    const char *suffix = strrchr(derived->name, '.');
    const bool is_sum = suffix && strcmp(suffix, ".sum") == 0;
    return (Metric){derived->name, derived->unit, is_sum ? METRIC_TOTAL : METRIC_DECIMAL, false};
}

void metrics_derive(const MetricList *list, const Profile *profile, const ProfileLaunch *launch,
                    double values[MOST_METRICS]) {
    for (size_t i = 0; i < list->derived_count; i++)
        values[metric_count + i] = suffixes_value(&list->derived[i], profile, launch, values);
}

void metrics_add(MetricList *list, size_t metric) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == metric) return;
    list->items[list->count++] = metric;
}

static bool add_matches(MetricList *list, const char *pattern, Error *error) {
    Regex *regex = regex_compile(pattern, strlen(pattern), REGEX_ANYWHERE, error);
    if (!regex) return false;
    bool found = false;
    for (size_t i = 0; i < metric_count; i++) {
        if (!regex_matches(regex, metrics[i].name, strlen(metrics[i].name))) continue;
        metrics_add(list, i);
        found = true;
    }
    regex_free(regex);
    return found || error_set(error, ERROR_INPUT, "no metric matches '%s'", pattern);
}

// Those whose names go on from `name` with the character `next`.
static bool add_named(MetricList *list, const char *name, char next) {
    const size_t length = strlen(name);
    bool found = false;
    for (size_t i = 0; i < metric_count; i++) {
        if (strncasecmp(metrics[i].name, name, length) != 0 || metrics[i].name[length] != next)
            continue;
        metrics_add(list, i);
        found = true;
    }
    return found;
}

size_t metric_find(const char *name) {
    size_t metric = 0;
    while (metric < metric_count && strcasecmp(metrics[metric].name, name) != 0) metric++;
    return metric;
}

static bool add_derived(MetricList *list, const DerivedMetric *derived, Error *error) {
    size_t place = 0;
    while (place < list->derived_count && strcmp(list->derived[place].name, derived->name) != 0)
        place++;
    if (place == MOST_DERIVED)
        return error_set(error, ERROR_INPUT,
                         "more than %d of the metrics are not among those that `waystation "
                         "metrics` lists",
                         MOST_DERIVED);
    if (place == list->derived_count) list->derived[list->derived_count++] = *derived;
    metrics_add(list, metric_count + place);
    return true;
}

bool metric_refuse(const char *name, Error *error) {
    DerivedMetric derived;
    if (suffixes_derive(name, &derived))
        return error_set(error, ERROR_INPUT,
                         "'%s' is worked out only for the pages of a report; use '%s' here", name,
                         metrics[derived.source].name);
    if (strchr(name, ':'))
        return error_set(error, ERROR_INPUT,
                         "unknown metric '%s': of ncu's prefixes, only regex: is supported", name);
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < metric_count; i++) suggestion_consider(&suggestion, metrics[i].name);
    return error_set(error, ERROR_INPUT,
                     "unknown metric '%s'; did you mean '%s'? `waystation metrics` lists them all",
                     name, suggestion.nearest);
}

// For a name without its suffixes. It gives false only on an error.
static bool add_rollups(MetricList *list, const char *counter, bool *found, Error *error) {
    static const char *const rollups[] = {"avg", "max", "min", "sum"};
    for (size_t i = 0; i < COUNT_OF(rollups); i++) {
        char name[LONGEST_ITEM + sizeof ".avg"];
        DerivedMetric derived;
        snprintf(name, sizeof name, "%s.%s", counter, rollups[i]);
        if (!suffixes_derive(name, &derived)) continue;
        if (!add_derived(list, &derived, error)) return false;
        *found = true;
    }
    return true;
}

// One that is not in the table.
static bool add_other(MetricList *list, const char *name, Error *error) {
    DerivedMetric derived;
    bool found = false;
    if (suffixes_derive(name, &derived)) return add_derived(list, &derived, error);
    if (!add_rollups(list, name, &found, error)) return false;
    if (found) return true;
    if (!strstr(name, "__") || strlen(name) >= sizeof derived.name)
        return metric_refuse(name, error);
    derived = (DerivedMetric){.source = metric_count};
    memcpy(derived.name, name, strlen(name));
    return add_derived(list, &derived, error);
}

static bool add_item(MetricList *list, const char *item, Error *error) {
    static const char regex_prefix[] = "regex:";
    if (strncmp(item, regex_prefix, strlen(regex_prefix)) == 0)
        return add_matches(list, item + strlen(regex_prefix), error);
    if (strcasecmp(item, "time") == 0) item = metrics[METRIC_TIME].name;
    const bool all = strcasecmp(item, "all") == 0;
    if (all || strcasecmp(item, "standard") == 0) {
        for (size_t i = 0; i < metric_count && (all || metrics[i].standard); i++)
            metrics_add(list, i);
        return true;
    }
    if (add_named(list, item, '\0') || add_named(list, item, '.')) return true;
    return list->derives ? add_other(list, item, error) : metric_refuse(item, error);
}

bool metrics_choose(MetricList *list, const char *names, Error *error) {
    static const char separators[] = ", \t\r\n";
    const char *at = names + strspn(names, separators);
    if (!*at) return error_set(error, ERROR_INPUT, "the list of metrics is empty");
    while (*at) {
        const size_t length = strcspn(at, separators);
        char item[LONGEST_ITEM];
        snprintf(item, sizeof item, "%.*s", (int)min_u64(length, LONGEST_ITEM), at);
        if (!add_item(list, item, error)) return false;
        at += length + strspn(at + length, separators);
    }
    return true;
}
