// Kernels with few, long blocks: `product SIDE DEPTH` is an SGEMM in tiles of 128 by 128, and
// `stride COUNT BLOCKS` a grid-stride loop.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int kThreads = 256, kTile = 128, kSlab = 8, kOwn = 8;

// A thread has the sums of two runs of four rows and of four columns, half a tile apart.
__device__ int place(int thread, int i) { return thread * 4 + i % 4 + i / 4 * (kTile / 2); }

__global__ __launch_bounds__(kThreads, 2) void product(const float *a, const float *b, float *c,
                                                       int side, int depth) {
    __shared__ __align__(16) float a_slab[kSlab][kTile], b_slab[kSlab][kTile];
    const int t = threadIdx.x, x = t % 16, y = t / 16;
    a += (blockIdx.y * kTile + t / 2) * depth + t % 2 * 4;
    b += t / 32 * side + blockIdx.x * kTile + t % 32 * 4;
    float sums[kOwn][kOwn] = {};
    for (int k = 0; k < depth; k += kSlab, a += kSlab, b += kSlab * side) {
        const float4 row = *(const float4 *)a;
        const float parts[] = {row.x, row.y, row.z, row.w};
        for (int i = 0; i < 4; i++) a_slab[t % 2 * 4 + i][t / 2] = parts[i];
        *(float4 *)&b_slab[t / 32][t % 32 * 4] = *(const float4 *)b;
        __syncthreads();
#pragma unroll
        for (int p = 0; p < kSlab; p++)
            for (int i = 0; i < kOwn; i++)
                for (int j = 0; j < kOwn; j++)
                    sums[i][j] += a_slab[p][place(y, i)] * b_slab[p][place(x, j)];
        __syncthreads();
    }
    c += blockIdx.y * kTile * side + blockIdx.x * kTile;
    for (int i = 0; i < kOwn; i++)
        for (int j = 0; j < kOwn; j += 4)
            *(float4 *)&c[place(y, i) * side + place(x, j)] = {sums[i][j], sums[i][j + 1],
                                                               sums[i][j + 2], sums[i][j + 3]};
}

__global__ void stride(const float *in, float *out, int count) {
#pragma unroll 1
    for (int i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads)
        out[i] += 2 * in[i];
}

static float *ones(size_t count) {
    float *device;
    cudaMalloc(&device, count * sizeof(float));
    cudaMemcpy(device, std::vector<float>(count, 1).data(), count * sizeof(float),
               cudaMemcpyHostToDevice);
    return device;
}

static bool all_equal(const float *device, size_t count, float value) {
    std::vector<float> values(count);
    cudaMemcpy(values.data(), device, count * sizeof(float), cudaMemcpyDeviceToHost);
    return values == std::vector<float>(count, value);
}

int main(int, char **argv) {
    const bool multiplies = std::strcmp(argv[1], "product") == 0;
    const int first = std::atoi(argv[2]), second = std::atoi(argv[3]);
    const size_t inputs = multiplies ? (size_t)first * second : first;
    const size_t outputs = multiplies ? (size_t)first * first : first;
    float *out = ones(outputs), *in = ones(inputs);
    if (multiplies)
        product<<<dim3(first / kTile, first / kTile), kThreads>>>(in, ones(inputs), out, first,
                                                                  second);
    else
        stride<<<second, kThreads>>>(in, out, first);
    std::puts(all_equal(out, outputs, multiplies ? second : 3) ? "PASS" : "FAIL");
}
