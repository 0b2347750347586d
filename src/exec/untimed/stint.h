// Adjacent blocks that a thread runs while other threads run earlier ones. It changes nothing of
// global memory: its writes wait here, beside a list of what it read.
#pragma once

#include "exec/memory/log.h"
#include "exec/memory/undo.h"

typedef __uint128_t ByteMask;  // Of a line.

typedef struct ReadLine {
    ByteMask bytes;
    char *host;
} ReadLine;

typedef struct WrittenLine {
    char data[LINE_BYTES];
    ByteMask bytes;
    char *host;
} WrittenLine;

// What reductions to one allocation lie within.
typedef struct ReducedRange {
    uint32_t allocation;
    const char *start, *end;
} ReducedRange;

typedef struct ReducedRanges {
    unsigned count;
    ReducedRange items[16];
} ReducedRanges;

enum { RECENT_READS = 512 };

typedef struct Stint {
    _Alignas(HOST_CACHE_LINE) uint64_t first_block, block_count;
    bool is_complete;  // Otherwise it gave up, and its blocks must run in their turn.
    uint64_t instructions, slept_cycles, signature;

    uint64_t read_regions, written_regions;  // Their filter bits.
    uint64_t texture_regions;                // Look-ups are never listed.
    size_t bytes, most_bytes;                // That it holds.
    Privacy privacy;
    VEC(ReadLine) reads[SHARDS];  // Only those of the regions in its SM's Log.regions.
    VEC(WrittenLine) writes[SHARDS];
    Map write_places;                     // From a line to its index in its shard, plus 1.
    uint32_t recent_reads[RECENT_READS];  // Guesses at such indexes, by a hash of the line.
    uint64_t watched_regions;
    Log reductions;
    ReducedRanges reduced;
} Stint;

void stint_clear(Stint *stint);
// Has a launch's SMs work for it, whatever an earlier stint left there, and then ends that.
struct Launch;
void stint_enter(Stint *stint, struct Launch *launch);
void stint_leave(Stint *stint, struct Launch *launch);
void stint_free(Stint *stint);
static inline bool stint_is_full(const Stint *stint) { return stint->bytes > stint->most_bytes; }

// Returns whether the stint has written any of those bytes.
bool stint_note_read(Stint *stint, const Places *places, LaneMask lanes, unsigned width);
// Lays its writes over what the lanes have read into `row`.
void stint_forward(const Stint *stint, const Places *places, LaneMask lanes, unsigned width,
                   char *row);
// These two are false if it must give up.
bool stint_write(Stint *stint, const Places *places, LaneMask lanes, unsigned width,
                 const char *row);
bool stint_note_reduction(Stint *stint, const Places *places, LaneMask lanes, const Access *access);
// False if there are too many.
bool reduced_ranges_add(ReducedRanges *ranges, ReducedRange range);

// Writes one shard of its lines to memory. `undo` may be NULL. False if that failed.
bool stint_commit(const Stint *stint, unsigned shard, Undo *undo);
