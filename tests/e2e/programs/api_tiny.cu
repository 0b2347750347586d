// One kernel, to build in many ways. It prints the target of the PTX that ran, or the error.
#include <cstdio>

#ifdef __CUDACC_RDC__
extern __device__ int offset;
extern __device__ int scale_down(int value);
#else
__device__ int offset = 0;
__device__ int scale_down(int value) { return value / 10; }
#endif

__global__ void report_target(int *out) {
#ifdef __CUDA_ARCH__
    *out = scale_down(__CUDA_ARCH__) + offset;
#endif
}

extern "C" int run_kernel() {
    int *out = nullptr, target = 0;
    cudaMalloc(&out, sizeof target);
    report_target<<<1, 1>>>(out);
    const cudaError_t error = cudaGetLastError();
    cudaMemcpy(&target, out, sizeof target, cudaMemcpyDeviceToHost);
    std::printf("%d %s\n", target, cudaGetErrorName(error));
    return 0;
}

int main() { return run_kernel(); }
