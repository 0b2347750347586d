// The starting point of docs/tutorial.md: a correct but slow matrix transpose.
#include <cstdio>

constexpr int N = 2048, TILE = 32, ROWS = 8;

__global__ void transpose(const float *in, float *out) {
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int x = blockIdx.x * TILE, y = blockIdx.y * TILE;
    for (int r = 0; r < TILE; r += ROWS) {
        const float value = in[(y + ty + r) * N + x + tx];
        out[(x + tx) * N + y + ty + r] = value;
    }
}

int main() {
    static float host[N * N];
    for (int i = 0; i < N * N; i++) host[i] = i;
    float *in, *out;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);

    transpose<<<dim3(N / TILE, N / TILE), dim3(TILE, ROWS)>>>(in, out);

    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    bool right = true;
    for (int i = 0; i < N * N; i++) right &= host[i] == i % N * N + i / N;
    std::puts(right ? "PASS" : "FAIL");
    return !right;
}
