// The commonest matrix product, of finite f16 or bf16 into f32, in the layout of its fragments;
// movmatrix.
//
// It gives the bits that matrix.simd.c does. Products of halves are exact as floats, and sixteen
// that have been cut short add up within 32 bits. Four adjacent lanes hold one row of A or of the
// sums, and one column of B, so a part of a vector works on four columns of some rows.
#include "exec/ops/matrix/matrix.h"
#include "exec/ops/scalar.h"
#include "exec/ops/vector.h"

typedef S32 Ints __attribute__((vector_size(sizeof(Part))));
typedef S16 Shorts __attribute__((vector_size(sizeof(Part))));
typedef float Floats __attribute__((vector_size(sizeof(Part))));

enum {
    QUAD = 4,
    BAND_ROWS = 16,
    TILE_COLUMNS = 8,
    TILE_REGISTERS = 4,  // Of sums: for the upper rows' even and odd columns, and then the lower's.
    REGISTER_TERMS = 8,
    MOST_REGISTERS = 8,
    F16_BIAS = 15,
    F16_FRACTION_BITS = 10,
    F32_BIAS = 127,
    F32_FRACTION_BITS = 23,
    BF16_FRACTION_BITS = 7,
    // Only a bf16 within 2^50 of 1 goes this way, so that nothing overflows. Its exponent gets this
    // bias.
    BF16_BIAS = 51,
    ZERO_EXPONENT = -128,  // Leaves any product's below that of the least subnormals'.
};

// A register of A or B.
typedef struct Factors {
    Vector values[2];  // Its lower and upper halves, as floats.
    Vector exponents;  // Of both, with their bias.
} Factors;

#if defined(__AVX512F__)
#define GREATER_SHORTS(a, b) ((Shorts)_mm512_max_epi16((__m512i)(a), (__m512i)(b)))
#elif defined(__AVX2__)
#define GREATER_SHORTS(a, b) ((Shorts)_mm256_max_epi16((__m256i)(a), (__m256i)(b)))
#elif defined(__SSE2__)
#define GREATER_SHORTS(a, b) ((Shorts)_mm_max_epi16((__m128i)(a), (__m128i)(b)))
#else
#define GREATER_SHORTS(a, b) ((b) ^ (((a) ^ (b)) & ((a) > (b))))
#endif

// Gives each lane one of the words of its own quad.
INLINE Part from_quad(Part part, unsigned member) {
#define FIRST_MEMBER(i) ((i) / QUAD * QUAD)
#define SECOND_MEMBER(i) (FIRST_MEMBER(i) + 1)
#define THIRD_MEMBER(i) (FIRST_MEMBER(i) + 2)
#define FOURTH_MEMBER(i) (FIRST_MEMBER(i) + 3)
    return member == 0   ? PICK(part, part, FIRST_MEMBER)
           : member == 1 ? PICK(part, part, SECOND_MEMBER)
           : member == 2 ? PICK(part, part, THIRD_MEMBER)
                         : PICK(part, part, FOURTH_MEMBER);
}

// Gives every quad the words of this one.
INLINE Part repeat_quad(const Vector *words, size_t quad) {
    const U32 *first = (const U32 *)words + quad * QUAD;
#if defined(__AVX512F__)
    return (Part)_mm512_broadcast_i32x4(_mm_load_si128((const __m128i *)first));
#elif defined(__AVX2__)
    return (Part)_mm256_broadcastsi128_si256(_mm_load_si128((const __m128i *)first));
#else
    return part_load(first, 0);
#endif
}

// Takes words by turns from the two halves.
INLINE Vector riffle(Vector words) {
    Vector upper;
    EACH_PART upper.parts[part] = words.parts[(part + PARTS / 2) % PARTS];
    return vector_zip(words, upper, 0);
}

// Quad 4c + j then holds pair j of the terms of the even (c = 0) or odd columns.
INLINE Vector by_terms(Vector b) { return riffle(riffle(b)); }

INLINE Part widen(Part significands, Part exponents, Part signs) {
    const Part unit = (exponents + (F32_BIAS - F16_BIAS - F16_FRACTION_BITS)) << F32_FRACTION_BITS;
    return (Part)(__builtin_convertvector((Ints)significands, Floats) *
                  (Floats)(unit | (signs & F32_SIGN)));
}

// Sets bits of `unfit` for an infinity or a NaN.
INLINE void prepare(Vector halves, Factors *factors, Part *unfit) {
    EACH_PART {
        const Part both = halves.parts[part];
        const Shorts magnitudes = (Shorts)both & (S16)(HALF_SIGN - 1);
        const Shorts exponents = GREATER_SHORTS(magnitudes >> F16_FRACTION_BITS, (Shorts){0} + 1);
        const Part significands = (Part)(magnitudes - ((exponents - 1) << F16_FRACTION_BITS));
        *unfit |= (Part)(magnitudes >= (S16)F16_INFINITY);
        factors->values[0].parts[part] =
            widen(significands & 0xffff, (Part)exponents & 0xffff, both << 16);
        factors->values[1].parts[part] = widen(significands >> 16, (Part)exponents >> 16, both);
        factors->exponents.parts[part] =
            (Part)(exponents + ((magnitudes == 0) & (S16)ZERO_EXPONENT));
    }
}

