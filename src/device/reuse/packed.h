// A launch's counts in a tenth of the room, since most of a row's counters are zero.
#pragma once

#include "profile/counts.h"

typedef struct PackedCounts {
    LaunchCounts rest;  // With no rows.
    size_t row_count;
    // For each row: its site and allocation, a bit for each counter that is not zero, and those.
    VEC(uint64_t) words;
} PackedCounts;

// These two are false when memory runs out, and then leave nothing to free.
bool counts_pack(const LaunchCounts *counts, PackedCounts *packed);
bool counts_unpack(const PackedCounts *packed, LaunchCounts *counts);
void packed_counts_free(PackedCounts *packed);
