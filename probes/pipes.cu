// What the device says of itself, its clock, and the latency and issue rate of each pipe.
#include "access.cuh"

static void properties() {
    printf("device.product %s\n", gpu.name);
    report("device.arch", gpu.major * 10 + gpu.minor);
    report("device.sms", gpu.multiProcessorCount);
    report("device.sm_warps", gpu.maxThreadsPerMultiProcessor / WARP);
    report("device.sm_blocks", gpu.maxBlocksPerMultiProcessor);
    report("device.sm_registers", gpu.regsPerMultiprocessor);
    report("device.sm_shared_bytes", gpu.sharedMemPerMultiprocessor);
    report("device.reserved_shared_bytes", gpu.reservedSharedMemPerBlock);
    report("device.l2_bytes", gpu.l2CacheSize);
    report("device.memory_bytes", gpu.totalGlobalMem);
    report("device.bus_bits", gpu.memoryBusWidth);
    report("device.memory_mhz", gpu_attribute(cudaDevAttrMemoryClockRate) / 1e3);
    report("device.ecc", gpu.ECCEnabled);
}

__global__ void count_cycles(unsigned duration_ns, double *mhz) {
    // Both ends are at a tick of the timer, which may be a microsecond long.
    uint64_t first = now_ns(), start_ns, end_ns;
    while ((start_ns = now_ns()) == first) {
    }
    const unsigned start = now();
    while ((end_ns = now_ns()) < start_ns + duration_ns) {
    }
    *mhz = (now() - start) * 1e3 / (end_ns - start_ns);
}

static void clock_rate() {
    Buffer<double> mhz(1);
    for (unsigned run = 0; run < 2; run++) count_cycles<<<1, 1>>>(500000 * effort(), mhz.data);
    report("clock.mhz", mhz.numbers());
}

// Each of these is one instruction whose result feeds the next. `y` is unknown to the compiler.
#define WORD_CHAIN(Name, text)                                                      \
    struct Name {                                                                   \
        unsigned x;                                                                 \
        __device__ void step(unsigned y) { asm volatile(text : "+r"(x) : "r"(y)); } \
        __device__ unsigned word() const { return x; }                              \
    }

WORD_CHAIN(Alu, "shf.l.wrap.b32 %0, %0, %1, %0;");
WORD_CHAIN(Fma, "fma.rn.f32 %0, %0, %0, %1;");
WORD_CHAIN(Imad, "mad.lo.u32 %0, %0, %0, %1;");
WORD_CHAIN(Half, "fma.rn.f16x2 %0, %0, %0, %1;");
WORD_CHAIN(Special, "ex2.approx.ftz.f32 %0, %0;");
WORD_CHAIN(Convert, "cvt.rzi.s32.f32 %0, %0;");
WORD_CHAIN(Count, "popc.b32 %0, %0;");
WORD_CHAIN(Shuffle, "shfl.sync.bfly.b32 %0, %0, %1, 31, -1;");
WORD_CHAIN(System, "{ .reg .u32 sm; mov.u32 sm, %%smid; shf.l.wrap.b32 %0, %0, sm, %0; }");
WORD_CHAIN(Barrier, "bar.sync 0;");

// Two of its three registers must be in one bank.
struct ThreeSources {
    float x, factor, term;
    __device__ ThreeSources(unsigned seed) : x(seed), factor(seed * seed), term(seed ^ 5) {}
    __device__ void step(unsigned) {
        asm volatile("fma.rn.f32 %0, %0, %1, %2;" : "+f"(x) : "f"(factor), "f"(term));
    }
    __device__ unsigned word() const { return __float_as_uint(x); }
};

// With `LANES` above 1, so many lanes want different words of one bank.
template <unsigned LANES>
struct Conflict {
    unsigned x;
    __device__ Conflict(unsigned seed) : x(seed / FULL_BLOCK) {
        words()[threadIdx.x % LANES * WARP] = threadIdx.x % LANES * WARP;
        x += threadIdx.x % LANES * WARP;
    }
    static __device__ volatile unsigned *words() {
        __shared__ unsigned array[WARP * WARP];
        return array;
    }
    __device__ void step(unsigned) { x = words()[x]; }
    __device__ unsigned word() const { return x; }
};

struct Double {
    double x;
    __device__ Double(unsigned seed) : x(seed) {}
    __device__ void step(unsigned) { asm volatile("fma.rn.f64 %0, %0, %0, %0;" : "+d"(x)); }
    __device__ unsigned word() const { return __double2hiint(x); }
};

// 2,048 half-precision multiply-adds into single-precision sums.
struct Tensor {
    unsigned sums[4];
    __device__ void step(unsigned y) {
#if __CUDA_ARCH__ >= 800
        asm volatile(
            "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, "
            "{%4,%4}, {%0,%1,%2,%3};"
            : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
            : "r"(y));
#else
        for (int half = 0; half < 2; half++)
            asm volatile(
                "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, "
                "{%0,%1,%2,%3};"
                : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
                : "r"(y));
#endif
    }
    __device__ unsigned word() const { return sums[0] ^ sums[1] ^ sums[2] ^ sums[3]; }
};

__constant__ unsigned constant_zeros[WARP * 16];

// With `spread`, each lane reads a word of its own.
template <bool SPREAD>
struct Constant {
    unsigned x;
    __device__ Constant(unsigned seed) : x(seed / FULL_BLOCK * 4) {}
    __device__ void step(unsigned) {
        x = *(const unsigned *)((const char *)constant_zeros + x +
                                (SPREAD ? threadIdx.x % WARP * 4 : 0));
    }
    __device__ unsigned word() const { return x; }
};

