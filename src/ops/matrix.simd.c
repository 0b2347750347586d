// mma, wmma.mma and movmatrix. A product gathers its fragments into plain matrices, multiplies
// them as the tensor cores do, and scatters the result.
#include "ops/matrix.h"
#include "ops/scalar.h"

enum {
    MAX_A_CELLS = 16 * 256,
    MAX_B_CELLS = 256 * 8,
    MAX_FLOAT_CELLS = 16 * 64,
    MAX_ACCUMULATOR_CELLS = 256,
    STRIP = 8,  // Every shape's columns are a multiple of this.
    // The tensor cores line up the terms of a sum below the largest, and keep this many bits.
    KEPT_FRACTION_BITS = 25,
};

// Matrices in row order. A cell holds an element in its low bits.
typedef struct Product {
    MatrixShape shape;
    uint32_t mode;
    ALIGNED U32 a[MAX_A_CELLS];
    ALIGNED U32 b[MAX_B_CELLS];
    ALIGNED U32 sums[MAX_ACCUMULATOR_CELLS];
} Product;

INLINE unsigned cell_index(const Fragment *fragment, unsigned lane, unsigned element) {
    const MatrixCell cell = fragment_cell(fragment, lane, element);
    return (unsigned)cell.row * fragment->columns + cell.column;
}

INLINE void gather(const Fragment *fragment, const Operand *registers, char *const *banks,
                   U32 *restrict cells) {
    const unsigned line = cell_index(fragment, 4, 0), step = cell_index(fragment, 1, 0);
    for (unsigned e = 0; e < (unsigned)fragment->rows * fragment->columns / WARP_LANES; e++) {
        const unsigned bit = e * fragment->element_bits;
        const U32 *values = operand_at(banks, registers[bit / 32]);
        U32 *to = cells + cell_index(fragment, 0, e);
        for (unsigned lane = 0; lane < WARP_LANES; lane += 4, to += line)
            for (unsigned i = 0; i < 4; i++) to[i * step] = values[lane + i] >> bit % 32;
    }
}

INLINE void scatter(const Fragment *fragment, const U32 *cells, const Operand *registers,
                    char *const *banks, LaneMask lanes) {
    const unsigned line = cell_index(fragment, 4, 0), step = cell_index(fragment, 1, 0);
    const unsigned packed = 32 / fragment->element_bits;
    for (unsigned r = 0; r < fragment->registers; r++) {
        ALIGNED U32 values[WARP_LANES];
        const U32 *low = cells + cell_index(fragment, 0, r * packed);
        const U32 *high = cells + cell_index(fragment, 0, r * packed + packed - 1);
        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            const unsigned at = lane / 4 * line + lane % 4 * step;
            values[lane] = packed == 1 ? low[at] : pack_halves(low[at], high[at]);
        }
        blend_32(operand_at(banks, registers[r]), values, lanes);
    }
}

// The four bits that say which two of a row's four adjacent units are stored.
static unsigned sparsity_of(const U32 *metadata, unsigned selector, unsigned row, unsigned chunk,
                            unsigned chunks, unsigned element_bits) {
    const unsigned first_lane = row % 8 * 4 + selector * (chunks / 4) % 4, lower = row / 8;
    if (element_bits >= 16)
        return metadata[first_lane + chunk / 4] >> (lower * 16 + chunk % 4 * 4) & 15;
    return metadata[first_lane + chunk / 8 * 2 + lower] >> (chunk % 8 * 4) & 15;
}

// Puts the stored half of A in its places. Half of a tf32, or two 4-bit elements, make a unit.
static void spread_sparse(Product *product, const U32 *stored, const U32 *metadata,
                          unsigned selector, unsigned bits) {
    const unsigned k = product->shape.k, per_chunk = bits == 32 ? 1 : bits == 4 ? 4 : 2;
    memset(product->a, 0, sizeof(U32) * product->shape.m * k);
    for (unsigned row = 0; row < product->shape.m; row++)
        for (unsigned column = 0; column < k / 2; column++) {
            const unsigned chunk = column / per_chunk, within = column % per_chunk;
            const unsigned code =
                sparsity_of(metadata, selector, row, chunk, k / 2 / per_chunk, bits);
            const unsigned unit = code >> within * 2 / per_chunk * 2 & 3;
            const unsigned place = unit * per_chunk / 2 + (bits == 4 ? within % 2 : 0);
            product->a[row * k + chunk * per_chunk * 2 + place] = stored[row * k / 2 + column];
        }
}

