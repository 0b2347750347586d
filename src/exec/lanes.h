// Moving a warp's data between registers, a packed row of lanes, and memory. For *.simd.c files.
//
// A row holds each lane's bytes one after another, as a contiguous access finds them in memory.
#pragma once

#include <string.h>

#include "exec/state.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#define LANES_INLINE static inline __attribute__((always_inline))
#define EACH_LANE for (unsigned lane = 0; lane < WARP_LANES; lane++)

enum { ROW_BYTES = WARP_LANES * SECTOR_BYTES };

#define FOUR_BITS(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
static const _Alignas(64) LaneMask lane_bits[WARP_LANES] = {
    FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
    FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

// The lanes whose word is not zero.
LANES_INLINE LaneMask lanes_nonzero(const uint32_t *words) {
    LaneMask mask = 0;
#if defined(__AVX512F__)
    for (unsigned i = 0; i < WARP_LANES; i += 16) {
        const __m512i part = _mm512_loadu_si512(words + i);
        mask |= (LaneMask)_mm512_test_epi32_mask(part, part) << i;
    }
#elif defined(__AVX2__)
    for (unsigned i = 0; i < WARP_LANES; i += 8) {
        const __m256i zeros = _mm256_cmpeq_epi32(_mm256_loadu_si256((const __m256i *)(words + i)),
                                                 _mm256_setzero_si256());
        mask |= (LaneMask)_mm256_movemask_ps(_mm256_castsi256_ps(zeros)) << i;
    }
    mask = ~mask;
#else
    EACH_LANE mask |= lane_bits[lane] & -(LaneMask)(words[lane] != 0);
#endif
    return mask;
}

// Writes nothing but `lanes` into registers. It may rewrite the others with what they held.
LANES_INLINE void lanes_blend_words(uint32_t *restrict to, const uint32_t *restrict from,
                                    LaneMask lanes) {
    if (LIKELY(lanes == ALL_LANES)) {
        memcpy(to, from, WARP_LANES * sizeof *to);
        return;
    }
    EACH_LANE to[lane] ^= (to[lane] ^ from[lane]) & -(uint32_t)((lanes & lane_bits[lane]) != 0);
}

LANES_INLINE void lanes_blend_wide(uint64_t *restrict to, const uint64_t *restrict from,
                                   LaneMask lanes) {
    if (LIKELY(lanes == ALL_LANES))
        memcpy(to, from, WARP_LANES * sizeof *to);
    else
        EACH_LANE to[lane] ^= (to[lane] ^ from[lane]) & -(uint64_t)((lanes & lane_bits[lane]) != 0);
}

LANES_INLINE uint32_t narrow_element(const char *at, unsigned bytes, bool is_signed) {
    if (bytes == 1) return is_signed ? (uint32_t) * (const int8_t *)at : *(const uint8_t *)at;
    if (bytes == 2) return is_signed ? (uint32_t) * (const int16_t *)at : *(const uint16_t *)at;
    return *(const uint32_t *)at;
}

// Lane i's elements are at `row` + i * `stride`.
LANES_INLINE void unpack_shape(ExecWarp *warp, const Op *op, LaneMask lanes, const char *row,
                               size_t stride, unsigned bytes, unsigned count) {
    for (unsigned i = 0; i < count; i++, row += bytes) {
        if (bytes == sizeof(uint64_t)) {
            _Alignas(64) uint64_t values[WARP_LANES];
            EACH_LANE values[lane] = *(const uint64_t *)(row + lane * stride);
            lanes_blend_wide(warp_operand(warp, op, i), values, lanes);
            continue;
        }
        _Alignas(64) uint32_t values[WARP_LANES];
        if (bytes < sizeof(uint32_t) && op->memory.is_signed)
            EACH_LANE values[lane] = narrow_element(row + lane * stride, bytes, true);
        else
            EACH_LANE values[lane] = narrow_element(row + lane * stride, bytes, false);
        lanes_blend_words(warp_operand(warp, op, i), values, lanes);
    }
}

// Written so that compilers see one transposition, which they do with shuffles.
LANES_INLINE void unpack_words(ExecWarp *warp, const Op *op, LaneMask lanes,
                               const uint32_t *restrict row, unsigned count) {
    _Alignas(64) uint32_t a[WARP_LANES], b[WARP_LANES], c[WARP_LANES], d[WARP_LANES];
    EACH_LANE {
        a[lane] = row[lane * count];
        b[lane] = row[lane * count + 1];
        if (count == 2) continue;
        c[lane] = row[lane * count + 2];
        d[lane] = row[lane * count + 3];
    }
    lanes_blend_words(warp_operand(warp, op, 0), a, lanes);
    lanes_blend_words(warp_operand(warp, op, 1), b, lanes);
    if (count == 2) return;
    lanes_blend_words(warp_operand(warp, op, 2), c, lanes);
    lanes_blend_words(warp_operand(warp, op, 3), d, lanes);
}

#define SHAPE(bytes, count) ((bytes) << 4 | (count))

// From a row to a load's destinations.
LANES_INLINE void lanes_unpack(ExecWarp *warp, const Op *op, LaneMask lanes, const char *row) {
    const unsigned bytes = op->memory.element_bytes, count = op->memory.count;
    const uint32_t *words = (const uint32_t *)row;
    switch (SHAPE(bytes, count)) {
        case SHAPE(4, 1): lanes_blend_words(warp_operand(warp, op, 0), words, lanes); break;
        case SHAPE(4, 2): unpack_words(warp, op, lanes, words, 2); break;
        case SHAPE(4, 4): unpack_words(warp, op, lanes, words, 4); break;
        case SHAPE(8, 1): unpack_shape(warp, op, lanes, row, 8, 8, 1); break;
        case SHAPE(2, 1): unpack_shape(warp, op, lanes, row, 2, 2, 1); break;
        case SHAPE(1, 1): unpack_shape(warp, op, lanes, row, 1, 1, 1); break;
        case SHAPE(16, 1):
            // Eight lanes' rows of a matrix are the 32 words of one register.
            for (unsigned i = 0; i < op->memory.matrices; i++)
                lanes_blend_words(warp_operand(warp, op, i), words + (size_t)i * WARP_LANES, lanes);
            break;
        default: unpack_shape(warp, op, lanes, row, (size_t)bytes * count, bytes, count); break;
    }
}

LANES_INLINE void lanes_broadcast(ExecWarp *warp, const Op *op, LaneMask lanes, const char *data) {
    if (op->memory.element_bytes == sizeof(uint32_t))
        unpack_shape(warp, op, lanes, data, 0, sizeof(uint32_t), op->memory.count);
    else
        unpack_shape(warp, op, lanes, data, 0, op->memory.element_bytes, op->memory.count);
}

LANES_INLINE void pack_shape(const ExecWarp *warp, const Op *op, unsigned first, char *restrict row,
                             size_t bytes, size_t count) {
    const size_t lane_bytes = max_u64(bytes, sizeof(uint32_t));
    for (unsigned i = 0; i < count; i++) {
        const char *restrict values = warp_source(warp, op, first + i);
        EACH_LANE memcpy(row + (lane * count + i) * bytes, values + lane * lane_bytes, bytes);
    }
}

LANES_INLINE void pack_quads(uint32_t *restrict row, const uint32_t *restrict a,
                             const uint32_t *restrict b, const uint32_t *restrict c,
                             const uint32_t *restrict d) {
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        row[4 * lane] = a[lane];
        row[4 * lane + 1] = b[lane];
        row[4 * lane + 2] = c[lane];
        row[4 * lane + 3] = d[lane];
    }
}

