// Filters and transforms.
#include "../applications/support.h"

__global__ void decimate(const float *in, const float *taps, float *out) {
    float sum = 0;
    for (int i = 0; i < 32; i++) sum += taps[i] * in[4 * thread_index() + i];
    out[thread_index()] = sum;
}

__global__ void transform_blocks(const float2 *in, float2 *out) {
    __shared__ float2 values[2 * kBlock];
    for (int i = threadIdx.x; i < 2 * kBlock; i += kBlock)
        values[__brev(i) >> 23] = in[blockIdx.x * 2 * kBlock + i];
    for (int span = 1; span <= kBlock; span *= 2) {
        __syncthreads();
        const int k = threadIdx.x & (span - 1), at = 2 * threadIdx.x - k;
        float s, c;
        __sincosf(-3.14159265f * k / span, &s, &c);
        const float2 a = values[at], b = values[at + span];
        const float2 turned = {b.x * c - b.y * s, b.x * s + b.y * c};
        values[at] = {a.x + turned.x, a.y + turned.y};
        values[at + span] = {a.x - turned.x, a.y - turned.y};
    }
    __syncthreads();
    for (int i = threadIdx.x; i < 2 * kBlock; i += kBlock)
        out[blockIdx.x * 2 * kBlock + i] = values[i];
}

__global__ void smooth_channels(const float *__restrict__ in, float *__restrict__ out,
                                int channels) {
    float last = 0, before = 0;
    for (int t = 0; t < 256; t++) {
        const float next = in[t * channels + thread_index()] + 0.6f * last - 0.2f * before;
        before = last, out[t * channels + thread_index()] = last = next;
    }
}

__global__ void split_bands(const float2 *in, float *low, float *high) {
    const float2 pair = in[thread_index()];
    low[thread_index()] = pair.x + pair.y, high[thread_index()] = pair.x - pair.y;
}

int main() {
    const int n = 4 << 20;
    float *in = reals(n), *out = zeros(n);
    launch(decimate, n / 16, in, reals(32), out);
    launch(transform_blocks, n / 32, (float2 *)in, (float2 *)out);
    launch(smooth_channels, 8192, in, out, 8192);
    launch(split_bands, n / 2, (float2 *)in, out, out + n / 2);
    return finish();
}
