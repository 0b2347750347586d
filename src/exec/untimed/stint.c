#include "exec/untimed/stint.h"

#include "exec/state.h"

// Adjacent bytes of one line, and where they are in the access's row.
typedef struct Slip {
    char *line;
    unsigned start, bytes, in_row;
} Slip;

// An access, as it is cut into slips.
typedef struct Cutter {
    Places places;
    LaneMask lanes;
    unsigned width;
} Cutter;

SPECIALISED bool next_slip(Cutter *cutter, Slip *slip) {
    if (!cutter->lanes) return false;
    const unsigned lane = lowest_bit(cutter->lanes), width = cutter->width;
    char *host = places_host(&cutter->places, lane, width);
    const unsigned start = (uintptr_t)host % LINE_BYTES;
    const unsigned count = cutter->places.pattern != PATTERN_CONTIGUOUS
                               ? 1
                               : min_u32(lowest_bit(~((uint64_t)cutter->lanes >> lane)),
                                         (LINE_BYTES - start) >> lowest_bit(width));
    cutter->lanes &= ~(LaneMask)low_mask(lane + count);
    *slip = (Slip){host - start, start, count * width, lane * width};
    return true;
}

static ByteMask bytes_of(Slip slip) {
    return ~(ByteMask)0 >> (LINE_BYTES - slip.bytes) << slip.start;
}

void stint_clear(Stint *stint) {
    for (unsigned i = 0; i < SHARDS; i++) stint->reads[i].count = stint->writes[i].count = 0;
    map_clear(&stint->write_places);
    log_clear(&stint->reductions);
    stint->read_regions = stint->written_regions = stint->texture_regions = 0;
    stint->bytes = stint->reduced.count = 0;
}

void stint_enter(Stint *stint, Launch *launch) {
    ExecSm *sms = launch->residence->sms;
    sms->log = stint->reductions;
    for (ExecSm *sm = sms; sm < sms + launch->sm_count; sm++) {
        sm->log.stint = stint;
        sm->log.regions = stint->watched_regions;
        sm->guards_writes = true;
        sm->faulted = NULL;
        sm->used_slots = 0;
        sm->signature = 0;
    }
    if (launch->cluster_capacity)
        memset(launch->residence->clusters.bytes, 0, launch->cluster_capacity * sizeof(Cluster));
}

void stint_leave(Stint *stint, Launch *launch) {
    ExecSm *sms = launch->residence->sms;
    stint->signature = launch_signature(launch);
    stint->reductions = sms->log;
    sms->log = (Log){0};
}

void stint_free(Stint *stint) {
    for (unsigned i = 0; i < SHARDS; i++) {
        vec_free(&stint->reads[i]);
        vec_free(&stint->writes[i]);
    }
    map_free(&stint->write_places);
    free(stint->reductions.entries);
}

static const WrittenLine *find_written(const Stint *stint, const char *line) {
    const uint64_t *place = map_find(&stint->write_places, (uintptr_t)line);
    return place ? &stint->writes[shard_of(line)].items[*place - 1] : NULL;
}

// A read that there is no room for makes the stint full, and so it will give up.
static void add_read(Stint *stint, char *line, ByteMask bytes) {
    __typeof__(*stint->reads) *reads = &stint->reads[shard_of(line)];
    uint32_t *recent =
        &stint->recent_reads[((uintptr_t)line * 0x9e3779b97f4a7c15ULL >> 40) % RECENT_READS];
    if (*recent < reads->count && reads->items[*recent].host == line) {
        reads->items[*recent].bytes |= bytes;
        return;
    }
    *recent = (uint32_t)reads->count;
    const bool is_added = !stint_is_full(stint) && vec_push(reads, (ReadLine){bytes, line});
    stint->bytes = is_added ? stint->bytes + sizeof(ReadLine) : stint->most_bytes + 1;
}

bool stint_note_read(Stint *stint, const Places *places, LaneMask lanes, unsigned width) {
    Cutter cutter = {*places, places->pattern == PATTERN_BROADCAST ? 1 : lanes, width};
    bool is_written = false;
    Slip slip = {0};
    for (bool has_more = next_slip(&cutter, &slip); has_more;) {
        char *line = slip.line;
        ByteMask bytes = 0;
        do bytes |= bytes_of(slip);
        while ((has_more = next_slip(&cutter, &slip)) && slip.line == line);
        const WrittenLine *written = find_written(stint, line);
        const ByteMask own = written ? written->bytes & bytes : 0;
        is_written |= own != 0;
        if (own != bytes) add_read(stint, line, bytes ^ own);
    }
    return is_written;
}

