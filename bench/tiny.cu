// Launches one warp as many times as the argument says, for the costs that do not grow with work.
#include "../tests/workloads/workload.h"

__global__ void increment(int *counters) { counters[threadIdx.x]++; }

int main(int argc, char **argv) {
    const int launches = argc > 1 ? std::atoi(argv[1]) : 1;
    DeviceArray<int> counters(kWarpSize);
    counters.fill_bytes(0);
    for (int i = 0; i < launches; i++) increment<<<1, kWarpSize>>>(counters.get());
    CUDA_CHECK(cudaGetLastError());
    for (const int count : counters.download()) expect("increment", 0, count, launches);
    return pass();
}
