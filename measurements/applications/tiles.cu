// Kernels that work on tiles in shared memory.
#include <cuda_pipeline.h>
#include <mma.h>

#include "support.h"

using namespace nvcuda::wmma;
constexpr int kSize = 1024, kDepth = 512;

__global__ void multiply_halves(const half *a, const half *b, float *c) {
    __shared__ __align__(32) half tiles[2][2][64][40];
    const int warp = threadIdx.x / kWarpSize;
    const auto fetch = [&](int k) {
        for (int i = threadIdx.x; i < 512; i += 128) {
            const int side = i / 256, row = i % 256 / 4, column = i % 4 * 8;
            const half *from = side ? b + blockIdx.x * 64 * kDepth : a + blockIdx.y * 64 * kDepth;
            __pipeline_memcpy_async(&tiles[k / 32 % 2][side][row][column],
                                    from + row * kDepth + k + column, 16);
        }
        __pipeline_commit();
    };
    fragment<accumulator, 16, 16, 16, float> sums[4];
    for (auto &sum : sums) fill_fragment(sum, 0);
    fetch(0);
    for (int k = 0; k < kDepth; k += 32) {
        __pipeline_wait_prior(0);
        __syncthreads();
        if (k + 32 < kDepth) fetch(k + 32);
        for (int step = 0; step < 32; step += 16)
            for (int i = 0; i < 4; i++) {
                fragment<matrix_a, 16, 16, 16, half, row_major> left;
                fragment<matrix_b, 16, 16, 16, half, col_major> right;
                load_matrix_sync(left, &tiles[k / 32 % 2][0][warp / 2 * 32 + i / 2 * 16][step], 40);
                load_matrix_sync(right, &tiles[k / 32 % 2][1][warp % 2 * 32 + i % 2 * 16][step],
                                 40);
                mma_sync(sums[i], left, right, sums[i]);
            }
    }
    for (int i = 0; i < 4; i++)
        store_matrix_sync(c + (blockIdx.y * 64 + warp / 2 * 32 + i / 2 * 16) * kSize +
                              blockIdx.x * 64 + warp % 2 * 32 + i % 2 * 16,
                          sums[i], kSize, mem_row_major);
}

__global__ void attend(const float *queries, const float *keys, const float *values, float *out) {
    constexpr int kHead = 32;
    __shared__ float key[32][kHead], value[32][kHead];
    float query[kHead], sum[kHead] = {}, peak = -1e9f, weights = 0;
    for (int d = 0; d < kHead; d++) query[d] = queries[thread_index() * kHead + d];
    for (int first = 0; first < 64; first += 32) {
        __syncthreads();
        for (int i = threadIdx.x; i < 32 * kHead; i += blockDim.x) {
            (&key[0][0])[i] = keys[(blockIdx.x * 64 + first) * kHead + i];
            (&value[0][0])[i] = values[(blockIdx.x * 64 + first) * kHead + i];
        }
        __syncthreads();
        for (int j = 0; j < 32; j++) {
            float score = 0;
            for (int d = 0; d < kHead; d++) score += query[d] * key[j][d];
            const float top = fmaxf(peak, score), old = __expf(peak - top),
                        own = __expf(score - top);
            peak = top, weights = weights * old + own;
            for (int d = 0; d < kHead; d++) sum[d] = sum[d] * old + own * value[j][d];
        }
    }
    for (int d = 0; d < kHead; d++) out[thread_index() * kHead + d] = sum[d] / weights;
}

__constant__ float taps[49];

__global__ void filter_tile(const float *in, float *out) {
    __shared__ float tile[22][22];
    const int x = blockIdx.x * 16, y = blockIdx.y * 16;
    for (int i = threadIdx.y * 16 + threadIdx.x; i < 22 * 22; i += 256)
        tile[i / 22][i % 22] = in[(y + i / 22) * kSize + x + i % 22];
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 49; i++) sum += taps[i] * tile[threadIdx.y + i / 7][threadIdx.x + i % 7];
    out[(y + threadIdx.y) * kSize + x + threadIdx.x] = sum;
}

__global__ void factor_tiles(float *matrices) {
    __shared__ float tile[32][33];
    float *own = matrices + blockIdx.x * 1024;
    for (int row = 0; row < 32; row++) tile[row][threadIdx.x] = own[row * 32 + threadIdx.x];
    for (int pivot = 0; pivot < 31; pivot++) {
        __syncthreads();
        if (threadIdx.x <= pivot) continue;
        const float factor = tile[threadIdx.x][pivot] / (tile[pivot][pivot] + 40);
        for (int j = pivot + 1; j < 32; j++) tile[threadIdx.x][j] -= factor * tile[pivot][j];
    }
    __syncthreads();
    for (int row = 0; row < 32; row++) own[row * 32 + threadIdx.x] = tile[row][threadIdx.x];
}

int main() {
    float *in = reals(kSize * kSize), *out = zeros(kSize * kSize);
    multiply_halves<<<dim3(16, 16), 128>>>(reals<half>(kSize * kDepth), reals<half>(kSize * kDepth),
                                           out);
    attend<<<132, 128>>>(in, reals(132 * 2048), reals(132 * 2048), out);
    filter_tile<<<dim3(48, 40), dim3(16, 16)>>>(in, out);
    factor_tiles<<<264, 32>>>(in);
    return finish();
}
