// Moves, selects, logic on bits and predicates, shifts, and the common bit-field operations.
#include "exec/ops/scalar.h"

#define SELECT(name, Type)                                                             \
    HANDLER(name) {                                                                    \
        SOURCE(Type, as, 1);                                                           \
        SOURCE(Type, bs, 2);                                                           \
        const LaneMask chosen = read_predicate(banks, operands[3]);                    \
        STORE_EACH_LANE(Type, has_lane(chosen, lane) ? a : b, const Type a = as[lane], \
                        b = bs[lane]);                                                 \
    }                                                                                  \
    static OpHandler name

// `last` is the index of the last source, which is b.
#define PREDICATE(name, last, expression)                                                 \
    HANDLER(name) {                                                                       \
        const LaneMask a = read_predicate(banks, operands[1]);                            \
        const LaneMask b __attribute__((unused)) = read_predicate(banks, operands[last]); \
        write_predicate(banks, operands[0], lanes, expression);                           \
    }                                                                                     \
    static OpHandler name

INLINE U32 shift_left(U32 a, U32 count) { return count < 32 ? a << (count & 31) : 0; }
INLINE U32 shift_right(U32 a, U32 count) { return count < 32 ? a >> (count & 31) : 0; }

INLINE U32 funnel_count(U32 count, uint32_t mode) {
    return LESSER(count & (mode_variant(mode) == SHIFT_WRAP ? 31 : ~0U), 32);
}

INLINE U32 funnel_right(U32 low, U32 high, U32 count) {
    return shift_right(low, count) | shift_left(high, 32 - count);
}

INLINE U32 field_mask(U32 length) { return ~shift_left(~0U, length); }

INLINE U32 extract_signed(S32 a, U32 position, U32 length) {
    const U32 shifted = (U32)(a >> LESSER(position, 31));
    const U32 spare = (32 - LESSER(length, 32)) & 31;
    return length ? (U32)((S32)(shifted << spare) >> spare) : 0;
}

INLINE U32 insert_field(U32 field, U32 base, U32 position, U32 length) {
    const U32 mask = shift_left(field_mask(length), position);
    return (base & ~mask) | (shift_left(field, position) & mask);
}

INLINE U32 choose_bits(U32 choice, U32 set, U32 clear) {
    return (choice & set) | (~choice & clear);
}

INLINE U32 look_up_2(U32 b, U32 c, U32 table) {
    return choose_bits(b, choose_bits(c, -(table >> 3 & 1), -(table >> 2 & 1)),
                       choose_bits(c, -(table >> 1 & 1), -(table & 1)));
}

// A selector's low three bits choose a byte of b:a, and its fourth spreads that byte's sign.
INLINE U32 pick_byte(U32 a, U32 b, U32 selector) {
    const U32 byte = (selector & 4 ? b : a) >> (selector & 3) * 8 & 0xff;
    return selector & 8 ? -(byte >> 7) & 0xff : byte;
}

INLINE U32 permute_bytes(U32 a, U32 b, U32 selectors) {
    return pick_byte(a, b, selectors) | pick_byte(a, b, selectors >> 4) << 8 |
           pick_byte(a, b, selectors >> 8) << 16 | pick_byte(a, b, selectors >> 12) << 24;
}

// Each named permutation is four sets of selectors, of which c chooses one.
INLINE U32 named_selectors(U32 c, uint32_t mode) {
    static const U16 selectors[][4] = {
        [PERMUTE_F4E] = {0x3210, 0x4321, 0x5432, 0x6543},
        [PERMUTE_B4E] = {0x5670, 0x6701, 0x7012, 0x0123},
        [PERMUTE_RC8] = {0x0000, 0x1111, 0x2222, 0x3333},
        [PERMUTE_ECL] = {0x3210, 0x3211, 0x3222, 0x3333},
        [PERMUTE_ECR] = {0x0000, 0x1110, 0x2210, 0x3210},
        [PERMUTE_RC16] = {0x1010, 0x3232, 0x1010, 0x3232},
    };
    return selectors[mode_variant(mode)][c & 3];
}

INLINE U32 count_ones(U32 x) {
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    x = (x + (x >> 4)) & 0x0f0f0f0f;
    x += x >> 8;
    return (x + (x >> 16)) & 63;
}

// From a float's exponent. Clearing the bit below the top one keeps it from rounding up.
INLINE U32 leading_zeros(U32 x) {
    const U32 exponent = f32_bits((float)(S32)(x & ~(x >> 1) & ~F32_SIGN)) >> 23;
    return x & F32_SIGN ? 0 : LESSER(127 + 31 - exponent, 32);
}

