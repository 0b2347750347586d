// Works out the values of a GPU's description from what the probes measured.
#pragma once

#include "probe/figures.h"

typedef struct Derived {
    const char *key, *value;
    Tolerance tolerance;     // Within which probing a simulated GPU gives its own value back.
    const char *assumption;  // NULL if it was measured.
    bool is_estimate;        // Probing a simulated GPU does not give it back.
} Derived;

// Start one with its first two members.
typedef struct Derivation {
    const Measurements *measurements;
    const Gpu *nearest;
    VEC(Derived) values;
    Arena arena;
    bool failed;
} Derivation;

// Adds every value that the measurements give. False when memory runs out.
bool derive_all(Derivation *derivation);
void derivation_free(Derivation *derivation);

// The rest is for the files that hold the rules.

// A limit shows only where it makes something this much slower than the other limits would.
#define WELL_ABOVE 1.25

void derive_sm(Derivation *derivation);
void derive_memory(Derivation *derivation);

// These leave out a value that is NaN or NULL. A number is rounded to suit its key.
void derive_number(Derivation *derivation, const char *key, double value, Tolerance tolerance);
void derive_text(Derivation *derivation, const char *key, const char *value);
void derive_list(Derivation *derivation, const char *key, const char *first, Measurement list,
                 Tolerance tolerance);
// For what follows from the measurements only if the card is built like the nearest one.
void derive_assumed(Derivation *derivation, const char *key, const char *value,
                    const char *assumption);
void derive_estimate(Derivation *derivation, const char *key, double value, const char *assumption);

// For quantities that hardware has in whole numbers: the nearest, if that is within noise.
double nearly_whole(double value);
