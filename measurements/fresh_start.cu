// How much of L2 is free in a new process. The lines of a copy from the host displace only each
// other, so what stays of one that is larger than L2 is the room that there was.
#include <cstdio>
#include <vector>

constexpr int kWords = 20 << 20;
constexpr int kStride = 4096 + 32;
constexpr int kSlowestHit = 545;  // Cycles: between a hit in the far half and a miss in the near.

__global__ void count_hits(const int *zeros, int *hits) {
    int count = 0;
    for (int i = kWords - kStride; i > 0; i -= kStride) {
        const long start = clock64();
        if (__ldcg(zeros + i)) return;
        count += clock64() - start < kSlowestHit;
    }
    *hits = count;
}

int main() {
    const std::vector<int> values(kWords);
    int *zeros, *d_hits, hits = 0;
    cudaMalloc(&zeros, kWords * sizeof(int));
    cudaMalloc(&d_hits, sizeof hits);
    cudaMemcpy(zeros, values.data(), kWords * sizeof(int), cudaMemcpyHostToDevice);
    count_hits<<<1, 1>>>(zeros, d_hits);
    cudaMemcpy(&hits, d_hits, sizeof hits, cudaMemcpyDeviceToHost);
    std::printf("%.1f MiB stayed in L2\n", hits * kStride * 4.0 / (1 << 20));
    return cudaGetLastError() != cudaSuccess;
}
