// From the addresses of a warp's lanes to places on the host, with every check. For *.simd.c files.
//
// Nearly every access has all its lanes in one region or window, so they are checked together, as
// 32-bit offsets. Whatever that cannot vouch for goes lane by lane, which also finds the faults.
#pragma once

#include "exec/lanes.h"
#include "ptx/addresses.h"

typedef struct Target {
    Places *places;  // The caller provides them.
    LaneMask lanes;
    PtxSpace space;
    uint64_t regions;  // Their filter bits.
    Access *access;    // The caller sets its `op`.
} Target;

// Gives the access the L2 priority of the cache policy that is the op's last source.
// Its first lane decides for all.
void apply_cache_policy(const ExecWarp *warp, const Op *op, unsigned address_source,
                        Access *access);

// locate.c: scatters the lanes, whose addresses are in `addresses`. False on a fault.
bool locate_each_lane(ExecWarp *warp, const Op *op, unsigned width, uint64_t *addresses,
                      Target *target);

typedef struct Window {
    char *host;
    uint64_t address;
    uint32_t bytes;
} Window;

// Of any space but global and generic. Local memory has no one `host`.
static inline Window window_of(const ExecWarp *warp, PtxSpace space) {
    if (LIKELY(space == PTX_SHARED))
        return (Window){warp->shared, 0, warp->sm->bounds.shared_bytes};
    Launch *launch = warp->sm->launch;
    const Allocation *constants = launch->program->constants;
    if (space == PTX_KERNEL_PARAMETER)
        return (Window){launch->parameters, 0,
                        (uint32_t)round_up(launch->kernel->parameter_bytes, 16)};
    if (space != PTX_CONSTANT) return (Window){NULL, 0, warp->sm->bounds.local_bytes};
    if (!constants) return (Window){0};
    return (Window){constants->host, 0, (uint32_t)round_up(constants->bytes, MEMORY_ALIGNMENT)};
}

LANES_INLINE Pattern pattern_of(const uint32_t *offsets, LaneMask lanes, unsigned width) {
    const unsigned first = lowest_bit(lanes);
    const uint32_t leading = offsets[first], start = leading - first * width;
    _Alignas(64) uint32_t off_line[WARP_LANES], off_point[WARP_LANES];
    EACH_LANE {
        off_line[lane] = offsets[lane] ^ (start + lane * width);
        off_point[lane] = offsets[lane] ^ leading;
    }
    if (!(lanes_nonzero(off_point) & lanes)) return PATTERN_BROADCAST;
    return lanes_nonzero(off_line) & lanes ? PATTERN_SCATTERED : PATTERN_CONTIGUOUS;
}

LANES_INLINE bool all_fit(const uint32_t *offsets, LaneMask lanes, unsigned width, uint32_t bytes) {
    _Alignas(64) uint32_t bad[WARP_LANES];
    EACH_LANE bad[lane] = (offsets[lane] & (width - 1)) | (offsets[lane] > bytes - width);
    return bytes >= width && !(lanes_nonzero(bad) & lanes);
}

LANES_INLINE LaneMask joins_of(const uint32_t *offsets, unsigned width) {
    _Alignas(64) uint32_t before[WARP_LANES], apart[WARP_LANES];
#if defined(__AVX512F__)
    const __m512i low = _mm512_loadu_si512(offsets), high = _mm512_loadu_si512(offsets + 16);
    _mm512_store_si512(before, _mm512_alignr_epi32(low, low, 15));
    _mm512_store_si512(before + 16, _mm512_alignr_epi32(high, low, 15));
#else
    before[0] = 0;
    memcpy(before + 1, offsets, sizeof before - sizeof *before);
#endif
    EACH_LANE apart[lane] =
        ((offsets[lane] - before[lane]) & ~width) | (offsets[lane] ^ before[lane]) / LINE_BYTES;
    return ~lanes_nonzero(apart) & ~1U;
}

LANES_INLINE void place_in_local(const ExecWarp *warp, const uint32_t *restrict offsets,
                                 unsigned width, Places *restrict places, uint32_t leading) {
    places->interleaved = true;
    if (places->pattern == PATTERN_BROADCAST && width == sizeof(uint32_t)) {
        places->pattern = PATTERN_CONTIGUOUS;
        places->base = warp_local(warp, 0, leading);
        return;
    }
    const uintptr_t local = (uintptr_t)warp_local(warp, 0, 0);
    places->pattern = PATTERN_SCATTERED;
    EACH_LANE places->hosts[lane] = (char *)(local + (uint64_t)(offsets[lane] & ~3U) * WARP_LANES +
                                             (offsets[lane] & 3) + lane * 4);
}

// False if any lane is out of the window or misaligned.
LANES_INLINE bool place_in_window(const ExecWarp *warp, const uint32_t *restrict offsets,
                                  unsigned width, Window window, uint64_t *restrict addresses,
                                  Target *restrict target) {
    const unsigned first = lowest_bit(target->lanes);
    Pattern pattern = pattern_of(offsets, target->lanes, width);
    const bool contiguous = pattern == PATTERN_CONTIGUOUS;
    const uint32_t start = offsets[first] - (contiguous ? first * width : 0);
    // A contiguous row is read whole, so its idle lanes must be in the window too.
    if (pattern == PATTERN_SCATTERED || start & (width - 1) ||
        (uint64_t)start + (contiguous ? WARP_LANES * width : width) > window.bytes) {
        if (!all_fit(offsets, target->lanes, width, window.bytes)) return false;
        pattern = PATTERN_SCATTERED;
        EACH_LANE addresses[lane] = window.address + offsets[lane];
        target->access->joins = target->places->joins = joins_of(offsets, width) & target->lanes
                                                                                       << 1;
    }
    target->access->pattern = (uint8_t)(target->places->pattern = pattern);
    target->access->base = window.address + start;
    if (UNLIKELY(!window.host))
        place_in_local(warp, offsets, width, target->places, start);
    else if (pattern == PATTERN_SCATTERED)
        EACH_LANE target->places->hosts[lane] = (char *)((uintptr_t)window.host + offsets[lane]);
    else
        target->places->base = window.host + start;
    return true;
}