static void extend_cells(U32 *cells, unsigned count, OpType type) {
    const unsigned spare = 32 - type_bits(type);
    const U32 mask = type_is_signed(type) ? ~0U : ~0U >> spare;
    for (unsigned i = 0; i < count; i++) cells[i] = (U32)((S32)(cells[i] << spare) >> spare) & mask;
}

static void multiply_integers(Product *product) {
    const unsigned m = product->shape.m, n = product->shape.n, k = product->shape.k;
    extend_cells(product->a, m * k, mode_type(product->mode, 1));
    extend_cells(product->b, k * n, mode_type(product->mode, 2));
    // For single bits, a ^ b is a + b - 2ab.
    const U32 exclusive = mode_combine(product->mode) == COMBINE_XOR ? ~0U : 0;
    for (unsigned cell = 0; cell < m * n; cell += STRIP) {
        const U32 *a = product->a + cell / n * k, *b = product->b + cell % n;
        U32 dots[STRIP] = {0};
        for (unsigned i = 0; i < k; i++)
            for (unsigned j = 0; j < STRIP; j++)
                dots[j] +=
                    ((a[i] * b[i * n + j]) & ~exclusive) | ((a[i] ^ b[i * n + j]) & exclusive);
        for (unsigned j = 0; j < STRIP; j++) {
            const S64 sum = (S64)(S32)product->sums[cell + j] + (S32)dots[j];
            product->sums[cell + j] =
                (U32)(product->mode & MODE_SATFINITE ? saturate_to(sum, 32, true) : sum);
        }
    }
}

INLINE float e4m3_to_f32(U32 x) {
    return (x & 0x7f) == 0x7f ? NAN : f16_to_f32((x & 0x80) << 8 | (x & 0x7f) << 7) * 0x1p8F;
}

// Turns cells into the bits of floats.
static void widen_cells(U32 *cells, unsigned count, OpType type) {
#define WIDEN(expression) \
    for (unsigned i = 0; i < count; i++) cells[i] = f32_bits(expression)
    if (type == TYPE_F16) WIDEN(f16_to_f32(cells[i]));
    if (type == TYPE_BF16) WIDEN(bf16_to_f32(cells[i]));
    if (type == TYPE_TF32) WIDEN(f32_of(cells[i] & ~0x1fffU));
    if (type == TYPE_E5M2) WIDEN(f16_to_f32(cells[i] << 8));
    if (type == TYPE_E4M3) WIDEN(e4m3_to_f32(cells[i]));
}

// The power of two that a value's exponent field stands for, or zero for zero.
INLINE double scale_of(double value, double least) {
    const double scale = f64_of(f64_bits(value) & f64_bits(INFINITY));
    return value == 0 ? 0 : GREATER(scale, least);
}

static double least_scale(OpType type) {
    return type == TYPE_BF16 || type == TYPE_TF32 || type == TYPE_F32 ? 0x1p-126 : 0x1p-14;
}

typedef struct Factors {
    ALIGNED double values[MAX_FLOAT_CELLS];
    ALIGNED double scales[MAX_FLOAT_CELLS];
} Factors;

static void prepare_factors(U32 *cells, unsigned count, OpType type, Factors *factors) {
    widen_cells(cells, count, type);
    const double least = least_scale(type);
    for (unsigned i = 0; i < count; i++) {
        factors->values[i] = f32_of(cells[i]);
        factors->scales[i] = scale_of(factors->values[i], least);
    }
}

// Rounds a sum toward zero for f32, and to nearest for f16.
INLINE float round_sum(double sum, bool half) {
    const float nearest = (float)sum;
    const U32 inward =
        f32_bits(nearest) - ((fabs((double)nearest) > fabs(sum)) & (fabs(sum) < 0x1p128));
    const float odd = f32_of(inward | (nearest != sum));
    return half ? f16_to_f32(f32_to_f16(odd)) : f32_of(inward);
}

