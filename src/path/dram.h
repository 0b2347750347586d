// One DRAM bank's rows: those that its controller has queued or open, which a request may join.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// How far a controller looks along a bank's queue for the same row.
enum { DRAM_QUEUED_ROWS = 2 };

typedef struct DramRows {
    uint64_t rows[DRAM_QUEUED_ROWS];  // One more than a row's address, or 0.
    unsigned newest;
} DramRows;

// The row's place, or DRAM_QUEUED_ROWS. The newest stays open. Whether another still is, is for the
// caller's clock to say.
static inline unsigned dram_find_row(const DramRows *bank, uint64_t row_address) {
    unsigned found = DRAM_QUEUED_ROWS;
    for (unsigned i = 0; i < DRAM_QUEUED_ROWS; i++)
        found = bank->rows[i] == row_address + 1 ? i : found;
    return found;
}

// `place` is what dram_find_row returned. Returns where the row is now.
static inline unsigned dram_open_row(DramRows *bank, uint64_t row_address, unsigned place) {
    if (place == DRAM_QUEUED_ROWS) place = (bank->newest + 1) % DRAM_QUEUED_ROWS;
    bank->newest = place;
    bank->rows[place] = row_address + 1;
    return place;
}
