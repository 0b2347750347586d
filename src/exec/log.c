#include "exec/log.h"

#include <string.h>

#include "exec/services.h"
#include "exec/state.h"

enum { FIRST_LOG_BYTES = 4096, MAX_LOG_BYTES = 1 << 30, BUCKET_CYCLES = 512 };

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

static bool grow(Log *log, uint32_t needed) {
    if (needed > MAX_LOG_BYTES) return false;
    const uint32_t capacity = max_u32(2 * needed, FIRST_LOG_BYTES);
    char *larger = aligned_alloc(_Alignof(LogEntry), capacity);
    if (!larger) return false;
    if (log->used) memcpy(larger, log->entries, log->used);
    free(log->entries);
    log->entries = larger;
    log->capacity = capacity;
    return true;
}

static char **entry_hosts(const LogEntry *entry) {
    return (char **)(log_data(entry) + entry->data_bytes);
}

static void mark_entry(Log *log, const LogEntry *entry) {
    if (entry->kind == ENTRY_SERVICE) return;
    if (!entry->base) {
        FOR_EACH_BIT (lane, entry->lanes) mark_line(log, entry_hosts(entry)[lane]);
        return;
    }
    const char *end = entry->base + (size_t)WARP_LANES * entry->width;
    for (const char *at = entry->base; at < end; at += LINE_BYTES) mark_line(log, at);
    mark_line(log, end - 1);
}

static void mark_entries(Log *log) {
    if (log->marked == 0) memset(log->lines, 0, LOG_FILTER_WORDS * sizeof *log->lines);
    while (log->marked < log->used) {
        const LogEntry *entry = (const LogEntry *)(log->entries + log->marked);
        mark_entry(log, entry);
        log->marked += entry->bytes;
    }
}

// The commit will write these lines, so the host starts fetching them now.
static void note_places(LogEntry *entry, const Places *places) {
    places_prefetch(places, entry->lanes, entry->width);
    if (entry->base) return;
    if (places->pattern == PATTERN_SCATTERED)
        memcpy(entry_hosts(entry), places->hosts, sizeof places->hosts);
    else
        FOR_EACH_BIT (lane, entry->lanes)
            entry_hosts(entry)[lane] = places_host(places, lane, entry->width);
}

