// What copies need to know of arrays.
#pragma once

#include "cuda/work.h"

// An object of kind HANDLE_ARRAY starts with this.
typedef struct ArrayLayout {
    Region region;
    Extent extent;
    uint32_t element_bytes;
} ArrayLayout;
