// What a kernel's PTX says about its accesses, and neither machine code nor the ops have kept.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MOST_SHARED_ARRAYS = 64 };

// All extern arrays are one, of 0 bytes.
typedef struct SharedArray {
    const char *name;
    uint32_t bytes;
} SharedArray;

// Zeros say nothing.
typedef struct SiteHint {
    // Plain accesses have the same span if only what the checks see happen can order their lanes.
    uint32_t span;
    uint8_t array;  // That its shared address was worked out from, plus 1.
    uint8_t bytes;  // Of a load or a store as it was written. It may have been merged with others.
    bool is_strong;
    bool is_block_scoped;  // An atomic that is so only among the threads of a block.
} SiteHint;

typedef struct Hints {
    const SiteHint *sites;
    const SharedArray *arrays;
    uint32_t array_count;
    bool has_products;  // Of wgmma.
} Hints;
