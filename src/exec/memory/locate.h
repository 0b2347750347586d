// From the addresses of a warp's lanes to places on the host, with every check. For *.simd.c files.
//
// Nearly every access has all its lanes in one region or window, so they are checked together, as
// 32-bit offsets. Whatever that cannot vouch for goes lane by lane, which also finds the faults.
#pragma once

#include "base/simd.h"
#include "exec/memory/lanes.h"
#include "exec/memory/target.h"
#include "exec/warp/actions.h"

#define MOST_WINDOW_BYTES (2 * GIB)

// Takes the next access of the step, for `lanes` or, if the address is generic, for those of them
// that are in one space. False on a fault.
#define locate SIMD_NAME(locate)
bool locate(ExecWarp *warp, const Op *op, LaneMask lanes, Target *target);

// The same for where a copy puts its data, in shared memory.
#define locate_copy SIMD_NAME(locate_copy)
bool locate_copy(ExecWarp *warp, const Op *op, const uint32_t *offsets, LaneMask lanes,
                 Target *target);

LANES_INLINE bool all_fit(Vector offsets, LaneMask lanes, unsigned width, uint32_t bytes) {
    EACH_PART offsets.parts[part] =
        (offsets.parts[part] & (width - 1)) | (Part)(offsets.parts[part] > bytes - width);
    return bytes >= width && !(vector_having(offsets, ~0U) & lanes);
}

LANES_INLINE void place_scattered(Vector offsets, unsigned width, Window window,
                                  uint64_t *addresses, Target *target) {
    const Vector before = vector_before(offsets), zeros = vector_splat(0);
    const LaneMask followers = target->lanes << 1;
    Vector changes, apart;
    EACH_PART {
        changes.parts[part] = offsets.parts[part] ^ before.parts[part];
        apart.parts[part] = ((offsets.parts[part] - before.parts[part]) & ~width) |
                            (changes.parts[part] & -LINE_BYTES);
    }
    vector_store(addresses, vector_add_wide(vector_zip(offsets, zeros, 0), window.address));
    vector_store(addresses + WARP_LANES / 2,
                 vector_add_wide(vector_zip(offsets, zeros, 1), window.address));
    target->access->pattern = PATTERN_SCATTERED;
    target->access->joins = ~vector_differ(apart, zeros) & followers;
    target->access->addresses = addresses;
    target->places =
        (Places){.base = (uintptr_t)window.host - window.address,
                 .offsets = addresses,
                 .leaders = target->lanes & (vector_having(changes, -HOST_CACHE_LINE) | ~followers),
                 .pattern = PATTERN_SCATTERED};
}

LANES_INLINE bool fits(uint32_t start, unsigned width, unsigned count, Window window) {
    return !(start & (width - 1)) && (uint64_t)start + (uint64_t)count * width <= window.bytes;
}

LANES_INLINE void place_regular(Pattern pattern, uint32_t start, Window window, Target *target) {
    target->access->pattern = (uint8_t)pattern;
    target->access->base = window.address + start;
    target->places = (Places){.base = (uintptr_t)window.host + start, .pattern = (uint8_t)pattern};
}

// `leading` is the first lane's offset. False if any lane is out of the window or misaligned.
LANES_INLINE bool place_in_window(Vector offsets, uint32_t leading, unsigned width, Window window,
                                  uint64_t *addresses, Target *target) {
    const LaneMask lanes = target->lanes;
    const uint32_t start = leading - lowest_bit(lanes) * width;
    // A contiguous row is read whole, so its idle lanes must be in the window too.
    if (!(vector_differ(offsets, vector_ramp(start, width)) & lanes) && lanes & (lanes - 1) &&
        LIKELY(fits(start, width, WARP_LANES, window))) {
        place_regular(PATTERN_CONTIGUOUS, start, window, target);
    } else if (!(vector_differ(offsets, vector_splat(leading)) & lanes)) {
        if (UNLIKELY(!fits(leading, width, 1, window))) return false;
        place_regular(PATTERN_BROADCAST, leading, window, target);
    } else {
        if (UNLIKELY(!all_fit(offsets, lanes, width, window.bytes))) return false;
        place_scattered(offsets, width, window, addresses, target);
    }
    return true;
}

// Each lane's address is `term` more than its word.
LANES_INLINE bool place_words(const uint32_t *words, uint32_t term, unsigned width, Window window,
                              uint64_t *addresses, Target *target) {
    return place_in_window(vector_add(vector_load(words), term),
                           words[lowest_bit(target->lanes)] + term, width, window, addresses,
                           target);
}