LogEntry *log_add(ExecWarp *warp, const Op *op, EntryKind kind, const Places *places,
                  LaneMask lanes, unsigned width, unsigned data_bytes) {
    Log *log = &warp->sm->log;
    const bool contiguous = kind == ENTRY_STORE && places->pattern == PATTERN_CONTIGUOUS;
    const uint32_t bytes = (uint32_t)round_up(
        sizeof(LogEntry) + data_bytes + (places && !contiguous ? sizeof places->hosts : 0),
        _Alignof(LogEntry));
    if (log->used + bytes > log->capacity && !grow(log, log->used + bytes)) {
        warp_fault(warp, op, lowest_bit(lanes), ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }
    LogEntry *entry = (LogEntry *)(log->entries + log->used);
    log->used += bytes;
    log->latest_cycle = max_u64(log->latest_cycle, warp->sm->cycle);
    *entry = (LogEntry){.cycle = log->latest_cycle,
                        .warp = warp,
                        .op = op,
                        .base = contiguous ? places->base : NULL,
                        .bytes = bytes,
                        .data_bytes = data_bytes,
                        .lanes = lanes,
                        .kind = (uint8_t)kind,
                        .width = (uint8_t)width};
    if (places) note_places(entry, places);
    prefetch_bytes(log->entries + log->used, min_u32(bytes, log->capacity - log->used));
    return entry;
}

LaneMask log_suspects(Log *log, const Places *places, LaneMask lanes, unsigned width) {
    mark_entries(log);
    if (places->pattern == PATTERN_SCATTERED) {
        LaneMask suspects = 0;
        FOR_EACH_BIT (lane, lanes)
            suspects |= (LaneMask)is_marked(log, places->hosts[lane]) << lane;
        return suspects;
    }
    const char *last = places_host(places, highest_bit(lanes), width);
    for (const char *at = places_host(places, lowest_bit(lanes), width); at < last;
         at += LINE_BYTES)
        if (is_marked(log, at)) return lanes;
    return is_marked(log, last) ? lanes : 0;
}

// The entry's lanes that may overlap `width` bytes at `host`.
static LaneMask lanes_near(const LogEntry *entry, const char *host, unsigned width) {
    if (!entry->base) return entry->lanes;
    const intptr_t start = (intptr_t)host - (intptr_t)entry->base, end = start + (intptr_t)width;
    if (end <= 0 || start >= (intptr_t)WARP_LANES * entry->width) return 0;
    const unsigned first = start < 0 ? 0 : (unsigned)start / entry->width;
    return entry->lanes &
           (LaneMask)(low_mask((unsigned)(end - 1) / entry->width + 1) & ~low_mask(first));
}

// Gives whether the entry overlaps the lane's bytes.
static bool forward_lane(const LogEntry *entry, const char *host, unsigned width, char *data) {
    bool overlaps = false;
    FOR_EACH_BIT (lane, lanes_near(entry, host, width)) {
        const uintptr_t written =
            (uintptr_t)(entry->base ? entry->base + lane * entry->width : entry_hosts(entry)[lane]);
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
    for (uint32_t offset = 0; offset < log->used;) {
        const LogEntry *entry = (const LogEntry *)(log->entries + offset);
        const bool ordered_atomic =
            entry->kind == ENTRY_ATOMIC && (entry->warp == warp || offset < log->published);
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

static void deliver(ExecWarp *warp, const Op *op, unsigned lane, const char *old) {
    const size_t bytes = op->memory.element_bytes;
    for (unsigned i = 0; i < op->destination_count; i++) {
        if (bytes == sizeof(uint64_t))
            ((uint64_t *)warp_operand(warp, op, i))[lane] = ((const uint64_t *)old)[i];
        else
            ((uint32_t *)warp_operand(warp, op, i))[lane] =
                bytes == sizeof(uint32_t) ? ((const uint32_t *)old)[i] : ((const uint16_t *)old)[i];
    }
}

static void add_words(ExecWarp *warp, const Op *op, char *const *hosts, LaneMask lanes,
                      const uint32_t *terms) {
    uint32_t unread[WARP_LANES], *old = op->destination_count ? warp_operand(warp, op, 0) : unread;
    FOR_EACH_BIT (lane, lanes) {
        uint32_t *word = (uint32_t *)hosts[lane];
        old[lane] = *word;
        *word += terms[lane];
    }
}

void atomic_apply(ExecWarp *warp, const Op *op, AtomicOp *operation, char *const *hosts,
                  LaneMask lanes, const char *operands) {
    if (op->adds_word) {
        add_words(warp, op, hosts, lanes, (const uint32_t *)operands);
        return;
    }
    const size_t width = ir_access_bytes(&op->memory);
    const bool compares = op->source_count - op->memory.has_policy > 1 + op->memory.count;
    const char *second = compares ? operands + WARP_LANES * width : operands;
    _Alignas(16) char old[SECTOR_BYTES] = {0};
    FOR_EACH_BIT (lane, lanes) {
        for (size_t part = 0; part < width; part += op->mode)
            operation(hosts[lane] + part, operands + lane * width + part,
                      second + lane * width + part, old + part);
        deliver(warp, op, lane, old);
    }
}

static void apply_store(const LogEntry *entry) {
    const size_t width = entry->width;
    const char *data = log_data(entry);
    if (entry->base && entry->lanes == ALL_LANES) {
        memcpy(entry->base, data, WARP_LANES * width);
        return;
    }
    FOR_EACH_BIT (lane, entry->lanes) {
        char *host = entry->base ? entry->base + lane * width : entry_hosts(entry)[lane];
        if (width == sizeof(uint32_t))
            memcpy(host, data + lane * width, sizeof(uint32_t));
        else
            memcpy(host, data + lane * width, width);
    }
}

static void apply(const LogEntry *entry) {
    switch ((EntryKind)entry->kind) {
        case ENTRY_STORE: apply_store(entry); break;
        case ENTRY_ATOMIC:
            atomic_apply(entry->warp, entry->op, entry->op->memory.global_atomic,
                         entry_hosts(entry), entry->lanes, log_data(entry));
            if (entry->op->destination_count) entry->warp->awaited = 0;
            break;
        case ENTRY_SERVICE: service_perform(entry->warp, entry->op, entry->lanes); break;
    }
}

void log_clear(Log *log) {
    log->used = log->published = log->committed = log->marked = 0;
    log->regions = log->latest_cycle = 0;
}

static LogEntry *next_entry(const Log *log) {
    return log->committed < log->used ? (LogEntry *)(log->entries + log->committed) : NULL;
}

// Sorts by cycle into buckets, which keep the order of the SMs.
static void commit_from(ExecSm *all, const uint16_t *sms, unsigned count, uint64_t start) {
    LogEntry *first[BUCKET_CYCLES], *last[BUCKET_CYCLES];
    uint64_t filled[BUCKET_CYCLES / 64] = {0};
    for (unsigned i = 0; i < count; i++) {
        Log *log = &all[sms[i]].log;
        const Log *later = &all[sms[min_u32(i + 2, count - 1)]].log;
        prefetch_bytes(later->entries, later->used);
        for (LogEntry *entry; (entry = next_entry(log)) && entry->cycle - start < BUCKET_CYCLES;) {
            const uint64_t bucket = entry->cycle - start, bit = 1ULL << bucket % 64;
            *(filled[bucket / 64] & bit ? &last[bucket]->later : &first[bucket]) = entry;
            last[bucket] = entry;
            filled[bucket / 64] |= bit;
            log->committed += entry->bytes;
        }
    }
    for (size_t word = 0; word < COUNT_OF(filled); word++) {
        FOR_EACH_BIT (bit, filled[word]) {
            for (const LogEntry *entry = first[word * 64 + bit]; entry; entry = entry->later)
                apply(entry);
        }
    }
}

void log_commit(Launch *launch, const uint16_t *sms, unsigned count) {
    ExecSm *all = launch->executor->sms;
    for (unsigned i = 0; i < count; i++) prefetch_line(&all[sms[i]].log);
    for (;;) {
        uint64_t start = UINT64_MAX;
        for (unsigned i = 0; i < count; i++) {
            Log *log = &all[sms[i]].log;
            if (next_entry(log))
                start = min_u64(start, next_entry(log)->cycle);
            else if (log->used)
                log_clear(log);
        }
        if (start == UINT64_MAX) return;
        commit_from(all, sms, count, start);
    }
}
