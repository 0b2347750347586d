// The shapes that turn an expression on one lane's a, b, c and d into a handler for a warp.
// Expressions run on inactive lanes too, so they must be defined for every input.
#pragma once

#include <string.h>

#include "base/bits.h"
#include "exec/ops/table.h"

#if defined(__SSE2__)
#include <immintrin.h>
#endif

typedef int16_t S16;
typedef uint16_t U16;
typedef int32_t S32;
typedef uint32_t U32;
typedef int64_t S64;
typedef uint64_t U64;

#define ALIGNED _Alignas(64)
#define INLINE static inline __attribute__((always_inline))

// A destination is either a source itself or apart from it, so no lane depends on another.
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define FOR_EACH_LANE(lane) INDEPENDENT for (unsigned lane = 0; (lane) < WARP_LANES; (lane)++)

// A table, because the baseline has no shift by a count that differs between lanes.
INLINE bool has_lane(LaneMask mask, unsigned lane) {
#define FOUR_BITS(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
    static const ALIGNED U32 bits[WARP_LANES] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),
                                                 FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),
                                                 FOUR_BITS(24), FOUR_BITS(28)};
    return (mask & bits[lane]) != 0;
}

// The lanes whose flag is -1 and not 0.
INLINE LaneMask mask_of_flags(const S32 *flags) {
    LaneMask mask = 0;
#if defined(__AVX512F__)
    for (unsigned i = 0; i < WARP_LANES; i += 16)
        mask |= simd_widen_mask(_mm512_movepi32_mask(_mm512_load_si512(flags + i))) << i;
#elif defined(__AVX2__)
    for (unsigned i = 0; i < WARP_LANES; i += 8)
        mask |= (U32)_mm256_movemask_ps(_mm256_load_ps((const float *)flags + i)) << i;
#elif defined(__SSE2__)
    for (unsigned i = 0; i < WARP_LANES; i += 4)
        mask |= (U32)_mm_movemask_ps(_mm_load_ps((const float *)flags + i)) << i;
#else
    for (unsigned i = 0; i < WARP_LANES; i++) mask |= (U32)flags[i] & 1U << i;
#endif
    return mask;
}

// With a condition, compilers would make a masked store, which a later load must wait for.
INLINE void blend_lane(void *to, const void *from, size_t bytes, bool is_active) {
    if (bytes == sizeof(U64))
        *(U64 *)to ^= (*(U64 *)to ^ *(const U64 *)from) & -(U64)is_active;
    else
        *(U32 *)to ^= (*(U32 *)to ^ *(const U32 *)from) & -(U32)is_active;
}

// Copies `lanes` of a vector.
INLINE void blend_32(void *to, const void *from, LaneMask lanes) {
    FOR_EACH_LANE (lane)
        blend_lane((U32 *)to + lane, (const U32 *)from + lane, sizeof(U32), has_lane(lanes, lane));
}

INLINE LaneMask read_predicate(char *const *banks, Operand operand) {
    return *(const LaneMask *)operand_at(banks, operand);
}

INLINE void write_predicate(char *const *banks, Operand operand, LaneMask lanes, LaneMask value) {
    LaneMask *predicate = operand_at(banks, operand);
    *predicate = (*predicate & ~lanes) | (value & lanes);
}

// For handlers that learn their operands' widths from `mode`.
INLINE U64 read_lane(const void *vector, unsigned lane, OpType type) {
    return type_bits(type) == 64 ? ((const U64 *)vector)[lane] : ((const U32 *)vector)[lane];
}

INLINE void write_lane(void *vector, unsigned lane, OpType type, U64 value) {
    if (type_bits(type) == 64)
        ((U64 *)vector)[lane] = value;
    else
        ((U32 *)vector)[lane] = (U32)value;
}

#define HANDLER(name)                                                             \
    static void name(const Operand *operands, char *const *banks, LaneMask lanes, \
                     uint32_t mode __attribute__((unused)))
