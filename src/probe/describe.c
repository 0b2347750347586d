#include "probe/describe.h"

#include <math.h>
#include <string.h>

#include "gpu/keys.h"

// The kind of memory counts for most, then the architecture, and then size.
static double distance(const Gpu *gpu, const Measurements *m) {
    enum { LEAST_HBM_BITS = 1024, OTHER_KIND = 1000 };
    const bool same_kind = (measured(m, "device.bus_bits") >= LEAST_HBM_BITS) ==
                           (gpu->dram.bus_bits >= LEAST_HBM_BITS);
    return fabs(measured(m, "device.arch") - gpu->chip.arch) + (same_kind ? 0 : OTHER_KIND) +
           fabs(log(measured(m, "device.l2_bytes") / (double)gpu_l2_bytes(gpu))) +
           fabs(log(measured(m, "device.sms") / gpu->sm.count));
}

Gpu *describe_nearest(const Measurements *measurements, Error *error) {
    const char *nearest = NULL;
    double least = INFINITY;
    for (size_t i = 0; gpu_builtin_name(i); i++) {
        Gpu *gpu = gpu_load(gpu_builtin_name(i), NULL, 0, error);
        if (!gpu) return NULL;
        const double apart = distance(gpu, measurements);
        gpu_free(gpu);
        if (!(apart < least)) continue;
        least = apart;
        nearest = gpu_builtin_name(i);
    }
    if (nearest) return gpu_load(nearest, NULL, 0, error);
    error_format(error, ERROR_INPUT,
                 "the measurements lack device.arch, device.sms or device.l2_bytes");
    return NULL;
}

static bool mark_borrowed(Gpu *gpu, Error *error) {
    const char *note = arena_format(&gpu->arena, "not measured; from %s", gpu->chip.name);
    for (size_t i = 0; i < gpu_key_count; i++) {
        gpu->sources[i].provenance = ASSUMED;
        gpu->sources[i].note = note;
    }
    return note || error_no_memory(error);
}

// A value that its key cannot take is a failed measurement, and leaves the borrowed one in place.
static void apply(Gpu *gpu, const Derived *derived) {
    Gpu trial = *gpu;
    Error refused;
    const GpuKey *key = gpu_key_find(derived->key, &refused);
    if (!key || !gpu_key_parse(key, derived->value, &trial, &refused)) return;
    const GpuSource source = {derived->assumption ? ASSUMED : MEASURED,
                              derived->assumption ? derived->assumption : "", "the measurements",
                              0};
    gpu_set(gpu, derived->key, derived->value, source, &refused);
}

// The crossbar's share of L2's latency cannot be seen, so it keeps its proportion.
static void fit_crossbar(Gpu *gpu, const Gpu *nearest) {
    const double beyond_l1 =
        (double)gpu->l2.latency - gpu->l1.latency - gpu->l2.latency_spread / 2.0;
    if (2.0 * gpu->crossbar.latency > beyond_l1 && beyond_l1 > 0)
        gpu->crossbar.latency =
            (uint32_t)(beyond_l1 * nearest->crossbar.latency / nearest->l2.latency);
}

bool describe_gpu(Gpu *gpu, const char *name, const Measurements *measurements, Error *error) {
    const Gpu nearest = *gpu;
    Derivation derivation = {.measurements = measurements, .nearest = &nearest};
    const bool derived =
        mark_borrowed(gpu, error) && (derive_all(&derivation) || error_no_memory(error));
    VEC_FOR_EACH (value, &derivation.values) apply(gpu, value);
    derivation_free(&derivation);
    fit_crossbar(gpu, &nearest);
    return derived &&
           gpu_set(gpu, "chip.name", name, (GpuSource){ASSUMED, "the file's name", "--output", 0},
                   error) &&
           gpu_check(gpu, error);
}

static const char *value_text(const GpuKey *key, const Gpu *gpu, Arena *arena) {
    char text[GPU_LIST_LENGTH * GPU_NAME_BYTES] = "";
    FILE *stream = fmemopen(text, sizeof text - 1, "w");
    if (!stream) return NULL;
    gpu_key_print(key, gpu, stream);
    fclose(stream);
    return arena_string(arena, text);
}

static bool add_figure(ProbeFigures *figures, const Gpu *gpu, const Derived *derived,
                       Measurements *measurements, Error *error) {
    const GpuKey *key = gpu_key_find(derived->key, error);
    if (!key) return false;
    Gpu probed = *gpu;
    Error refused;
    Arena *arena = &measurements->arena;
    const bool fits = gpu_key_parse(key, derived->value, &probed, &refused);
    Measurement found = {
        .key = arena_format(arena, "description.%s", key->name),
        .text = fits ? value_text(key, &probed, arena) : arena_string(arena, derived->value)};
    ProbeFigure figure = {.title = key->name,
                          .expected = {.key = found.key, .text = value_text(key, gpu, arena)},
                          .tolerance = derived->tolerance};
    return (found.key && found.text && figure.expected.text &&
            measurement_read_numbers(&found, arena) &&
            measurement_read_numbers(&figure.expected, arena) &&
            vec_push(&measurements->list, found) && vec_push(&figures->list, figure)) ||
           error_no_memory(error);
}

bool describe_figures(ProbeFigures *figures, const Gpu *gpu, Measurements *measurements,
                      Error *error) {
    Derivation derivation = {.measurements = measurements, .nearest = gpu};
    bool added = derive_all(&derivation) || error_no_memory(error);
    VEC_FOR_EACH (derived, &derivation.values)
        added = added &&
                (derived->is_estimate || add_figure(figures, gpu, derived, measurements, error));
    derivation_free(&derivation);
    return added;
}
