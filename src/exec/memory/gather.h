// From scattered places straight into vectors. For *.simd.c files.
//
// The host's own gathering instructions are slower, and so is a row: a wide read of it must wait
// for the narrow writes that made it.
#pragma once

#include "exec/memory/lanes.h"

enum { QUAD_BYTES = 16, QUADS_IN_VECTOR = sizeof(Vector) / QUAD_BYTES };

LANES_INLINE Vector gather_words(const Places *places) {
#define WORD_OF(i) *(const uint32_t *)scattered_host(places, part *PART_LANES + (i))
    Vector words;
    EACH_PART words.parts[part] = (Part){PART_OF(WORD_OF)};
    return words;
}

// The 16 bytes of each of eight lanes.
LANES_INLINE Vector gather_quads(const Places *places, size_t first_lane) {
#define HOST_OF(i) \
    ((const void *)scattered_host(places, first_lane + part * (PART_LANES / 4) + (i)))
    Vector quads;
    EACH_PART {
#if defined(__AVX512F__)
        __m512i all = _mm512_castsi128_si512(_mm_loadu_si128(HOST_OF(0)));
        all = _mm512_inserti32x4(all, _mm_loadu_si128(HOST_OF(1)), 1);
        all = _mm512_inserti32x4(all, _mm_loadu_si128(HOST_OF(2)), 2);
        quads.parts[part] = (Part)_mm512_inserti32x4(all, _mm_loadu_si128(HOST_OF(3)), 3);
#elif defined(__AVX2__)
        quads.parts[part] = (Part)_mm256_loadu2_m128i(HOST_OF(1), HOST_OF(0));
#else
        quads.parts[part] = part_load(HOST_OF(0), 0);
#endif
    }
    return quads;
}

// As load_pairs, for half of the warp.
LANES_INLINE VectorPair gather_pairs(const Places *places, size_t first_lane) {
    return vector_unzip(gather_quads(places, first_lane),
                        gather_quads(places, first_lane + QUADS_IN_VECTOR));
}

// Where each half of a warp stays within one line, as in a block 16 threads wide, those lines are
// read whole and their words picked out. False if it does not.
// NOLINTNEXTLINE(readability-non-const-parameter): only AVX-512 writes to it.
LANES_INLINE bool pick_words(uint32_t *to, const Places *places) {
#if defined(__AVX512F__)
    const Vector offsets =
        vector_unzip(vector_load(places->offsets), vector_load(places->offsets + WARP_LANES / 2))
            .even;
    Vector lines = offsets, words;
    EACH_PART lines.parts[part] ^= (uint32_t)places->offsets[part * PART_LANES];
    if (vector_having(lines, -(uint32_t)LINE_BYTES)) return false;
    EACH_PART {
        const char *line =
            (char *)places->base + (places->offsets[part * PART_LANES] & -(uint64_t)LINE_BYTES);
        words.parts[part] = (Part)_mm512_permutex2var_epi32((__m512i)part_load(line, 0),
                                                            (__m512i)(offsets.parts[part] >> 2),
                                                            (__m512i)part_load(line, 1));
    }
    vector_store(to, words);
    return true;
#else
    (void)to, (void)places;
    return false;
#endif
}

// From memory to one register. With `has_whole_lines`, all of each lane's line may be read.
LANES_INLINE void read_words(uint32_t *to, const Places *places, LaneMask lanes,
                             bool has_whole_lines) {
    const uint32_t *first = (const uint32_t *)places->base;
    if (places->pattern == PATTERN_CONTIGUOUS)
        vector_blend(to, vector_load(first), lanes);
    else if (places->pattern == PATTERN_BROADCAST)
        vector_blend(to, vector_splat(*first), lanes);
    else if (lanes != ALL_LANES)
        places_move_width(*places, lanes, (char *)to, sizeof *to, false);
    else if (!has_whole_lines || !pick_words(to, places))
        vector_store(to, gather_words(places));
}

// From places that are not contiguous to a load's destinations.
static OUT_OF_LINE void read_irregular(ExecWarp *warp, const Op *op, const Places *places,
                                       LaneMask lanes) {
    _Alignas(64) char row[ROW_BYTES];
    if (places->pattern == PATTERN_BROADCAST) {
        lanes_broadcast(warp, op, lanes, (const char *)places->base);
    } else if (shape_of(op) == SHAPE(4, 4) && lanes == ALL_LANES && !places->interleaved) {
        unpack_quads(warp, op, ALL_LANES, gather_pairs(places, 0),
                     gather_pairs(places, WARP_LANES / 2));
    } else {
        places_move(places, lanes, row, op->access.width, false);
        lanes_unpack(warp, op, lanes, row);
    }
}
