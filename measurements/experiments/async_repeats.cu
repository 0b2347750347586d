// cp.async.cg of the same bytes again and again, with no wait between: which copies are dropped.
#include "support.h"

constexpr int kWarps = 4, kMostPlaces = 16;

// A warp goes round `kSources` places in global memory and `kTargets` in shared memory. With
// `kSharers` above 1, so many warps use the same places. A wait follows every `kBatch` copies.
template <int kCopies, int kSources, int kTargets, int kSharers = 1, int kBatch = kCopies,
          bool kCommits = false>
__global__ void repeat(const uint4 *in, int *out) {
    __shared__ __align__(128) uint4 tiles[kWarps][kMostPlaces][kWarpSize];
    const int lane = threadIdx.x % kWarpSize, warp = threadIdx.x / kWarpSize / kSharers;
    const uint4 *own = in + (blockIdx.x * kWarps + warp) * kSources * kWarpSize + lane;
#pragma unroll 4
    for (int i = 0; i < kCopies; i++) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                         (unsigned)__cvta_generic_to_shared(&tiles[warp][i % kTargets][lane])),
                     "l"(own + i % kSources * kWarpSize)
                     : "memory");
        if (kCommits) asm volatile("cp.async.commit_group;" ::: "memory");
        if (i % kBatch == kBatch - 1) asm volatile("cp.async.wait_all;" ::: "memory");
    }
    if (tiles[warp][0][lane].x) *out = 1;
}

int main() {
    DeviceArray<uint4> in(1 << 21);
    DeviceArray<int> out(1);
    in.fill_bytes(0);
    for (auto kernel : {repeat<64, 1, 1>,
                        repeat<64, 4, 1>,
                        repeat<64, 4, 4>,
                        repeat<64, 1, 4>,
                        repeat<64, 1, 16>,
                        repeat<64, 4, 16>,
                        repeat<64, 16, 1>,
                        repeat<64, 16, 16>,
                        repeat<64, 64, 1>,
                        repeat<64, 64, 16>,
                        repeat<8, 4, 1>,
                        repeat<16, 4, 1>,
                        repeat<256, 4, 1>,
                        repeat<1024, 4, 1>,
                        repeat<4, 4, 4, 4>,
                        repeat<64, 4, 1, 4>,
                        repeat<64, 4, 1, 1, 4>,
                        repeat<64, 4, 1, 1, 8>,
                        repeat<64, 4, 1, 1, 64, true>,
                        repeat<2, 1, 1>,
                        repeat<2, 1, 2>})
        kernel<<<132, kWarps * kWarpSize>>>(in.get(), out.get());
    CUDA_CHECK(cudaDeviceSynchronize());
    return pass();
}