// Sets bits of `unfit` for one that is too large or too small.
INLINE void prepare_bf16(Vector halves, Factors *factors, Part *unfit) {
    EACH_PART {
        const Part both = halves.parts[part];
        const Shorts magnitudes = (Shorts)both & (S16)(HALF_SIGN - 1), is_zero = magnitudes == 0;
        const Shorts exponents = (magnitudes >> BF16_FRACTION_BITS) - (S16)(F32_BIAS - BF16_BIAS);
        *unfit |= (Part)(~is_zero & ((exponents < 1) | (exponents >= (S16)(2 * BF16_BIAS))));
        factors->values[0].parts[part] = both << 16;
        factors->values[1].parts[part] = both & 0xffff0000;
        factors->exponents.parts[part] = (Part)(exponents + (is_zero & (S16)ZERO_EXPONENT));
    }
}

// The greatest exponent among the products of each of a tile's sums, with twice the factors' bias.
INLINE void find_tops(const Factors *a, const Factors *b, unsigned depth, size_t part, Ints *tops) {
    Shorts pairs[TILE_REGISTERS] = {0};
    UNROLLED for (size_t pair = 0; pair < (size_t)depth * QUAD; pair++) {
        UNROLLED for (size_t r = 0; r < TILE_REGISTERS; r++) {
            const Part row =
                from_quad(a[pair / QUAD * 2 + r / 2].exponents.parts[part], pair % QUAD);
            const Part column = repeat_quad(&b[pair / QUAD].exponents, r % 2 * QUAD + pair % QUAD);
            pairs[r] = GREATER_SHORTS(pairs[r], (Shorts)row + (Shorts)column);
        }
    }
    UNROLLED for (size_t r = 0; r < TILE_REGISTERS; r++) tops[r] =
        (Ints)((Part)GREATER_SHORTS(pairs[r], (Shorts)((Part)pairs[r] << 16)) >> 16);
}

// What makes the last bit that is kept of a sum's terms weigh 1.
INLINE Floats gain_of(Ints top, Part total, S32 bias) {
    const Ints greatest = (Ints)GREATER_SHORTS((Shorts)(top + (F32_BIAS - 2 * bias)),
                                               (Shorts)(total << 1 >> (F32_FRACTION_BITS + 1)));
    return (Floats)((2 * F32_BIAS + KEPT_FRACTION_BITS - greatest) << F32_FRACTION_BITS);
}

// The sum may take 33 bits. It is rounded toward zero, by clearing the first bit that is dropped.
INLINE Part finish_sum(Ints products, Floats total, Floats gain, Ints top) {
    const Ints kept = __builtin_convertvector(total * gain, Ints);
    const Part signs = (Part)(((products & kept) + ((products ^ kept) >> 1)) >> 31);
    const Part magnitude = (((Part)products + (Part)kept) ^ signs) - signs;
    const Floats cut =
        __builtin_convertvector(magnitude & ~(magnitude >> (F32_FRACTION_BITS + 1)), Floats);
    const Part unit = (2U * F32_BIAS << F32_FRACTION_BITS) - (Part)gain;
    const Part sum = (Part)(cut * (Floats)(unit | (signs & F32_SIGN)));
    const Part has_none = (Part)(top == 0);
    return (sum & ~has_none) | ((Part)(total + 0.0F) & has_none);
}

// One part of the sums of 16 rows and 8 columns, with `depth` registers of terms.
INLINE void multiply_part(const Factors *a, const Factors *b, unsigned depth, size_t part, S32 bias,
                          Vector *sums) {
    Ints tops[TILE_REGISTERS], products[TILE_REGISTERS] = {0};
    Floats gains[TILE_REGISTERS];
    find_tops(a, b, depth, part, tops);
    UNROLLED for (size_t r = 0; r < TILE_REGISTERS; r++) gains[r] =
        gain_of(tops[r], sums[r].parts[part], bias);
    for (size_t half = 0; half < (size_t)2 * depth; half++) {
        UNROLLED for (size_t pair = 0; pair < QUAD; pair++) {
            UNROLLED for (size_t r = 0; r < TILE_REGISTERS; r++) {
                const Part row =
                    from_quad(a[half / 2 * 2 + r / 2].values[half % 2].parts[part], pair);
                const Part column = repeat_quad(&b[half / 2].values[half % 2], r % 2 * QUAD + pair);
                products[r] +=
                    __builtin_convertvector((Floats)row * (Floats)column * gains[r], Ints);
            }
        }
    }
    UNROLLED for (size_t r = 0; r < TILE_REGISTERS; r++) sums[r].parts[part] =
        finish_sum(products[r], (Floats)sums[r].parts[part], gains[r], tops[r]);
}

