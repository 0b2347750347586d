// The ways of an L2 set, as one array for each of their fields, and the searches over all of them.
// With up to 16 ways a set is three of the host's cache lines, and a search is a few vector
// instructions. The loops are for wider sets and other hosts.
#pragma once

#if defined(__SSE4_2__)
#include <immintrin.h>
#endif

#include "base/warp.h"
#include "path/l2_set.h"

enum { L2_NARROW_LANES = 16, L2_MAX_WAYS = 32 };
enum { L2_ALL_SECTORS = (1 << LINE_SECTORS) - 1, L2_LAST_STAMP = UINT8_MAX - 1 };

typedef struct L2Ways {
    L2Set *set;
    unsigned lanes;     // The length of each array: L2_NARROW_LANES or L2_MAX_WAYS.
    uint16_t *tickets;  // The caller's name for the latest fetch.
    uint32_t *tags;     // A free way's is 0, which no line has.
    // Stamps, which rise with time. `stored` orders the dirty ways, and also the write-back FIFO.
    uint8_t *used, *stored;
    // Two masks of sectors each: valid and then pending, and dirty and then partial. A partial
    // sector holds only the bytes that stores left in it.
    uint8_t *filled, *written;
} L2Ways;

enum { L2_WAY_BYTES = sizeof(uint16_t) + sizeof(uint32_t) + 4 * sizeof(uint8_t) };

SPECIALISED L2Ways l2_ways_of(L2Set *set, unsigned lanes) {
    uint16_t *tickets = (uint16_t *)(set + 1);
    uint32_t *tags = (uint32_t *)(tickets + lanes);
    uint8_t *bytes = (uint8_t *)(tags + lanes);
    return (L2Ways){set,   lanes,         tickets,           tags,
                    bytes, bytes + lanes, bytes + 2 * lanes, bytes + 3 * lanes};
}

static inline uint32_t l2_tag_of(uint64_t physical) {
    return (uint32_t)(physical / LINE_BYTES) + 1;
}
static inline uint64_t l2_line_of(uint32_t tag) { return (uint64_t)(tag - 1) * LINE_BYTES; }

// One way's masks of sectors.
typedef struct L2Sectors {
    unsigned valid, pending, dirty, partial;
} L2Sectors;

static inline uint8_t l2_pair(unsigned first, unsigned second) {
    return (uint8_t)(first | second << LINE_SECTORS);
}

SPECIALISED L2Sectors l2_sectors(L2Ways ways, unsigned way) {
    const unsigned filled = ways.filled[way], written = ways.written[way];
    return (L2Sectors){filled & L2_ALL_SECTORS, filled >> LINE_SECTORS, written & L2_ALL_SECTORS,
                       written >> LINE_SECTORS};
}

// Makes the stamps as small as their order allows. Returns one that is above them all.
COLD uint8_t l2_restamp(uint8_t *stamps, unsigned lanes);

SPECIALISED void l2_stamp(uint8_t *stamps, unsigned lanes, uint8_t *latest, unsigned way) {
    stamps[way] = *latest =
        LIKELY(*latest != L2_LAST_STAMP) ? *latest + 1 : l2_restamp(stamps, lanes);
}

#if defined(__SSE4_2__)
static inline __m128i l2_vector(const void *array, unsigned index) {
    return _mm_load_si128((const __m128i *)array + index);
}

static inline WayMask l2_find_narrow(const uint32_t *tags, uint32_t tag) {
#if defined(__AVX512F__)
    return _mm512_cmpeq_epi32_mask(_mm512_set1_epi32((int)tag), _mm512_loadu_si512(tags));
#elif defined(__AVX2__)
    const __m256i wanted = _mm256_set1_epi32((int)tag), *halves = (const __m256i *)tags;
    const __m256 low = _mm256_castsi256_ps(_mm256_cmpeq_epi32(wanted, halves[0])),
                 high = _mm256_castsi256_ps(_mm256_cmpeq_epi32(wanted, halves[1]));
    return (WayMask)(_mm256_movemask_ps(low) | _mm256_movemask_ps(high) << 8);
#else
    const __m128i wanted = _mm_set1_epi32((int)tag), *quarters = (const __m128i *)tags;
    const __m128i low =
        _mm_packs_epi32(_mm_cmpeq_epi32(wanted, quarters[0]), _mm_cmpeq_epi32(wanted, quarters[1]));
    const __m128i high =
        _mm_packs_epi32(_mm_cmpeq_epi32(wanted, quarters[2]), _mm_cmpeq_epi32(wanted, quarters[3]));
    return (WayMask)_mm_movemask_epi8(_mm_packs_epi16(low, high));
#endif
}

