// For programs whose kernels check themselves. They hold nothing that a real GPU would not pass.
#pragma once

#include <cstdint>

#include "api_cases.h"

__managed__ int checked, mistakes;
// It is 1, which the compiler cannot know.
__device__ int one = 1;

__device__ __noinline__ void expect(int line, long long got, long long want) {
    checked = 1;
    if (got == want || atomicAdd(&mistakes, 1) >= 8) return;
    printf("line %d: block %d, thread %d has %lld, not %lld\n", line, blockIdx.x, threadIdx.x, got,
           want);
}
#define EXPECT(got, want) expect(__LINE__, (long long)(got), (long long)(want))

inline void finish() {
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
    EQUAL(checked, 1);
    EQUAL(mistakes, 0);
    checked = mistakes = 0;
}

// A case that is one kernel, whose argument is 64 KiB of zeros.
#define KERNEL_CASE(name, blocks, threads)                      \
    __global__ void name##_kernel(int *memory);                 \
    CASE(name) {                                                \
        name##_kernel<<<blocks, threads>>>(device_ints(16384)); \
        finish();                                               \
    }                                                           \
    __global__ void name##_kernel(int *memory)

__device__ inline unsigned shared_offset(const void *pointer) {
    return __cvta_generic_to_shared(pointer);
}
