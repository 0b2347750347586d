// The second part of docs/tutorial.md: a correct but slow product of matrices.
#include <cstdio>

constexpr int N = 512, K = 64;

__global__ void sgemm(const float *a, const float *b, float *c) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    const int col = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < K; k++) sum += a[row * K + k] * b[k * N + col];
    c[row * N + col] = sum;
}

int main() {
    float *a, *b, *c;
    cudaMallocManaged(&a, N * K * sizeof(float));
    cudaMallocManaged(&b, K * N * sizeof(float));
    cudaMallocManaged(&c, N * N * sizeof(float));
    for (int i = 0; i < N * K; i++) a[i] = i / K % 7, b[i] = i % N % 5;

    sgemm<<<dim3(N / 32, N / 8), dim3(32, 8)>>>(a, b, c);
    cudaDeviceSynchronize();

    bool right = true;
    for (int i = 0; i < N * N; i++) right &= c[i] == K * a[i / N * K] * b[i % N];
    std::puts(right ? "PASS" : "FAIL");
    return !right;
}
