// Which of a kernel's instructions an SM has, in lines of eight.
#pragma once

#include "base/bits.h"

// All code after the last line counts as part of it.
enum { LINE_INSTRUCTIONS = 8, CODE_LINE_BYTES = 128, CODE_WORDS = 64, CODE_LINES = 64 * CODE_WORDS };

typedef struct CodeLines {
    uint64_t ready[CODE_WORDS];  // Those that are there, with their operands' constants.
    uint64_t asked[CODE_WORDS];
} CodeLines;

typedef struct LineBits {
    uint64_t mask;
    uint64_t word;
} LineBits;

// Leaves out any that are in the next word.
static inline LineBits line_bits(unsigned first, unsigned last) {
    return (LineBits){low_mask(min_u32(last - first, 63) + 1) << first % 64, first / 64};
}

static inline bool lines_are_ready(const CodeLines *lines, LineBits bits) {
    return !(bits.mask & ~lines->ready[bits.word]);
}
