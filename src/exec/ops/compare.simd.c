// setp and set.
#include "exec/ops/scalar.h"

// Defines `name`, which gives the lanes of two vectors for which `expression` holds.
#define TEST_LANES(name, Type, expression)                                                \
    static inline LaneMask name(const void *first, const void *second,                    \
                                uint32_t mode __attribute__((unused))) {                  \
        ALIGNED S32 flags[WARP_LANES];                                                    \
        FOR_EACH_LANE (lane) {                                                            \
            const Type a = ((const Type *)first)[lane], b = ((const Type *)second)[lane]; \
            flags[lane] = (expression) ? -1 : 0;                                          \
        }                                                                                 \
        return mask_of_flags(flags);                                                      \
    }                                                                                     \
    static LaneMask name(const void *first, const void *second, uint32_t mode)

#define SETP(name, Type, expression)                                            \
    TEST_LANES(name##_lanes, Type, expression);                                 \
    HANDLER(name) {                                                             \
        SOURCE(Type, as, 1);                                                    \
        SOURCE(Type, bs, 2);                                                    \
        write_predicate(banks, operands[0], lanes, name##_lanes(as, bs, mode)); \
    }                                                                           \
    static OpHandler name

SETP(eq_32, U32, a == b);
SETP(ne_32, U32, a != b);
SETP(lt_s32, S32, a < b);
SETP(le_s32, S32, a <= b);
SETP(gt_s32, S32, a > b);
SETP(ge_s32, S32, a >= b);
SETP(lt_u32, U32, a < b);
SETP(le_u32, U32, a <= b);
SETP(gt_u32, U32, a > b);
SETP(ge_u32, U32, a >= b);
SETP(eq_64, U64, a == b);
SETP(ne_64, U64, a != b);
SETP(lt_f32, float, a < b);
SETP(gt_f32, float, a > b);

#define RELATION(a, b) \
    (((a) < (b) ? IS_LESS : 0) | ((a) == (b) ? IS_EQUAL : 0) | ((a) > (b) ? IS_GREATER : 0))

INLINE bool holds(U32 relation, uint32_t mode) {
    return ((relation ? relation : IS_UNORDERED) & mode_variant(mode)) != 0;
}

INLINE bool f32_holds(float a, float b, uint32_t mode) { return holds(RELATION(a, b), mode); }

INLINE bool f16_holds(U32 a, U32 b, uint32_t mode) {
    return f32_holds(f16_to_f32(f16_flush(a, mode)), f16_to_f32(f16_flush(b, mode)), mode);
}

TEST_LANES(test_s16, U32, holds(RELATION((S32)(a << 16), (S32)(b << 16)), mode));
TEST_LANES(test_u16, U32, holds(RELATION(a << 16, b << 16), mode));
TEST_LANES(test_s32, S32, holds(RELATION(a, b), mode));
TEST_LANES(test_u32, U32, holds(RELATION(a, b), mode));
TEST_LANES(test_s64, S64, holds(RELATION(a, b), mode));
TEST_LANES(test_u64, U64, holds(RELATION(a, b), mode));
TEST_LANES(test_f16, U32, f16_holds(a, b, mode));
TEST_LANES(test_bf16, U32, f32_holds(bf16_to_f32(a), bf16_to_f32(b), mode));
TEST_LANES(test_f32, float, f32_holds(f32_flush(a, mode), f32_flush(b, mode), mode));
TEST_LANES(test_f64, double, holds(RELATION(a, b), mode));

static LaneMask test(OpType type, const void *a, const void *b, uint32_t mode) {
    switch (type) {
        case TYPE_S16: return test_s16(a, b, mode);
        case TYPE_B16:
        case TYPE_U16: return test_u16(a, b, mode);
        case TYPE_S32: return test_s32(a, b, mode);
        case TYPE_S64: return test_s64(a, b, mode);
        case TYPE_B64:
        case TYPE_U64: return test_u64(a, b, mode);
        case TYPE_F16: return test_f16(a, b, mode);
        case TYPE_BF16: return test_bf16(a, b, mode);
        case TYPE_F32: return test_f32(a, b, mode);
        case TYPE_F64: return test_f64(a, b, mode);
        default: return test_u32(a, b, mode);
    }
}

// For a pair, the results of its two halves. Otherwise the result and its opposite.
typedef struct Outcome {
    LaneMask first, second;
} Outcome;

static Outcome compare(OpType type, const Operand *sources, char *const *banks, uint32_t mode) {
    const U32 *a = operand_at(banks, sources[0]), *b = operand_at(banks, sources[1]);
    const LaneMask first = test(type_element(type), a, b, mode);
    LaneMask second = ~first;
    if (type_element(type) != type) {
        ALIGNED U32 high_a[WARP_LANES], high_b[WARP_LANES];
        FOR_EACH_LANE (lane) {
            high_a[lane] = a[lane] >> 16;
            high_b[lane] = b[lane] >> 16;
        }
        second = test(type_element(type), high_a, high_b, mode);
    }
    if (mode_combine(mode) == COMBINE_NONE) return (Outcome){first, second};
    const LaneMask c = read_predicate(banks, sources[2]);
    if (mode_combine(mode) == COMBINE_AND) return (Outcome){first & c, second & c};
    if (mode_combine(mode) == COMBINE_OR) return (Outcome){first | c, second | c};
    return (Outcome){first ^ c, second ^ c};
}

HANDLER(setp_one) {
    const Outcome outcome = compare(mode_type(mode, 0), operands + 1, banks, mode);
    write_predicate(banks, operands[0], lanes, outcome.first);
}

HANDLER(setp_both) {
    const Outcome outcome = compare(mode_type(mode, 0), operands + 2, banks, mode);
    write_predicate(banks, operands[0], lanes, outcome.first);
    write_predicate(banks, operands[1], lanes, outcome.second);
}

static U32 truth_of(OpType type) {
    switch (type_element(type)) {
        case TYPE_F16: return f32_to_f16(1);
        case TYPE_BF16: return f32_to_bf16(1);
        case TYPE_F32: return f32_bits(1);
        default: return ~0U;
    }
}

HANDLER(set) {
    const OpType type = mode_type(mode, 1);
    const Outcome outcome = compare(type, operands + 1, banks, mode);
    const U32 truth = truth_of(mode_type(mode, 0));
    const bool pair = type_element(type) != type;
    const U32 low = pair ? truth & 0xffff : truth, high = pair ? truth << 16 : 0;
    STORE_EACH_LANE(U32, first | second, const U32 first = has_lane(outcome.first, lane) ? low : 0;
                    const U32 second = has_lane(outcome.second, lane) ? high : 0);
}

#define ANY_COMPARISON (MODE_VARIANTS | MODE_COMBINES | MODE_FTZ)

GANGED(eq_32, 3);
GANGED(ne_32, 3);
GANGED(lt_s32, 3);
GANGED(le_s32, 3);
GANGED(gt_s32, 3);
GANGED(ge_s32, 3);
GANGED(lt_u32, 3);
GANGED(gt_u32, 3);
GANGED(ge_u32, 3);

const OpRow SIMD_NAME(compare_rows)[] = {
    GANG_ROW(COMPARE, eq_32, .types = TYPES_32, .with = MODE_VARIANT(IS_EQUAL)),
    GANG_ROW(COMPARE, ne_32, .types = TYPES_32, .with = MODE_VARIANT(IS_UNEQUAL)),
    GANG_ROW(COMPARE, lt_s32, .types = IS(S32), .with = MODE_VARIANT(IS_LESS)),
    GANG_ROW(COMPARE, le_s32, .types = IS(S32), .with = MODE_VARIANT(IS_AT_MOST)),
    GANG_ROW(COMPARE, gt_s32, .types = IS(S32), .with = MODE_VARIANT(IS_GREATER)),
    GANG_ROW(COMPARE, ge_s32, .types = IS(S32), .with = MODE_VARIANT(IS_AT_LEAST)),
    GANG_ROW(COMPARE, lt_u32, .types = IS(U32), .with = MODE_VARIANT(IS_LESS)),
    ROW(COMPARE, le_u32, .types = IS(U32), .with = MODE_VARIANT(IS_AT_MOST)),
    GANG_ROW(COMPARE, gt_u32, .types = IS(U32), .with = MODE_VARIANT(IS_GREATER)),
    GANG_ROW(COMPARE, ge_u32, .types = IS(U32), .with = MODE_VARIANT(IS_AT_LEAST)),
    ROW(COMPARE, eq_64, .types = TYPES_64, .with = MODE_VARIANT(IS_EQUAL)),
    ROW(COMPARE, ne_64, .types = TYPES_64, .with = MODE_VARIANT(IS_UNEQUAL)),
    ROW(COMPARE, lt_f32, .types = IS(F32), .with = MODE_VARIANT(IS_LESS)),
    ROW(COMPARE, gt_f32, .types = IS(F32), .with = MODE_VARIANT(IS_GREATER)),
    ROW(COMPARE, setp_one, .may = ANY_COMPARISON),
    ROW(COMPARE_BOTH, setp_both, .may = ANY_COMPARISON),
    ROW(SET, set, .may = ANY_COMPARISON),
    END_OF_ROWS,
};
