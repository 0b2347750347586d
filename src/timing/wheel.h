// The timing wheel: gives back small ids in the order of their cycles within one window, and in
// the order pushed within a cycle. Each id can be on it once.
#pragma once

#include "base/bits.h"

enum { MAX_WINDOW_CYCLES = 512, WHEEL_WORDS = MAX_WINDOW_CYCLES / 64, WHEEL_IDS = 128 };

typedef struct Wheel {
    uint32_t words;  // Which of `occupied` are not zero.
    uint64_t occupied[WHEEL_WORDS];
    struct {
        uint8_t first, last;
    } slots[MAX_WINDOW_CYCLES];
    uint8_t next[WHEEL_IDS];
} Wheel;

static inline void wheel_push(Wheel *wheel, unsigned offset, uint32_t id) {
    uint64_t *word = &wheel->occupied[offset / 64];
    const uint64_t bit = 1ULL << offset % 64;
    *(*word & bit ? &wheel->next[wheel->slots[offset].last] : &wheel->slots[offset].first) =
        (uint8_t)id;
    wheel->slots[offset].last = (uint8_t)id;
    *word |= bit;
    wheel->words |= 1U << offset / 64;
}

// The wheel must not be empty.
static inline unsigned wheel_first_offset(const Wheel *wheel) {
    const unsigned word = lowest_bit(wheel->words);
    return 64 * word + lowest_bit(wheel->occupied[word]);
}

static inline bool wheel_pop(Wheel *wheel, unsigned *offset, uint32_t *id) {
    if (!wheel->words) return false;
    *offset = wheel_first_offset(wheel);
    *id = wheel->slots[*offset].first;
    wheel->slots[*offset].first = wheel->next[*id];
    uint64_t *word = &wheel->occupied[*offset / 64];
    *word &= *word - (*id == wheel->slots[*offset].last);
    wheel->words &= wheel->words - (*word == 0);
    return true;
}
