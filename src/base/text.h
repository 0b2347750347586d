// Reading what people type: numbers, sizes and misspelt names.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The whole of `text` as a decimal or 0x-hexadecimal number.
bool text_to_u64(const char *text, uint64_t *value);
// The whole of `text` as a finite number, with a full stop in every locale.
bool text_to_double(const char *text, double *value);
// A whole number of bytes, optionally with B, KiB, MiB or GiB in any case: "72MiB", "1.5 gib".
bool text_to_bytes(const char *text, uint64_t *bytes);

// Levenshtein's distance, ignoring case.
size_t text_distance(const char *a, const char *b);

// Finds the nearest of the names that it is shown. Start with `Suggestion s = {.typed = name};`.
typedef struct Suggestion {
    const char *typed;
    const char *nearest;
    size_t distance;  // In half edits.
} Suggestion;

void suggestion_consider(Suggestion *suggestion, const char *candidate);
