// Adds two vectors: a kernel with nothing to fix.
#include <cstdio>
#include <vector>

__global__ void vector_add(const float *a, const float *b, float *sum, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] = a[i] + b[i];
}

int main() {
    const int n = 1 << 22, block = 256;
    const size_t bytes = n * sizeof(float);
    std::vector<float> host(n, 1.5f);
    float *a, *b, *sum;
    cudaMalloc(&a, bytes);
    cudaMalloc(&b, bytes);
    cudaMalloc(&sum, bytes);
    cudaMemcpy(a, host.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(b, host.data(), bytes, cudaMemcpyHostToDevice);

    vector_add<<<n / block, block>>>(a, b, sum, n);

    cudaMemcpy(host.data(), sum, bytes, cudaMemcpyDeviceToHost);
    const bool right = host == std::vector<float>(n, 3.0f);
    std::puts(right ? "PASS" : "FAIL");
    return !right;
}