// Of a very large region, only the part around the address. False if there is none to be had.
LANES_INLINE bool window_around(const Region *region, uint64_t address, Window *window) {
    if (UNLIKELY(!region || region->address % LINE_BYTES != 0)) return false;
    *window = (Window){region->host, region->address, (uint32_t)region->bytes};
    if (LIKELY(region->bytes <= MOST_WINDOW_BYTES)) return true;
    const uint64_t into = min_u64(address - region->address, region->bytes);
    const uint64_t skipped = into < GIB ? 0 : (into - GIB) & -(uint64_t)LINE_BYTES;
    *window = (Window){region->host + skipped, region->address + skipped,
                       (uint32_t)min_u64(region->bytes - skipped, MOST_WINDOW_BYTES)};
    return true;
}

// The lanes' offsets in the window, given 64-bit values that lack `term`. False if any is far off.
LANES_INLINE bool offsets_of_wide(const uint64_t *values, uint64_t term, LaneMask lanes,
                                  Vector *offsets) {
    const VectorPair halves =
        vector_unzip(vector_add_wide(vector_load(values), term),
                     vector_add_wide(vector_load(values + WARP_LANES / 2), term));
    *offsets = halves.even;
    return !(vector_having(halves.odd, ~0U) & lanes);
}

// The same from indexes. Sums are kept between -2 and 4 GiB, so none wraps round into a window.
LANES_INLINE bool offsets_of_indexes(const uint32_t *indexes, unsigned shift, uint64_t term,
                                     LaneMask lanes, Vector *offsets) {
    const Vector words = vector_load(indexes);
    EACH_PART offsets->parts[part] = (words.parts[part] << shift) + (uint32_t)term;
    return (int64_t)term == (int32_t)term && !(vector_having(words, ~(INT32_MAX >> shift)) & lanes);
}

LANES_INLINE bool is_zero(Part part) {
#if defined(__AVX512F__)
    return !_mm512_test_epi32_mask((__m512i)part, (__m512i)part);
#elif defined(__AVX2__)
    return _mm256_testz_si256((__m256i)part, (__m256i)part);
#else
    return !(((WidePart)part)[0] | ((WidePart)part)[1]);
#endif
}

// Whether each of a whole warp's values is `step` more than the one before.
LANES_INLINE bool has_step(const void *values, bool are_wide, uint32_t step) {
#define WIDE_RAMP(i) (i) % 2 ? 0 : (i) / 2
    Part differences = {0};
    if (are_wide) {
        UNROLLED for (size_t part = 0; part < (size_t)2 * PARTS; part++) {
            const Part ramp =
                ((Part){PART_OF(WIDE_RAMP)} + (Part)((WidePart){0} + part * PART_LANES / 2)) * step;
            differences |=
                (Part)((WidePart)part_load(values, part) - *(const uint64_t *)values) ^ ramp;
        }
    } else {
        const Vector ramp = vector_ramp(0, step);
        EACH_PART differences |=
            (part_load(values, part) - *(const uint32_t *)values) ^ ramp.parts[part];
    }
    return is_zero(differences);
}

// The commonest accesses are a base and a stride: a whole warp's, contiguous or to one address.
// This gives their pattern and their first address, and takes any other to be scattered.
LANES_INLINE Pattern find_stride(const void *values, AddressForm form, unsigned shift,
                                 uint64_t term, unsigned width, uint64_t *address) {
    const bool are_wide = form == IN_GLOBAL;
    const uint64_t first = are_wide ? *(const uint64_t *)values : *(const uint32_t *)values;
    if (form != IN_GLOBAL_ARRAY) shift = 0;
    *address = form == IN_SHARED ? (uint32_t)(first + term) : (first << shift) + term;
    if (UNLIKELY(*address & (width - 1) ||
                 (!are_wide && first > INT32_MAX - LINE_BYTES * SECTOR_BYTES)))
        return PATTERN_SCATTERED;
    if (has_step(values, are_wide, width >> shift))
        return width >> shift ? PATTERN_CONTIGUOUS : PATTERN_BROADCAST;
    return has_step(values, are_wide, 0) ? PATTERN_BROADCAST : PATTERN_SCATTERED;
}

// Each lane's address is `term` more than its value, or its index shifted.
LANES_INLINE bool place_global(const ExecWarp *warp, const void *values, bool is_indexed,
                               unsigned shift, uint64_t term, unsigned width, uint64_t *addresses,
                               Target *target) {
    const LaneMask lanes = target->lanes;
    const unsigned first = lowest_bit(lanes);
    const uint64_t leading =
        term + (is_indexed ? (uint64_t)((const uint32_t *)values)[first] << shift
                           : ((const uint64_t *)values)[first]);
    const Region *region = region_near(warp->sm->bounds.memory, leading);
    Window window;
    Vector offsets;
    if (UNLIKELY(!window_around(region, leading, &window))) return false;
    term -= window.address;
    if (UNLIKELY(!(is_indexed ? offsets_of_indexes(values, shift, term, lanes, &offsets)
                              : offsets_of_wide(values, term, lanes, &offsets)) ||
                 !place_in_window(offsets, (uint32_t)(leading - window.address), width, window,
                                  addresses, target)))
        return false;
    target->regions = region->filter;
    target->access->allocation = region_allocation(region, leading);
    return true;
}

