// What the experiments and the unseen programs share, beyond the workloads' own support.
#pragma once

#include "../../tests/workloads/workload.h"

constexpr int kBlock = 256;

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <typename Kernel, typename... Arguments>
void launch(Kernel kernel, int threads, Arguments... arguments) {
    kernel<<<ceil_div(threads, kBlock), kBlock>>>(arguments...);
    CUDA_CHECK(cudaGetLastError());
}

// Compares about a thousand elements with `want(index)`.
template <typename T, typename Want>
void check(const char *name, const DeviceArray<T> &array, Want want, double tolerance = 0) {
    const std::vector<T> got = array.download();
    for (size_t i = 0; i < got.size(); i += got.size() / 1000 | 1)
        expect(name, i, got[i], want(i), tolerance);
}
