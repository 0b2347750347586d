// What the probes measured: named lists of numbers, and the text file that holds them.
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

enum { MEASUREMENTS_FORMAT = 1, MOST_MEASUREMENTS = 10000, LONGEST_MEASUREMENTS_FILE = 16 << 20 };

typedef struct Measurement {
    const char *key;
    const char *text;  // All that follows the key.
    const double *values;
    size_t count;  // 0 if the text is not a list of numbers.
} Measurement;

// Zero-initialise one to start it.
typedef struct Measurements {
    VEC(Measurement) list;
    Arena arena;
} Measurements;

void measurements_free(Measurements *measurements);

// Fills in `values` and `count` from `text`. False when memory runs out.
bool measurement_read_numbers(Measurement *measurement, Arena *arena);

// Adds what a probe printed: a key and its values on each line. # starts a comment line.
bool measurements_add(Measurements *measurements, const char *text, const char *origin,
                      Error *error);
// The same for a whole file, which names its format first.
bool measurements_load(Measurements *measurements, const char *path, Error *error);
void measurements_write(const Measurements *measurements, FILE *stream);
// False when memory runs out.
bool measurements_put(Measurements *measurements, const char *key, const double *values,
                      size_t count);

// The latest with this key, or one with no text and no values.
Measurement measurements_find(const Measurements *measurements, const char *key);
// Its first value, or NaN, which then spoils whatever is worked out from it.
double measured(const Measurements *measurements, const char *key);
