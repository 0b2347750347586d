#include "probe/derive.h"

#include <math.h>

#include "gpu/keys.h"

bool derive_all(Derivation *derivation) {
    derive_sm(derivation);
    derive_memory(derivation);
    return !derivation->failed;
}

void derivation_free(Derivation *derivation) {
    vec_free(&derivation->values);
    arena_free(&derivation->arena);
}

static void add(Derivation *derivation, Derived derived) {
    derivation->failed |= !derived.key || !derived.value || !vec_push(&derivation->values, derived);
}

void derive_number(Derivation *derivation, const char *key, double value, Tolerance tolerance) {
    if (!isfinite(value)) return;
    Error error;
    const GpuKey *known = key ? gpu_key_find(key, &error) : NULL;
    Arena *arena = &derivation->arena;
    const char *text = known && known->type == KEY_REAL
                           ? arena_format(arena, value < 1000 ? "%.4g" : "%.0f", value)
                           : arena_format(arena, "%.0f", value);
    add(derivation, (Derived){key, text, tolerance, NULL, false});
}

void derive_text(Derivation *derivation, const char *key, const char *value) {
    if (value) add(derivation, (Derived){key, value, TOLERANCE_EXACT, NULL, false});
}

void derive_list(Derivation *derivation, const char *key, const char *first, Measurement list,
                 Tolerance tolerance) {
    if (list.count == 0 || list.count >= GPU_LIST_LENGTH) return;
    const char *text = first;
    for (size_t i = 0; i < list.count && text; i++)
        text =
            arena_format(&derivation->arena, "%s%s%.0f", text, *text ? ", " : "", list.values[i]);
    add(derivation, (Derived){key, text, tolerance, NULL, false});
}

void derive_assumed(Derivation *derivation, const char *key, const char *value,
                    const char *assumption) {
    add(derivation, (Derived){key, value, TOLERANCE_EXACT, assumption, false});
}

void derive_estimate(Derivation *derivation, const char *key, double value,
                     const char *assumption) {
    if (!isfinite(value)) return;
    const char *text = arena_format(&derivation->arena, "%.0f", value);
    add(derivation, (Derived){key, text, TOLERANCE_EXACT, assumption, true});
}

double nearly_whole(double value) {
    static const double noise = 0.04;
    return fabs(value - round(value)) <= noise * value ? round(value) : value;
}