#define SOURCE(Type, name, index) const Type *const name = operand_at(banks, operands[index])

// Sets the first operand to `expression` of `lane`, after the statements that follow it.
#define STORE_EACH_LANE(Type, expression, ...)                                           \
    do {                                                                                 \
        Type *const results = operand_at(banks, operands[0]);                            \
        if (LIKELY(lanes == ALL_LANES)) {                                                \
            FOR_EACH_LANE (lane) {                                                       \
                __VA_ARGS__;                                                             \
                results[lane] = (Type)(expression);                                      \
            }                                                                            \
        } else {                                                                         \
            FOR_EACH_LANE (lane) {                                                       \
                __VA_ARGS__;                                                             \
                const Type fresh = (Type)(expression);                                   \
                blend_lane(&results[lane], &fresh, sizeof fresh, has_lane(lanes, lane)); \
            }                                                                            \
        }                                                                                \
    } while (0)

// Each shape ends in a declaration, so that its use takes a semicolon.
#define OP1(name, Result, A, expression)                           \
    HANDLER(name) {                                                \
        SOURCE(A, as, 1);                                          \
        STORE_EACH_LANE(Result, expression, const A a = as[lane]); \
    }                                                              \
    static OpHandler name

#define OP2(name, Result, A, B, expression)                                              \
    HANDLER(name) {                                                                      \
        SOURCE(A, as, 1);                                                                \
        SOURCE(B, bs, 2);                                                                \
        STORE_EACH_LANE(Result, expression, const A a = as[lane]; const B b = bs[lane]); \
    }                                                                                    \
    static OpHandler name

#define OP3(name, Result, A, C, expression)                                     \
    HANDLER(name) {                                                             \
        SOURCE(A, as, 1);                                                       \
        SOURCE(A, bs, 2);                                                       \
        SOURCE(C, cs, 3);                                                       \
        STORE_EACH_LANE(Result, expression, const A a = as[lane], b = bs[lane]; \
                        const C c = cs[lane]);                                  \
    }                                                                           \
    static OpHandler name

#define OP4(name, Type, expression)                                              \
    HANDLER(name) {                                                              \
        SOURCE(Type, as, 1);                                                     \
        SOURCE(Type, bs, 2);                                                     \
        SOURCE(U32, cs, 3);                                                      \
        SOURCE(U32, ds, 4);                                                      \
        STORE_EACH_LANE(Type, expression, const Type a = as[lane], b = bs[lane]; \
                        const U32 c = cs[lane], d = ds[lane]);                   \
    }                                                                            \
    static OpHandler name

// The same shapes where every operand has one type.
#define UNARY(name, Type, expression) OP1(name, Type, Type, expression)
#define BINARY(name, Type, expression) OP2(name, Type, Type, Type, expression)
#define TERNARY(name, Type, expression) OP3(name, Type, Type, Type, expression)

// Defines name_gang, from a handler with this many operands.
#define GANGED(name, operand_count)                                                             \
    static __attribute__((flatten)) void name##_gang(const Operand *operands, const Gang *gang, \
                                                     LaneMask spare, uint32_t mode) {           \
        Operand own[operand_count];                                                             \
        memcpy(own, operands, sizeof own);                                                      \
        for (unsigned i = 0, count = gang->count; i < count; i++)                               \
            name(own, gang->banks[i], gang->lanes[i] | spare, mode);                            \
    }                                                                                           \
    static GangHandler name##_gang

// Runs a handler whose arithmetic rounds as the host does, with the host rounding as `mode` says.
void op_run_rounded(OpHandler *handler, const Operand *operands, char *const *banks, LaneMask lanes,
                    uint32_t mode);

#define ROUNDED(name, handler)                                               \
    HANDLER(name) { op_run_rounded(handler, operands, banks, lanes, mode); } \
    static OpHandler name
