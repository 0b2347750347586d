// The usual benchmark loop: one kernel, launched as often as the argument says.
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int kCount = 1 << 20, kBlock = 256;

__global__ void scale(const float *in, float *out) {
    const int i = blockIdx.x * kBlock + threadIdx.x;
    out[i] = 2 * in[i];
}

int main(int, char **argv) {
    std::vector<float> values(kCount, 1);
    float *in, *out;
    cudaMalloc(&in, kCount * sizeof(float));
    cudaMalloc(&out, kCount * sizeof(float));
    cudaMemcpy(in, values.data(), kCount * sizeof(float), cudaMemcpyHostToDevice);
    for (int i = std::atoi(argv[1]); i > 0; i--) scale<<<kCount / kBlock, kBlock>>>(in, out);
    cudaMemcpy(values.data(), out, kCount * sizeof(float), cudaMemcpyDeviceToHost);
    std::puts(values == std::vector<float>(kCount, 2) ? "PASS" : "FAIL");
}
