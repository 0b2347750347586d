// The second part of docs/tutorial.md: a correct but slow product of square matrices.
#include <cstdio>
#include <initializer_list>

__global__ void sgemm(const float *a, const float *b, float *c, int n) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    const int col = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
}

int main() {
    const int n = 384;
    float *a, *b, *c;
    for (float **matrix : {&a, &b, &c}) cudaMallocManaged(matrix, n * n * sizeof(float));
    for (int i = 0; i < n * n; i++) a[i] = i / n % 7, b[i] = i % n % 5;

    sgemm<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(a, b, c, n);
    cudaDeviceSynchronize();

    bool right = true;
    for (int i = 0; i < n * n; i++) right &= c[i] == n * a[i] * b[i];
    std::puts(right ? "PASS" : "FAIL");
    return !right;
}
