// Which of a kernel's instructions an SM has. An instruction's place is its number in the code.
#pragma once

#include "base/bits.h"

// All code after the last place counts as being there.
enum { CODE_PLACES = 1 << 15, LINE_INSTRUCTIONS = 8, CODE_LINE_BYTES = 128 };

typedef struct Fetched {
    uint64_t ready[CODE_PLACES / 64];  // Places that can issue: their constants are there too.
    uint64_t asked[CODE_PLACES / LINE_INSTRUCTIONS / 64];  // Lines.
} Fetched;

typedef struct PlaceBits {
    uint64_t mask, word;
} PlaceBits;

// Leaves out any that are in the next word.
static inline PlaceBits place_bits(unsigned first, unsigned last) {
    return (PlaceBits){low_mask(last - first + 1) << first % 64, first / 64};
}

static inline bool places_are_ready(const Fetched *fetched, PlaceBits bits) {
    return !(bits.mask & ~fetched->ready[bits.word]);
}
