// Where and when the blocks of a single wave run: the fewest and most that an SM gets, and how long
// each SM takes over rows that it reads, and then reads again while it stores halves.
#include <cuda_fp16.h>

#include "../tests/workloads/workload.h"

struct Visit {
    unsigned sm, start, read, end;
};

__global__ void copy_rows(const half *in, half *out, Visit *visits) {
    const int first = (blockIdx.x * blockDim.x + threadIdx.x) / kWarpSize * 1024;
    Visit visit = {0, (unsigned)clock()};
    asm("mov.u32 %0, %%smid;" : "=r"(visit.sm));
    float sum = 0;
    for (int i = threadIdx.x % kWarpSize; i < 1024; i += kWarpSize) sum += (float)in[first + i];
    visit.read = __syncthreads_or(sum == 1) + clock();
    for (int i = threadIdx.x % kWarpSize; i < 1024; i += kWarpSize)
        out[first + i] = __expf((float)in[first + i] - sum) * sum;
    visit.end = __syncthreads_or(sum == 2) + clock();
    if (threadIdx.x == 0) visits[blockIdx.x] = visit;
}

int main() {
    DeviceArray<half> in(4 << 20), out(4 << 20);
    in.fill_bytes(0);
    for (int blocks : {1024, 1024, 256}) {
        DeviceArray<Visit> visits(blocks);
        copy_rows<<<blocks, 128>>>(in.get(), out.get(), visits.get());
        const std::vector<Visit> got = visits.download();
        std::printf("%d blocks. For each SM, its blocks and the cycles to read and to end:",
                    blocks);
        for (unsigned sm = 0; sm < 132; sm++) {
            int count = 0, read = 0, end = 0;
            unsigned start = 0;
            for (const Visit &visit : got) {
                if (visit.sm != sm) continue;
                if (count++ == 0) start = visit.start;
                read = std::max<int>(read, visit.read - start);
                end = std::max<int>(end, visit.end - start);
            }
            std::printf(" %d:%d:%d", count, read, end);
        }
        std::printf("\nThe SM of each block:");
        for (const Visit &visit : got) std::printf(" %u", visit.sm);
        std::puts("");
    }
    return pass();
}
