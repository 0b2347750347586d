// The coalescer: from a warp's lane addresses to one request for each 128-byte line they touch.
#pragma once

#include "path/access.h"

typedef struct LineRequest {
    uint64_t address;              // Of the line.
    uint32_t bytes[LINE_SECTORS];  // A bit for each byte that a lane touches.
    LaneMask lanes;
    uint8_t sectors;  // A bit for each sector with any.
} LineRequest;

// `lines` has room for WARP_LANES. They come in the order of their first lanes. Returns how many.
// A range is cut off after WARP_LANES lines.
unsigned coalesce(const Access *access, LineRequest *lines);