// One pass through a tensor core: adds `depth` products to each of a strip of sums. The terms are
// cut short at one bit position, and then added exactly.
INLINE void add_block(const Factors *a, const Factors *b, unsigned a_first, unsigned b_first,
                      unsigned n, unsigned depth, double least, double *restrict sums) {
    double top[STRIP], gain[STRIP], plain[STRIP];
    for (unsigned j = 0; j < STRIP; j++) top[j] = GREATER(scale_of(sums[j], least), 0x1p-133);
    for (unsigned i = 0; i < depth; i++)
        for (unsigned j = 0; j < STRIP; j++) {
            const double scale = a->scales[a_first + i] * b->scales[b_first + i * n + j];
            top[j] = GREATER(scale, top[j]);
        }
    for (unsigned j = 0; j < STRIP; j++) {
        gain[j] = (1 << KEPT_FRACTION_BITS) / top[j];
        plain[j] = sums[j];
        sums[j] = trunc(sums[j] * gain[j]);
    }
    for (unsigned i = 0; i < depth; i++)
        for (unsigned j = 0; j < STRIP; j++) {
            const double term = a->values[a_first + i] * b->values[b_first + i * n + j];
            plain[j] += term;
            sums[j] += trunc(term * gain[j]);
        }
    for (unsigned j = 0; j < STRIP; j++)
        sums[j] = fabs(plain[j]) < INFINITY ? sums[j] / gain[j] + 0.0 : plain[j];
}

static void multiply_floats(Product *product, unsigned depth) {
    const unsigned m = product->shape.m, n = product->shape.n, k = product->shape.k;
    const bool half = mode_type(product->mode, 0) == TYPE_F16;
    const OpType c_type = matrix_type(product->mode, 'C');
    Factors a, b;
    prepare_factors(product->a, m * k, matrix_type(product->mode, 'A'), &a);
    prepare_factors(product->b, k * n, matrix_type(product->mode, 'B'), &b);
    widen_cells(product->sums, m * n, c_type);
    for (unsigned first = 0; first < k; first += depth) {
        ALIGNED double sums[MAX_ACCUMULATOR_CELLS];
        for (unsigned i = 0; i < m * n; i++) sums[i] = f32_of(product->sums[i]);
        for (unsigned row = 0; row < m; row++)
            for (unsigned column = 0; column < n; column += STRIP)
                add_block(&a, &b, row * k + first, first * n + column, n, depth,
                          least_scale(c_type), sums + row * n + column);
        for (unsigned i = 0; i < m * n; i++)
            product->sums[i] = f32_bits(f32_canonical(round_sum(sums[i], half)));
    }
    for (unsigned i = 0; half && i < m * n; i++)
        product->sums[i] = f32_to_f16(f32_of(product->sums[i]));
}

HANDLER(mma) {
    const Fragment d = matrix_fragment(mode, 'D'), a = matrix_fragment(mode, 'A');
    const Fragment b = matrix_fragment(mode, 'B'), c = matrix_fragment(mode, 'C');
    const Operand *as = operands + d.registers, *bs = as + a.registers, *cs = bs + b.registers;
    Product product;
    product.shape = matrix_shape(mode);
    product.mode = mode;
    if (mode & MODE_SPARSE) {
        U32 stored[MAX_A_CELLS / 2];
        const U32 *selector = operand_at(banks, cs[c.registers + 1]);
        gather(&a, as, banks, stored);
        spread_sparse(&product, stored, operand_at(banks, cs[c.registers]), *selector,
                      a.element_bits);
    } else {
        gather(&a, as, banks, product.a);
    }
    gather(&b, bs, banks, product.b);
    gather(&c, cs, banks, product.sums);
    const unsigned depth = (a.element_bits == 32 ? 8U : 16U) << ((mode & MODE_SPARSE) != 0);
    if (mode_type(mode, 0) == TYPE_S32)
        multiply_integers(&product);
    else
        multiply_floats(&product, min_u32(depth, product.shape.k));
    scatter(&d, product.sums, operands, banks, lanes);
}

// Returns the operands that follow the fragment's.
static const Operand *gather_doubles(const Fragment *fragment, const Operand *registers,
                                     char *const *banks, double *cells) {
    for (unsigned e = 0; e < fragment->elements; e++)
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            cells[cell_index(fragment, lane, e)] =
                ((double *)operand_at(banks, registers[e]))[lane];
    return registers + fragment->registers;
}

