// Scans and reductions within warps and blocks.
#include "support.h"

__global__ void scan_by_tree(const int *in, int *out) {
    __shared__ int sums[2 * kBlock];
    const int t = threadIdx.x, first = blockIdx.x * 2 * kBlock;
    sums[t] = in[first + t], sums[t + kBlock] = in[first + t + kBlock];
    for (int step = 1; step <= kBlock; step *= 2) {
        __syncthreads();
        const int at = (t + 1) * 2 * step - 1;
        if (at < 2 * kBlock) sums[at] += sums[at - step];
    }
    for (int step = kBlock / 2; step; step /= 2) {
        __syncthreads();
        const int at = (t + 1) * 2 * step - 1;
        if (at + step < 2 * kBlock) sums[at + step] += sums[at];
    }
    __syncthreads();
    out[first + t] = sums[t], out[first + t + kBlock] = sums[t + kBlock];
}

__global__ void scan_rows(const int *in, int *out, int width) {
    const int lane = threadIdx.x % kWarpSize, first = thread_index() / kWarpSize * width;
    int carry = 0;
    for (int i = lane; i < width; i += kWarpSize) {
        int sum = in[first + i];
        for (int step = 1; step < kWarpSize; step *= 2) {
            const int before = __shfl_up_sync(kFullMask, sum, step);
            if (lane >= step) sum += before;
        }
        out[first + i] = sum += carry;
        carry = __shfl_sync(kFullMask, sum, kWarpSize - 1);
    }
}

__global__ void scan_columns(const int *in, int *out, int width, int height) {
    int sum = 0;
    for (int y = 0; y < height; y++)
        out[y * width + thread_index()] = sum += in[y * width + thread_index()];
}

__global__ void count_by_matching(const int *keys, int *counts) {
    const int key = keys[thread_index()];
    const unsigned peers = __match_any_sync(kFullMask, key);
    if (threadIdx.x % kWarpSize == __ffs(peers) - 1) atomicAdd(&counts[key * 32], __popc(peers));
}

__global__ void dot_rows(const float4 *a, const float4 *b, float *out) {
    const float4 x = a[thread_index()], y = b[thread_index()];
    const float sum = warp_sum(x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w);
    if (threadIdx.x % kWarpSize == 0) out[thread_index() / kWarpSize] = sum;
}

int main() {
    const int n = 2 << 20;
    int *in = integers(n, 16), *out = zeros<int>(n);
    launch(scan_by_tree, n / 8, in, out);
    launch(scan_rows, 2048 * kWarpSize, in, out, 1024);
    launch(scan_columns, 16384, in, out, 16384, 128);
    launch(count_by_matching, n / 8, in, out);
    launch(dot_rows, n / 4, (float4 *)reals(n), (float4 *)reals(n), (float *)out);
    return finish();
}
