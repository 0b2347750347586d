// Kernels with one fault, each followed by a twin that does the same work with the advised fix.
// Their sizes follow the number of SMs, so a small GPU runs them quickly.
#include <cstdint>

constexpr int BLOCK = 256, WIDTH = 1024, TURNS = 256;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

#define KERNEL(name) __global__ void name(const float *__restrict__ in, float *out, int n)

// These four have n rows of WIDTH.
KERNEL(columns_faulty) {
    const int i = thread_index(), cell = i % n * WIDTH + i / n;
    out[i] = 2 * in[cell];
}

KERNEL(columns_mended) { out[thread_index()] = 2 * in[thread_index()]; }

KERNEL(transpose_faulty) {
    const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    for (int row = 0; row < 32; row += 8) out[x * n + y + row] = in[(y + row) * WIDTH + x];
}

template <int PITCH>
__device__ void through_tile(const float *in, float *out, int n) {
    __shared__ float tile[32][PITCH];
    const int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int i = 0, y = threadIdx.y; i < 4; i++, y += 8)
        tile[y][x] = in[(top + y) * WIDTH + left + x];
    __syncthreads();
    for (int i = 0, y = threadIdx.y; i < 4; i++, y += 8) out[(left + y) * n + top + x] = tile[x][y];
}

KERNEL(transpose_mended) { through_tile<33>(in, out, n); }
KERNEL(tile_faulty) { through_tile<32>(in, out, n); }
KERNEL(tile_mended) { through_tile<33>(in, out, n); }

KERNEL(fields_faulty) { out[4 * thread_index()] = in[thread_index()]; }
KERNEL(fields_mended) { out[thread_index()] = in[thread_index()]; }

// Each thread, or each warp, sums a row of n.
KERNEL(rows_faulty) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += in[thread_index() * n + k];
    out[thread_index()] = sum;
}

KERNEL(rows_mended) {
    const int row = thread_index() / 32;
    float sum = 0;
    for (int k = threadIdx.x % 32; k < n; k += 32) sum += in[row * n + k];
    for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) out[row] = sum;
}

// Records of 18 bytes waste sectors in L1, and none in DRAM.
__device__ void weigh(float *out, int scale, int low, int high) {
    float sum = scale * __dp4a(low, 0x01020304, __dp4a(high, 0x04030201, 0));
    for (int distance = 16; distance; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) out[thread_index() / 32] = sum;
}

KERNEL(records_faulty) {
    const uint16_t *record = (const uint16_t *)in + thread_index() / 2 * 9;
    const uint16_t *part = record + 1 + threadIdx.x % 2 * 4;
    weigh(out, *record, part[0] | part[1] << 16, part[2] | part[3] << 16);
}

KERNEL(records_mended) {
    const int2 part = ((const int2 *)in)[thread_index()];
    weigh(out, ((const uint16_t *)in)[4 * n + thread_index() / 2], part.x, part.y);
}

template <int STRIDE>
__device__ void gather_words(float *out, int n) {
    __shared__ float table[2048];
    for (int i = threadIdx.x; i < 2048; i += BLOCK) table[i] = i;
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < n; i++) sum += table[threadIdx.x * STRIDE + i];
    out[thread_index()] = sum;
}

KERNEL(stride_faulty) { gather_words<4>(out, n); }
KERNEL(stride_mended) { gather_words<1>(out, n); }

KERNEL(total_faulty) { atomicAdd(out, in[thread_index()]); }