// A chain of fused multiply-adds.
HANDLER(mma_double) {
    const Fragment a = matrix_fragment(mode, 'A');
    const Fragment b = matrix_fragment(mode, 'B');
    const Fragment c = matrix_fragment(mode, 'C');
    double as[MAX_ACCUMULATOR_CELLS], bs[MAX_ACCUMULATOR_CELLS], cs[MAX_ACCUMULATOR_CELLS];
    const Operand *next = gather_doubles(&a, operands + c.registers, banks, as);
    gather_doubles(&c, gather_doubles(&b, next, banks, bs), banks, cs);
    for (unsigned e = 0; e < c.elements; e++)
        FOR_EACH_BIT (lane, lanes) {
            const MatrixCell cell = fragment_cell(&c, lane, e);
            double sum = cs[cell.row * c.columns + cell.column];
            for (unsigned i = 0; i < a.columns; i++)
                sum = f64_fma(as[cell.row * a.columns + i], bs[i * b.columns + cell.column], sum);
            ((double *)operand_at(banks, operands[e]))[lane] = sum;
        }
}

ROUNDED(mma_double_rounded, mma_double);

// Volta's m8n8k4 is four products, each on two groups of four lanes that lie sixteen apart.
static unsigned quad_lane(unsigned own, unsigned index) {
    return (own & 12) + index % 4 + index / 4 * 16;
}

static float half_at(const Operand *registers, char *const *banks, unsigned lane, unsigned e) {
    return f16_to_f32(((const U32 *)operand_at(banks, registers[e / 2]))[lane] >> e % 2 * 16);
}

// Element (line, i) of A, or (i, line) of B. A lane holds one line, or else one i of four lines.
static float quad_factor(const Operand *registers, char *const *banks, unsigned own, unsigned line,
                         unsigned i, bool across) {
    if (across) return half_at(registers, banks, quad_lane(own, i + (line & 4)), line % 4);
    return half_at(registers, banks, quad_lane(own, line), i);
}

HANDLER(mma_quads) {
    enum { ELEMENTS = 8, DEPTH = 4 };
    const bool half = mode_type(mode, 0) == TYPE_F16;
    const Operand *as = operands + (half ? ELEMENTS / 2 : ELEMENTS), *bs = as + 2, *cs = bs + 2;
    ALIGNED U32 results[ELEMENTS][WARP_LANES] = {{0}};
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        for (unsigned e = 0; e < ELEMENTS; e++) {
            const unsigned row = (half ? lane % 4 : (lane & 1) + (e & 2)) + lane / 16 * 4;
            const unsigned column = half ? e : (e & 5) + (lane & 2);
            float sum = mode & MODE_C_IS_F16 ? half_at(cs, banks, quad_lane(lane, row), column)
                                             : ((const float *)operand_at(banks, cs[e]))[lane];
            for (unsigned i = 0; i < DEPTH; i++)
                sum += quad_factor(as, banks, lane, row, i, mode & MODE_A_BY_COLUMN) *
                       quad_factor(bs, banks, lane, column, i, mode & MODE_B_BY_ROW);
            results[half ? e / 2 : e][lane] |=
                half ? f32_to_f16(sum) << e % 2 * 16 : f32_bits(f32_canonical(sum));
        }
    for (unsigned r = 0; operands + r < as; r++)
        blend_32(operand_at(banks, operands[r]), results[r], lanes);
}

HANDLER(transpose) {
    SOURCE(U16, cells, 1);
    ALIGNED U16 results[8 * 8];
    for (unsigned i = 0; i < COUNT_OF(results); i++) results[i] = cells[i % 8 * 8 + i / 8];
    blend_32(operand_at(banks, operands[0]), results, lanes);
}

#define MMA "mma.sync.aligned."
#define SPARSE "mma.sp|sp::ordered_metadata.sync.aligned."
#define WMMA "wmma.mma.sync.aligned.row|col.row|col."
#define WMMA_SHAPES "m16n16k16|m8n32k16|m32n8k16"
#define F8 "e4m3|e5m2.e4m3|e5m2"
#define I8 ".satfinite?.s32.s8|u8.s8|u8.s32"
#define I4 ".satfinite?.s32.s4|u4.s4|u4.s32"
// op_bind works out the cost from the shape.
#define BY_SHAPE ONE(TENSOR)