// There is one band of rows or one tile of columns. False if any number is unfit.
INLINE bool multiply(const Operand *operands, char *const *banks, LaneMask lanes, size_t bands,
                     size_t tiles, unsigned depth, bool is_padded, bool is_bf16) {
    const size_t count = bands * tiles * TILE_REGISTERS, band_registers = (size_t)2 * depth;
    const Operand *as = operands + count;
    const Operand *bs = as + (is_padded ? MOST_REGISTERS : bands * band_registers);
    const Operand *cs = bs + (is_padded ? MOST_REGISTERS : tiles * depth);
    Factors a[MOST_REGISTERS], b[MOST_REGISTERS / 2];
    Vector sums[MOST_REGISTERS];
    Part unfit = {0};
    for (size_t r = 0; r < bands * band_registers; r++)
        (is_bf16 ? prepare_bf16 : prepare)(vector_load(operand_at(banks, as[r])), &a[r], &unfit);
    for (size_t r = 0; r < tiles * depth; r++)
        (is_bf16 ? prepare_bf16 : prepare)(by_terms(vector_load(operand_at(banks, bs[r]))), &b[r],
                                           &unfit);
    for (size_t r = 0; r < count; r++) {
        sums[r] = vector_load(operand_at(banks, cs[r]));
        EACH_PART unfit |= (Part)((sums[r].parts[part] & F32_INFINITY) == F32_INFINITY);
    }
    Vector flags;
    EACH_PART flags.parts[part] = unfit;
    if (vector_having(flags, ~0U)) return false;
    for (size_t i = 0; i < bands * tiles * PARTS; i++) {
        const size_t tile = i / PARTS;
        multiply_part(a + tile % bands * band_registers, b + tile % tiles * depth, depth, i % PARTS,
                      is_bf16 ? BF16_BIAS : F16_BIAS, sums + tile * TILE_REGISTERS);
    }
    for (size_t r = 0; r < count; r++) vector_blend(operand_at(banks, operands[r]), sums[r], lanes);
    return true;
}

#define PRODUCT(name, m, n, k, is_padded, is_bf16)                                 \
    HANDLER(name) {                                                                \
        if (!multiply(operands, banks, lanes, (m) / BAND_ROWS, (n) / TILE_COLUMNS, \
                      (k) / REGISTER_TERMS, is_padded, is_bf16))                   \
            SIMD_NAME(matrix_multiply)(operands, banks, lanes, mode);              \
    }                                                                              \
    static OpHandler name

PRODUCT(m16n8k8, 16, 8, 8, false, false);
PRODUCT(m16n8k16, 16, 8, 16, false, false);
PRODUCT(m16n8k16_bf16, 16, 8, 16, false, true);
PRODUCT(m16n16k16, 16, 16, 16, true, false);
PRODUCT(m32n8k16, 32, 8, 16, true, false);

INLINE void riffle_halves(U16 *restrict to, const U16 *restrict from) {
    for (size_t i = 0; i < WARP_LANES; i++) {
        to[2 * i] = from[i];
        to[2 * i + 1] = from[WARP_LANES + i];
    }
}

// Each riffle rotates the six bits of a cell's index by one.
HANDLER(transpose) {
    ALIGNED U16 once[2 * WARP_LANES], twice[2 * WARP_LANES], thrice[2 * WARP_LANES];
    riffle_halves(once, operand_at(banks, operands[1]));
    riffle_halves(twice, once);
    riffle_halves(thrice, twice);
    vector_blend(operand_at(banks, operands[0]), vector_load(thrice), lanes);
}

#define SUMS_OF(type, shape) .types = IS(F32), .from = IS(type), .with = MODE_VARIANT(shape)

const OpRow SIMD_NAME(matrix_halves_rows)[] = {
    ROW(MMA, m16n8k8, SUMS_OF(F16, SHAPE_M16N8K8), .may = MODE_MEMBERS),
    ROW(MMA, m16n8k16, SUMS_OF(F16, SHAPE_M16N8K16), .may = MODE_MEMBERS),
    ROW(MMA, m16n8k16_bf16, SUMS_OF(BF16, SHAPE_M16N8K16), .may = MODE_MEMBERS),
    // wmma names only the sums' types.
    ROW(MMA, m16n16k16, SUMS_OF(F32, SHAPE_M16N16K16), .may = MODE_MEMBERS | MODE_LAYOUTS),
    ROW(MMA, m32n8k16, SUMS_OF(F32, SHAPE_M32N8K16), .may = MODE_MEMBERS | MODE_LAYOUTS),
    ROW(TRANSPOSE, transpose, .may = MODE_MEMBERS),
    END_OF_ROWS,
};
