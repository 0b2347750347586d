// cp.async.cg of one warp's 512 bytes, by how its lanes lie in global and in shared memory.
#include "support.h"

#define SHAPES(S)                                                   \
    S(linear, l, l)                                                 \
    S(target_shifted, l, l + 1)                                     \
    S(source_shifted, l + 1, l)                                     \
    S(both_shifted, l + 1, l + 1)                                   \
    S(pairs_swapped_in_target, l, l ^ 1)                            \
    S(pairs_swapped_in_source, l ^ 1, l)                            \
    S(pairs_swapped_in_both, l ^ 1, l ^ 1)                          \
    S(sectors_swapped_in_target, l, l ^ 2)                          \
    S(sector_in_lanes_two_apart, l / 4 * 4 + l % 2 * 2 + l / 2 % 2, \
      l / 4 * 4 + l % 2 * 2 + l / 2 % 2)                            \
    S(rows_of_128_padded, l, l / 8 * 9 + l % 8)                     \
    S(rows_of_64_padded, l, l / 4 * 5 + l % 4)                      \
    S(rows_of_64_padded_by_32, l, l / 4 * 6 + l % 4)                \
    S(rows_of_32_padded, l, l / 2 * 3 + l % 2)                      \
    S(rows_of_64_apart, l / 4 * 8 + l % 4, l)                       \
    S(rows_of_64_swizzled, l / 4 * 8 + l % 4, l ^ l / 8)            \
    S(target_interleaved, l, l % 16 * 2 + l / 16)                   \
    S(source_interleaved, l % 16 * 2 + l / 16, l)

__device__ inline void copy_eight(const uint4 *in, int *out, int from, int to) {
    __shared__ __align__(128) uint4 tiles[4][8][64];
    const int warp = threadIdx.x / kWarpSize;
    for (int i = 0; i < 8; i++)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                         (unsigned)__cvta_generic_to_shared(&tiles[warp][i][to])),
                     "l"(in + (thread_index() / kWarpSize * 8 + i) * 64 + from));
    asm volatile("cp.async.wait_all;" ::: "memory");
    if (tiles[warp][0][to].x) *out = 1;
}

#define DEFINE(name, from, to)                        \
    __global__ void name(const uint4 *in, int *out) { \
        const int l = threadIdx.x % kWarpSize;        \
        copy_eight(in, out, from, to);                \
    }
SHAPES(DEFINE)

int main() {
    DeviceArray<uint4> in(1 << 20);
    DeviceArray<int> out(1);
    in.fill_bytes(0);
#define LAUNCH(name, ...) name<<<512, 128>>>(in.get(), out.get());
    SHAPES(LAUNCH)
    CUDA_CHECK(cudaDeviceSynchronize());
    return pass();
}
