// Most shared loads read what was written before the block's last barrier, and nothing writes there
// again before its next. So they are only listed, and reach their cells only if a store comes near.
#include <string.h>

#include "check/sanitizer/inspection.h"

enum { PATCH_BYTES = 128, MOST_QUIET_LOADS = 2048 };

// Times are plus 1, so that 0 is never.
typedef struct Patch {
    uint32_t written, read;
    uint32_t restless;  // For each word that a cp.async is writing, and for any flag.
} Patch;

typedef struct QuietLoad {
    Stamp stamp;
    LaneMask lanes;
    uint32_t width;
    uint32_t addresses[WARP_LANES];
} QuietLoad;

bool quiet_start_block(const Launch *launch, QuietLoads *quiet) {
    const size_t bytes = (launch->bounds.shared_bytes / PATCH_BYTES + 1) * sizeof(Patch);
    if (!quiet->patches && !(quiet->patches = malloc(bytes))) return false;
    memset(quiet->patches, 0, bytes);
    quiet->list.count = quiet->settled = 0;
    return true;
}

void quiet_settle(BlockRecord *block) {
    block->quiet.settled = block->order.now;
    block->quiet.list.count = 0;
}

static void play(BlockRecord *block) {
    VEC_FOR_EACH (load, &block->quiet.list) {
        Stamp stamp = load->stamp;
        const unsigned bytes = (unsigned)low_mask(min_u32(load->width, CELL_BYTES));
        FOR_EACH_BIT (lane, load->lanes) {
            const uint32_t address = load->addresses[lane];
            stamp.thread = load->stamp.thread + lane;
            stamp.bytes = bytes << address % CELL_BYTES;
            for (unsigned at = 0; at < load->width; at += CELL_BYTES)
                cell_add_read(shared_cell(block, address + at), stamp);
        }
    }
    block->quiet.list.count = 0;
}

bool quiet_list_load(BlockRecord *block, const Access *access, Stamp stamp) {
    QuietLoads *quiet = &block->quiet;
    const Outermost outer = outermost_of(access);
    Patch *first = &quiet->patches[outer.lowest / PATCH_BYTES],
          *last = &quiet->patches[outer.highest / PATCH_BYTES];
    for (const Patch *patch = first; patch <= last; patch++)
        if (patch->written > quiet->settled || patch->restless) return false;
    if (quiet->list.count == MOST_QUIET_LOADS) play(block);
    if (!vec_reserve(&quiet->list, quiet->list.count + 1)) return false;
    for (Patch *patch = first; patch <= last; patch++) patch->read = stamp.time + 1U;
    QuietLoad *load = &quiet->list.items[quiet->list.count++];
    load->stamp = stamp;
    load->lanes = access->lanes;
    load->width = access->width;
    if (access->pattern == PATTERN_SCATTERED) {
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            load->addresses[lane] = (uint32_t)access->addresses[lane];
    } else {
        const uint32_t step = access->pattern == PATTERN_CONTIGUOUS ? access->width : 0;
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            load->addresses[lane] = (uint32_t)access->base + lane * step;
    }
    return true;
}

void quiet_note_write(BlockRecord *block, const Access *access) {
    QuietLoads *quiet = &block->quiet;
    const Outermost outer = outermost_of(access);
    bool was_read = false;
    for (size_t i = outer.lowest / PATCH_BYTES; i <= outer.highest / PATCH_BYTES; i++) {
        was_read |= quiet->patches[i].read > quiet->settled;
        quiet->patches[i].written = block->order.now + 1;
    }
    if (was_read) play(block);
}

void quiet_note_restless(BlockRecord *block, uint64_t address, int change) {
    Patch *patch = &block->quiet.patches[address / PATCH_BYTES];
    patch->restless += (uint32_t)change;
    patch->written = block->order.now + 1;
}
