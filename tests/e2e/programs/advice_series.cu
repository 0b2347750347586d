// Two classic series, in which each kernel mends what its predecessor's first finding names: a
// matrix product and a sum. Their sizes follow the number of SMs, so a small GPU runs them quickly.
#include <mma.h>

constexpr int DEPTH = 128, SIDE = 32;

// C = A B, where A has DEPTH columns, and B and C have n.
#define PRODUCT(name) __global__ void name(const float *a, const float *b, float *c, int n)

__device__ void dot(const float *a, const float *b, float *c, int n, int row, int column) {
    float sum = 0;
    for (int k = 0; k < DEPTH; k++) sum += a[row * DEPTH + k] * b[k * n + column];
    c[row * n + column] = sum;
}

PRODUCT(product_naive) {
    dot(a, b, c, n, blockIdx.y * SIDE + threadIdx.x, blockIdx.x * SIDE + threadIdx.y);
}

PRODUCT(product_coalesced) {
    dot(a, b, c, n, blockIdx.y * SIDE + threadIdx.y, blockIdx.x * SIDE + threadIdx.x);
}

PRODUCT(product_tiled) {
    __shared__ float rows[SIDE][SIDE], columns[SIDE][SIDE];
    const int x = threadIdx.x, y = threadIdx.y;
    const int row = blockIdx.y * SIDE + y, column = blockIdx.x * SIDE + x;
    float sum = 0;
    for (int start = 0; start < DEPTH; start += SIDE) {
        rows[y][x] = a[row * DEPTH + start + x];
        columns[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < SIDE; k++) sum += rows[y][k] * columns[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

// A block makes a tile of 64 x 64 sums, and a thread HIGH x WIDE of them.
template <int HIGH, int WIDE>
__device__ void in_patches(const float *a, const float *b, float *c, int n) {
    constexpr int TILE = 64, SLAB = 16, THREADS = TILE * TILE / HIGH / WIDE;
    __shared__ __align__(16) float rows[SLAB][TILE + 4], columns[SLAB][TILE];
    const int top = threadIdx.x / (TILE / WIDE) * HIGH, left = threadIdx.x % (TILE / WIDE) * WIDE;
    a += blockIdx.y * TILE * DEPTH;
    b += blockIdx.x * TILE;
    float sums[HIGH][WIDE] = {};
    for (int start = 0; start < DEPTH; start += SLAB) {
        for (int pass = 0; pass < TILE * SLAB; pass += THREADS) {
            const int i = pass + threadIdx.x;
            rows[i % SLAB][i / SLAB] = a[i / SLAB * DEPTH + start + i % SLAB];
            columns[i / TILE][i % TILE] = b[(start + i / TILE) * n + i % TILE];
        }
        __syncthreads();
        for (int k = 0; k < SLAB; k++)
            for (int i = 0; i < HIGH; i++)
                for (int j = 0; j < WIDE; j++)
                    sums[i][j] += rows[k][top + i] * columns[k][left + j];
        __syncthreads();
    }
    c += (blockIdx.y * TILE + top) * n + blockIdx.x * TILE + left;
    for (int i = 0; i < HIGH; i++)
        if constexpr (WIDE == 4)
            *(float4 *)&c[i * n] = {sums[i][0], sums[i][1], sums[i][2], sums[i][3]};
        else
            c[i * n] = sums[i][0];
}

PRODUCT(product_columns) { in_patches<8, 1>(a, b, c, n); }
PRODUCT(product_patches) { in_patches<8, 4>(a, b, c, n); }

PRODUCT(product_tensor) {
    using namespace nvcuda::wmma;
    constexpr int TILE = 64, SLAB = 32, THREADS = 128, QUARTER = 32, PART = 16, STEP = 8;
    __shared__ __align__(32) float rows[TILE][SLAB + 4], columns[SLAB][TILE + 8];
    const int top = threadIdx.x / 64 * QUARTER, left = threadIdx.x / 32 % 2 * QUARTER;
    a += blockIdx.y * TILE * DEPTH;
    b += blockIdx.x * TILE;
    fragment<accumulator, PART, PART, STEP, float> sums[4];
    for (auto &sum : sums) fill_fragment(sum, 0);
    for (int start = 0; start < DEPTH; start += SLAB) {
        for (int pass = 0; pass < TILE * SLAB; pass += 4 * THREADS) {
            const int i = pass + 4 * threadIdx.x;
            *(float4 *)&rows[i / SLAB][i % SLAB] =
                *(const float4 *)&a[i / SLAB * DEPTH + start + i % SLAB];
            *(float4 *)&columns[i / TILE][i % TILE] =
                *(const float4 *)&b[(start + i / TILE) * n + i % TILE];
        }
        __syncthreads();
        for (int k = 0; k < SLAB; k += STEP) {
            fragment<matrix_a, PART, PART, STEP, precision::tf32, row_major> x[2];
            fragment<matrix_b, PART, PART, STEP, precision::tf32, row_major> y[2];
            for (int i = 0; i < 2; i++) {
                load_matrix_sync(x[i], &rows[top + i * PART][k], SLAB + 4);
                load_matrix_sync(y[i], &columns[k][left + i * PART], TILE + 8);
            }
            for (int i = 0; i < 4; i++) mma_sync(sums[i], x[i / 2], y[i % 2], sums[i]);
        }
        __syncthreads();
    }
    c += (blockIdx.y * TILE + top) * n + blockIdx.x * TILE + left;
    for (int i = 0; i < 4; i++)
        store_matrix_sync(c + i / 2 * PART * n + i % 2 * PART, sums[i], n, mem_row_major);
}

constexpr int BLOCK = 256;

#define SUM(name) __global__ void name(const float *in, float *out, int n)

__shared__ float partial[BLOCK];

__device__ void start_with(float value) {
    partial[threadIdx.x] = value;
    __syncthreads();
}

SUM(sum_divergent) {
    start_with(in[blockIdx.x * blockDim.x + threadIdx.x]);
    for (int step = 1; step < blockDim.x; step *= 2) {
        if (threadIdx.x % (2 * step) == 0) partial[threadIdx.x] += partial[threadIdx.x + step];
        __syncthreads();
    }
    if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

SUM(sum_strided) {
    start_with(in[blockIdx.x * blockDim.x + threadIdx.x]);
    for (int step = 1; step < blockDim.x; step *= 2) {
        const int index = 2 * step * threadIdx.x;
        if (index < blockDim.x) partial[index] += partial[index + step];
        __syncthreads();
    }
    if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

__device__ void finish_in_sequence(float *out) {
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
        __syncthreads();
    }
    if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

SUM(sum_sequential) {
    start_with(in[blockIdx.x * blockDim.x + threadIdx.x]);
    finish_in_sequence(out);
}

SUM(sum_two_each) {
    const int i = 2 * blockIdx.x * blockDim.x + threadIdx.x;
    start_with(in[i] + in[i + blockDim.x]);
    finish_in_sequence(out);
}

SUM(sum_many_each) {
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += in[i];
    start_with(sum);
    finish_in_sequence(out);
}

int main() {
    int sms;
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
    const int rows = 256, columns = sms / 2 * 64, count = sms * 32 * BLOCK;
    float *a, *b, *c;
    cudaMalloc(&a, rows * DEPTH * sizeof(float));
    cudaMalloc(&b, DEPTH * columns * sizeof(float));
    cudaMalloc(&c, rows * columns * sizeof(float));
    const dim3 fine(columns / SIDE, rows / SIDE), coarse(columns / 64, rows / 64),
        square(SIDE, SIDE);
    product_naive<<<fine, square>>>(a, b, c, columns);
    product_coalesced<<<fine, square>>>(a, b, c, columns);
    product_tiled<<<fine, square>>>(a, b, c, columns);
    product_columns<<<coarse, 512>>>(a, b, c, columns);
    product_patches<<<coarse, 128>>>(a, b, c, columns);
    product_tensor<<<coarse, 128>>>(a, b, c, columns);

    sum_divergent<<<count / BLOCK, BLOCK>>>(c, a, count);
    sum_strided<<<count / BLOCK, BLOCK>>>(c, a, count);
    sum_sequential<<<count / BLOCK, BLOCK>>>(c, a, count);
    sum_two_each<<<count / BLOCK / 2, BLOCK>>>(c, a, count);
    sum_many_each<<<count / BLOCK / 4, BLOCK>>>(c, a, count);
    return cudaDeviceSynchronize();
}
