// A program for testing the command and its reports. Its first argument says what it does.
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int COUNT = 4096, BLOCK = 128, STRIDE = 8;

__device__ float table[BLOCK];

__device__ float fetch(const float *from, int index) {
    return from[index];  // The inlined load.
}

__global__ void fill(float *data) {
    data[blockIdx.x * BLOCK + threadIdx.x] = 1;  // The store that dirties.
}

__global__ void combine(const float *dense, const float *sparse, float *result) {
    const int i = blockIdx.x * BLOCK + threadIdx.x;
    float sum = fetch(dense, i);        // The dense call.
    sum += fetch(sparse, i * STRIDE);   // The sparse call.
    sum += __ldg(&table[threadIdx.x]);  // The toolkit's load.
    result[i] = sum;
}

__global__ void spin(volatile float *flag) {
    while (*flag == 0) continue;
}

template <int N>
__global__ void numbered(float *data) {
    data[threadIdx.x] = N;
}

template <int N>
void launch_numbered(float *data) {
    numbered<N><<<1, 32>>>(data);
    if constexpr (N > 1) launch_numbered<N - 1>(data);
}

int main(int argc, char **argv) {
    const std::string mode = argc > 1 ? argv[1] : "";
    float *dense, *sparse, *result, first = 0;
    cudaMalloc(&dense, COUNT * sizeof(float));
    cudaMalloc(&sparse, COUNT * STRIDE * sizeof(float));
    cudaMalloc(&result, COUNT * sizeof(float));
    if (mode == "many") launch_numbered<14>(dense);
    for (int i = 0; i < 3; i++) fill<<<COUNT / BLOCK, BLOCK>>>(dense);
    if (mode == "abort") cudaDeviceSynchronize(), std::abort();
    if (mode == "endless") spin<<<1, 32>>>(sparse);
    while (mode == "relentless") fill<<<COUNT / BLOCK, BLOCK>>>(dense);
    if (mode == "wild") result = nullptr;
    combine<<<COUNT / BLOCK, BLOCK>>>(dense, sparse, result);
    cudaMemcpy(&first, result, sizeof first, cudaMemcpyDeviceToHost);
    std::printf("%g\n", first);
    if (mode == "echo") {
        for (int i = 2; i < argc; i++) std::puts(argv[i]);
        for (int c; (c = std::getchar()) != EOF;) std::putchar(c);
        return 7;
    }
    // A sweep's test makes one point fail by giving it fewer SMs than the environment asks for.
    int sms = 0;
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
    const char *least = std::getenv("LEAST_SMS");
    return least && sms < std::atoi(least) ? 3 : 0;
}
