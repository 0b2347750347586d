// What has lately gone through the caches, to tell when a launch will find them as another did.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A launch, a copy or a flush. Those with the same `what` make the same accesses.
typedef struct Deed {
    uint64_t what;
    uint64_t l2_sectors, dram_sectors;
} Deed;

enum { HISTORY_DEEDS = 1 << 14 };

// Deeds are numbered from 0. Set `horizon`, and zero the rest.
typedef struct History {
    uint64_t horizon;  // After so many sectors of DRAM, the caches hold nothing from before.
    uint64_t count;
    Deed deeds[HISTORY_DEEDS];
} History;

static inline void history_add(History *history, Deed deed) {
    history->deeds[history->count++ % HISTORY_DEEDS] = deed;
}

// Whether what has led up to now is what led up to deed `number`: back to the horizon, or through
// so many `laps`, each of which starts with a deed like that one.
bool history_repeats(const History *history, uint64_t number, unsigned laps);
