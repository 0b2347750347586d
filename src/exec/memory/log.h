// An SM's global stores and atomics of one window, which other SMs see only once it is committed.
// So it is with all that it does to the other blocks of a cluster.
#pragma once

#include "exec/memory/places.h"
#include "exec/program.h"

enum { LOG_FILTER_WORDS = 64, LOG_OFFSETS_BYTES = WARP_LANES * sizeof(uint64_t) };

typedef enum EntryKind {
    ENTRY_STORE,
    ENTRY_ATOMIC,
    ENTRY_REDUCTION,  // Of a bulk copy. The kinds after it write no lines.
    ENTRY_SERVICE,
    ENTRY_REMOTE_LOAD,
    ENTRY_MBARRIER,  // An update of another block's, at `base`.
    ENTRY_CLUSTER_ARRIVAL,
    ENTRY_CLUSTER_EXIT,
} EntryKind;

// Followed by each lane's data. If it is scattered, it ends with the offsets of its places.
typedef struct LogEntry {
    _Alignas(64) uint64_t cycle;
    struct LogEntry *later;  // In the order of committing.
    ExecWarp *warp;
    const Op *op;
    uintptr_t base;
    AtomicOp *reduction;
    uint32_t bytes;
    LaneMask lanes, leaders;
    uint8_t kind, width, pattern, element_bytes;
} LogEntry;

typedef struct Log {
    char *entries;
    uint32_t used, capacity;
    uint32_t published;  // Atomics before this offset are ordered before any warp's loads.
    uint32_t committed, marked;
    bool has_more_than_stores;
    uint64_t latest_cycle;
    uint64_t regions;  // The filter bits of those that are written.
    // A bit for each line that entries before `marked` write, by its hash. Few kernels need it.
    uint64_t *lines;
    struct Stint *stint;  // If it is set, it has the stores, and the entries are only reductions.
} Log;

static inline void log_publish(Log *log) { log->published = log->used; }
static inline char *log_data(const LogEntry *entry) { return (char *)(entry + 1); }

static inline uint64_t *log_offsets(const LogEntry *entry) {
    return (uint64_t *)((char *)entry + entry->bytes - LOG_OFFSETS_BYTES);
}

// The commit will write them, so the host starts fetching them now.
PLACES_INLINE void log_set_places(LogEntry *entry, const Places *places, unsigned width) {
    entry->base = places->base;
    entry->leaders = places->leaders;
    entry->width = (uint8_t)width;
    entry->pattern = places->pattern;
    if (places->pattern == PATTERN_SCATTERED)
        memcpy(log_offsets(entry), places->offsets, LOG_OFFSETS_BYTES);
    places_prefetch(places, width);
}

static inline Places log_places(const LogEntry *entry) {
    return (Places){.base = entry->base,
                    .offsets = entry->pattern == PATTERN_SCATTERED ? log_offsets(entry) : NULL,
                    .leaders = entry->leaders,
                    .pattern = entry->pattern};
}

// Makes room in the warp's log for this many more bytes. False on a fault.
bool log_grow(ExecWarp *warp, const Op *op, LaneMask lanes, uint32_t bytes);

// The lanes whose lines may have been written.
LaneMask log_suspects(Log *log, const Places *places, LaneMask lanes, unsigned width);
// Lays the SM's own stores over what the lanes have read. False if an atomic must commit first.
bool log_forward(const ExecWarp *warp, const Places *places, LaneMask lanes, unsigned width,
                 char *data);

// commit.c: applies its entries in order. `undo` may be NULL. False if that failed.
struct Undo;
bool log_apply(const Log *log, struct Undo *undo);

void log_clear(Log *log);
