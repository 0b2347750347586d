#include "exec/memory/log.h"

#include <string.h>

#include "exec/state.h"
#include "exec/untimed/stint.h"

enum { FIRST_LOG_BYTES = 4096, MAX_LOG_BYTES = 1 << 30 };

static unsigned line_hash(const char *host) {
    const uint64_t line = (uintptr_t)host / LINE_BYTES;
    return (unsigned)(line * 0x9e3779b97f4a7c15ULL >> 32) % (LOG_FILTER_WORDS * 64);
}

static void mark_line(Log *log, const char *host) {
    const unsigned hash = line_hash(host);
    log->lines[hash / 64] |= 1ULL << hash % 64;
}

static bool is_marked(const Log *log, const char *host) {
    const unsigned hash = line_hash(host);
    return log->lines[hash / 64] >> hash % 64 & 1;
}

bool log_grow(ExecWarp *warp, const Op *op, LaneMask lanes, uint32_t bytes) {
    Log *log = &warp->sm->log;
    const uint32_t needed = log->used + bytes, capacity = max_u32(2 * needed, FIRST_LOG_BYTES);
    char *larger = needed <= MAX_LOG_BYTES ? aligned_alloc(_Alignof(LogEntry), capacity) : NULL;
    if (!larger) return warp_fault(warp, op, lowest_bit(lanes), ERROR_NO_MEMORY, "out of memory");
    if (log->used) memcpy(larger, log->entries, log->used);
    free(log->entries);
    log->entries = larger;
    log->capacity = capacity;
    return true;
}

static void mark_entry(Log *log, const LogEntry *entry) {
    const Places places = log_places(entry);
    if (entry->kind > ENTRY_REDUCTION) return;
    if (places.pattern == PATTERN_SCATTERED) {
        FOR_EACH_BIT (lane, places.leaders) mark_line(log, scattered_host(&places, lane));
        return;
    }
    const char *last = places_host(&places, WARP_LANES - 1, entry->width);
    for (const char *at = (const char *)places.base; at < last; at += LINE_BYTES)
        mark_line(log, at);
    mark_line(log, last);
}

static void mark_entries(Log *log) {
    if (log->marked == 0) memset(log->lines, 0, LOG_FILTER_WORDS * sizeof *log->lines);
    while (log->marked < log->used) {
        const LogEntry *entry = (const LogEntry *)(log->entries + log->marked);
        mark_entry(log, entry);
        log->marked += entry->bytes;
    }
}

LaneMask log_suspects(Log *log, const Places *places, LaneMask lanes, unsigned width) {
    if (log->stint) return stint_note_read(log->stint, places, lanes, width) ? lanes : 0;
    mark_entries(log);
    if (places->pattern == PATTERN_SCATTERED) {
        LaneMask suspects = 0;
        FOR_EACH_BIT (lane, places->leaders) {
            if (LIKELY(!is_marked(log, scattered_host(places, lane)))) continue;
            const LaneMask later = places->leaders & ~(LaneMask)low_mask((unsigned)lane + 1);
            suspects |= (later & -later) - (1U << lane);
        }
        return suspects & lanes;
    }
    const char *last = places_host(places, highest_bit(lanes), width);
    for (const char *at = places_host(places, lowest_bit(lanes), width); at < last;
         at += LINE_BYTES)
        if (is_marked(log, at)) return lanes;
    return is_marked(log, last) ? lanes : 0;
}

// The entry's lanes that may overlap `width` bytes at `host`.
static LaneMask lanes_near(const LogEntry *entry, const char *host, unsigned width) {
    if (entry->pattern != PATTERN_CONTIGUOUS) return entry->lanes;
    const intptr_t start = (intptr_t)host - (intptr_t)entry->base, end = start + (intptr_t)width;
    if (end <= 0 || start >= (intptr_t)WARP_LANES * entry->width) return 0;
    const unsigned first = start < 0 ? 0 : (unsigned)start / entry->width;
    return entry->lanes &
           (LaneMask)(low_mask((unsigned)(end - 1) / entry->width + 1) & ~low_mask(first));
}

// Gives whether the entry overlaps the lane's bytes.
static bool forward_lane(const LogEntry *entry, const char *host, unsigned width, char *data) {
    const Places places = log_places(entry);
    bool overlaps = false;
    FOR_EACH_BIT (lane, lanes_near(entry, host, width)) {
        const uintptr_t written = (uintptr_t)places_host(&places, lane, entry->width);
        const uintptr_t start = max_u64(written, (uintptr_t)host);
        const uintptr_t end = min_u64(written + entry->width, (uintptr_t)host + width);
        if (start >= end) continue;
        overlaps = true;
        if (entry->kind == ENTRY_STORE)
            memcpy(data + (start - (uintptr_t)host),
                   log_data(entry) + lane * entry->width + (start - written), end - start);
    }
    return overlaps;
}

bool log_forward(const ExecWarp *warp, const Places *places, LaneMask lanes, unsigned width,
                 char *data) {
    const Log *log = &warp->sm->log;
    if (log->stint) {
        stint_forward(log->stint, places, lanes, width, data);
        return true;
    }
    for (uint32_t offset = 0; offset < log->used;) {
        const LogEntry *entry = (const LogEntry *)(log->entries + offset);
        const bool ordered_atomic =
            (entry->kind == ENTRY_ATOMIC || entry->kind == ENTRY_REDUCTION) &&
            (entry->warp == warp || offset < log->published);
        offset += entry->bytes;
        if (entry->kind != ENTRY_STORE && !ordered_atomic) continue;
        FOR_EACH_BIT (lane, lanes) {
            if (forward_lane(entry, places_host(places, lane, width), width, data + lane * width) &&
                ordered_atomic)
                return false;
        }
    }
    return true;
}

void log_clear(Log *log) {
    log->used = log->published = log->committed = log->marked = 0;
    log->has_more_than_stores = false;
    log->regions = log->latest_cycle = 0;
}