static inline unsigned l2_oldest_narrow(const uint8_t *stamps, WayMask among) {
#if defined(__AVX512BW__)
    const __m128i allowed = _mm_mask_loadu_epi8(_mm_set1_epi8(-1), (__mmask16)among, stamps);
#else
    const __m128i halves =
        _mm_shuffle_epi8(_mm_cvtsi32_si128((int)among), _mm_set_epi64x(0x0101010101010101, 0));
    const __m128i bits = halves & _mm_set1_epi64x((int64_t)0x8040201008040201);
    const __m128i allowed = l2_vector(stamps, 0) | _mm_cmpeq_epi8(bits, _mm_setzero_si128());
#endif
    const __m128i least = _mm_minpos_epu16(_mm_min_epu8(allowed, _mm_srli_epi16(allowed, 8)));
    return (unsigned)__builtin_ctz((unsigned)_mm_movemask_epi8(
        _mm_cmpeq_epi8(allowed, _mm_shuffle_epi8(least, _mm_setzero_si128()))));
}

SPECIALISED void l2_fill_narrow(L2Ways ways, uint16_t first, uint16_t count) {
    const __m128i firsts = _mm_set1_epi16((short)first), counts = _mm_set1_epi16((short)count);
    const __m128i to_go =
        _mm_packs_epi16(_mm_subs_epu16(counts, _mm_sub_epi16(l2_vector(ways.tickets, 0), firsts)),
                        _mm_subs_epu16(counts, _mm_sub_epi16(l2_vector(ways.tickets, 1), firsts)));
    const __m128i ended = _mm_cmpeq_epi8(to_go, _mm_setzero_si128());
    const __m128i filled = l2_vector(ways.filled, 0);
    const __m128i arrived = filled & ended & _mm_set1_epi8((char)~L2_ALL_SECTORS);
    *(__m128i *)ways.filled = (filled ^ arrived) | _mm_srli_epi16(arrived, LINE_SECTORS);
    *(__m128i *)ways.written &= ~arrived;
    ways.set->pending &= ~(WayMask)_mm_movemask_epi8(ended);
}

static inline WayMask l2_partial_narrow(const uint8_t *written) {
    const __m128i top_if_any =
        _mm_adds_epu8(l2_vector(written, 0), _mm_set1_epi8(INT8_MAX - L2_ALL_SECTORS));
    return (WayMask)_mm_movemask_epi8(top_if_any);
}
#endif

// The way that holds the line, or none.
SPECIALISED WayMask l2_find(L2Ways ways, uint64_t physical) {
    const uint32_t tag = l2_tag_of(physical);
#if defined(__SSE4_2__)
    if (ways.lanes == L2_NARROW_LANES) return l2_find_narrow(ways.tags, tag);
#endif
    typedef uint32_t Four __attribute__((vector_size(16), may_alias));
    Four found = {0}, bits = {1, 2, 4, 8};
    for (unsigned i = 0; 4 * i < ways.lanes; i++, bits <<= 4)
        found |= bits & (Four)(((const Four *)ways.tags)[i] == tag);
    return found[0] | found[1] | found[2] | found[3];
}

// The way with the lowest stamp. `among` is not empty.
SPECIALISED unsigned l2_oldest(const uint8_t *stamps, unsigned lanes, WayMask among) {
#if defined(__SSE4_2__)
    if (lanes == L2_NARROW_LANES) return l2_oldest_narrow(stamps, among);
#endif
    uint32_t least = UINT32_MAX;
    FOR_EACH_BIT (way, among) least = min_u32(least, stamps[way] * lanes + (uint32_t)way);
    return least & (lanes - 1);
}

SPECIALISED void l2_fill_way(L2Ways ways, unsigned way) {
    const L2Sectors line = l2_sectors(ways, way);
    ways.filled[way] = l2_pair(line.valid | line.pending, 0);
    ways.written[way] = l2_pair(line.dirty, line.partial & ~line.pending);
    ways.set->pending &= ~(1U << way);
}

// Ends all of the set's fetches but those with the `count` tickets from `first` on.
SPECIALISED void l2_fill(L2Ways ways, uint16_t first, uint16_t count) {
    if (!ways.set->pending) return;
#if defined(__SSE4_2__)
    if (ways.lanes == L2_NARROW_LANES) {
        l2_fill_narrow(ways, first, count);
        return;
    }
#endif
    FOR_EACH_BIT (way, ways.set->pending)
        if ((uint16_t)(ways.tickets[way] - first) >= count) l2_fill_way(ways, (unsigned)way);
}

SPECIALISED WayMask l2_dirty_and_partial(L2Ways ways) {
#if defined(__SSE4_2__)
    if (ways.lanes == L2_NARROW_LANES) return ways.set->dirty & l2_partial_narrow(ways.written);
#endif
    WayMask found = 0;
    FOR_EACH_BIT (way, ways.set->dirty)
        found |= (WayMask)(l2_sectors(ways, (unsigned)way).partial != 0) << way;
    return found;
}
