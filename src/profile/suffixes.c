#include "profile/suffixes.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "profile/rates.h"

typedef enum Unit { UNIT_SM, UNIT_SMSP, UNIT_L1, UNIT_GPC, UNIT_L2, UNIT_DRAM, UNIT_GPU } Unit;
static const char *const units[] = {"sm", "smsp", "l1tex", "gpc", "lts", "dram", "gpu", NULL};

typedef enum Rollup { ROLLUP_SUM, ROLLUP_AVG, ROLLUP_MAX, ROLLUP_MIN } Rollup;
static const char *const rollups[] = {"sum", "avg", "max", "min", NULL};

typedef enum Rate {
    RATE_NONE,
    RATE_SECOND,
    RATE_CYCLE_ELAPSED,
    RATE_CYCLE_ACTIVE,
    RATE_PEAK_ELAPSED,
    RATE_PEAK_ACTIVE
} Rate;
static const char *const rates[] = {"",
                                    ".per_second",
                                    ".per_cycle_elapsed",
                                    ".per_cycle_active",
                                    ".pct_of_peak_sustained_elapsed",
                                    ".pct_of_peak_sustained_active",
                                    NULL};

// What the table's metric is to the one that is derived.
typedef enum Form { FORM_SUM, FORM_AVG, FORM_ELAPSED, FORM_ACTIVE, FORM_PCT, FORM_RATIO } Form;

// The counters whose greatest rate is known, by the start of their names.
typedef enum Peak {
    PEAK_NONE,
    PEAK_UNITS,
    PEAK_SCHEDULERS,
    PEAK_L1_BYTES,
    PEAK_L1_SECTORS,
    PEAK_L2_BYTES,
    PEAK_L2_SECTORS,
    PEAK_DRAM_BYTES,
    PEAK_DRAM_SECTORS,
    PEAK_FP32,
    PEAK_FP64
} Peak;

// Measured on an H200: what ncu takes for the most sectors in a cycle of one L1 and of one slice,
// and the bits of the bus that it counts as one unit. Those of GDDR are assumed to be one chip's.
enum { L1_PEAK_SECTORS = 16, L2_PEAK_SECTORS = 3, HBM_UNIT_BITS = 128, GDDR_UNIT_BITS = 32 };
enum { HBM_STACK_BITS = 1024 };

static const struct {
    const char *start;
    Peak peak;
} peaks[] = {
    {"cycles_", PEAK_UNITS},
    {"data_pipe_lsu_wavefronts", PEAK_UNITS},
    {"inst_executed.", PEAK_SCHEDULERS},
    {"inst_issued.", PEAK_SCHEDULERS},
    {"sass_thread_inst_executed_op_f", PEAK_FP32},
    {"sass_thread_inst_executed_op_d", PEAK_FP64},
    {"bytes", PEAK_DRAM_BYTES},
    {"sectors", PEAK_DRAM_SECTORS},
};