constexpr unsigned ROUND_STEPS = 128;

template <class Chain, unsigned CHAINS, unsigned STEPS>
__global__ void run_chains(unsigned rounds, unsigned y, unsigned *cycles) {
    const unsigned seed = threadIdx.x;
    Chain chains[] = {{seed}, {seed + 1}, {seed + 2}, {seed + 3}};
    *cycles = warm_cycles([&] {
#pragma unroll 1
        for (unsigned round = 0; round < rounds; round++) {
#pragma unroll
            for (unsigned i = 0; i < STEPS; i++) chains[i % CHAINS].step(y);
        }
        for (unsigned i = 0; i < CHAINS; i++) await(chains[i].word());
    });
}

template <class Chain, unsigned CHAINS, unsigned STEPS = ROUND_STEPS>
static double step_cycles(unsigned warps) {
    return cycles_per_round(4,
                            [&](unsigned rounds, unsigned *cycles) {
                                run_chains<Chain, CHAINS, STEPS>
                                    <<<1, warps * WARP>>>(rounds, 1, cycles);
                            }) /
           STEPS;
}

// The rate is in cycles of the whole SM for each warp instruction.
template <class Chain>
static void measure_pipe(const char *name) {
    constexpr unsigned WARPS = 16;
    report({"pipe.%s.latency", name}, step_cycles<Chain, 1>(1));
    report({"pipe.%s.sm_cycles", name}, step_cycles<Chain, 4>(WARPS) / WARPS);
}

__global__ void take_branches(unsigned rounds, unsigned *cycles) {
    *cycles = warm_cycles([&] {
        unsigned bits = threadIdx.x;
#pragma unroll 1
        for (unsigned round = threadIdx.x / FULL_BLOCK; round < rounds; round++) bits ^= round;
        await(bits);
    });
}

__global__ void read_special_registers(unsigned rounds, unsigned *cycles) {
    *cycles = warm_cycles([&] {
#pragma unroll 1
        for (unsigned round = threadIdx.x / FULL_BLOCK; round < rounds; round++) await(this_sm());
    });
}

static void pipes() {
    measure_pipe<Alu>("alu");
    measure_pipe<Fma>("fma");
    measure_pipe<Imad>("imad");
    measure_pipe<Half>("half");
    measure_pipe<Double>("double");
    measure_pipe<Special>("special");
    measure_pipe<Convert>("convert");
    measure_pipe<Count>("count");
    measure_pipe<Shuffle>("shuffle");
    measure_pipe<System>("system");
    measure_pipe<Tensor>("tensor");
    measure_pipe<Constant<false>>("constant");
    measure_pipe<Constant<true>>("constant_spread");
    report("pipe.three_sources.sm_cycles", step_cycles<ThreeSources, 1>(WARP) / WARP);
    report("shared.replay_cycles",
           (step_cycles<Conflict<WARP>, 1>(1) - step_cycles<Conflict<2>, 1>(1)) / (WARP - 2));
    report("loop.cycles.64_kib", step_cycles<Fma, 4, 4096>(1));
}

static void control() {
    for (unsigned warps : {1, 32})
        report({"loop.cycles.%u_warps", warps},
               cycles_per_round(256, [&](unsigned rounds, unsigned *cycles) {
                   take_branches<<<1, warps * WARP>>>(rounds, cycles);
               }));
    report("loop.cycles.special_register",
           cycles_per_round(256, [](unsigned rounds, unsigned *cycles) {
               read_special_registers<<<1, WARP>>>(rounds, cycles);
           }));
    for (unsigned warps : {1, 2, 4, 8, 16, 32})
        report({"barrier.cycles.%u_warps", warps}, step_cycles<Barrier, 1>(warps));
}

// One warp can keep its scheduler's pipe busy, so warps slow down once two of them share one.
static void schedulers() {
    const double alone = step_cycles<Alu, 4>(1);
    const auto shared = [&](size_t warps) { return step_cycles<Alu, 4>(warps) > 1.5 * alone; };
    report("sm.schedulers", least_passing(2, 16, shared) - 1);
}

constexpr unsigned STAY_NS = 100000;

// Each block notes its SM and then stays, so that the earliest blocks show how many fit at once.
__global__ void stay_resident(unsigned *sms, uint64_t *starts) {
    const uint64_t start = now_ns();
    if (threadIdx.x == 0) sms[blockIdx.x] = this_sm(), starts[blockIdx.x] = start;
    while (now_ns() - start < STAY_NS) __nanosleep(STAY_NS / 4);
}

static void residency() {
    constexpr unsigned WARPS = 4, BLOCKS = 4096;
    Buffer<unsigned> sms(BLOCKS);
    Buffer<uint64_t> starts(BLOCKS);
    stay_resident<<<BLOCKS, WARPS * WARP>>>(sms.data, starts.data);
    std::vector<unsigned> used = sms.read();
    std::sort(used.begin(), used.end());
    const size_t count = std::unique(used.begin(), used.end()) - used.begin();
    const std::vector<uint64_t> times = starts.read();
    const uint64_t first = *std::min_element(times.begin(), times.end());
    const double early = std::count_if(times.begin(), times.end(),
                                       [&](uint64_t time) { return time - first < STAY_NS / 2; });
    report("sm.count", count);
    report("sm.resident_warps", early * WARPS / count);
}

int main(int argc, char **argv) {
    return run_experiments(argc, argv,
                           {{"properties", properties},
                            {"clock", clock_rate},
                            {"pipes", pipes},
                            {"control", control},
                            {"schedulers", schedulers},
                            {"residency", residency}});
}
