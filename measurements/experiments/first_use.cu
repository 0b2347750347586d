// What is left in L2 of a copy from the host, at a kernel's first launch and at its later ones.
// Prints each launch's time, so that runs with and without a profiler can be compared.
#include "support.h"

template <int kIdentity>
__global__ void read_all(const int4 *in, unsigned long long *times) {
    const int4 v = in[thread_index()];
    if (__any_sync(kFullMask, (v.x | v.y | v.z | v.w) < 0)) return;
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    if (threadIdx.x == 0) times[blockIdx.x] = now;
}

int main() {
    int mib = 8;
    for (auto kernel : {read_all<0>, read_all<1>, read_all<2>, read_all<3>}) {
        const int n = (mib += 6) << 18;
        const std::vector<int> values = Rng(1).integers(n, 1000);
        for (int use = 0; use < 3; use++) {
            DeviceArray<unsigned long long> d_times(n / 4 / kBlock);
            DeviceArray<int> in(values);
            launch(kernel, n / 4, reinterpret_cast<const int4 *>(in.get()), d_times.get());
            const std::vector<unsigned long long> times = d_times.download();
            const auto [first, last] = std::minmax_element(times.begin(), times.end());
            std::printf("%d MiB, launch %d: %llu ns\n", mib, use, *last - *first);
        }
    }
    return pass();
}
