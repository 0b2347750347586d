// Small integer helpers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
// For a function that most runs never call. It is kept out of the way of those that they do.
#define COLD __attribute__((cold, noinline))
// For one that constant arguments turn into a simpler one, and for one whose registers would
// crowd its caller's.
#ifndef SPECIALISED
#define SPECIALISED static inline __attribute__((always_inline))
#endif
#define OUT_OF_LINE __attribute__((noinline))

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

// Runs the next statement with `index` at each set bit of `mask`, lowest first.
#define FOR_EACH_BIT(index, mask)                                                \
    for (uint64_t index##_rest = (mask), index = 0;                              \
         index##_rest && ((index) = (uint64_t)__builtin_ctzll(index##_rest), 1); \
         index##_rest &= index##_rest - 1)

static inline unsigned bit_count(uint64_t x) { return (unsigned)__builtin_popcountll(x); }
// Neither of these two takes zero.
static inline unsigned lowest_bit(uint64_t x) { return (unsigned)__builtin_ctzll(x); }
static inline unsigned highest_bit(uint64_t x) { return 63U - (unsigned)__builtin_clzll(x); }
static inline uint64_t low_mask(unsigned bits) { return bits >= 64 ? ~0ULL : (1ULL << bits) - 1; }
static inline bool is_power_of_two(uint64_t x) { return x != 0 && (x & (x - 1)) == 0; }

static inline uint64_t min_u64(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t max_u64(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint32_t min_u32(uint32_t a, uint32_t b) { return a < b ? a : b; }
static inline uint32_t max_u32(uint32_t a, uint32_t b) { return a > b ? a : b; }
static inline uint64_t divide_up(uint64_t x, uint64_t unit) { return (x + unit - 1) / unit; }
static inline uint64_t round_up(uint64_t x, uint64_t unit) { return divide_up(x, unit) * unit; }

// The finaliser of SplitMix64: every bit of the result depends on every bit of `x`.
static inline uint64_t mix_bits(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

static inline uint64_t hash_bytes(const char *bytes, size_t length) {
    uint64_t hash = length, word = 0;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        __builtin_memcpy(&word, bytes, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15ULL;
    }
    for (word = 0; length > 0; length--) word = word << 8 | (uint8_t)bytes[length - 1];
    return mix_bits(hash ^ hash >> 32 ^ word);
}

// The same sequence on every host. Any seed will do.
static inline uint64_t random_next(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15ULL;
    return mix_bits(*state);
}
