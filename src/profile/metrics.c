#include "profile/metrics.h"

#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/bits.h"
#include "base/text.h"
#include "profile/rates.h"

enum { LONGEST_ITEM = 256 };

#define METRIC(name, unit, KIND, value) {name, unit, METRIC_##KIND, false},
#define STANDARD(name, unit, KIND, value) {name, unit, METRIC_##KIND, true},
const Metric metrics[] = {
#include "profile/metrics.def"
};
#undef METRIC
#undef STANDARD

_Static_assert(COUNT_OF(metrics) <= MOST_METRICS, "MOST_METRICS is too small");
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

void metrics_add(MetricList *list, size_t metric) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == metric) return;
    list->items[list->count++] = metric;
}

static bool add_matches(MetricList *list, const char *pattern, Error *error) {
    regex_t expression;
    if (regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return error_set(error, ERROR_INPUT, "'%s' is not a regular expression", pattern);
    bool found = false;
    for (size_t i = 0; i < metric_count; i++) {
        if (regexec(&expression, metrics[i].name, 0, NULL, 0) != 0) continue;
        metrics_add(list, i);
        found = true;
    }
    regfree(&expression);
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
    Suggestion suggestion = {.typed = item};
    for (size_t i = 0; i < metric_count; i++) suggestion_consider(&suggestion, metrics[i].name);
    return error_set(error, ERROR_INPUT,
                     "unknown metric '%s'; did you mean '%s'? `waystation metrics` lists them all",
                     item, suggestion.nearest);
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
