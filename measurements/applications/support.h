// Random inputs, for programs that are run for their counters alone.
#pragma once

#include "../experiments/support.h"

template <typename T>
T *upload(const std::vector<T> &values) {
    T *array = nullptr;
    CUDA_CHECK(cudaMalloc(&array, values.size() * sizeof(T)));
    CUDA_CHECK(cudaMemcpy(array, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
    return array;
}

inline Rng generator(7);

template <typename T = float>
T *reals(size_t count) {
    return upload(generator.reals<T>(count));
}

template <typename T = int>
T *integers(size_t count, int bound) {
    return upload(generator.integers<T>(count, bound));
}

template <typename T = float>
T *zeros(size_t count) {
    T *array = nullptr;
    CUDA_CHECK(cudaMalloc(&array, count * sizeof(T)));
    CUDA_CHECK(cudaMemset(array, 0, count * sizeof(T)));
    return array;
}

__device__ inline float warp_sum(float value) {
    for (int mask = kWarpSize / 2; mask; mask /= 2)
        value += __shfl_xor_sync(kFullMask, value, mask);
    return value;
}

inline int finish() {
    CUDA_CHECK(cudaGetLastError());
    CUDA_CHECK(cudaDeviceSynchronize());
    return pass();
}
