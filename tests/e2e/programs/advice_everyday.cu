// More pairs as in advice_pairs.cu, but these are everyday kernels with other work beside the
// fault.
#include <cuda_fp16.h>

#include <initializer_list>

constexpr int BLOCK = 256, WIDTH = 1024, SIDE = 16, DEPTH = 64, BINS = 64, BODIES = 128;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

#define KERNEL(name) __global__ void name(const float *in, const float *more, float *out, int n)

struct Particle {
    float place[3], speed[3], mass, charge;
};

KERNEL(particles_faulty) {
    Particle &own = ((Particle *)out)[thread_index()];
    for (int axis = 0; axis < 3; axis++) own.place[axis] += 0.1f * own.speed[axis];
}

KERNEL(particles_mended) {
    float moved[3];
    for (int axis = 0; axis < 3; axis++)
        moved[axis] = out[axis * n + thread_index()] + 0.1f * out[(3 + axis) * n + thread_index()];
    for (int axis = 0; axis < 3; axis++) out[axis * n + thread_index()] = moved[axis];
}

__device__ void relax(const float *in, float *out, int x, int y) {
    const float *middle = in + (y + 1) * WIDTH + x;
    out[y * WIDTH + x] = 0.25f * (middle[-WIDTH] + middle[WIDTH] + middle[-1] + middle[1]);
}

KERNEL(stencil_faulty) {
    relax(in, out, blockIdx.x * 32 + threadIdx.y, blockIdx.y * 32 + threadIdx.x);
}
KERNEL(stencil_mended) {
    relax(in, out, blockIdx.x * 32 + threadIdx.x, blockIdx.y * 32 + threadIdx.y);
}

KERNEL(running_sum_faulty) {
    for (int k = 0; k < DEPTH; k++) out[thread_index()] += in[k * n + thread_index()] * more[k];
}

KERNEL(running_sum_mended) {
    float sum = out[thread_index()];
    for (int k = 0; k < DEPTH; k++) sum += in[k * n + thread_index()] * more[k];
    out[thread_index()] = sum;
}

__device__ int bin_of(const float *in) {
    return (thread_index() * 2654435761u >> 20) % BINS + int(*in);
}

KERNEL(histogram_faulty) { atomicAdd((int *)out + bin_of(in + thread_index()), 1); }

KERNEL(histogram_mended) {
    __shared__ int counts[BINS];
    if (threadIdx.x < BINS) counts[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(counts + bin_of(in + thread_index()), 1);
    __syncthreads();
    if (threadIdx.x < BINS) atomicAdd((int *)out + threadIdx.x, counts[threadIdx.x]);
}

template <typename Real>
__device__ void attract(const float *in, float *out) {
    __shared__ float others[BODIES];
    if (threadIdx.x < BODIES) others[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    const float own = in[thread_index()];
    float force = 0;
    for (float other : others) {
        const float inverse = rsqrtf((other - own) * (other - own) + Real(0.01));
        force += (other - own) * inverse * inverse * inverse;
    }
    out[thread_index()] = force;
}

KERNEL(bodies_faulty) { attract<double>(in, out); }
KERNEL(bodies_mended) { attract<float>(in, out); }

// The second matrix is stored by columns.
template <int PITCH>
__device__ void multiply_tiles(const float *in, const float *more, float *out) {
    __shared__ float rows[32][32], columns[32][PITCH];
    const int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    for (int start = 0; start < DEPTH; start += 32) {
        rows[y][x] = in[(blockIdx.x * 32 + y) * DEPTH + start + x];
        columns[y][x] = more[y * DEPTH + start + x];
        __syncthreads();
        for (int k = 0; k < 32; k++) sum += rows[y][k] * columns[x][k];
        __syncthreads();
    }
    out[(blockIdx.x * 32 + y) * 32 + x] = sum;
}

KERNEL(turned_faulty) { multiply_tiles<32>(in, more, out); }
KERNEL(turned_mended) { multiply_tiles<33>(in, more, out); }

KERNEL(small_tiles_faulty) {
    const int row = blockIdx.x * SIDE + threadIdx.y, column = blockIdx.y * SIDE + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += in[row * n + k] * more[k * DEPTH + column];
    out[row * DEPTH + column] = sum;
}

KERNEL(small_tiles_mended) {
    __shared__ float rows[SIDE][SIDE], columns[SIDE][SIDE];
    const int x = threadIdx.x, y = threadIdx.y;
    const int row = blockIdx.x * SIDE + y, column = blockIdx.y * SIDE + x;
    float sum = 0;
    for (int start = 0; start < n; start += SIDE) {
        rows[y][x] = in[row * n + start + x];
        columns[y][x] = more[(start + y) * DEPTH + column];
        __syncthreads();
        for (int k = 0; k < SIDE; k++) sum += rows[y][k] * columns[k][x];
        __syncthreads();
    }
    out[row * DEPTH + column] = sum;
}

__device__ half activate(half x) { return __half2float(x) / (1 + __expf(-__half2float(x))); }

KERNEL(halves_faulty) {
    ((half *)out)[thread_index()] = activate(((const half *)in)[thread_index()]);
}

KERNEL(halves_mended) {
    struct __align__(8) Four {
        half values[4];
    }
    four = ((const Four *)in)[thread_index()];
    for (half &value : four.values) value = activate(value);
    ((Four *)out)[thread_index()] = four;
}

__device__ void by_case(const float *in, float *out, int which) {
    float x = in[thread_index()];
    for (int i = 0; i < 16 && which == 0; i++) x = __sinf(x) + 1;
    for (int i = 0; i < 48 && which == 1; i++) x = x * x + 0.2f;
    for (int i = 0; i < 16 && which == 2; i++) x = sqrtf(x + 2);
    for (int i = 0; i < 16 && which == 3; i++) x = __expf(-x);
    out[thread_index()] = x;
}

KERNEL(cases_faulty) { by_case(in, out, threadIdx.x % 4); }
KERNEL(cases_mended) { by_case(in, out, (threadIdx.x / 32 + blockIdx.x) % 4); }

// Reverses the middle axis of three.
__device__ void permute(const float *in, float *out, int inner, int middle) {
    const int i = thread_index(), x = i % inner, y = i / inner % middle, z = i / inner / middle;
    out[i] = in[(z * middle + middle - 1 - y) * inner + x];
}

KERNEL(indexes_faulty) { permute(in, out, n, n / 4); }
KERNEL(indexes_mended) { permute(in, out, 64, 16); }

// A dot product, as far as a sum for each block.
KERNEL(norms_faulty) {
    __shared__ float sums[BLOCK];
    sums[threadIdx.x] = in[thread_index()] * more[thread_index()];
    for (int step = blockDim.x / 2; step; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) sums[threadIdx.x] += sums[threadIdx.x + step];
    }
    if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

KERNEL(norms_mended) {
    __shared__ float sums[BLOCK / 32];
    float sum = 0;
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) sum += in[i] * more[i];
    for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (int i = 1; i < BLOCK / 32; i++) sum += sums[i];
    out[blockIdx.x] = sum;
}

__device__ void add(const float *in, const float *more, float *out, int n) {
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) out[i] = in[i] + more[i];
}

