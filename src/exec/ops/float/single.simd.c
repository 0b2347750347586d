// Single-precision arithmetic.
#include "exec/ops/float/flush.h"

// Each defines `name`, which has no modifiers, and name_modified, which obeys .ftz and .sat.
// The expression is on x, y and z. It is multiplied by `size` before it is rounded.
#define FLOAT_OP(name, SHAPE, b_or_a, c_or_a, expression)                                   \
    INLINE float name##_of(float x, float y __attribute__((unused)),                        \
                           float z __attribute__((unused)), float size) {                   \
        return expression;                                                                  \
    }                                                                                       \
    INLINE float name##_flushing(float a, float b, float c, uint32_t mode) {                \
        const float x = f32_flush(a, mode), y = f32_flush(b, mode), z = f32_flush(c, mode); \
        return finish(name##_of(x, y, z, 1), name##_of(x, y, z, 2), mode);                  \
    }                                                                                       \
    SHAPE(name, float, f32_canonical(name##_of(a, b_or_a, c_or_a, 1)));                     \
    SHAPE(name##_modified, float, name##_flushing(a, b_or_a, c_or_a, mode))

FLOAT_OP(add, BINARY, b, a, (x + y) * size);
FLOAT_OP(sub, BINARY, b, a, (x - y) * size);
FLOAT_OP(mul, BINARY, b, a, (size * x * y));
FLOAT_OP(fused, TERNARY, b, c, fmaf((size * x), y, (size * z)));
FLOAT_OP(divide, BINARY, b, a, (size * x / y));
FLOAT_OP(reciprocal, UNARY, a, a, size / x);
FLOAT_OP(root, UNARY, a, a, (size * sqrtf(x)));
FLOAT_OP(absolute, UNARY, a, a, (size * fabsf(x)));
FLOAT_OP(negate, UNARY, a, a, (size * -x));

ROUNDED(add_rounded, add_modified);
ROUNDED(sub_rounded, sub_modified);
ROUNDED(mul_rounded, mul_modified);
ROUNDED(fused_rounded, fused_modified);
ROUNDED(divide_rounded, divide_modified);
ROUNDED(reciprocal_rounded, reciprocal_modified);
ROUNDED(root_rounded, root_modified);

BINARY(lesser, float, f32_extreme(a, b, false, 0));
BINARY(greater, float, f32_extreme(a, b, true, 0));
BINARY(lesser_modified, float, f32_extreme(f32_flush(a, mode), f32_flush(b, mode), false, mode));
BINARY(greater_modified, float, f32_extreme(f32_flush(a, mode), f32_flush(b, mode), true, mode));
BINARY(copy_sign, U32, (a & F32_SIGN) | (b & ~F32_SIGN));

#define SINGLE .types = IS(F32)
#define ROUNDED_AS_TOLD (MODE_ROUNDINGS | MODE_FTZ | MODE_SAT)

GANGED(fused, 4);
GANGED(add, 3);
GANGED(sub, 3);
GANGED(mul, 3);

const OpRow SIMD_NAME(single_rows)[] = {
    GANG_ROW(FMA, fused, SINGLE),
    ROW(FMA, fused_rounded, SINGLE, .may = ROUNDED_AS_TOLD),
    GANG_ROW(FADD, add, SINGLE),
    ROW(FADD, add_rounded, SINGLE, .may = ROUNDED_AS_TOLD),
    GANG_ROW(FSUB, sub, SINGLE),
    ROW(FSUB, sub_rounded, SINGLE, .may = ROUNDED_AS_TOLD),
    GANG_ROW(FMUL, mul, SINGLE),
    ROW(FMUL, mul_rounded, SINGLE, .may = ROUNDED_AS_TOLD),
    ROW(DIV, divide, SINGLE),
    ROW(DIV, divide_rounded, SINGLE, .may = ROUNDED_AS_TOLD),
    ROW(RCP, reciprocal, SINGLE),
    ROW(RCP, reciprocal_rounded, SINGLE, .may = ROUNDED_AS_TOLD),
    ROW(SQRT, root, SINGLE),
    ROW(SQRT, root_rounded, SINGLE, .may = ROUNDED_AS_TOLD),
    ROW(ABS, absolute, SINGLE),
    ROW(ABS, absolute_modified, SINGLE, .with = MODE_FTZ),
    ROW(NEG, negate, SINGLE),
    ROW(NEG, negate_modified, SINGLE, .with = MODE_FTZ),
    ROW(MIN, lesser, SINGLE),
    ROW(MIN, lesser_modified, SINGLE, .may = MODE_FTZ | MODE_NAN | MODE_XORSIGN),
    ROW(MAX, greater, SINGLE),
    ROW(MAX, greater_modified, SINGLE, .may = MODE_FTZ | MODE_NAN | MODE_XORSIGN),
    ROW(COPY_SIGN, copy_sign, SINGLE),
    END_OF_ROWS,
};
