// The throughput of one SM's load/store unit: L1 hits, shared memory, stores and local memory.
#include "access.cuh"

struct LaneOffsets {
    unsigned of[WARP];
};

// Lanes form groups of `group` neighbours, which lie `stride` bytes apart. Within a group they are
// `step` bytes apart. The pattern starts again after `period` lanes.
struct Pattern {
    const char *name;
    unsigned group, stride, step, period = WARP;

    LaneOffsets offsets() const {
        LaneOffsets offsets;
        for (unsigned lane = 0; lane < WARP; lane++)
            offsets.of[lane] = lane % period / group * stride + lane % group * step;
        return offsets;
    }
};

constexpr unsigned ROUND_REQUESTS = 16, REQUEST_BYTES = 40 * LINE, PLACES = 4;

// `zero` hides from the compiler that the addresses repeat.
template <Op OP, unsigned WIDTH, class Address>
__device__ __forceinline__ unsigned repeat(Address at, unsigned rounds, unsigned zero) {
    Address starts[ROUND_REQUESTS / PLACES];
    for (unsigned i = 0; i < ROUND_REQUESTS / PLACES; i++) starts[i] = at + i * zero;
    return warm_cycles([&] {
        unsigned sum = 0;
#pragma unroll 1
        for (unsigned round = 0; round < rounds; round++) {
#pragma unroll
            for (Address &start : starts) {
#pragma unroll
                for (unsigned i = 0; i < PLACES; i++)
                    sum ^= touch<OP, WIDTH>(start + i * REQUEST_BYTES, 2 * threadIdx.x);
                start += zero;
            }
        }
        await(sum);
    });
}

// Warps that store have memory of their own.
template <Op OP, unsigned WIDTH>
__global__ void __launch_bounds__(FULL_BLOCK, 1)
    repeat_global(char *base, const __grid_constant__ LaneOffsets lanes, unsigned rounds,
                  unsigned zero, unsigned *cycles) {
    if (OP == STORE) base += threadIdx.x / WARP * PLACES * REQUEST_BYTES;
    *cycles = repeat<OP, WIDTH>(base + lanes.of[threadIdx.x % WARP], rounds, zero);
}

template <Op OP, unsigned WIDTH>
__global__ void __launch_bounds__(FULL_BLOCK, 1)
    repeat_shared(char *, const __grid_constant__ LaneOffsets lanes, unsigned rounds, unsigned zero,
                  unsigned *cycles) {
    __shared__ __align__(LINE) char memory[PLACES * REQUEST_BYTES];
    const unsigned base = __cvta_generic_to_shared(memory);
    *cycles = repeat<OP, WIDTH>(base + lanes.of[threadIdx.x % WARP], rounds, zero);
}

using Repeater = void (*)(char *, LaneOffsets, unsigned, unsigned, unsigned *);

static double request_cycles(Repeater kernel, const Pattern &pattern) {
    static Buffer<> memory(WARP * PLACES * REQUEST_BYTES);
    // The quickest pattern needs the most rounds, to outweigh the last warps' finishing alone.
    return cycles_per_round(pattern.group == WARP && pattern.step == 4 ? 256 : 4,
                            [&](unsigned count, unsigned *cycles) {
                                kernel<<<1, FULL_BLOCK>>>(memory.data, pattern.offsets(), count, 0,
                                                          cycles);
                            }) /
           (ROUND_REQUESTS * FULL_BLOCK / WARP);
}

// In the `skewed` patterns no two lanes share a bank, and in the `lines` ones all groups do.
static std::vector<Pattern> patterns(unsigned width) {
    const unsigned skew = LINE + width;
    return {
        {"dense", WARP, 0, width},    {"broadcast", WARP, 0, 0},      {"pairs", 2, width, 0},
        {"quads", 4, width, 0},       {"halves", 16, width, 0},       {"repeat_2", 1, width, 0, 2},
        {"repeat_8", 1, width, 0, 8}, {"repeat_16", 1, width, 0, 16}, {"stride_2", 1, 2 * width, 0},
        {"sectors", 1, SECTOR, 0},    {"lines_2", 16, LINE, 0},       {"lines_4", 8, LINE, 0},
        {"lines_8", 4, LINE, 0},      {"lines_32", 1, LINE, 0},       {"skewed_2", 16, skew, 0},
        {"skewed_4", 8, skew, 0},     {"skewed_8", 4, skew, 0},       {"skewed_16", 2, skew, 0},
        {"skewed_32", 1, skew, 0}};
}

static void measure_patterns(const char *name, Repeater kernel, unsigned width) {
    for (const Pattern &pattern : patterns(width))
        report({"%s.%u.%s", name, width, pattern.name}, request_cycles(kernel, pattern));
}

static void l1_loads() {
    measure_patterns("l1.load_cycles", repeat_global<LOAD, 4>, 4);
    measure_patterns("l1.load_cycles", repeat_global<LOAD, 8>, 8);
    measure_patterns("l1.load_cycles", repeat_global<LOAD, 16>, 16);
}

static void l1_stores() {
    measure_patterns("l1.store_cycles", repeat_global<STORE, 4>, 4);
    measure_patterns("l1.store_cycles", repeat_global<STORE, 16>, 16);
}

