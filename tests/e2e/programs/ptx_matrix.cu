// Matrix products through wmma, and through ldmatrix and mma, against plain loops.
#include <mma.h>

#include <type_traits>

#include "ptx_cases.cuh"

using namespace nvcuda::wmma;

constexpr int kStride = 48;

__device__ int a_at(int row, int column) { return (row * 5 + column * 3) % 7 - 3; }
__device__ int b_at(int row, int column) { return (row * 2 + column * 7) % 5 - 2; }
__device__ int c_at(int row, int column) { return row - 2 * column; }

__device__ int product_at(int row, int column, int depth) {
    int sum = c_at(row, column);
    for (int k = 0; k < depth; k++) sum += a_at(row, k) * b_at(k, column);
    return sum;
}

template <typename Element>
__device__ __noinline__ void fill(Element *matrix, bool by_rows, int (*at)(int, int)) {
    const int lane = threadIdx.x;
#pragma unroll 1
    for (int line = 0; line < 32; line++)
        matrix[line * kStride + lane] = Element(float(by_rows ? at(line, lane) : at(lane, line)));
    __syncwarp();
}

template <typename Sum>
__device__ __noinline__ void check(const Sum *d, bool by_rows, int rows, int columns, int depth) {
    __syncwarp();
#pragma unroll 1
    for (int i = threadIdx.x; i < rows * columns; i += 32) {
        const int row = i / columns, column = i % columns;
        EXPECT(float(d[by_rows ? row * kStride + column : column * kStride + row]),
               product_at(row, column, depth));
    }
    __syncwarp();
}

template <int M, int N, int K, typename Type, typename Sum, typename ALayout, typename BLayout>
__device__ void multiply(void *memory) {
    using Element = std::conditional_t<std::is_same_v<Type, precision::tf32>, float, Type>;
    constexpr bool kByRows = std::is_same_v<ALayout, row_major>;
    Element *a = static_cast<Element *>(memory), *b = a + 32 * kStride;
    Sum *c = reinterpret_cast<Sum *>(b + 32 * kStride);
    fill(a, kByRows, a_at);
    fill(b, std::is_same_v<BLayout, row_major>, b_at);
    fill(c, kByRows, c_at);
    fragment<matrix_a, M, N, K, Type, ALayout> a_part;
    fragment<matrix_b, M, N, K, Type, BLayout> b_part;
    fragment<accumulator, M, N, K, Sum> sums;
    load_matrix_sync(a_part, a, kStride);
    load_matrix_sync(b_part, b, kStride);
    load_matrix_sync(sums, c, kStride, kByRows ? mem_row_major : mem_col_major);
    mma_sync(sums, a_part, b_part, sums);
    store_matrix_sync(c, sums, kStride, kByRows ? mem_col_major : mem_row_major);
    check(c, !kByRows, M, N, K);
}

template <int M, int N, int K, typename Type, typename Sum>
__device__ void multiply_every_way(void *global, void *shared) {
    multiply<M, N, K, Type, Sum, row_major, col_major>(global);
    multiply<M, N, K, Type, Sum, col_major, row_major>(global);
    multiply<M, N, K, Type, Sum, row_major, row_major>(shared);
    multiply<M, N, K, Type, Sum, col_major, col_major>(shared);
}

KERNEL_CASE(wmma_products, 1, 32) {
    __shared__ alignas(32) double shared[3 * 32 * kStride];
    multiply_every_way<16, 16, 16, half, float>(memory, shared);
    multiply_every_way<32, 8, 16, half, half>(memory, shared);
    multiply_every_way<8, 32, 16, __nv_bfloat16, float>(memory, shared);
    multiply_every_way<16, 16, 16, signed char, int>(memory, shared);
    multiply_every_way<16, 16, 8, precision::tf32, float>(memory, shared);
    multiply_every_way<8, 8, 4, double, double>(memory, shared);
}

KERNEL_CASE(ldmatrix_and_mma, 1, 32) {
    __shared__ alignas(16) half a[32 * kStride], b[32 * kStride];
    const int lane = threadIdx.x, row = lane / 4, column = lane % 4 * 2;
    fill(a, true, a_at);
    fill(b, true, b_at);
    float d[4];
    for (int i = 0; i < 4; i++) d[i] = c_at(row + i / 2 * 8, column + i % 2);
    asm volatile(
        "{ .reg .b32 a<4>, b<2>;\n"
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {a0, a1, a2, a3}, [%4];\n"
        "ldmatrix.sync.aligned.m8n8.x2.trans.b16 {b0, b1}, [%5];\n"
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32\n"
        "    {%0, %1, %2, %3}, {a0, a1, a2, a3}, {b0, b1}, {%0, %1, %2, %3}; }"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(shared_offset(a + lane % 16 * kStride + lane / 16 * 8)), "l"(b + lane % 16 * kStride)
        : "memory");
    for (int i = 0; i < 4; i++) EXPECT(d[i], product_at(row + i / 2 * 8, column + i % 2, 16));
#if __CUDA_ARCH__ >= 900
    const half2 pair(lane, -lane);
    asm volatile("stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%0], {%1};" ::"r"(
                     shared_offset(a + lane % 8 * kStride)),
                 "r"(*reinterpret_cast<const unsigned *>(&pair))
                 : "memory");
    __syncwarp();
    EXPECT(float(a[(column + 1) * kStride + row]), -lane);
#endif
}

int main(int argc, char **argv) { return run_cases(argc, argv); }
