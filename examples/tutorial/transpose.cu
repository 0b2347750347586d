// The starting point of docs/tutorial.md: a correct but slow matrix transpose.
#include <cstdio>

constexpr int TILE = 32, ROWS = 8;

__global__ void transpose(const float *in, float *out, int n) {
    const int x = blockIdx.x * TILE + threadIdx.x;
    const int y = blockIdx.y * TILE + threadIdx.y;
    for (int r = 0; r < TILE; r += ROWS) out[x * n + y + r] = in[(y + r) * n + x];
}

int main() {
    const int n = 2048;
    float *in, *out;
    cudaMallocManaged(&in, n * n * sizeof(float));
    cudaMallocManaged(&out, n * n * sizeof(float));
    for (int i = 0; i < n * n; i++) in[i] = i;

    transpose<<<dim3(n / TILE, n / TILE), dim3(TILE, ROWS)>>>(in, out, n);
    cudaDeviceSynchronize();

    bool right = true;
    for (int i = 0; i < n * n; i++) right &= out[i] == in[i % n * n + i / n];
    std::puts(right ? "PASS" : "FAIL");
    return !right;
}
