// An SM's constant cache. It is emptied for each launch, and holds lines of all the banks.
//
// Behind it is a larger cache that several SMs share. That never overflows here, and its reads of
// L2 take time but make no traffic.
#pragma once

#include "timing/model.h"

enum { CONSTANT_WAYS = 4, MOST_CONSTANT_SETS = 16, CONSTANT_PIECES = 512 };

typedef struct Constants {
    Port port, miss_port;
    uint64_t first_piece, latest_piece;      // When they reach the larger cache.
    uint64_t fetched[CONSTANT_PIECES / 64];  // Pieces of constant.fetch_bytes, a bit each.
    // When each line is there, above its number. The most recently used comes first in its set.
    uint64_t lines[MOST_CONSTANT_SETS][CONSTANT_WAYS];
} Constants;

void constants_empty(Constants *constants);
// Returns when the line, as constant_line numbers it, is there for a look-up at `cycle`.
uint64_t constants_look_up(Constants *constants, const Model *model, const Grid *grid,
                           unsigned line, uint64_t cycle);
// Returns when the result of an indexed load is ready.
uint64_t constants_load(Constants *constants, const Model *model, const Grid *grid,
                        const Access *access, uint64_t cycle);