static bool starts(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static int place_among(const char *const *words, const char *text, size_t length) {
    for (int i = 0; words[i]; i++)
        if (strlen(words[i]) == length && strncmp(words[i], text, length) == 0) return i;
    return -1;
}

static Peak peak_of(Unit unit, const char *counter) {
    if (starts(counter, "t_bytes")) return unit == UNIT_L2 ? PEAK_L2_BYTES : PEAK_L1_BYTES;
    if (starts(counter, "t_sectors")) return unit == UNIT_L2 ? PEAK_L2_SECTORS : PEAK_L1_SECTORS;
    for (size_t i = 0; i < COUNT_OF(peaks); i++)
        if (starts(counter, peaks[i].start)) return peaks[i].peak;
    return PEAK_NONE;
}

// `counter` runs on into the rest of the name.
static bool find_source(DerivedMetric *derived, Unit unit, const char *counter, Form form) {
    static const char *const endings[] = {
        ".sum", ".avg",  ".avg.pct_of_peak_sustained_elapsed", ".avg.pct_of_peak_sustained_active",
        ".pct", ".ratio"};
    char name[LONGEST_METRIC_NAME + 64];
    snprintf(name, sizeof name, "%s__%.*s%s", units[unit], (int)strcspn(counter, "."), counter,
             endings[form]);
    derived->form = (uint8_t)form;
    return (derived->source = metric_find(name)) < metric_count;
}

// An SM's counts are the sums of its four parts', and the units within a GPC share its clock.
static bool find_relative(DerivedMetric *derived, const char *counter, Form form) {
    const Unit unit = derived->unit_kind;
    if (find_source(derived, unit, counter, form)) return true;
    if (starts(counter, "cycles_"))
        return unit <= UNIT_GPC && form == FORM_AVG && find_source(derived, UNIT_SM, counter, form);
    return unit <= UNIT_SMSP && form != FORM_AVG &&
           find_source(derived, unit == UNIT_SM ? UNIT_SMSP : UNIT_SM, counter, form);
}

static bool derive_ratio(DerivedMetric *derived, const char *counter, bool is_percent) {
    snprintf(derived->unit, sizeof derived->unit, "%s", is_percent ? "%" : "");
    derived->scale = is_percent ? 100 : 1;
    return find_relative(derived, counter, FORM_RATIO) || find_relative(derived, counter, FORM_PCT);
}

static void name_unit(DerivedMetric *derived) {
    const char *unit = metrics[derived->source].unit;
    const Rate rate = derived->rate;
    if (rate >= RATE_PEAK_ELAPSED)
        snprintf(derived->unit, sizeof derived->unit, "%%");
    else if (rate == RATE_SECOND && strcmp(unit, "cycle") == 0)
        snprintf(derived->unit, sizeof derived->unit, "hz");
    else
        snprintf(derived->unit, sizeof derived->unit, "%s%s",
                 *unit || rate == RATE_NONE ? unit : "1",
                 rate == RATE_NONE     ? ""
                 : rate == RATE_SECOND ? "/s"
                                       : "/cycle");
}

static bool is_of_active_cycles(Rate rate) {
    return rate == RATE_CYCLE_ACTIVE || rate == RATE_PEAK_ACTIVE;
}

static bool derive_counter(DerivedMetric *derived, const char *counter) {
    const bool is_share = derived->rate >= RATE_PEAK_ELAPSED;
    derived->is_even = derived->unit_kind == UNIT_GPU || starts(counter, "cycles_elapsed.");
    derived->peak = (uint8_t)peak_of(derived->unit_kind, counter);
    // To ncu, DRAM is active only while it moves data.
    if (derived->unit_kind == UNIT_DRAM && is_of_active_cycles(derived->rate)) return false;
    if (derived->rollup == ROLLUP_MIN && !derived->is_even) return false;
    if (!(is_share && (find_relative(derived, counter, FORM_ELAPSED) ||
                       find_relative(derived, counter, FORM_ACTIVE))) &&
        !((!is_share || derived->peak) &&
          (find_relative(derived, counter, FORM_SUM) || find_relative(derived, counter, FORM_AVG))))
        return false;
    name_unit(derived);
    return true;
}

bool suffixes_derive(const char *name, DerivedMetric *derived) {
    *derived = (DerivedMetric){.scale = 1};
    if (strlen(name) >= sizeof derived->name) return false;
    for (size_t i = 0; name[i]; i++) derived->name[i] = (char)tolower((unsigned char)name[i]);
    const char *gap = strstr(derived->name, "__"), *dot = gap ? strchr(gap, '.') : NULL;
    const int unit = dot ? place_among(units, derived->name, (size_t)(gap - derived->name)) : -1;
    if (unit < 0) return false;
    derived->unit_kind = (uint8_t)unit;
    if (strcmp(dot, ".pct") == 0 || strcmp(dot, ".ratio") == 0)
        return derive_ratio(derived, gap + 2, dot[1] == 'p');
    const char *rest = dot + 1 + strcspn(dot + 1, ".");
    const int rollup = place_among(rollups, dot + 1, (size_t)(rest - dot - 1));
    const int rate = place_among(rates, rest, strlen(rest));
    derived->rollup = (uint8_t)rollup;
    derived->rate = (uint8_t)rate;
    return rollup >= 0 && rate >= 0 && derive_counter(derived, gap + 2);
}

static double count_of(Unit unit, const Profile *profile) {
    const Gpu *gpu = profile_gpu(profile);
    switch (unit) {
        case UNIT_SMSP: return (double)profile->sm_count * gpu->sm.schedulers;
        case UNIT_GPC: return gpu->sm.clusters;
        case UNIT_L2: return gpu->l2.slices;
        case UNIT_DRAM:
            return (double)gpu->dram.bus_bits /
                   (gpu->dram.bus_bits >= HBM_STACK_BITS ? HBM_UNIT_BITS : GDDR_UNIT_BITS);
        case UNIT_GPU: return 1;
        default: return profile->sm_count;
    }
}

// For a cycle of the SMs, over the whole GPU.
static double peak_rate(const DerivedMetric *derived, const Profile *profile) {
    const Gpu *gpu = profile_gpu(profile);
    const double count = count_of(derived->unit_kind, profile);
    switch ((Peak)derived->peak) {
        case PEAK_SCHEDULERS: return count_of(UNIT_SMSP, profile);
        case PEAK_L1_BYTES: return count * L1_PEAK_SECTORS * SECTOR_BYTES;
        case PEAK_L1_SECTORS: return count * L1_PEAK_SECTORS;
        case PEAK_L2_BYTES: return count * L2_PEAK_SECTORS * SECTOR_BYTES;
        case PEAK_L2_SECTORS: return count * L2_PEAK_SECTORS;
        case PEAK_DRAM_BYTES: return peak_dram_bytes(gpu);
        case PEAK_DRAM_SECTORS: return peak_dram_bytes(gpu) / SECTOR_BYTES;
        case PEAK_FP32: return peak_operations(gpu, PRECISION_FP32) / 2;
        case PEAK_FP64: return peak_operations(gpu, PRECISION_FP64) / 2;
        default: return count;
    }
}

// Counts are not kept by unit. But the model knows how much busier than the mean its busiest was.
static double imbalance(Unit unit, const LaunchCounts *counts) {
    const Station station = unit == UNIT_L1     ? STATION_L1
                            : unit == UNIT_L2   ? STATION_L2
                            : unit == UNIT_DRAM ? STATION_DRAM
                                                : STATION_ISSUE;
    const StationLoad *load = &counts->stations[station];
    return load->busy_cycles
               ? (double)load->busiest_cycles * (double)load->units / (double)load->busy_cycles
               : 1;
}

static double per_cycle(const DerivedMetric *derived, const Profile *profile, double cycles) {
    const Gpu *gpu = profile_gpu(profile);
    return 1 / (derived->unit_kind == UNIT_DRAM ? cycles * gpu->dram.clock_mhz / profile->clock_mhz
                                                : cycles);
}

static double counter_value(const DerivedMetric *derived, const Profile *profile,
                            const ProfileLaunch *launch, double value) {
    const Rate rate = derived->rate;
    const double active = launch_rates(profile, launch).active,
                 share = is_of_active_cycles(rate) ? active : 1;
    const double count = count_of(derived->unit_kind, profile);
    const double cycles = (double)launch->counts.cycles * share;
    if (derived->rollup == ROLLUP_MAX && !derived->is_even)
        value *= imbalance(derived->unit_kind, &launch->counts);
    if (derived->form == FORM_ELAPSED) return value / share;
    if (derived->form == FORM_ACTIVE) return value * active / share;
    if (derived->form == FORM_AVG) value *= count;
    if (rate >= RATE_PEAK_ELAPSED) return 100 * value / (cycles * peak_rate(derived, profile));
    if (derived->rollup != ROLLUP_SUM) value /= count;
    if (rate == RATE_SECOND) return value * profile->clock_mhz * 1e6 / cycles;
    return rate == RATE_NONE ? value : value * per_cycle(derived, profile, cycles);
}

double suffixes_value(const DerivedMetric *derived, const Profile *profile,
                      const ProfileLaunch *launch, const double *values) {
    if (derived->source >= metric_count) return NAN;
    const double source = values[derived->source];
    const double value = derived->form == FORM_RATIO ? source * derived->scale
                         : derived->form == FORM_PCT
                             ? source * derived->scale / 100
                             : counter_value(derived, profile, launch, source);
    return isfinite(value) ? value : NAN;
}
