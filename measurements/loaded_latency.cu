// Cycles that a warp takes for a batch of loads, when each batch depends on the one before: by
// where the data is, the shape of a load, the size of a batch, and how many warps and SMs do the
// same.
#include "../tests/workloads/workload.h"

constexpr int kRounds = 6;
constexpr size_t kBufferBytes = size_t{6} << 30, kMostInL2 = 12 << 20, kMostBytes = 40 << 20;

__device__ unsigned fold(unsigned value) { return value; }
__device__ unsigned fold(uint4 value) { return value.x ^ value.y ^ value.z ^ value.w; }

// The first round is not timed, since it fetches the code.
template <typename T, int kBatch>
__global__ void __launch_bounds__(1024)
    chase(const char *data, int stride, int span, int rounds, unsigned zero, unsigned *cycles) {
    const int warp = (blockIdx.x * blockDim.x + threadIdx.x) / kWarpSize;
    const char *at =
        data + (size_t)warp * rounds * kBatch * span + threadIdx.x % kWarpSize * stride;
    unsigned start = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        if (round == 1) start = clock() + ((size_t)at & zero);
        unsigned sum = 0;
#pragma unroll
        for (int i = 0; i < kBatch; i++) sum ^= fold(__ldca((const T *)(at + i * span)));
        at += kBatch * span + (sum & zero);
    }
    if (at) cycles[warp] = clock() - start;
}

struct Bench {
    DeviceArray<char> buffer{kBufferBytes};
    DeviceArray<unsigned> cycles{132 * 32};
    size_t used = 0;

    template <typename T, int kBatch>
    double run(const char *data, int stride, int span, int sms, int warps) {
        chase<T, kBatch><<<sms, warps * kWarpSize>>>(data, stride, span, kRounds, 0, cycles.get());
        const std::vector<unsigned> got = cycles.download();
        double sum = 0;
        for (int i = 0; i < sms * warps; i++) sum += got[i];
        return sum / (sms * warps) / (kRounds - 1);
    }

    template <typename T, int kBatch>
    void batch(const char *shape, int stride, int span) {
        for (int sms : {1, 132})
            for (int warps : {1, 8, 32}) {
                const size_t bytes = (size_t)sms * warps * kRounds * kBatch * span;
                if (bytes > kMostBytes) continue;
                // A lone warp makes too few loads to see every distance.
                const int repeats = sms * warps == 1 ? 16 : sms == 1 ? 2 : 1;
                double dram = 0, l2 = 0;
                for (int i = 0; i < repeats; i++, used += (bytes + 8191) & -4096) {
                    dram += run<T, kBatch>(buffer.get() + used, stride, span, sms, warps);
                    if (bytes <= kMostInL2)
                        l2 += run<T, kBatch>(buffer.get() + used, stride, span, sms, warps);
                }
                std::printf("%s batch %d sms %d warps %d dram %.0f l2 %.0f\n", shape, kBatch, sms,
                            warps, dram / repeats, l2 / repeats);
            }
    }

    template <typename T>
    void shape(const char *name, int stride, int span) {
        batch<T, 1>(name, stride, span);
        batch<T, 4>(name, stride, span);
        batch<T, sizeof(T) == 16 ? 8 : 16>(name, stride, span);
    }
};

int main() {
    Bench bench;
    bench.shape<unsigned>("word", 0, 128);
    bench.shape<unsigned short>("half_line", 2, 64);
    bench.shape<unsigned>("line", 4, 128);
    bench.shape<uint4>("four_lines", 16, 512);
    bench.shape<unsigned>("sectors", 32, 1024);
    bench.shape<unsigned>("lines", 128, 4096);
    return pass();
}
