// A word for each of a warp's lanes, in the host's vector registers. For *.simd.c files.
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/bits.h"
#include "base/warp.h"

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#define LANES_INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")
#define EACH_LANE for (size_t lane = 0; lane < WARP_LANES; lane++)
#define EACH_PART UNROLLED for (size_t part = 0; part < PARTS; part++)

// PART_OF(f) lists f(i) for each lane of a part, which is as many as fit in one register.
#define FOUR_OF(f, first) f(first), f((first) + 1), f((first) + 2), f((first) + 3)
#if defined(__AVX512F__)
#define PART_LANES 16
#define PART_OF(f) FOUR_OF(f, 0), FOUR_OF(f, 4), FOUR_OF(f, 8), FOUR_OF(f, 12)
#elif defined(__AVX2__)
#define PART_LANES 8
#define PART_OF(f) FOUR_OF(f, 0), FOUR_OF(f, 4)
#else
#define PART_LANES 4
#define PART_OF(f) FOUR_OF(f, 0)
#endif

enum { PARTS = WARP_LANES / PART_LANES };

typedef uint32_t Part __attribute__((vector_size(PART_LANES * sizeof(uint32_t))));
typedef uint64_t WidePart __attribute__((vector_size(sizeof(Part))));

typedef struct Vector {
    Part parts[PARTS];
} Vector;

// Lane i of the result is lane f(i) of `a` followed by `b`.
#if defined(__clang__)
#define PICK(a, b, f) __builtin_shufflevector(a, b, PART_OF(f))
#else
#define PICK(a, b, f) __builtin_shuffle(a, b, (Part){PART_OF(f)})
#endif
#define OWN_LANE(i) (i)
#define OWN_BIT(i) 1U << (i)
#define EVEN_LANE(i) (2 * (i))
#define ODD_LANE(i) (2 * (i) + 1)
#define LOW_BY_TURNS(i) ((i) / 2 + (i) % 2 * PART_LANES)
#define HIGH_BY_TURNS(i) (LOW_BY_TURNS(i) + PART_LANES / 2)
#define LANE_BEFORE(i) (PART_LANES - 1 + (i))

LANES_INLINE Part part_load(const void *from, size_t part) {
    Part value;
    memcpy(&value, (const char *)from + part * sizeof value, sizeof value);
    return value;
}

LANES_INLINE void part_store(void *to, size_t part, Part value) {
    memcpy((char *)to + part * sizeof value, &value, sizeof value);
}

LANES_INLINE Vector vector_load(const void *from) {
    Vector words;
    EACH_PART words.parts[part] = part_load(from, part);
    return words;
}

LANES_INLINE void vector_store(void *to, Vector words) {
    EACH_PART part_store(to, part, words.parts[part]);
}

// Lane i is start + i * step.
LANES_INLINE Vector vector_ramp(uint32_t start, uint32_t step) {
    Vector words;
    EACH_PART words.parts[part] =
        ((Part){PART_OF(OWN_LANE)} + (uint32_t)part * PART_LANES) * step + start;
    return words;
}

LANES_INLINE Vector vector_splat(uint32_t value) { return vector_ramp(value, 0); }

LANES_INLINE Vector vector_add(Vector words, uint32_t term) {
    EACH_PART words.parts[part] += term;
    return words;
}

// The lanes in which they differ.
LANES_INLINE LaneMask vector_differ(Vector a, Vector b) {
#if defined(__AVX512F__)
    return _mm512_kunpackw(_mm512_cmpneq_epi32_mask((__m512i)a.parts[1], (__m512i)b.parts[1]),
                           _mm512_cmpneq_epi32_mask((__m512i)a.parts[0], (__m512i)b.parts[0]));
#else
    LaneMask equal = 0;
    EACH_PART {
        const Part same = (Part)(a.parts[part] == b.parts[part]);
#if defined(__AVX2__)
        equal |= (LaneMask)_mm256_movemask_ps((__m256)same) << part * PART_LANES;
#elif defined(__SSE2__)
        equal |= (LaneMask)_mm_movemask_ps((__m128)same) << part * PART_LANES;
#else
        const Part bits = same & (Part){PART_OF(OWN_BIT)};
        equal |= (bits[0] | bits[1] | bits[2] | bits[3]) << part * PART_LANES;
#endif
    }
    return ~equal;
#endif
}

// The lanes that have any of these bits.
LANES_INLINE LaneMask vector_having(Vector words, uint32_t bits) {
    EACH_PART words.parts[part] &= bits;
    return vector_differ(words, vector_splat(0));
}

// Each lane gets the word of the lane before it. Lane 0 gets any.
LANES_INLINE Vector vector_before(Vector words) {
    Vector before;
    EACH_PART before.parts[part] =
        PICK(words.parts[part ? part - 1 : 0], words.parts[part], LANE_BEFORE);
    return before;
}

// Writes nothing but `lanes` into a register. It may rewrite the others with what they held.
LANES_INLINE void vector_blend(void *to, Vector words, LaneMask lanes) {
    if (UNLIKELY(lanes != ALL_LANES)) {
        EACH_PART {
            const Part bits = (Part){PART_OF(OWN_BIT)} << part * PART_LANES;
            const Part idle = (Part)((bits & lanes) == 0);
            words.parts[part] = (words.parts[part] & ~idle) | (part_load(to, part) & idle);
        }
    }
    vector_store(to, words);
}

// Twice as many words as a warp has lanes, or the halves of 64-bit values.
typedef struct VectorPair {
    Vector even, odd;
} VectorPair;

// Sorts the words of `low` followed by `high`.
LANES_INLINE VectorPair vector_unzip(Vector low, Vector high) {
    VectorPair pairs;
    EACH_PART {
        const Part a = (part < PARTS / 2 ? low : high).parts[2 * part % PARTS];
        const Part b = (part < PARTS / 2 ? low : high).parts[2 * part % PARTS + 1];
#if defined(__AVX2__) && !defined(__AVX512F__)
        // The compiler's own choice crosses between a register's halves twice as often.
        pairs.even.parts[part] = (Part)_mm256_permute4x64_pd(
            (__m256d)_mm256_shuffle_ps((__m256)a, (__m256)b, 0x88), 0xd8);
        pairs.odd.parts[part] = (Part)_mm256_permute4x64_pd(
            (__m256d)_mm256_shuffle_ps((__m256)a, (__m256)b, 0xdd), 0xd8);
#else
        pairs.even.parts[part] = PICK(a, b, EVEN_LANE);
        pairs.odd.parts[part] = PICK(a, b, ODD_LANE);
#endif
    }
    return pairs;
}

// Takes words by turns, from the lower (0) or upper (1) half of each.
LANES_INLINE Vector vector_zip(Vector even, Vector odd, size_t half) {
    Vector words;
    EACH_PART {
        const size_t from = (half * PARTS + part) / 2;
        words.parts[part] = part % 2 ? PICK(even.parts[from], odd.parts[from], HIGH_BY_TURNS)
                                     : PICK(even.parts[from], odd.parts[from], LOW_BY_TURNS);
    }
    return words;
}

// The same words taken as half a warp's 64-bit values.
LANES_INLINE Vector vector_add_wide(Vector words, uint64_t term) {
    EACH_PART words.parts[part] = (Part)((WidePart)words.parts[part] + term);
    return words;
}