// The low halves of the addresses less `start`, and the lanes whose high halves are not zero.
LANES_INLINE LaneMask offsets_from(const uint64_t *restrict addresses, uint64_t start,
                                   uint32_t *restrict offsets) {
    _Alignas(64) uint32_t high[WARP_LANES];
    EACH_LANE {
        offsets[lane] = (uint32_t)(addresses[lane] - start);
        high[lane] = (uint32_t)((addresses[lane] - start) >> 32);
    }
    return lanes_nonzero(high);
}

LANES_INLINE bool locate_global(ExecWarp *warp, const Op *op, const uint64_t *bases, unsigned width,
                                uint64_t *addresses, Target *target) {
    const uint64_t leading = bases[lowest_bit(target->lanes)] + (uint64_t)op->offset;
    const Region *region = region_near(warp->sm->bounds.memory, leading);
    if (LIKELY(region_holds(region, leading, width) && region->address % LINE_BYTES == 0)) {
        // Of a very large region, only the part around the leading lane.
        const uint64_t into = leading - region->address;
        const uint64_t skipped = into < 2 * GIB ? 0 : (into - GIB) & ~(GIB - 1);
        const Window window = {region->host + skipped, region->address + skipped,
                               (uint32_t)min_u64(region->bytes - skipped, 3 * GIB)};
        _Alignas(64) uint32_t offsets[WARP_LANES];
        target->regions = region->filter;
        target->access->allocation = region_allocation(region, leading);
        if (LIKELY(!(offsets_from(bases, window.address - (uint64_t)op->offset, offsets) &
                     target->lanes) &&
                   place_in_window(warp, offsets, width, window, addresses, target)))
            return true;
    }
    EACH_LANE addresses[lane] = bases[lane] + (uint64_t)op->offset;
    return locate_each_lane(warp, op, width, addresses, target);
}

LANES_INLINE bool locate_offsets(ExecWarp *warp, const Op *op, PtxSpace space,
                                 const uint32_t *offsets, unsigned width, uint64_t *addresses,
                                 Target *target) {
    const Window window = window_of(warp, space);
    if (LIKELY(place_in_window(warp, offsets, width, window, addresses, target))) return true;
    EACH_LANE addresses[lane] = offsets[lane];
    return locate_each_lane(warp, op, width, addresses, target);
}

// The space of the first of `lanes`, and those of them that are in it.
LANES_INLINE void split_generic(const uint64_t *bases, int64_t offset, uint32_t *offsets,
                                Target *target) {
    static const PtxSpace windows[] = {PTX_SHARED, PTX_LOCAL, PTX_KERNEL_PARAMETER, PTX_GLOBAL};
    _Alignas(64) uint32_t which[WARP_LANES], other[WARP_LANES];
    EACH_LANE {
        const uint64_t address = bases[lane] + (uint64_t)offset - SHARED_WINDOW;
        offsets[lane] = (uint32_t)address;
        which[lane] = min_u32((uint32_t)(address >> 32), COUNT_OF(windows) - 1);
    }
    const uint32_t leading = which[lowest_bit(target->lanes)];
    EACH_LANE other[lane] = which[lane] ^ leading;
    target->space = windows[leading];
    target->lanes &= ~lanes_nonzero(other);
}

// Takes the next access of the step, for `lanes` or, if the address is generic, for those of them
// that are in one space. False on a fault.
LANES_INLINE bool locate(ExecWarp *warp, const Op *op, PtxSpace space, unsigned source,
                         int64_t offset, LaneMask lanes, Target *target) {
    static const uint8_t path_spaces[] = {SPACE_GLOBAL,   SPACE_SHARED,   SPACE_LOCAL,
                                          SPACE_CONSTANT, SPACE_CONSTANT, SPACE_LOCAL};
    const unsigned width = ir_access_bytes(&op->memory);
    const void *bases = warp_source(warp, op, source);
    uint64_t *addresses = warp->sm->desk->addresses[warp->sm->effect->access_count];
    _Alignas(64) uint32_t offsets[WARP_LANES];
    target->lanes = lanes;
    target->space = space;
    target->regions = 0;
    target->places->interleaved = false;
    target->places->joins = 0;
    if (UNLIKELY(space == PTX_GENERIC)) {
        split_generic(bases, offset, offsets, target);
        space = target->space;
    } else if (space != PTX_GLOBAL) {
        EACH_LANE offsets[lane] = ((const uint32_t *)bases)[lane] + (uint32_t)offset;
    }
    target->access = warp_new_access(warp);
    *target->access = (Access){.space = path_spaces[space],
                               .width = (uint8_t)width,
                               .policy = op->memory.policy,
                               .lanes = target->lanes,
                               .addresses = addresses};
    return space == PTX_GLOBAL ? locate_global(warp, op, bases, width, addresses, target)
                               : locate_offsets(warp, op, space, offsets, width, addresses, target);
}
