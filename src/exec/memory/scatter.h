// From a store's sources to its places. For *.simd.c files.
#pragma once

#include "exec/memory/lanes.h"
#include "exec/memory/target.h"

static void pack(const ExecWarp *warp, const Op *op, unsigned first, char *row) {
    lanes_pack(warp, op, first, row);
}

static void write_any(const ExecWarp *warp, const Op *op, const Places *places, LaneMask lanes) {
    _Alignas(64) char row[ROW_BYTES];
    const bool is_whole = places->pattern == PATTERN_CONTIGUOUS && lanes == ALL_LANES;
    pack(warp, op, 1, is_whole ? (char *)places->base : row);
    if (!is_whole) places_move(places, lanes, row, op->access.width, true);
}

LANES_INLINE void write_words(const ExecWarp *warp, const Op *op, const Target *target) {
    char *values = warp_operand(warp, op, 1);
    // A block's threads share a host thread, so idle lanes' words may be rewritten.
    if (target->space == IR_SHARED && target->places.pattern == PATTERN_CONTIGUOUS)
        vector_blend((char *)target->places.base, vector_load(values), target->lanes);
    else
        places_move_width(target->places, target->lanes, values, sizeof(uint32_t), true);
}