KERNEL(total_mended) {
    __shared__ float sums[BLOCK / 32];
    float sum = in[thread_index()];
    for (int distance = 16; distance; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (int i = 1; i < BLOCK / 32; i++) sum += sums[i];
    atomicAdd(out, sum);
}

__device__ void keep_greatest(float *out, int copies) {
    __shared__ int greatest[32];
    if (threadIdx.x < 32) greatest[threadIdx.x] = 0;
    __syncthreads();
    for (int i = 0; i < 16; i++) atomicMax(&greatest[threadIdx.x & (copies - 1)], threadIdx.x ^ i);
    __syncthreads();
    out[thread_index()] = greatest[threadIdx.x % 32];
}

KERNEL(counters_faulty) { keep_greatest(out, n); }
KERNEL(counters_mended) { keep_greatest(out, n); }

template <int UNROLLED>
__device__ void filter(const float *in, float *out) {
    float taps[32], sum = 0;
    const float x = in[thread_index()];
#pragma unroll UNROLLED
    for (int i = 0; i < 32; i++) taps[i] = x * i;
#pragma unroll UNROLLED
    for (int i = 0; i < 32; i++) sum += taps[i] * taps[31 - i];
    out[thread_index()] = sum;
}

KERNEL(array_faulty) { filter<4>(in, out); }
KERNEL(array_mended) { filter<32>(in, out); }

template <typename Real>
__device__ void decay(const float *in, float *out) {
    float x = in[thread_index()];
    for (int i = 0; i < 32; i++) x = x * Real(0.999) + Real(0.5);
    out[thread_index()] = x;
}

KERNEL(literals_faulty) { decay<double>(in, out); }
KERNEL(literals_mended) { decay<float>(in, out); }

KERNEL(scale_faulty) { out[thread_index()] = 0.1 * in[thread_index()] + 1.0 / (2.0 + threadIdx.x); }
KERNEL(scale_mended) { out[thread_index()] = 0.1f * in[thread_index()] + 1 / (2.0f + threadIdx.x); }

__device__ float iterate(float x, int turns) {
    for (int i = 0; i < turns; i++) x = x * x + 0.1f;
    return x;
}

KERNEL(one_lane_faulty) {
    if (threadIdx.x % 32 == 0) out[thread_index() / 32] = iterate(in[thread_index() / 32], n);
}

KERNEL(one_lane_mended) {
    const int i = blockIdx.x * (BLOCK / 32) + threadIdx.x;
    if (threadIdx.x < BLOCK / 32) out[i] = iterate(in[i], n);
}

__device__ void either_way(const float *in, float *out, int n, bool is_first) {
    float x = in[thread_index()];
    if (is_first)
        x = iterate(x, n);
    else
        for (int i = 0; i < n; i++) x = 0.5f * x + 1;
    out[thread_index()] = x;
}

KERNEL(branches_faulty) { either_way(in, out, n, threadIdx.x % 2); }
KERNEL(branches_mended) { either_way(in, out, n, threadIdx.x / 128 % 2); }

__device__ void hash(float *out, unsigned buckets) {
    unsigned state = thread_index(), sum = 0;
#pragma unroll 1
    for (int i = 0; i < 16; i++) {
        state = state * 1664525 + 1013904223;
        sum += state % (buckets << i);
    }
    out[thread_index()] = sum;
}

KERNEL(modulo_faulty) { hash(out, n); }

KERNEL(modulo_mended) {
    unsigned state = thread_index(), sum = 0;
#pragma unroll 1
    for (int i = 0; i < 16; i++) {
        state = state * 1664525 + 1013904223;
        sum += state & ((n << i) - 1);
    }
    out[thread_index()] = sum;
}

KERNEL(bytes_faulty) { ((uint8_t *)out)[thread_index()] = ~((const uint8_t *)in)[thread_index()]; }
KERNEL(bytes_mended) {
    ((uint32_t *)out)[thread_index()] = ~((const uint32_t *)in)[thread_index()];
}

__device__ void iterate_each(const float *in, float *out, int turns) {
    out[thread_index()] = iterate(in[thread_index()], turns);
}

__device__ void copy_in_strides(const float *in, float *out, int count) {
#pragma unroll 1
    for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) out[i] = in[i];
}

