// The common integer arithmetic.
#include "exec/ops/scalar.h"

// A double holds every quotient of 32-bit numbers closely enough to truncate, and it vectorises.
INLINE U32 divide_u32(U32 a, U32 b) {
    const U32 quotient = (U32)(S32)((double)a / (double)GREATER(b, 2));
    return b > 1 ? quotient : b ? a : ~0U;
}

INLINE U32 magnitude_32(S32 a) { return a < 0 ? -(U32)a : (U32)a; }

INLINE U32 divide_s32(S32 a, S32 b) {
    const U32 quotient = divide_u32(magnitude_32(a), magnitude_32(b));
    return (((a ^ b) < 0) & (b != 0)) ? -quotient : quotient;
}

INLINE U32 remainder_32(U32 a, U32 b, U32 quotient) { return b ? a - quotient * b : ~0U; }

BINARY(add_32, U32, a + b);
BINARY(add_64, U64, a + b);
BINARY(sub_32, U32, a - b);
BINARY(sub_64, U64, a - b);
BINARY(mul_32, U32, (a * b));
BINARY(mul_64, U64, (a * b));
BINARY(mul_hi_s32, S32, ((S64)a * b) >> 32);
BINARY(mul_hi_u32, U32, ((U64)a * b) >> 32);
BINARY(mul_wide_s16, U32, ((S16)a * (S16)b));
BINARY(mul_wide_u16, U32, (a & 0xffff) * (b & 0xffff));
OP2(mul_wide_s32, S64, S32, S32, ((S64)a * b));
OP2(mul_wide_u32, U64, U32, U32, ((U64)a * b));
TERNARY(mad_32, U32, (a * b) + c);
TERNARY(mad_64, U64, (a * b) + c);
OP3(mad_wide_s32, U64, S32, U64, (U64)((S64)a *b) + c);
OP3(mad_wide_u32, U64, U32, U64, ((U64)a * b) + c);
BINARY(div_s32, S32, divide_s32(a, b));
BINARY(div_u32, U32, divide_u32(a, b));
BINARY(rem_s32, U32, remainder_32(a, b, divide_s32((S32)a, (S32)b)));
BINARY(rem_u32, U32, remainder_32(a, b, divide_u32(a, b)));
UNARY(abs_32, S32, magnitude_32(a));
UNARY(neg_32, U32, -a);
UNARY(neg_64, U64, -a);
BINARY(lesser_s32, S32, LESSER(a, b));
BINARY(lesser_u32, U32, LESSER(a, b));
BINARY(lesser_s64, S64, LESSER(a, b));
BINARY(lesser_u64, U64, LESSER(a, b));
BINARY(greater_s32, S32, GREATER(a, b));
BINARY(greater_u32, U32, GREATER(a, b));
BINARY(greater_s64, S64, GREATER(a, b));
BINARY(greater_u64, U64, GREATER(a, b));

GANGED(add_32, 3);
GANGED(add_64, 3);
GANGED(sub_32, 3);
GANGED(mul_32, 3);
GANGED(mad_32, 4);
GANGED(mul_wide_s32, 3);
GANGED(mul_wide_u32, 3);
GANGED(mad_wide_s32, 4);
GANGED(mad_wide_u32, 4);

const OpRow SIMD_NAME(integer_rows)[] = {
    GANG_ROW(ADD, add_32, .types = NARROW),
    GANG_ROW(ADD, add_64, .types = TYPES_64),
    GANG_ROW(SUB, sub_32, .types = NARROW),
    ROW(SUB, sub_64, .types = TYPES_64),
    GANG_ROW(MUL, mul_32, .types = NARROW),
    ROW(MUL, mul_64, .types = TYPES_64),
    ROW(MUL_HIGH, mul_hi_s32, .types = IS(S32), .may = MODE_VARIANTS),
    ROW(MUL_HIGH, mul_hi_u32, .types = IS(U32), .may = MODE_VARIANTS),
    ROW(MUL_WIDE, mul_wide_s16, .types = IS(S16)),
    ROW(MUL_WIDE, mul_wide_u16, .types = IS(U16)),
    GANG_ROW(MUL_WIDE, mul_wide_s32, .types = IS(S32)),
    GANG_ROW(MUL_WIDE, mul_wide_u32, .types = IS(U32)),
    GANG_ROW(MAD, mad_32, .types = NARROW),
    ROW(MAD, mad_64, .types = TYPES_64),
    GANG_ROW(MAD_WIDE, mad_wide_s32, .types = IS(S32)),
    GANG_ROW(MAD_WIDE, mad_wide_u32, .types = IS(U32)),
    ROW(DIV, div_s32, .types = IS(S32)),
    ROW(DIV, div_u32, .types = IS(U32)),
    ROW(REM, rem_s32, .types = IS(S32)),
    ROW(REM, rem_u32, .types = IS(U32)),
    ROW(ABS, abs_32, .types = IS(S32)),
    ROW(NEG, neg_32, .types = NARROW),
    ROW(NEG, neg_64, .types = TYPES_64),
    ROW(MIN, lesser_s32, .types = IS(S32)),
    ROW(MIN, lesser_u32, .types = IS(U32)),
    ROW(MIN, lesser_s64, .types = IS(S64)),
    ROW(MIN, lesser_u64, .types = IS(U64)),
    ROW(MAX, greater_s32, .types = IS(S32)),
    ROW(MAX, greater_u32, .types = IS(U32)),
    ROW(MAX, greater_s64, .types = IS(S64)),
    ROW(MAX, greater_u64, .types = IS(U64)),
    END_OF_ROWS,
};
