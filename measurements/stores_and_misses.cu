// How stores and misses share one SM's L1 with other accesses, and which stored data it keeps.
#include "../tests/workloads/workload.h"

constexpr int kRounds = 32;

__device__ unsigned fold(unsigned value) { return value; }
__device__ unsigned fold(uint2 value) { return value.x ^ value.y; }
__device__ unsigned fold(uint4 value) { return value.x ^ value.y ^ value.z ^ value.w; }

struct Walk {
    char *data;
    unsigned lane_stride, warp_stride, step, zero;
    unsigned *cycles;

    __device__ char *start() const {
        const unsigned warp = (blockIdx.x * blockDim.x + threadIdx.x) / kWarpSize;
        return data + (size_t)warp * warp_stride + threadIdx.x % kWarpSize * lane_stride;
    }
    template <typename Body>
    __device__ void time(Body body) const {
        unsigned start = 0, result = 0;
#pragma unroll 1
        for (int round = -2; round < kRounds; round++) {
            if (round == 0) __syncthreads(), start = clock();
            result = body(round + 2, result);
        }
        const bool is_odd = __syncthreads_or(result == 12345);
        if (threadIdx.x == 0) cycles[blockIdx.x] = clock() - start + is_odd;
    }
};

// A store, and then loads that hit, or are of shared memory, and that the next store needs.
template <typename T, bool kShared>
__global__ void store_then_load(Walk walk, const unsigned *table, int conflicts) {
    __shared__ unsigned words[1024];
    words[threadIdx.x] = 0;
    char *at = walk.start();
    const unsigned *from = (kShared ? words : table) + threadIdx.x % conflicts * 32;
    walk.time([&](int round, unsigned last) {
        T value = {};
        memcpy(&value, &last, sizeof(T) < 4 ? sizeof(T) : 4);
        __stwb((T *)(at + round * walk.step), value);
        const unsigned *next = from + (round & walk.zero);
        return kShared ? *(volatile unsigned *)next : __ldca(next);
    });
}

// Their addresses are in the instructions, so that arithmetic sets no limit.
template <typename T, int kStep>
__global__ void miss(Walk walk) {
    char *at = walk.start();
    walk.time([&](int, unsigned last) {
#pragma unroll
        for (int i = 0; i < 16; i++) last ^= fold(__ldca((const T *)(at + i * kStep)));
        at += walk.step;
        return last;
    });
}

DeviceArray<char> *buffer;

template <typename Start>
void measure(const char *name, unsigned lane_stride, unsigned warp_stride, unsigned step, int sms,
             Start start) {
    DeviceArray<unsigned> cycles(132);
    std::printf("%s, stride %u, %d SMs:", name, lane_stride, sms);
    for (int warps : {1, 4, 16, 32}) {
        // Small enough to stay in L2, and all SMs read the same only if they must.
        if ((size_t)sms * warps * warp_stride > 20 << 20) break;
        for (int pass = 0; pass < 2; pass++)
            start(sms, warps * kWarpSize,
                  Walk{buffer->get(), lane_stride, warp_stride, step, 0, cycles.get()});
        std::printf(" %.1f", cycles.download()[0] / (double)kRounds);
    }
    std::puts("");
}

template <typename T>
void stores(const char *type, unsigned stride, unsigned step) {
    const unsigned *table = (const unsigned *)(buffer->get() + (30 << 20));
    const unsigned span = std::max(32 * stride, step * (kRounds + 2));
    for (int conflicts : {1, 32}) {
        std::printf("%s step %u, then %d-way ", type, step, conflicts);
        measure("hit", stride, span, step, 1, [&](int sms, int threads, Walk walk) {
            store_then_load<T, false><<<sms, threads>>>(walk, table, conflicts);
        });
    }
    std::printf("%s step %u, then 32-way ", type, step);
    measure("shared", stride, span, step, 1, [&](int sms, int threads, Walk walk) {
        store_then_load<T, true><<<sms, threads>>>(walk, table, 32);
    });
}

template <typename T, int kStep>
void misses(const char *name, unsigned stride) {
    const unsigned span = std::max(32 * stride, 16u * kStep * (kRounds + 2));
    for (int sms : {1, 8, 132})
        measure(name, stride, span, 16 * kStep, sms,
                [](int sms, int threads, Walk walk) { miss<T, kStep><<<sms, threads>>>(walk); });
}

// Each thread stores `count` values, and then times a load of each.
template <typename T>
__global__ void read_back(T *data, int offset, int stride, int count, int pause, unsigned *misses) {
    T *own = data + offset + threadIdx.x * stride;
    for (int i = 0; i < count; i++) {
        __stwb(own + i * blockDim.x * stride, T{});
        for (unsigned start = clock(); pause && (unsigned)clock() - start < pause;) continue;
    }
    __syncthreads();
    for (unsigned start = clock(); (unsigned)clock() - start < 4000;) continue;
    for (int i = 0; i < count; i++) {
        const unsigned start = clock();
        const unsigned value = fold(__ldca(own + i * blockDim.x * stride));
        if (value || (unsigned)clock() - start > 240) atomicAdd(misses, 1);
    }
}

template <typename T>
void keeps(int offset, int stride, int threads, int count) {
    DeviceArray<unsigned> misses(1);
    std::printf("kept of %zu bytes, offset %d, stride %d, %d threads, %d each:", sizeof(T), offset,
                stride, threads, count);
    for (int pause : {0, 100, 1000}) {
        misses.fill_bytes(0);
        read_back<<<1, threads>>>((T *)buffer->get(), offset, stride, count, pause, misses.get());
        std::printf(" %.2f", 1 - misses.download()[0] / double(threads * count));
    }
    std::puts("");
}

int main() {
    buffer = new DeviceArray<char>(32 << 20);
    buffer->fill_bytes(0);
    stores<unsigned>("word", 4, 128);
    stores<unsigned>("word", 4, 0);
    stores<unsigned short>("half", 2, 64);
    stores<uint4>("quad", 16, 512);
    stores<unsigned>("word", 32, 0);
    stores<unsigned>("word", 132, 0);
    stores<unsigned>("word", 1536, 4);
    stores<unsigned short>("half", 1536, 2);
    stores<uint4>("quad", 1536, 16);
    misses<unsigned, 128>("word misses", 0);
    misses<unsigned, 32>("sector misses", 0);
    misses<unsigned short, 64>("half-line misses", 2);
    misses<unsigned, 128>("line misses", 4);
    misses<uint2, 256>("two-line misses", 8);
    misses<uint4, 512>("four-line misses", 16);
    misses<unsigned, 4>("eight hits on each miss", 0);
    misses<unsigned, 4>("rows", 16384);
    for (int threads : {32, 256})
        for (int offset : {0, 8, 3}) keeps<unsigned>(offset, 1, threads, 64);
    keeps<unsigned>(0, 2, 256, 32);
    keeps<uint2>(0, 1, 256, 32);
    keeps<uint2>(0, 1, 256, 96);
    keeps<uint4>(0, 1, 128, 32);
    return pass();
}
