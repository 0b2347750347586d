// An SM's reads, or its writes, numbered by tickets in the order in which they leave. Each holds a
// credit, and credits come back in that order too.
#pragma once

#include "timing/port.h"

typedef struct Flights {
    uint64_t issued, departed, answered;  // The next ticket at each stage.
    uint64_t *done;                       // When the latest that were answered are complete.
    uint32_t mask, credits;               // There are fewer credits than places in `done`.
} Flights;

// When the next one may leave, or NEVER if that depends on an answer that is still to come.
static inline uint64_t flights_credit(const Flights *flights) {
    if (flights->departed < flights->credits) return 0;
    const uint64_t holder = flights->departed - flights->credits;
    return holder < flights->answered ? flights->done[holder & flights->mask] : NEVER;
}

static inline void flights_answer(Flights *flights, uint64_t done) {
    flights->done[flights->answered++ & flights->mask] = done;
}

// For a ticket that has been answered. One that has lost its place gave its credit back long ago.
static inline uint64_t flights_done(const Flights *flights, uint64_t ticket) {
    return flights->answered - ticket > flights->mask ? 0 : flights->done[ticket & flights->mask];
}
