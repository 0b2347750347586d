#include "path/coalescer.h"

#include "base/bits.h"

enum { TABLE_BITS = 7, TABLE_SLOTS = 1 << TABLE_BITS };

static unsigned table_slot(uint64_t key) {
    return (unsigned)(key * 0x9e3779b97f4a7c15ULL >> (64 - TABLE_BITS));
}

// The bytes from `start` up to `end`, as far as they lie in the line.
static LineRequest line_of_span(uint64_t line, uint64_t start, uint64_t end) {
    LineRequest request = {.address = line};
    for (unsigned i = 0; i < LINE_SECTORS; i++) {
        const uint64_t sector = line + i * SECTOR_BYTES;
        const uint64_t from = min_u64(max_u64(start, sector) - sector, SECTOR_BYTES);
        const uint64_t to = min_u64(max_u64(end, sector) - sector, SECTOR_BYTES);
        request.bytes[i] = (uint32_t)((1ULL << to) - (1ULL << from));
        request.sectors |= (uint8_t)((to > from) << i);
    }
    return request;
}

static unsigned coalesce_span(uint64_t start, uint64_t end, LineRequest *lines) {
    unsigned count = 0;
    for (uint64_t line = start & ~(uint64_t)(LINE_BYTES - 1); line < end && count < WARP_LANES;
         line += LINE_BYTES)
        lines[count++] = line_of_span(line, start, end);
    return count;
}

static unsigned coalesce_adjacent_lanes(const Access *access, LineRequest *lines) {
    const unsigned width_shift = lowest_bit(access->width);
    const uint64_t start = access->base + ((uint64_t)lowest_bit(access->lanes) << width_shift);
    const uint64_t end = access->base + ((uint64_t)(highest_bit(access->lanes) + 1) << width_shift);
    const unsigned count = coalesce_span(start, end, lines);
    LaneMask rest = access->lanes;
    for (unsigned i = 0; i < count; i++) {
        lines[i].lanes =
            rest & (LaneMask)low_mask(
                       (unsigned)((lines[i].address + LINE_BYTES - access->base) >> width_shift));
        rest &= ~lines[i].lanes;
    }
    return count;
}

static unsigned coalesce_any(const Access *access, LineRequest *lines) {
    uint8_t table[TABLE_SLOTS] = {0};  // One more than an index into `lines`.
    const uint32_t lane_bytes = (uint32_t)low_mask(access->width);
    unsigned count = 0;
    FOR_EACH_BIT (lane, access->lanes) {
        const uint64_t address = access_address(access, (unsigned)lane);
        const uint64_t line = address & ~(uint64_t)(LINE_BYTES - 1);
        unsigned slot = table_slot(line);
        while (table[slot] && lines[table[slot] - 1].address != line)
            slot = (slot + 1) % TABLE_SLOTS;
        if (!table[slot]) {
            lines[count] = (LineRequest){.address = line};
            table[slot] = (uint8_t)++count;
        }
        LineRequest *request = &lines[table[slot] - 1];
        const unsigned sector = address / SECTOR_BYTES % LINE_SECTORS;
        request->bytes[sector] |= lane_bytes << address % SECTOR_BYTES;
        request->sectors |= (uint8_t)(1U << sector);
        request->lanes |= 1U << lane;
    }
    return count;
}

static bool has_no_gaps(LaneMask lanes) { return (lanes & (lanes + (lanes & -lanes))) == 0; }

unsigned coalesce(const Access *access, LineRequest *lines) {
    if (access->pattern == PATTERN_CONTIGUOUS && has_no_gaps(access->lanes))
        return coalesce_adjacent_lanes(access, lines);
    if (access->pattern == PATTERN_RANGE)
        return coalesce_span(access->base, access->base + access->range_bytes, lines);
    if (access->pattern != PATTERN_BROADCAST) return coalesce_any(access, lines);
    coalesce_span(access->base, access->base + access->width, lines);
    lines[0].lanes = access->lanes;
    return 1;
}

unsigned coalesce_local(const Access *access, uint64_t frame, LineRequest *lines) {
    uint64_t addresses[WARP_LANES];
    const Access word = {.width = (uint8_t)min_u32(access->width, WORD_BYTES),
                         .lanes = access->lanes,
                         .addresses = addresses};
    unsigned count = 0;
    for (unsigned done = 0; done < access->width; done += WORD_BYTES) {
        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            const uint64_t offset = access_address(access, lane) + done;
            addresses[lane] =
                frame + offset / WORD_BYTES * LINE_BYTES + lane * WORD_BYTES + offset % WORD_BYTES;
        }
        count += coalesce_any(&word, lines + count);
    }
    return count;
}

LaneMask coalesce_atomic_pass(const Access *access, LaneMask *lanes) {
    uint8_t table[TABLE_SLOTS] = {0};  // One more than a lane.
    LaneMask pass = 0;
    FOR_EACH_BIT (lane, *lanes) {
        const uint64_t address = access_address(access, (unsigned)lane);
        unsigned slot = table_slot(address);
        while (table[slot] && access_address(access, table[slot] - 1U) != address)
            slot = (slot + 1) % TABLE_SLOTS;
        if (table[slot]) continue;
        table[slot] = (uint8_t)(lane + 1);
        pass |= 1U << lane;
    }
    *lanes &= ~pass;
    return pass;
}