// These differ only in their launches.
#define TWINS(name, body)                       \
    KERNEL(name##_faulty) { body(in, out, n); } \
    KERNEL(name##_mended) { body(in, out, n); }

TWINS(large_blocks, iterate_each)
TWINS(small_grid, copy_in_strides)
TWINS(few_warps, copy_in_strides)
TWINS(unused_shared, iterate_each)
TWINS(small_blocks, copy_in_strides)
TWINS(last_wave, iterate_each)
TWINS(many_launches, copy_in_strides)

static void launch_accesses(int sms, const float *in, float *out) {
    const int rows = sms * 8, cells = rows * WIDTH, grid = cells / BLOCK;
    const dim3 tiles(WIDTH / 32, rows / 32), tile_threads(32, 8);
    columns_faulty<<<grid, BLOCK>>>(in, out, rows);
    columns_mended<<<grid, BLOCK>>>(in, out, rows);
    transpose_faulty<<<tiles, tile_threads>>>(in, out, rows);
    transpose_mended<<<tiles, tile_threads>>>(in, out, rows);
    tile_faulty<<<tiles, tile_threads>>>(in, out, rows);
    tile_mended<<<tiles, tile_threads>>>(in, out, rows);
    fields_faulty<<<grid, BLOCK>>>(in, out, 0);
    fields_mended<<<grid, BLOCK>>>(in, out, 0);
    rows_faulty<<<sms / 4, BLOCK>>>(in, out, 256);
    rows_mended<<<8 * sms, BLOCK>>>(in, out, 256);
    records_faulty<<<grid, BLOCK>>>(in, out, cells);
    records_mended<<<grid, BLOCK>>>(in, out, cells);
    stride_faulty<<<4 * sms, BLOCK>>>(in, out, 64);
    stride_mended<<<4 * sms, BLOCK>>>(in, out, 64);
    total_faulty<<<2 * sms, BLOCK>>>(in, out, 0);
    total_mended<<<2 * sms, BLOCK>>>(in, out, 0);
    counters_faulty<<<4 * sms, BLOCK>>>(in, out, 1);
    counters_mended<<<4 * sms, BLOCK>>>(in, out, 32);
    array_faulty<<<4 * sms, BLOCK>>>(in, out, 0);
    array_mended<<<4 * sms, BLOCK>>>(in, out, 0);
    bytes_faulty<<<2 * grid, BLOCK>>>(in, out, 0);
    bytes_mended<<<grid / 2, BLOCK>>>(in, out, 0);
}

static void launch_arithmetic(int sms, const float *in, float *out) {
    literals_faulty<<<4 * sms, BLOCK>>>(in, out, 0);
    literals_mended<<<4 * sms, BLOCK>>>(in, out, 0);
    scale_faulty<<<16 * sms, BLOCK>>>(in, out, 0);
    scale_mended<<<16 * sms, BLOCK>>>(in, out, 0);
    one_lane_faulty<<<6 * sms, BLOCK>>>(in, out, 2 * TURNS);
    one_lane_mended<<<6 * sms, BLOCK>>>(in, out, 2 * TURNS);
    branches_faulty<<<6 * sms, BLOCK>>>(in, out, TURNS);
    branches_mended<<<6 * sms, BLOCK>>>(in, out, TURNS);
    modulo_faulty<<<6 * sms, BLOCK>>>(in, out, 64);
    modulo_mended<<<6 * sms, BLOCK>>>(in, out, 64);
}

static void launch_shapes(int sms, const float *in, float *out) {
    const int cells = sms * 2 * WIDTH, few = (sms + 31) / 32, unused = 90000;
    large_blocks_faulty<<<few, 1024>>>(in, out, 8 * TURNS);
    large_blocks_mended<<<8 * few, 128>>>(in, out, 8 * TURNS);
    small_grid_faulty<<<few, BLOCK>>>(in, out, cells);
    small_grid_mended<<<4 * sms, BLOCK>>>(in, out, cells);
    few_warps_faulty<<<sms, 64>>>(in, out, 2 * cells);
    few_warps_mended<<<6 * sms, BLOCK>>>(in, out, 2 * cells);
    cudaFuncSetAttribute(unused_shared_faulty, cudaFuncAttributeMaxDynamicSharedMemorySize, unused);
    unused_shared_faulty<<<16 * sms, 32, unused>>>(in, out, TURNS);
    unused_shared_mended<<<16 * sms, 32>>>(in, out, TURNS);
    small_blocks_faulty<<<2 * cells / 16, 16>>>(in, out, 2 * cells);
    small_blocks_mended<<<2 * cells / BLOCK, BLOCK>>>(in, out, 2 * cells);
    last_wave_faulty<<<sms + sms / 8, 1024>>>(in, out, 3 * TURNS);
    last_wave_mended<<<8 * (sms + sms / 8), 128>>>(in, out, 3 * TURNS);
    for (int i = 0; i < 16; i++) many_launches_faulty<<<4, BLOCK>>>(in + i * WIDTH, out, WIDTH);
    many_launches_mended<<<64, BLOCK>>>(in, out, 16 * WIDTH);
}

int main() {
    int sms;
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
    float *in, *out;
    cudaMalloc(&in, sms * 32 * WIDTH * sizeof(float));
    cudaMalloc(&out, sms * 32 * WIDTH * sizeof(float));
    launch_accesses(sms, in, out);
    launch_arithmetic(sms, in, out);
    launch_shapes(sms, in, out);
    return cudaDeviceSynchronize();
}
