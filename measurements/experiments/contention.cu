// Atomics in global memory, by their type, how many addresses they share and how a warp's lie.
#include "support.h"

template <typename T, bool kReturns>
__global__ void add(T *sums, unsigned mask, unsigned spread, int lane_bits, T *out) {
    T seen = 0;
    for (unsigned i = 0; i < 2; i++) {
        const unsigned group = (thread_index() >> lane_bits) * 2 + i;
        const unsigned lane = threadIdx.x & ((1 << lane_bits) - 1);
        const unsigned place = ((group * 2654435761u >> 10 << lane_bits) + lane) & mask;
        const T before = atomicAdd(&sums[place * spread], T{1});
        if (kReturns) seen += before;
    }
    if (kReturns) out[thread_index()] = seen;
}

template <typename T, bool kReturns>
void try_places(bool all) {
    const int threads = 64 << 10;
    DeviceArray<T> sums(4 << 20), out(threads);
    sums.fill_bytes(0);
    for (int lane_bits : {0, 5})
        for (unsigned places : {1, 32, 256, 4096, 1 << 20})
            if (places >> lane_bits && (all || places == 32 || places == 4096))
                launch(add<T, kReturns>, threads, sums.get(), places - 1, 1, lane_bits, out.get());
    if (all) launch(add<T, kReturns>, threads, sums.get(), 31, 32, 0, out.get());
    CUDA_CHECK(cudaDeviceSynchronize());
}

int main() {
    try_places<int, false>(true);
    try_places<float, false>(true);
    try_places<int, true>(false);
    try_places<double, false>(false);
    return pass();
}
