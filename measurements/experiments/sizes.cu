// One read, one write and one copy at rising sizes: ramp-up, and what a copy leaves in L2.
#include "support.h"

__global__ void read_all(const int4 *in, int *found) {
    const int4 v = in[thread_index()];
    if ((v.x | v.y | v.z | v.w) < 0) *found = 1;
}

__global__ void write_all(int4 *out) { out[thread_index()] = make_int4(1, 1, 1, 1); }

__global__ void copy_all(const int4 *in, int4 *out) { out[thread_index()] = in[thread_index()]; }

int main() {
    Rng rng(1);
    for (int kib : {4, 512, 4096, 12288, 20480, 28672, 40960}) {
        const int n = kib * 256;
        const std::vector<int> values = rng.integers(n, 1000);
        DeviceArray<int> found(1), out(n);
        found.fill_bytes(0);
        DeviceArray<int> in(values);
        const auto *in4 = reinterpret_cast<const int4 *>(in.get());
        auto *out4 = reinterpret_cast<int4 *>(out.get());
        launch(read_all, n / 4, in4, found.get());
        launch(read_all, n / 4, in4, found.get());
        launch(write_all, n / 4, out4);
        out.fill_bytes(1);
        launch(read_all, n / 4, out4, found.get());
        launch(copy_all, n / 4, in4, out4);
        check("found", found, [](size_t) { return 0; });
        check("copy", out, [&](size_t i) { return values[i]; });
    }
    return pass();
}
