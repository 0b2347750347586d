// Sums with carries, and the operations that only machine code has.
#include "exec/ops/scalar.h"

// Adds a, b and the carry. As on the hardware, a subtraction adds the complement, and leaves the
// flag set when it does not borrow.
#define CARRYING(name, Type, subtracts)                                                   \
    HANDLER(name) {                                                                       \
        const unsigned first = mode & MODE_CARRY_OUT ? 2 : 1;                             \
        LaneMask carried = ALL_LANES * (subtracts);                                       \
        if (mode & MODE_CARRY_IN) carried = read_predicate(banks, operands[first + 2]);   \
        SOURCE(Type, as, first);                                                          \
        SOURCE(Type, bs, first + 1);                                                      \
        ALIGNED Type sums[WARP_LANES];                                                    \
        ALIGNED S32 carries[WARP_LANES];                                                  \
        FOR_EACH_LANE (lane) {                                                            \
            const Type a = as[lane], b = (subtracts) ? ~bs[lane] : bs[lane];              \
            const Type sum = sums[lane] = a + b + (has_lane(carried, lane) ? 1 : 0);      \
            carries[lane] = -(S32)(((a & b) | ((a | b) & ~sum)) >> (8 * sizeof sum - 1)); \
        }                                                                                 \
        STORE_EACH_LANE(Type, sums[lane], (void)0);                                       \
        if (mode & MODE_CARRY_OUT)                                                        \
            write_predicate(banks, operands[1], lanes, mask_of_flags(carries));           \
    }                                                                                     \
    static OpHandler name

CARRYING(add_carry_32, U32, false);
CARRYING(add_carry_64, U64, false);
CARRYING(sub_carry_32, U32, true);
CARRYING(sub_carry_64, U64, true);

// The two halves of a 64-bit sum, as in stepping a pointer.
HANDLER(add_lower) { add_carry_32(operands, banks, lanes, MODE_CARRY_OUT); }
HANDLER(add_upper) { add_carry_32(operands, banks, lanes, MODE_CARRY_IN); }

TERNARY(add_three, U32, a + b + c);

// Compares the upper words of two numbers. Where they are equal, the lower words have decided.
HANDLER(compare_high) {
    SOURCE(U32, as, 1);
    SOURCE(U32, bs, 2);
    const U32 bias = type_is_signed(mode_type(mode, 0)) ? 0 : F32_SIGN;
    ALIGNED S32 less[WARP_LANES], equal[WARP_LANES];
    FOR_EACH_LANE (lane) {
        less[lane] = -((S32)(as[lane] ^ bias) < (S32)(bs[lane] ^ bias));
        equal[lane] = -(as[lane] == bs[lane]);
    }
    const LaneMask below = mask_of_flags(less), level = mask_of_flags(equal);
    write_predicate(banks, operands[0], lanes,
                    (mode_variant(mode) & IS_LESS ? below : 0) |
                        (mode_variant(mode) & IS_GREATER ? ~(below | level) : 0) |
                        (level & read_predicate(banks, operands[3])));
}

HANDLER(look_up_predicates) {
    const LaneMask a = read_predicate(banks, operands[1]), b = read_predicate(banks, operands[2]),
                   c = read_predicate(banks, operands[3]);
    SOURCE(U32, table, 4);
    LaneMask result = 0;
    FOR_EACH_BIT (row, table[0] & 0xff)
        result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    write_predicate(banks, operands[0], lanes, result);
}

// A double holds the product of two floats and a small power of two, so it is rounded only once.
INLINE float scaled_product(float a, float b, uint32_t mode) {
    const double scale = f64_of((U64)(1023 + mode_variant(mode) - UNSCALED) << 52);
    const double exact = (double)f32_flush(a, mode) * f32_flush(b, mode) * scale;
    const bool is_tiny = fabsf((float)(2 * exact)) < 0x1p-125F;
    const U32 dropped = is_tiny ? flag_mask(mode, MODE_FTZ) & ~F32_SIGN : 0;
    const float result = f32_of(f32_bits((float)exact) & ~dropped);
    return f32_select(flag_mask(mode, MODE_SAT), f32_saturate(result), f32_canonical(result));
}

BINARY(scaled, float, scaled_product(a, b, mode));
ROUNDED(scaled_rounded, scaled);

// Whether a quotient is too near the ends of the range for a reciprocal and two corrections.
HANDLER(check_quotient) {
    SOURCE(U32, as, 1);
    SOURCE(U32, bs, 2);
    ALIGNED S32 flags[WARP_LANES];
    FOR_EACH_LANE (lane) {
        const S32 a = (S32)(as[lane] >> 23 & 0xff) - 127, b = (S32)(bs[lane] >> 23 & 0xff) - 127;
        flags[lane] = -((a <= -103) | (a >= 128) | (b <= -126) | (b >= 125) | (a - b <= -125) |
                        (a - b >= 127));
    }
    write_predicate(banks, operands[0], lanes, mask_of_flags(flags));
}

// All lanes get the word of the first whose predicate holds. If none's does, they get c.
HANDLER(first_lane) {
    SOURCE(U32, as, 1);
    SOURCE(U32, cs, 3);
    const LaneMask chosen = lanes & read_predicate(banks, operands[2]);
    const U32 first = chosen ? as[lowest_bit(chosen)] : 0;
    STORE_EACH_LANE(U32, chosen ? first : c, const U32 c = cs[lane]);
}

#define CARRIES .may = (MODE_CARRY_IN | MODE_CARRY_OUT)

GANGED(add_lower, 4);
GANGED(add_upper, 4);
GANGED(add_three, 4);

const OpRow SIMD_NAME(machine_rows)[] = {
    GANG_ROW(ADD_CARRY, add_lower, .types = TYPES_32, .with = MODE_CARRY_OUT),
    GANG_ROW(ADD_CARRY, add_upper, .types = TYPES_32, .with = MODE_CARRY_IN),
    ROW(ADD_CARRY, add_carry_32, .types = TYPES_32, CARRIES),
    ROW(ADD_CARRY, add_carry_64, .types = TYPES_64, CARRIES),
    ROW(SUB_CARRY, sub_carry_32, .types = TYPES_32, CARRIES),
    ROW(SUB_CARRY, sub_carry_64, .types = TYPES_64, CARRIES),
    GANG_ROW(ADD3, add_three, .may = 0),
    ROW(COMPARE_HIGH, compare_high, .may = MODE_VARIANTS),
    ROW(LOGIC3_PREDICATES, look_up_predicates),
    ROW(FMUL_SCALED, scaled_rounded, ANY_MODIFIERS),
    ROW(CHECK_QUOTIENT, check_quotient),
    ROW(FIRST_LANE, first_lane),
    END_OF_ROWS,
};
