#include "profile/readings.h"

#include <math.h>
#include <string.h>

#include "base/printable.h"

enum { MOST_KERNELS = 1 << 16 };

void readings_free(Readings *readings) {
    vec_free(&readings->kernels);
    name_map_free(&readings->index);
    arena_free(&readings->arena);
}

static void add_launch(KernelReadings *kernel, const double *values) {
    kernel->launches++;
    for (size_t i = 0; i < metric_count; i++) {
        if (isnan(values[i])) continue;
        kernel->sums[i] += values[i];
        kernel->counts[i]++;
    }
}

bool readings_add(Readings *readings, const char *kernel, const double values[MOST_METRICS],
                  Error *error) {
    const size_t length = strlen(kernel);
    uint64_t *index = name_map_find(&readings->index, kernel, length);
    if (!index) {
        if (readings->kernels.count == MOST_KERNELS)
            return error_set(error, ERROR_INPUT, "more than the limit of %d kernels", MOST_KERNELS);
        const char *key = arena_string(&readings->arena, kernel);
        const char *name = printable_string(&readings->arena, kernel);
        index = key && name ? name_map_insert(&readings->index, key, length) : NULL;
        if (!index || !vec_push(&readings->kernels, (KernelReadings){.name = name}))
            return error_no_memory(error);
        *index = readings->kernels.count - 1;
    }
    add_launch(&readings->kernels.items[*index], values);
    add_launch(&readings->all, values);
    return true;
}

bool readings_add_profile(Readings *readings, const Profile *profile, Error *error) {
    VEC_FOR_EACH (launch, &profile->launches) {
        double values[MOST_METRICS];
        metrics_compute(profile, launch, values);
        if (!readings_add(readings, profile->kernels.items[launch->kernel].name, values, error))
            return false;
    }
    return true;
}

double reading_of(const KernelReadings *kernel, size_t metric) {
    if (kernel->launches == 0 || kernel->counts[metric] < kernel->launches) return NAN;
    return kernel->sums[metric] /
           (metrics[metric].kind == METRIC_TOTAL ? 1 : (double)kernel->launches);
}
