// Steps of training a network.
#include <cuda_bf16.h>

#include "../applications/support.h"

__global__ void unfold(const float *in, float *out) {
    const int x = thread_index() % 64, y = thread_index() / 64 % 64,
              channel = thread_index() / 4096;
    for (int k = 0; k < 9; k++) {
        const unsigned u = x + k % 3 - 1, v = y + k / 3 - 1;
        out[(channel * 9 + k) * 4096 + y * 64 + x] =
            u < 64 && v < 64 ? in[channel * 4096 + v * 64 + u] : 0;
    }
}

__global__ void channel_moments(const float *in, float *out, int size) {
    __shared__ float parts[kBlock / kWarpSize];
    float squares = 0;
    for (int i = threadIdx.x; i < size; i += kBlock)
        squares += in[blockIdx.x * size + i] * in[blockIdx.x * size + i];
    squares = warp_sum(squares);
    if (threadIdx.x % kWarpSize == 0) parts[threadIdx.x / kWarpSize] = squares;
    __syncthreads();
    if (threadIdx.x >= kWarpSize) return;
    out[blockIdx.x] = warp_sum(threadIdx.x < kBlock / kWarpSize ? parts[threadIdx.x] : 0);
}

__global__ void gate_pairs(const __nv_bfloat162 *a, const __nv_bfloat162 *b, __nv_bfloat162 *out) {
    const float2 x = __bfloat1622float2(a[thread_index()]);
    out[thread_index()] = b[thread_index()] *
                          __floats2bfloat162_rn(x.x / (1 + __expf(-x.x)), x.y / (1 + __expf(-x.y)));
}

__global__ void quantized_rows(const unsigned *weights, const float *in, float *out) {
    const int row = thread_index() / kWarpSize;
    float sum = 0;
    for (int i = threadIdx.x % kWarpSize; i < 256; i += kWarpSize)
        for (int k = 0; k < 8; k++)
            sum += ((weights[row * 256 + i] >> 4 * k & 15) - 8.0f) * in[i * 8 + k];
    out[row] = warp_sum(sum);
}

__global__ void step_with_momentum(float *weights, float *speeds, const float *gradients) {
    const int i = thread_index();
    weights[i] -= 0.01f * (speeds[i] = 0.9f * speeds[i] + gradients[i]);
}

int main() {
    const int n = 2 << 20;
    float *in = reals(n), *out = zeros(9 * n / 4), *other = reals(n);
    launch(unfold, n / 4, in, out);
    channel_moments<<<256, kBlock>>>(out, other, 16384);
    launch(gate_pairs, n / 2, (__nv_bfloat162 *)reals<__nv_bfloat16>(n),
           (__nv_bfloat162 *)reals<__nv_bfloat16>(n), (__nv_bfloat162 *)out);
    launch(quantized_rows, 4096 * kWarpSize, integers<unsigned>(n / 2, 1 << 30), in, out);
    launch(step_with_momentum, n, in, other, out);
    return finish();
}
