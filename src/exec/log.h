// An SM's global stores and atomics of one window, which other SMs see only once it is committed.
#pragma once

#include "base/prefetch.h"
#include "exec/program.h"

enum { LOG_FILTER_WORDS = 64 };

// Where each lane of an access is on the host.
typedef struct Places {
    Pattern pattern;
    bool interleaved;  // In local memory, where a lane's words are a row apart.
    LaneMask joins;    // As in Access.
    char *base;
    _Alignas(64) char *hosts[WARP_LANES];  // If it is scattered.
} Places;

static inline char *places_host(const Places *places, unsigned lane, unsigned width) {
    if (places->pattern == PATTERN_SCATTERED) return places->hosts[lane];
    return places->base + (places->pattern == PATTERN_CONTIGUOUS ? lane * width : 0);
}

// Has the host fetch them.
static inline void places_prefetch(const Places *places, LaneMask lanes, unsigned width) {
    if (places->pattern == PATTERN_SCATTERED) {
        FOR_EACH_BIT (lane, lanes & ~places->joins) prefetch_line(places->hosts[lane]);
        // The end of a stretch may be in the next of the host's lines.
        FOR_EACH_BIT (lane, lanes & places->joins & ~(places->joins >> 1))
            prefetch_line(places->hosts[lane]);
        return;
    }
    const char *last = places_host(places, WARP_LANES - 1, width);
    for (const char *at = places->base; at < last; at += HOST_CACHE_LINE) prefetch_line(at);
    prefetch_line(last);
}

typedef enum EntryKind { ENTRY_STORE, ENTRY_ATOMIC, ENTRY_SERVICE } EntryKind;

// Followed by each lane's data, and then by its host address unless it is contiguous.
typedef struct LogEntry {
    _Alignas(64) uint64_t cycle;
    struct LogEntry *later;  // In the order of committing.
    ExecWarp *warp;
    const Op *op;
    char *base;  // NULL unless it is contiguous.
    uint32_t bytes, data_bytes;
    LaneMask lanes;
    uint8_t kind, width;
} LogEntry;

typedef struct Log {
    char *entries;
    uint32_t used, capacity;
    uint32_t published;  // Atomics before this offset are ordered before any warp's loads.
    uint32_t committed, marked;
    uint64_t latest_cycle;
    uint64_t regions;  // The filter bits of those that are written.
    // A bit for each line that entries before `marked` write, by its hash. Few kernels need it.
    uint64_t *lines;
} Log;

static inline void log_publish(Log *log) { log->published = log->used; }
static inline char *log_data(const LogEntry *entry) { return (char *)(entry + 1); }

// The caller fills in the data: `data_bytes` for the whole warp. NULL when memory runs out.
LogEntry *log_add(ExecWarp *warp, const Op *op, EntryKind kind, const Places *places,
                  LaneMask lanes, unsigned width, unsigned data_bytes);

// The lanes whose lines may have been written.
LaneMask log_suspects(Log *log, const Places *places, LaneMask lanes, unsigned width);
// Lays the SM's own stores over what the lanes have read. False if an atomic must commit first.
bool log_forward(const ExecWarp *warp, const Places *places, LaneMask lanes, unsigned width,
                 char *data);

// Applies an atomic op to each lane's place, and gives the op's destinations what was there.
void atomic_apply(ExecWarp *warp, const Op *op, AtomicOp *operation, char *const *hosts,
                  LaneMask lanes, const char *operands);

struct Launch;
void log_commit(struct Launch *launch, const uint16_t *sms, unsigned count);
void log_clear(Log *log);