void stint_forward(const Stint *stint, const Places *places, LaneMask lanes, unsigned width,
                   char *row) {
    Cutter cutter = {*places, lanes, width};
    for (Slip slip; next_slip(&cutter, &slip);) {
        const WrittenLine *written = find_written(stint, slip.line);
        const ByteMask own = written ? written->bytes & bytes_of(slip) : 0;
        if (!own) continue;
        if (own == bytes_of(slip)) {
            memcpy(row + slip.in_row, written->data + slip.start, slip.bytes);
            continue;
        }
        for (unsigned i = 0; i < slip.bytes; i++)
            if (own >> (slip.start + i) & 1) row[slip.in_row + i] = written->data[slip.start + i];
    }
}

// It lasts until the next is added.
static WrittenLine *line_to_write(Stint *stint, char *line) {
    __typeof__(*stint->writes) *writes = &stint->writes[shard_of(line)];
    if (!vec_reserve(writes, writes->count + 1) || !privacy_holds(&stint->privacy, line))
        return NULL;
    uint64_t *place = map_insert(&stint->write_places, (uintptr_t)line);
    if (!place) return NULL;
    if (!*place) {
        writes->items[writes->count].bytes = 0;
        writes->items[writes->count].host = line;
        *place = ++writes->count;
        stint->bytes += sizeof(WrittenLine);
    }
    return &writes->items[*place - 1];
}

bool stint_write(Stint *stint, const Places *places, LaneMask lanes, unsigned width,
                 const char *row) {
    Cutter cutter = {*places, lanes, width};
    WrittenLine *written = NULL;
    for (Slip slip; next_slip(&cutter, &slip);) {
        if ((!written || written->host != slip.line) &&
            !(written = line_to_write(stint, slip.line)))
            return false;
        written->bytes |= bytes_of(slip);
        if (slip.bytes == sizeof(uint32_t))
            memcpy(written->data + slip.start, row + slip.in_row, sizeof(uint32_t));
        else
            memcpy(written->data + slip.start, row + slip.in_row, slip.bytes);
    }
    return !stint_is_full(stint);
}

bool reduced_ranges_add(ReducedRanges *ranges, ReducedRange range) {
    ReducedRange *known = ranges->items, *end = known + ranges->count;
    while (known < end && known->allocation != range.allocation) known++;
    if (known == ranges->items + COUNT_OF(ranges->items)) return false;
    if (known == end) ranges->items[ranges->count++] = range;
    if (range.start < known->start) known->start = range.start;
    if (range.end > known->end) known->end = range.end;
    return true;
}

bool stint_note_reduction(Stint *stint, const Places *places, LaneMask lanes,
                          const Access *access) {
    uintptr_t start = UINTPTR_MAX, last = 0;
    FOR_EACH_BIT (lane, lanes) {
        const char *host = places_host(places, lane, access->width);
        if (stint->privacy.memory && !privacy_holds(&stint->privacy, host)) return false;
        start = min_u64(start, (uintptr_t)host);
        last = max_u64(last, (uintptr_t)host);
    }
    stint->bytes += sizeof(LogEntry) + LOG_OFFSETS_BYTES + (size_t)WARP_LANES * access->width;
    const ReducedRange range = {access->allocation, (char *)start, (char *)last + access->width};
    return !stint_is_full(stint) && reduced_ranges_add(&stint->reduced, range);
}

static void write_half(char *to, const char *from, uint64_t bytes) {
    while (bytes) {
        const unsigned start = lowest_bit(bytes);
        const uint64_t after = bytes + (1ULL << start);  // The run's bits carry into the next one.
        memcpy(to + start, from + start, (after ? lowest_bit(after) : 64) - start);
        bytes &= after;
    }
}

bool stint_commit(const Stint *stint, unsigned shard, Undo *undo) {
    enum { LINES_AHEAD = 8, HALF = LINE_BYTES / 2 };
    const WrittenLine *lines = stint->writes[shard].items;
    const size_t count = stint->writes[shard].count;
    for (size_t i = 0; i < count; i++) {
        const WrittenLine *line = &lines[i];
        prefetch_piece(lines[min_u64(i + LINES_AHEAD, count - 1)].host);
        if (undo && !undo_save(undo, line->host)) return false;
        if (!~line->bytes) {
            memcpy(line->host, line->data, LINE_BYTES);
            continue;
        }
        write_half(line->host, line->data, (uint64_t)line->bytes);
        write_half(line->host + HALF, line->data + HALF, (uint64_t)(line->bytes >> HALF));
    }
    return true;
}
