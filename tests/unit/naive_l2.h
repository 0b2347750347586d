// One L2 set, written as plainly as the published rules read, to check the real one against.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct NaiveLine {
    bool present, in_fifo;
    uint64_t address;
    int rrpv;
    bool valid[128], dirty[128], pending[4];
    long used, stored, parked;
} NaiveLine;

typedef struct NaiveSet {
    int ways, dirty_limit;
    NaiveLine lines[32];
    long clock;
    int fills;
    // Of the latest access.
    int write_back_count;
    uint64_t written_back[34];
    unsigned written_sectors[34];
    unsigned hit, pending, fetch;
} NaiveSet;

// These two return false if the request must wait.
bool naive_load(NaiveSet *set, uint64_t address, unsigned sectors);
bool naive_store(NaiveSet *set, uint64_t address, const uint32_t bytes[4]);
void naive_fill(NaiveSet *set, uint64_t address);
NaiveLine *naive_find(NaiveSet *set, uint64_t address);
unsigned naive_dirty_sectors(const NaiveLine *line);
