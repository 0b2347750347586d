// Whether a copy from the host, a memset or a copy within the device gets into an L2 that is full.
#include "support.h"

__global__ void read_all(const int4 *in, int *found) {
    const int4 v = in[thread_index()];
    if ((v.x | v.y | v.z | v.w) < 0) *found = 1;
}

int main() {
    const int filler_words = 16 << 20;
    DeviceArray<int> found(1), filler(filler_words);
    found.fill_bytes(0);
    filler.fill_bytes(0);
    const auto read = [&](const DeviceArray<int> &array, int words) {
        launch(read_all, words / 4, reinterpret_cast<const int4 *>(array.get()), found.get());
    };
    for (int mib : {1, 4, 12}) {
        const int n = mib << 18;
        const std::vector<int> values(n, 1);
        DeviceArray<int> target(n);
        read(filler, filler_words);
        CUDA_CHECK(cudaMemcpy(target.get(), values.data(), n * 4, cudaMemcpyHostToDevice));
        read(target, n);
        // Now its lines are in L2 already.
        CUDA_CHECK(cudaMemcpy(target.get(), values.data(), n * 4, cudaMemcpyHostToDevice));
        read(target, n);

        read(filler, filler_words);
        target.fill_bytes(1);
        read(target, n);

        read(filler, filler_words);
        CUDA_CHECK(cudaMemcpy(target.get(), filler.get(), n * 4, cudaMemcpyDeviceToDevice));
        read(target, n);

        read(filler, filler_words);
        target.download();
        read(target, n);
    }
    check("found", found, [](size_t) { return 0; });
    return pass();
}