// What a global op adds to every lane's address.
LANES_INLINE uint64_t common_term(const ExecWarp *warp, const Op *op) {
    return *(const uint64_t *)operand_at(warp->banks, op->uniform) + (uint64_t)op->offset;
}

// For an op whose form is known. The target has its lanes and room for an access.
LANES_INLINE bool place_form(const ExecWarp *warp, const Op *op, AddressForm form, unsigned width,
                             uint64_t *addresses, Target *target) {
    const void *values = operand_at(warp->banks, op->address);
    return form == IN_SHARED
               ? place_words(values, (uint32_t)op->offset, width, window_of(warp, IR_SHARED),
                             addresses, target)
               : place_global(warp, values, form == IN_GLOBAL_ARRAY, op->memory.index_shift,
                              common_term(warp, op), width, addresses, target);
}

// The same for a whole warp. False unless find_stride knows its access.
LANES_INLINE bool place_by_stride(const ExecWarp *warp, const Op *op, AddressForm form,
                                  unsigned width, Target *target) {
    uint64_t address;
    const Pattern pattern = find_stride(
        operand_at(warp->banks, op->address), form, op->memory.index_shift,
        form == IN_SHARED ? (uint64_t)op->offset : common_term(warp, op), width, &address);
    if (pattern == PATTERN_SCATTERED) return false;
    const uint64_t bytes = pattern == PATTERN_CONTIGUOUS ? (uint64_t)WARP_LANES * width : width;
    char *host;
    if (form == IN_SHARED) {
        if (UNLIKELY(address + bytes > warp->sm->bounds.shared_bytes)) return false;
        host = warp->shared + address;
    } else {
        const Region *region = region_near(warp->sm->bounds.memory, address);
        if (UNLIKELY(!region_holds(region, address, bytes))) return false;
        host = region_host(region, address);
        target->regions = region->filter;
        target->access->allocation = region_allocation(region, address);
    }
    target->access->pattern = (uint8_t)pattern;
    target->access->base = address;
    target->places = (Places){.base = (uintptr_t)host, .pattern = (uint8_t)pattern};
    return true;
}

// Takes the step's one access, for an op whose form is known. If it is scattered, `addresses` gets
// them. False, having taken nothing, if the op must go through `locate`.
LANES_INLINE bool locate_at_once(ExecWarp *warp, const Op *op, AddressForm form, LaneMask lanes,
                                 unsigned width, uint64_t *addresses, Target *target) {
    *target = (Target){.lanes = lanes,
                       .space = form == IN_SHARED ? IR_SHARED : IR_GLOBAL,
                       .access = warp->sm->desk->accesses};
    *target->access = op->access;
    target->access->lanes = lanes;
    if (!(lanes == ALL_LANES && place_by_stride(warp, op, form, width, target)) &&
        UNLIKELY(!place_form(warp, op, form, width, addresses, target)))
        return false;
    warp->sm->effect->access_count = 1;
    return true;
}

// The lanes that give addresses.
LANES_INLINE LaneMask addressing(const Op *op, LaneMask lanes) {
    enum { MATRIX_ROWS = 8 };
    return op->memory.matrices ? lanes & (LaneMask)low_mask(op->memory.matrices * MATRIX_ROWS)
                               : lanes;
}

// Defines an action for each form that is known, from an inline function that takes it.
#define DEFINE_FORMS(name, function, ...)                                     \
    static bool name##_global(ExecWarp *warp, const Op *op, LaneMask lanes) { \
        return function(warp, op, lanes, IN_GLOBAL, __VA_ARGS__);             \
    }                                                                         \
    static bool name##_array(ExecWarp *warp, const Op *op, LaneMask lanes) {  \
        return function(warp, op, lanes, IN_GLOBAL_ARRAY, __VA_ARGS__);       \
    }                                                                         \
    static bool name##_shared(ExecWarp *warp, const Op *op, LaneMask lanes) { \
        return function(warp, op, lanes, IN_SHARED, __VA_ARGS__);             \
    }                                                                         \
    static Action name##_shared
#define LIST_FORMS(anywhere, name) \
    { anywhere, name##_global, name##_array, name##_shared }