UNARY(move_32, U32, a);
UNARY(move_64, U64, a);
SELECT(select_32, U32);
SELECT(select_64, U64);
PREDICATE(move_predicate, 1, a);
PREDICATE(not_predicate, 1, ~a);
PREDICATE(and_predicate, 2, (a & b));
PREDICATE(or_predicate, 2, a | b);
PREDICATE(xor_predicate, 2, a ^ b);
BINARY(and_32, U32, (a & b));
BINARY(and_64, U64, (a & b));
BINARY(or_32, U32, a | b);
BINARY(or_64, U64, a | b);
BINARY(xor_32, U32, a ^ b);
BINARY(xor_64, U64, a ^ b);
UNARY(not_32, U32, ~a);
UNARY(not_64, U64, ~a);
OP4(lop3, U32, choose_bits(a, look_up_2(b, c, d >> 4), look_up_2(b, c, d)));
BINARY(shl_32, U32, shift_left(a, b));
BINARY(shr_u16, U32, shift_right(a & 0xffff, b));
BINARY(shr_s16, U32, (S16)a >> LESSER(b, 31));
BINARY(shr_u32, U32, shift_right(a, b));
OP2(shr_s32, S32, S32, U32, a >> LESSER(b, 31));
OP2(shl_64, U64, U64, U32, (U64)b < 64 ? a << ((U64)b & 63) : 0);
OP2(shr_u64, U64, U64, U32, (U64)b < 64 ? a >> ((U64)b & 63) : 0);
OP2(shr_s64, S64, S64, U32, a >> LESSER((U64)b, 63));
TERNARY(shf_left, U32, funnel_right(a, b, 32 - funnel_count(c, mode)));
TERNARY(shf_right, U32, funnel_right(a, b, funnel_count(c, mode)));
TERNARY(bfe_u32, U32, shift_right(a, b & 0xff) & field_mask(c & 0xff));
TERNARY(bfe_s32, U32, extract_signed((S32)a, b & 0xff, c & 0xff));
OP4(bfi_32, U32, insert_field(a, b, c & 0xff, d & 0xff));
TERNARY(prmt, U32, permute_bytes(a, b, c));
TERNARY(prmt_named, U32, permute_bytes(a, b, named_selectors(c, mode)));
UNARY(popc_32, U32, count_ones(a));
UNARY(clz_32, U32, leading_zeros(a));
UNARY(top_bit_32, U32, 31 - leading_zeros(a));

// Also sets a predicate: whether the result is not zero, combined with another.
HANDLER(lop3_and_test) {
    const LaneMask other = read_predicate(banks, operands[6]);
    const Operand plain[] = {operands[0], operands[2], operands[3], operands[4], operands[5]};
    lop3(plain, banks, lanes, mode);
    SOURCE(U32, results, 0);
    ALIGNED S32 flags[WARP_LANES];
    FOR_EACH_LANE (lane) flags[lane] = -(results[lane] != 0);
    const LaneMask set = mask_of_flags(flags);
    write_predicate(banks, operands[1], lanes,
                    mode_combine(mode) == COMBINE_AND ? set & other : set | other);
}

GANGED(move_32, 2);
GANGED(move_64, 2);
GANGED(select_32, 4);
GANGED(move_predicate, 2);
GANGED(not_predicate, 2);
GANGED(and_predicate, 3);
GANGED(or_predicate, 3);
GANGED(and_32, 3);
GANGED(or_32, 3);
GANGED(xor_32, 3);
GANGED(lop3, 5);
GANGED(shl_32, 3);
GANGED(shr_u32, 3);
GANGED(shr_s32, 3);

const OpRow SIMD_NAME(logic_rows)[] = {
    GANG_ROW(MOVE, move_32, .types = NARROW | IS(F32)),
    GANG_ROW(MOVE, move_64, .types = TYPES_64 | IS(F64)),
    GANG_ROW(MOVE, move_predicate, .types = IS(PRED)),
    GANG_ROW(SELECT, select_32, .types = NARROW | IS(F32)),
    ROW(SELECT, select_64, .types = TYPES_64 | IS(F64)),
    GANG_ROW(NOT, not_predicate, .types = IS(PRED)),
    GANG_ROW(AND, and_predicate, .types = IS(PRED)),
    GANG_ROW(OR, or_predicate, .types = IS(PRED)),
    ROW(XOR, xor_predicate, .types = IS(PRED)),
    GANG_ROW(AND, and_32, .types = NARROW),
    ROW(AND, and_64, .types = TYPES_64),
    GANG_ROW(OR, or_32, .types = NARROW),
    ROW(OR, or_64, .types = TYPES_64),
    GANG_ROW(XOR, xor_32, .types = NARROW),
    ROW(XOR, xor_64, .types = TYPES_64),
    ROW(NOT, not_32, .types = NARROW),
    ROW(NOT, not_64, .types = TYPES_64),
    GANG_ROW(LOGIC3, lop3, .may = 0),
    ROW(LOGIC3_TEST, lop3_and_test, .may = MODE_COMBINES),
    GANG_ROW(SHL, shl_32, .types = NARROW),
    ROW(SHL, shl_64, .types = TYPES_64),
    ROW(SHR, shr_s16, .types = IS(S16)),
    ROW(SHR, shr_u16, .types = TYPES_16),
    GANG_ROW(SHR, shr_s32, .types = IS(S32)),
    GANG_ROW(SHR, shr_u32, .types = TYPES_32),
    ROW(SHR, shr_s64, .types = IS(S64)),
    ROW(SHR, shr_u64, .types = TYPES_64),
    ROW(FUNNEL_LEFT, shf_left, .may = MODE_VARIANTS),
    ROW(FUNNEL_RIGHT, shf_right, .may = MODE_VARIANTS),
    ROW(EXTRACT, bfe_u32, .types = IS(U32)),
    ROW(EXTRACT, bfe_s32, .types = IS(S32)),
    ROW(INSERT, bfi_32, .types = TYPES_32),
    ROW(PERMUTE, prmt),
    ROW(PERMUTE, prmt_named, .may = MODE_VARIANTS),
    ROW(COUNT_ONES, popc_32, .types = TYPES_32),
    ROW(LEADING_ZEROS, clz_32, .types = TYPES_32),
    ROW(FIND_TOP, top_bit_32, .types = IS(U32)),
    END_OF_ROWS,
};
