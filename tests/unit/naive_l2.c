#include "naive_l2.h"

#include <string.h>

#define EACH_LINE(line, set)                                                  \
    for (NaiveLine *line = (set)->lines; (line) < (set)->lines + (set)->ways; \
         (line)++)  // NOLINT(bugprone-macro-parentheses)

static bool is_pending(const NaiveLine *line) { return memchr(line->pending, true, 4); }
static bool is_candidate(const NaiveLine *line) {
    return line->present && !line->in_fifo && !is_pending(line);
}

unsigned naive_dirty_sectors(const NaiveLine *line) {
    unsigned sectors = 0;
    for (int byte = 0; byte < 128; byte++) sectors |= (unsigned)line->dirty[byte] << byte / 32;
    return sectors;
}

NaiveLine *naive_find(NaiveSet *set, uint64_t address) {
    EACH_LINE(line, set) if (line->present && line->address == address) return line;
    return NULL;
}

static void write_back(NaiveSet *set, NaiveLine *line) {
    set->written_back[set->write_back_count] = line->address;
    set->written_sectors[set->write_back_count++] = naive_dirty_sectors(line);
    memset(line->dirty, 0, sizeof line->dirty);
}

static NaiveLine *oldest_in_fifo(NaiveSet *set) {
    NaiveLine *oldest = NULL;
    EACH_LINE(line, set)
    if (line->present && line->in_fifo && (!oldest || line->parked < oldest->parked)) oldest = line;
    return oldest;
}

static NaiveLine *next_victim(NaiveSet *set) {
    for (int round = 0; round < 3; round++) {
        NaiveLine *victim = NULL;
        bool any = false;
        EACH_LINE(line, set) {
            any |= is_candidate(line);
            if (is_candidate(line) && line->rrpv == 2 && (!victim || line->used < victim->used))
                victim = line;
        }
        if (victim || !any) return victim;
        EACH_LINE(line, set) if (!line->in_fifo && line->rrpv < 2) line->rrpv++;
    }
    return NULL;
}

static NaiveLine *way_to_fill(NaiveSet *set) {
    EACH_LINE(line, set) if (!line->present) return line;
    for (NaiveLine *victim; (victim = next_victim(set));) {
        if (!naive_dirty_sectors(victim)) return victim;
        write_back(set, victim);
        if (!oldest_in_fifo(set)) set->fills = 0;
        victim->in_fifo = true;
        victim->parked = ++set->clock;
    }
    return oldest_in_fifo(set);
}

static NaiveLine *fill(NaiveSet *set, uint64_t address) {
    NaiveLine *line = way_to_fill(set);
    *line = (NaiveLine){.present = true, .address = address, .rrpv = 1};
    if (oldest_in_fifo(set) && ++set->fills == 2) {
        oldest_in_fifo(set)->present = false;
        set->fills = 0;
    }
    return line;
}

static bool begin(NaiveSet *set, uint64_t address) {
    set->write_back_count = 0;
    set->hit = set->pending = set->fetch = 0;
    EACH_LINE(line, set) if (!line->present || line->in_fifo || !is_pending(line)) return true;
    return naive_find(set, address);
}

bool naive_load(NaiveSet *set, uint64_t address, unsigned sectors) {
    if (!begin(set, address)) return false;
    NaiveLine *line = naive_find(set, address);
    if (line)
        line->rrpv = 0;
    else
        line = fill(set, address);
    line->used = ++set->clock;
    for (int sector = 0; sector < 4; sector++) {
        if (!(sectors >> sector & 1)) continue;
        if (!memchr(&line->valid[32 * sector], false, 32)) {
            set->hit |= 1U << sector;
        } else {
            *(line->pending[sector] ? &set->pending : &set->fetch) |= 1U << sector;
            line->pending[sector] = true;
        }
    }
    return true;
}

bool naive_store(NaiveSet *set, uint64_t address, const uint32_t bytes[4]) {
    if (!begin(set, address)) return false;
    int dirty_lines = 0;
    NaiveLine *stalest = NULL;
    EACH_LINE(line, set) {
        if (!line->present || !naive_dirty_sectors(line)) continue;
        dirty_lines++;
        if (!stalest || line->stored < stalest->stored) stalest = line;
    }
    if (stalest && set->dirty_limit && dirty_lines >= set->dirty_limit) write_back(set, stalest);

    NaiveLine *line = naive_find(set, address);
    if (!line) line = fill(set, address);
    line->in_fifo = false;
    line->used = line->stored = ++set->clock;
    for (int byte = 0; byte < 128; byte++)
        if (bytes[byte / 32] >> byte % 32 & 1) line->valid[byte] = line->dirty[byte] = true;
    return true;
}

void naive_fill(NaiveSet *set, uint64_t address) {
    NaiveLine *line = naive_find(set, address);
    for (int sector = 0; line && sector < 4; sector++) {
        if (line->pending[sector]) memset(&line->valid[32 * sector], true, 32);
        line->pending[sector] = false;
    }
}
