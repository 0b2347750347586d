// One thread's counts during a launch. They are only ever summed, so it does not matter which
// thread counted what.
#pragma once

#include "base/bits.h"
#include "base/map.h"
#include "profile/counts.h"

typedef struct SiteTally {
    uint64_t instructions, stall_cycles;
    // That began here, and their fallbacks. Until stalls_settle, it has all their counts.
    uint64_t passages[2];
    uint64_t *counts;    // The row that it last used, or NULL.
    uint32_t key;        // One more than that row's allocation, or 0.
    uint32_t last_line;  // The low bits of the one that it touched. Only a hint for prefetching.
    uint64_t stalls[STALL_COUNT];
} SiteTally;

enum { RECENT_WRITERS = 64 };

typedef struct Tally {
    VEC(SiteTally) sites;
    VEC(CountRow) rows;
    Map row_of;
    VEC(WriteBackRow) write_backs;
    Map write_back_of;
    uint32_t recent_writers[RECENT_WRITERS];  // Guesses at their rows.
    uint64_t warp_cycles, active_cycles;
    bool out_of_memory;
    uint64_t lost[COUNTER_COUNT];  // Where counts go once memory has run out.
} Tally;

bool tally_start(Tally *tally, uint32_t site_count);
void tally_free(Tally *tally);
uint64_t *tally_find_row(Tally *tally, uint32_t site, uint32_t allocation);

// The counters, until the next call.
static inline uint64_t *tally_row(Tally *tally, uint32_t site, uint32_t allocation) {
    const SiteTally *last = &tally->sites.items[site];
    if (LIKELY(last->key == allocation + 1ULL)) return last->counts;
    return tally_find_row(tally, site, allocation);
}

static inline uint64_t writer_of(uint32_t launch_id, uint32_t site) {
    return (uint64_t)launch_id << 32 | site;
}
// Returns the writer's count of sectors.
uint64_t *tally_find_writer(Tally *tally, uint64_t writer);

static inline void tally_write_back(Tally *tally, uint64_t writer, uint64_t sectors) {
    const size_t row = tally->recent_writers[writer % RECENT_WRITERS];
    WriteBackRow *rows = tally->write_backs.items;
    if (LIKELY(row < tally->write_backs.count &&
               writer_of(rows[row].launch_id, rows[row].site) == writer))
        rows[row].sectors += sectors;
    else
        *tally_find_writer(tally, writer) += sectors;
}

// Adds its counts so far to `totals`.
void tally_total(const Tally *tally, uint64_t *totals);
void tally_add(Tally *sum, const Tally *other);
// Hands the rows over in order, with their totals.
bool tally_finish(Tally *tally, LaunchCounts *counts);
