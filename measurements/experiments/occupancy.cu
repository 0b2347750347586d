// The same work at several occupancies: loads in flight, the order of warps, and block turnover.
#include "support.h"

constexpr int kSms = 132;
constexpr int kScratchWords = 64;

__global__ void stride_copy(const int *in, int *out, int n) {
#pragma unroll 1
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) out[i] = in[i];
}

__global__ void scratch_table(const int *in, int *out) {
    int table[kScratchWords];
    const int seed = in[thread_index()];
    for (int i = 0; i < kScratchWords; i++) table[i] = seed + i;
    int sum = 0;
    for (int i = 0; i < kScratchWords; i++) sum += table[(blockIdx.x + i * 5) % kScratchWords];
    out[thread_index()] = sum;
}

int main() {
    const int n = 2 << 20;
    const std::vector<int> in = Rng(7).integers(n, 1000);
    DeviceArray<int> d_in(in), d_out(n);
    for (int threads : {128, 512, 2048})
        launch(stride_copy, kSms * threads, d_in.get(), d_out.get(), n);
    for (int threads : {64, 128, 256, 512, 1024})
        stride_copy<<<n / threads, threads>>>(d_in.get(), d_out.get(), n);
    check("copy", d_out, [&](size_t i) { return in[i]; });
    for (int threads : {256, 512, 1024, 2048, 4096})
        launch(scratch_table, kSms * threads, d_in.get(), d_out.get());
    CUDA_CHECK(cudaDeviceSynchronize());
    return pass();
}