// From an op's sources, from `first` on, to a row.
LANES_INLINE void lanes_pack(const ExecWarp *warp, const Op *op, unsigned first, char *row) {
    const unsigned bytes = op->memory.element_bytes, count = op->memory.count;
    switch (SHAPE(bytes, count)) {
        case SHAPE(4, 1):
            memcpy(row, warp_source(warp, op, first), WARP_LANES * sizeof(uint32_t));
            break;
        case SHAPE(8, 1):
            memcpy(row, warp_source(warp, op, first), WARP_LANES * sizeof(uint64_t));
            break;
        case SHAPE(4, 2): pack_shape(warp, op, first, row, 4, 2); break;
        case SHAPE(2, 1): pack_shape(warp, op, first, row, 2, 1); break;
        case SHAPE(1, 1): pack_shape(warp, op, first, row, 1, 1); break;
        case SHAPE(4, 4):
            pack_quads((uint32_t *)row, warp_words(warp, op, first),
                       warp_words(warp, op, first + 1), warp_words(warp, op, first + 2),
                       warp_words(warp, op, first + 3));
            break;
        case SHAPE(16, 1):
            for (size_t i = 0; i < op->memory.matrices; i++)
                memcpy(row + i * LINE_BYTES, warp_source(warp, op, first + i), LINE_BYTES);
            break;
        default: pack_shape(warp, op, first, row, bytes, count); break;
    }
}

LANES_INLINE void move_bytes(char *in_row, char *in_memory, size_t bytes, bool stores) {
    memcpy(stores ? in_memory : in_row, stores ? in_row : in_memory, bytes);
}

LANES_INLINE void move_width(const Places *places, LaneMask lanes, char *row, size_t width,
                             bool stores) {
    if (places->pattern == PATTERN_SCATTERED && lanes == ALL_LANES) {
#pragma GCC unroll 8
        EACH_LANE move_bytes(row + lane * width, places->hosts[lane], width, stores);
    } else if (places->pattern == PATTERN_CONTIGUOUS && lanes == ALL_LANES) {
        move_bytes(row, places->base, WARP_LANES * width, stores);
    } else {
        FOR_EACH_BIT (lane, lanes)
            move_bytes(row + lane * width, places_host(places, lane, width), width, stores);
    }
}

// Between a row and memory. Where stores collide, the highest lane wins.
LANES_INLINE void lanes_move(const Places *places, LaneMask lanes, char *row, unsigned width,
                             bool stores) {
    if (LIKELY(width == 4)) {
        move_width(places, lanes, row, 4, stores);
    } else if (places->interleaved && width > 4) {
        FOR_EACH_BIT (lane, lanes) {
            for (size_t word = 0; word < width / 4; word++)
                move_bytes(row + lane * width + word * 4, places->hosts[lane] + word * LINE_BYTES,
                           4, stores);
        }
    } else {
        switch (width) {
            case 1: move_width(places, lanes, row, 1, stores); break;
            case 2: move_width(places, lanes, row, 2, stores); break;
            case 8: move_width(places, lanes, row, 8, stores); break;
            case 16: move_width(places, lanes, row, 16, stores); break;
            default: move_width(places, lanes, row, SECTOR_BYTES, stores); break;
        }
    }
}
