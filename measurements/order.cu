// Whether L1 answers loads in order: the latency of one warp's loads while others miss to DRAM, and
// of a hit behind its own warp's miss. Prints cycles for each load.
#include <cstdio>

constexpr int kLoads = 256;
constexpr int kLineWords = 32;

enum Source { L1, L2 };

__device__ int load(const int *address, Source source) {
    return source == L1 ? __ldca(address) : __ldcg(address);
}

// Warp 0 is timed. The warps of `missing`, a bit each, chase lines that nothing has touched.
__global__ void beside_misses(const int *zeros, Source source, unsigned missing, int *cycles) {
    const int warp = threadIdx.x / 32;
    __shared__ volatile int done;
    int index = load(zeros, source);
    done = 0;
    __syncthreads();
    if (warp == 0) {
        const long start = clock64();
        for (int i = 0; i < kLoads; i++) index = load(zeros + index, source);
        *cycles = (clock64() - start) / kLoads + index;
        done = 1;
    }
    for (int i = 1; missing >> warp & 1 && !done; i++)
        index = zeros[index + (i * 32 + warp) * 4 * kLineWords];
    if (index) *cycles = -1;
}

__global__ void behind_own_miss(const int *zeros, Source source, int *cycles) {
    long total = 0;
    int index = load(zeros, source);
    for (int i = 1; i <= kLoads; i++) {
        int missed, hit;
        const long start = clock64() + index;
        asm volatile("ld.global.ca.u32 %0, [%1];" : "=r"(missed) : "l"(zeros + index + i * 4096));
        if (source == L1)
            asm volatile("ld.global.ca.u32 %0, [%1];" : "=r"(hit) : "l"(zeros + index));
        else
            asm volatile("ld.global.cg.u32 %0, [%1];" : "=r"(hit) : "l"(zeros + index));
        if (hit) break;
        total += clock64() - start;
        index = missed;
    }
    *cycles = total / kLoads;
}

int main() {
    const size_t bytes = 256 << 20;
    int *zeros, *cycles, result;
    cudaMalloc(&zeros, bytes);
    cudaMalloc(&cycles, sizeof result);
    for (Source source : {L1, L2}) {
        for (unsigned missing : {0U, 0x2U, 0x10U, 0xfeU, 0xfffffffeU}) {
            cudaMemset(zeros, 0, bytes);
            beside_misses<<<1, 1024>>>(zeros, source, missing, cycles);
            cudaMemcpy(&result, cycles, sizeof result, cudaMemcpyDeviceToHost);
            std::printf("L%d hit beside misses of warps %#x: %d\n", source + 1, missing, result);
        }
        cudaMemset(zeros, 0, bytes);
        behind_own_miss<<<1, 32>>>(zeros, source, cycles);
        cudaMemcpy(&result, cycles, sizeof result, cudaMemcpyDeviceToHost);
        std::printf("L%d hit behind its own warp's miss: %d\n", source + 1, result);
    }
    return cudaGetLastError() != cudaSuccess;
}
