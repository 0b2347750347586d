// Which part of a large memset or copy stays in L2, and what allocating and freeing leave there.
#include "support.h"

constexpr int kPerMib = (1 << 20) / sizeof(int4);

__global__ void sweep(const int4 *in, int *found) {
    if (in[thread_index()].x == 12345) *found = 1;
}

__global__ void look(const int4 *in, int *found) {
    if (in[thread_index()].x == 12345) *found = 2;
}

int4 *allocate(int mib) {
    int4 *array = nullptr;
    CUDA_CHECK(cudaMalloc(&array, (size_t)mib << 20));
    return array;
}

int main() {
    std::vector<char> host(16 << 20);
    int4 *filler = allocate(96), *large = allocate(64);
    int *found = (int *)allocate(2);
    const auto fill_l2 = [&] { launch(sweep, 96 * kPerMib, filler, found); };
    const auto read = [&](const int4 *array, int mib) {
        launch(look, mib * kPerMib, array, found);
    };

    for (int part = 0; part < 8; part++) {
        fill_l2();
        CUDA_CHECK(cudaMemset(large, 0, 64 << 20));
        read(large + part * 8 * kPerMib, 4);
    }
    for (int part = 0; part < 4; part++) {
        fill_l2();
        CUDA_CHECK(cudaMemcpy(large, filler, 32 << 20, cudaMemcpyDeviceToDevice));
        read(large + part * 8 * kPerMib, 4);
    }

    fill_l2();
    int4 *array = allocate(12);
    read(array, 12);
    enum { kAtOnce, kFillBefore, kFillBetween, kUpload, kCases };
    for (int step = 0; step < kCases; step++) {
        if (step != kAtOnce) fill_l2();
        CUDA_CHECK(cudaFree(array));
        if (step == kFillBetween) fill_l2();
        array = allocate(12);
        if (step == kUpload) cudaMemcpy(array, host.data(), 12 << 20, cudaMemcpyHostToDevice);
        read(array, 12);
    }
    CUDA_CHECK(cudaFree(array));

    // Which of two new arrays gets the pages of two old ones?
    for (int which = 0; which < 2; which++) {
        int4 *old[] = {allocate(6), allocate(6)};
        fill_l2();
        for (int4 *each : old) launch(sweep, 6 * kPerMib, each, found);
        for (int4 *each : old) CUDA_CHECK(cudaFree(each));
        int4 *added[] = {allocate(12), allocate(12)};
        read(added[which], 12);
        for (int4 *each : added) CUDA_CHECK(cudaFree(each));
    }
    CUDA_CHECK(cudaDeviceSynchronize());
    return pass();
}
