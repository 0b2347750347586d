// Layers of a neural network: a norm in half precision, a convolution, pooling, and attention.
#include <cuda_fp16.h>

#include "support.h"

constexpr int kColumns = 2048;
constexpr int kSide = 64;
constexpr int kChannels = 8;
constexpr int kHead = 64;
constexpr int kTokens = 256;

__constant__ float filters[kChannels * 9];

__global__ void rms_norm(const __half2 *in, __half2 *out) {
    __shared__ float warp_sums[kBlock / kWarpSize];
    const int first = blockIdx.x * kColumns / 2;
    float sum = 0;
    for (int i = threadIdx.x; i < kColumns / 2; i += blockDim.x) {
        const float2 pair = __half22float2(in[first + i]);
        sum += pair.x * pair.x + pair.y * pair.y;
    }
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_xor_sync(kFullMask, sum, distance);
    if (threadIdx.x % kWarpSize == 0) warp_sums[threadIdx.x / kWarpSize] = sum;
    __syncthreads();
    sum = 0;
    for (float part : warp_sums) sum += part;
    const __half2 scale = __float2half2_rn(rsqrtf(sum / kColumns));
    for (int i = threadIdx.x; i < kColumns / 2; i += blockDim.x)
        out[first + i] = in[first + i] * scale;
}

__host__ __device__ inline float convolved(const float *in, const float *weights, int i) {
    const int x = i % kSide, y = i / kSide % kSide, image = i / (kSide * kSide);
    float sum = 0;
    for (int channel = 0; channel < kChannels; channel++)
        for (int tap = 0; tap < 9; tap++) {
            const int u = x + tap % 3 - 1, v = y + tap / 3 - 1;
            if (u >= 0 && u < kSide && v >= 0 && v < kSide)
                sum += weights[channel * 9 + tap] *
                       in[((image * kChannels + channel) * kSide + v) * kSide + u];
        }
    return sum;
}

__global__ void convolve(const float *in, float *out) {
    out[thread_index()] = convolved(in, filters, thread_index());
}

__host__ __device__ inline float pooled(const float *in, int i) {
    const float *corner = in + i / (kSide / 2) * 2 * kSide + i % (kSide / 2) * 2;
    return fmaxf(fmaxf(corner[0], corner[1]), fmaxf(corner[kSide], corner[kSide + 1]));
}

__global__ void max_pool(const float *in, float *out) {
    out[thread_index()] = pooled(in, thread_index());
}

__host__ __device__ inline float score(const float *tokens, int query, int key) {
    float sum = 0;
    for (int i = 0; i < kHead; i++) sum += tokens[query * kHead + i] * tokens[key * kHead + i];
    return sum;
}

__global__ void attention_scores(const float *tokens, float *scores) {
    scores[thread_index()] = score(tokens, blockIdx.x, threadIdx.x);
}

__global__ void gelu_with_bias(float4 *values, const float4 *bias, int n) {
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) {
        const float4 v = values[i], b = bias[i % (kColumns / 4)];
        const auto gelu = [](float x) { return 0.5f * x * (1 + tanhf(0.8f * x)); };
        values[i] = {gelu(v.x + b.x), gelu(v.y + b.y), gelu(v.z + b.z), gelu(v.w + b.w)};
    }
}

int main() {
    const int n = 4 << 20;
    const std::vector<float> in = Rng(5).reals(n);
    DeviceArray<__half> d_halves(std::vector<__half>(n, __float2half(2))), d_normed(n);
    launch(rms_norm, n / kColumns * kBlock, reinterpret_cast<const __half2 *>(d_halves.get()),
           reinterpret_cast<__half2 *>(d_normed.get()));
    check("norm", d_normed, [](size_t) { return 1; });

    DeviceArray<float> d_in(in), d_maps(n / kChannels / 4), d_pooled(n / 4);
    CUDA_CHECK(cudaMemcpyToSymbol(filters, in.data(), sizeof filters));
    launch(convolve, n / kChannels / 4, d_in.get(), d_maps.get());
    check(
        "maps", d_maps, [&](size_t i) { return convolved(in.data(), in.data(), i); }, 1e-4);
    launch(max_pool, n / 4, d_in.get(), d_pooled.get());
    check("pool", d_pooled, [&](size_t i) { return pooled(in.data(), i); });

    DeviceArray<float> d_scores(kTokens * kTokens);
    launch(attention_scores, kTokens * kTokens, d_in.get(), d_scores.get());
    check(
        "scores", d_scores, [&](size_t i) { return score(in.data(), i / kTokens, i % kTokens); },
        1e-4);
    launch(gelu_with_bias, 512 * kBlock, reinterpret_cast<float4 *>(d_in.get()),
           reinterpret_cast<const float4 *>(d_pooled.get()), n / 4);
    CUDA_CHECK(cudaDeviceSynchronize());
    return pass();
}