const OpRow SIMD_NAME(matrix_rows)[] = {
    {MMA "m16n8k8|m16n8k16.row.col.f32.f16.f16.f32", "D=ABC", mma, BY_SHAPE},
    {MMA "m16n8k8|m16n8k16.row.col.f16.f16.f16.f16", "D=ABC", mma, BY_SHAPE},
    {MMA "m16n8k8|m16n8k16.row.col.f32.bf16.bf16.f32", "D=ABC", mma, BY_SHAPE},
    {MMA "m16n8k4|m16n8k8.row.col.f32.tf32.tf32.f32", "D=ABC", mma, BY_SHAPE},
    {MMA "m16n8k16|m16n8k32.row.col.f32." F8 ".f32", "D=ABC", mma, BY_SHAPE},
    {MMA "m16n8k16|m16n8k32.row.col.f16." F8 ".f16", "D=ABC", mma, BY_SHAPE},
    {MMA "m8n8k16|m16n8k16|m16n8k32.row.col" I8, "D=ABC", mma, BY_SHAPE},
    {MMA "m8n8k32|m16n8k32|m16n8k64.row.col" I4, "D=ABC", mma, BY_SHAPE},
    {MMA "m8n8k128|m16n8k128|m16n8k256.row.col.s32.b1.b1.s32.xor|and.popc", "D=ABC", mma, BY_SHAPE},
    {MMA "m8n8k4|m16n8k4|m16n8k8|m16n8k16.row.col." ROUNDINGS "?.f64.f64.f64.f64", "D=ABC",
     mma_double_rounded, ONE(DOUBLE)},
    {MMA "m8n8k4.row|col.row|col.f16|f32.f16.f16.f16", "D=ABC", mma_quads, BY_SHAPE},
    {MMA "m8n8k4.row|col.row|col.f32.f16.f16.f32", "D=ABC", mma_quads, BY_SHAPE},
    {SPARSE "m16n8k16|m16n8k32.row.col.f32.f16.f16.f32", "D=ABCez", mma, BY_SHAPE},
    {SPARSE "m16n8k16|m16n8k32.row.col.f16.f16.f16.f16", "D=ABCez", mma, BY_SHAPE},
    {SPARSE "m16n8k16|m16n8k32.row.col.f32.bf16.bf16.f32", "D=ABCez", mma, BY_SHAPE},
    {SPARSE "m16n8k8|m16n8k16.row.col.f32.tf32.tf32.f32", "D=ABCez", mma, BY_SHAPE},
    {SPARSE "m16n8k64.row.col.f32." F8 ".f32", "D=ABCez", mma, BY_SHAPE},
    {SPARSE "m16n8k32|m16n8k64.row.col" I8, "D=ABCez", mma, BY_SHAPE},
    {SPARSE "m16n8k64|m16n8k128.row.col" I4, "D=ABCez", mma, BY_SHAPE},
    {WMMA WMMA_SHAPES ".f16|f32.f16|f32", "D=ABC", mma, BY_SHAPE},
    {WMMA WMMA_SHAPES ".f32.bf16.bf16.f32", "D=ABC", mma, BY_SHAPE},
    {WMMA "m16n16k8.f32.tf32.tf32.f32", "D=ABC", mma, BY_SHAPE},
    {WMMA WMMA_SHAPES ".s32.s8.s8.s32.satfinite?", "D=ABC", mma, BY_SHAPE},
    {WMMA WMMA_SHAPES ".s32.u8.u8.s32.satfinite?", "D=ABC", mma, BY_SHAPE},
    {WMMA "m8n8k4." ROUNDINGS "?.f64.f64.f64.f64", "D=ABC", mma_double_rounded, ONE(DOUBLE)},
    {"wmma.mma.sync.aligned.row.col.m8n8k32.s32.s4.s4.s32.satfinite?", "D=ABC", mma, BY_SHAPE},
    {"wmma.mma.sync.aligned.row.col.m8n8k32.s32.u4.u4.s32.satfinite?", "D=ABC", mma, BY_SHAPE},
    {"wmma.mma.xor|and.popc.sync.aligned.row.col.m8n8k128.s32.b1.b1.s32", "D=ABC", mma, BY_SHAPE},
    {"movmatrix.sync.aligned.m8n8.trans.b16", "r=r", transpose, ONE(SHUFFLE)},
    END_OF_ROWS,
};