// These differ only in their launches.
#define TWINS(name)                                  \
    KERNEL(name##_faulty) { add(in, more, out, n); } \
    KERNEL(name##_mended) { add(in, more, out, n); }

TWINS(one_warp)
TWINS(one_block)
TWINS(large_buffer)

#define BOTH(name, grid, block, n)                    \
    name##_faulty<<<grid, block>>>(in, more, out, n); \
    name##_mended<<<grid, block>>>(in, more, out, n)

int main() {
    int sms;
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
    const int cells = sms * 8 * WIDTH, grid = cells / BLOCK, threads = sms * 2 * BLOCK,
              unused = 40000;
    float *in, *more, *out, *sums;
    for (float **buffer : {&in, &more, &out}) cudaMalloc(buffer, 4 * cells * sizeof(float));
    cudaMalloc(&sums, threads * sizeof(float));
    BOTH(particles, grid / 4, BLOCK, cells / 4);
    BOTH(stencil, dim3(WIDTH / 32, sms / 4), dim3(32, 32), 0);
    running_sum_faulty<<<2 * sms, BLOCK>>>(in, more, sums, threads);
    running_sum_mended<<<2 * sms, BLOCK>>>(in, more, sums, threads);
    BOTH(histogram, grid / 4, BLOCK, 0);
    BOTH(bodies, 2 * sms, BLOCK, 0);
    BOTH(turned, 2 * sms, dim3(32, 32), 0);
    BOTH(small_tiles, dim3(3 * sms / 2, DEPTH / SIDE), dim3(SIDE, SIDE), 2 * DEPTH);
    halves_faulty<<<2 * grid, BLOCK>>>(in, more, out, 0);
    halves_mended<<<grid / 2, BLOCK>>>(in, more, out, 0);
    BOTH(cases, grid / 4, BLOCK, 0);
    BOTH(indexes, grid, BLOCK, 64);
    norms_faulty<<<grid, BLOCK>>>(in, more, out, cells);
    norms_mended<<<6 * sms, BLOCK>>>(in, more, out, cells);
    one_warp_faulty<<<cells / 32, 32>>>(in, more, out, cells);
    one_warp_mended<<<grid, BLOCK>>>(in, more, out, cells);
    one_block_faulty<<<1, 1024>>>(in, more, out, cells / 8);
    one_block_mended<<<grid / 8, BLOCK>>>(in, more, out, cells / 8);
    large_buffer_faulty<<<2 * grid, BLOCK / 2, unused>>>(in, more, out, cells);
    large_buffer_mended<<<2 * grid, BLOCK / 2>>>(in, more, out, cells);
    return cudaDeviceSynchronize();
}