static void shared_accesses() {
    measure_patterns("shared.load_cycles", repeat_shared<LOAD_SHARED, 4>, 4);
    measure_patterns("shared.load_cycles", repeat_shared<LOAD_SHARED, 8>, 8);
    measure_patterns("shared.load_cycles", repeat_shared<LOAD_SHARED, 16>, 16);
    measure_patterns("shared.store_cycles", repeat_shared<STORE_SHARED, 4>, 4);
    measure_patterns("shared.store_cycles", repeat_shared<STORE_SHARED, 8>, 8);
    measure_patterns("shared.store_cycles", repeat_shared<STORE_SHARED, 16>, 16);
}

static void shared_atomics() {
    measure_patterns("shared.atomic_cycles", repeat_shared<ATOMIC_SHARED, 4>, 4);
    measure_patterns("shared.increment_cycles", repeat_shared<INCREMENT_SHARED, 4>, 4);
}

constexpr unsigned BURST = 64;

// Makes `COUNT` accesses in a row, and only then uses what they read.
template <Op OP, unsigned COUNT>
__global__ void time_burst(char *global, unsigned *cycles) {
    __shared__ unsigned shared[2 * BURST * WARP];
    const auto burst = [](auto at) {
        unsigned values[COUNT], sum = 0;
#pragma unroll
        for (unsigned i = 0; i < COUNT; i++) values[i] = touch<OP>(at + i * LINE, 2);
        await(threadIdx.x);  // Keeps the assembler from mixing the uses in among the accesses.
        const unsigned end = now();
#pragma unroll
        for (unsigned value : values) sum ^= value;
        await(sum);
        return end;
    };
#pragma unroll 1
    for (unsigned pass = 0; pass < 2; pass++) {
        const unsigned offset = threadIdx.x * 4 + pass / 2, start = now();
        if constexpr (OP == LOAD_SHARED)
            cycles[pass] = burst((unsigned)__cvta_generic_to_shared(shared) + offset) - start;
        else
            cycles[pass] = burst(global + offset) - start;
        __nanosleep(1000);
    }
}

// What each access adds to a burst, in which a queue may hide the first few.
template <Op OP>
static double issue_cycles(unsigned lanes) {
    Buffer<> memory(2 * BURST * LINE);
    Buffer<unsigned> cycles(4);
    memory.clear();
    time_burst<OP, BURST><<<1, lanes>>>(memory.data, cycles.data);
    time_burst<OP, 2 * BURST><<<1, lanes>>>(memory.data, cycles.data + 2);
    const Numbers times = cycles.numbers();
    return (times[3] - times[1]) / BURST;
}

// How often one warp can issue, with one lane and with more.
static void issue_intervals() {
    for (unsigned lanes : {1, 8, 32})
        report({"store.issue_cycles.%u_lanes", lanes}, issue_cycles<STORE>(lanes));
    const double load_cycles = issue_cycles<LOAD>(WARP);
    report("load.issue_cycles", load_cycles);
    // No GPU's L1 answers this quickly, so the warp cannot have waited for each load.
    report("load.stalls_only_at_use", load_cycles < 16);
    report("shared.issue_cycles", issue_cycles<LOAD_SHARED>(WARP));
}

constexpr unsigned LOCAL_WORDS = 16;

// The index is unknown to the compiler, so the array lives in local memory.
template <bool STORES>
__global__ void repeat_local(unsigned rounds, unsigned spread, unsigned *cycles) {
    unsigned words[2 * LOCAL_WORDS];
    volatile unsigned *mine = words + threadIdx.x * spread % LOCAL_WORDS;
    for (unsigned i = 0; i < LOCAL_WORDS; i++) mine[i] = 0;
    *cycles = warm_cycles([&] {
        unsigned sum = 0;
#pragma unroll 1
        for (unsigned round = 0; round < rounds; round++) {
#pragma unroll
            for (unsigned i = 0; i < LOCAL_WORDS; i++) {
                if (STORES)
                    mine[i] = 2 * round;
                else
                    sum ^= mine[i];
            }
            mine = words + (threadIdx.x * spread + round) % LOCAL_WORDS;
        }
        await(sum ^ mine[0]);
    });
}

static void local_memory() {
    constexpr unsigned WARPS = 8;
    for (unsigned spread : {0, 1})
        for (bool stores : {false, true})
            report({"local.%s_cycles.%s", stores ? "store" : "load", spread ? "spread" : "uniform"},
                   cycles_per_round(32, [&](unsigned rounds, unsigned *cycles) {
                       (stores ? repeat_local<true> : repeat_local<false>)<<<1, WARPS * WARP>>>(
                           rounds, spread, cycles);
                   }) / (LOCAL_WORDS * WARPS));
}

int main(int argc, char **argv) {
    return run_experiments(argc, argv,
                           {{"loads", l1_loads},
                            {"stores", l1_stores},
                            {"shared", shared_accesses},
                            {"shared_atomics", shared_atomics},
                            {"issue", issue_intervals},
                            {"local", local_memory}});
}
