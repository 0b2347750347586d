// Latencies by pointer chasing: shared memory, L1, L2, DRAM and the host. Also refresh and fences.
#include "script.cuh"

constexpr unsigned CHASE_STEPS = 32;

template <bool PAST_L1>
__device__ __forceinline__ char *chase(char *at) {
#pragma unroll
    for (unsigned i = 0; i < CHASE_STEPS; i++) {
        if (PAST_L1)
            asm volatile("ld.global.cg.u64 %0, [%0];" : "+l"(at)::"memory");
        else
            asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(at)::"memory");
    }
    return at;
}

// Makes a ring of `lines` lines from the start of each stretch.
__global__ void link_lines(char *base, size_t stretch_bytes, unsigned lines) {
    char *first = base + blockIdx.x * stretch_bytes;
    for (unsigned line = threadIdx.x; line < lines; line += blockDim.x)
        for (unsigned word = 0; word < SECTOR / sizeof(char *); word++)
            ((char **)(first + line * LINE))[word] = first + (line + 1) % lines * LINE;
}

template <bool PAST_L1>
__global__ void chase_ring(char *at, unsigned rounds, unsigned *cycles) {
    *cycles = warm_cycles([&] {
#pragma unroll 1
        for (unsigned round = 0; round < rounds; round++) at = chase<PAST_L1>(at);
        await((uint64_t)at);
    });
}

// Visits a footprint in order, again and again. Chasing every line would take minutes, so one
// thread chases the start of each stretch and the whole block then reads the rest of it.
__global__ void chase_footprint(char *base, unsigned stretches, size_t stretch_bytes,
                                unsigned passes, unsigned *cycles) {
    unsigned total = 0;
    for (unsigned visit = 0; visit < passes * stretches; visit++) {
        char *first = base + visit % stretches * stretch_bytes;
        if (visit % stretches == 0) total = 0;
        if (threadIdx.x == 0) {
            const unsigned start = now();
            await((uint64_t)chase<false>(first));
            total += now() - start;
        }
        __syncthreads();
        for (size_t at = (CHASE_STEPS + threadIdx.x) * LINE; at < stretch_bytes;
             at += blockDim.x * LINE)
            await(touch<LOAD>(first + at));
        __syncthreads();
    }
    if (threadIdx.x == 0) *cycles = total;
}

template <bool PAST_L1>
static double ring_latency(char *base, unsigned lines) {
    link_lines<<<1, 256>>>(base, 0, lines);
    return cycles_per_round(std::max(lines / CHASE_STEPS, 4U),
                            [&](unsigned rounds, unsigned *cycles) {
                                chase_ring<PAST_L1><<<1, 1>>>(base, rounds, cycles);
                            }) /
           CHASE_STEPS;
}

static double footprint_latency(char *base, size_t bytes) {
    constexpr unsigned PASSES = 3;
    const unsigned stretches = std::min<size_t>(64, bytes / (CHASE_STEPS * LINE));
    const size_t stretch_bytes = bytes / stretches / LINE * LINE;
    Buffer<unsigned> cycles(1);
    link_lines<<<stretches, CHASE_STEPS>>>(base, stretch_bytes, CHASE_STEPS);
    prefer_l1(chase_footprint);
    chase_footprint<<<1, 256>>>(base, stretches, stretch_bytes, PASSES, cycles.data);
    return cycles.numbers()[0] / (stretches * CHASE_STEPS);
}

__global__ void chase_shared(unsigned rounds, unsigned *cycles) {
    __shared__ unsigned cell;
    unsigned at = cell = __cvta_generic_to_shared(&cell);
    *cycles = warm_cycles([&] {
#pragma unroll 1
        for (unsigned round = 0; round < rounds; round++) {
#pragma unroll
            for (unsigned i = 0; i < 4 * CHASE_STEPS; i++) at = touch<LOAD_SHARED>(at);
        }
        await(at);
    });
}

// An address in the instruction cannot be chased, so one load of each kind is timed.
__global__ void time_shared_addressing(unsigned zero, unsigned *cycles) {
    __shared__ volatile unsigned cells[2];
    cells[threadIdx.x] = 0;
    const unsigned address = __cvta_generic_to_shared((void *)cells) + threadIdx.x * zero;
    unsigned immediate = 0, indirect = 0;
    warm_cycles([&] {
        const unsigned start = now();
        await(cells[0]);
        const unsigned middle = now();
        await(touch<LOAD_SHARED>(address));
        indirect = now() - middle, immediate = middle - start;
    });
    cycles[0] = indirect, cycles[1] = immediate;
}

static void hits() {
    Buffer<> memory(MIB);
    const double shared_latency =
        cycles_per_round(
            4, [](unsigned rounds, unsigned *cycles) { chase_shared<<<1, 1>>>(rounds, cycles); }) /
        (4 * CHASE_STEPS);
    Buffer<unsigned> cycles(2);
    time_shared_addressing<<<1, 1>>>(0, cycles.data);
    const Numbers timed = cycles.numbers();
    report("shared.latency", shared_latency);
    // From Hopper on, every shared address is worked out from the block's place in its cluster.
    if (gpu.major < 9) report("shared.immediate_latency", shared_latency - (timed[0] - timed[1]));
    report("l1.latency", ring_latency<false>(memory.data, 16));
    report("l2.latency", ring_latency<true>(memory.data, 2048));
}

__global__ void chase_once(char *at, unsigned rounds, unsigned *cycles) {
    at = chase<true>(at);  // Brings in the code and the page.
    await((uint64_t)at);
    const unsigned start = now();
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++) at = chase<true>(at);
    await((uint64_t)at);
    *cycles = now() - start;
}

static double cold_latency(char *base, unsigned lines, bool flush) {
    Buffer<unsigned> cycles(1);
    link_lines<<<1, 256>>>(base, 0, lines);
    if (flush) flush_l2();
    const unsigned rounds = lines / CHASE_STEPS - 1;
    chase_once<<<1, 1>>>(base, rounds, cycles.data);
    return cycles.numbers()[0] / (rounds * CHASE_STEPS);
}

static void misses() {
    Buffer<> memory(MIB);
    report("dram.latency", cold_latency(memory.data, memory.count / LINE, true));
}

static void host() {
    constexpr unsigned LINES = 256;
    char *pinned = nullptr;
    CHECK(cudaHostAlloc(&pinned, LINES * LINE, cudaHostAllocMapped));
    report("host.latency", cold_latency(pinned, LINES, true));
    CHECK(cudaFreeHost(pinned));
}

static void curve() {
    const size_t l2_bytes = gpu.l2CacheSize, step = l2_bytes / (effort() > 1 ? 16 : 4);
    Numbers sizes, latencies;
    for (size_t bytes = 16 * KIB; bytes < step; bytes *= 2) sizes.push_back(bytes);
    for (size_t bytes = step; bytes <= l2_bytes * 5 / 4; bytes += step) sizes.push_back(bytes);
    sizes.push_back(2 * l2_bytes);
    Buffer<> memory(2 * l2_bytes);
    for (double bytes : sizes) latencies.push_back(footprint_latency(memory.data, bytes));
    report("curve.bytes", sizes);
    report("curve.cycles", latencies);
    const auto at = [&](double bytes) {
        return latencies[std::lower_bound(sizes.begin(), sizes.end(), bytes) - sizes.begin()];
    };
    report("curve.plateaus", {at(32 * KIB), at(MIB), at(l2_bytes / 4 * 3), at(2 * l2_bytes)});
}

constexpr unsigned COLD_LOADS = 7000, REFRESH_VISITS = 5, NOISE_CYCLES = 60;

// Each lane has its own lines. Random pauses keep the loads from falling in step with the
// refreshes.
__global__ void time_cold_loads(uint64_t base, unsigned seed, unsigned *cycles) {
    __shared__ unsigned times[COLD_LOADS];
    base += threadIdx.x * COLD_LOADS * LINE;
    await(touch<LOAD_L2>(base + 2 * SECTOR));  // Brings in the page.
#pragma unroll 1
    for (unsigned load = 0; load < COLD_LOADS; load++) {
        seed = seed * 0x2c9277b5U + 0xac564b05U;
        __nanosleep(seed >> 24);
        times[load] = time_access<LOAD_L2>(base + load * LINE);
    }
    for (unsigned load = 0; load < COLD_LOADS; load++) cycles[load] = times[load];
}

// Each load is timed on several visits, and its delay is measured from its own median, so that the
// distance to its slice and controller drops out.
struct ColdLoads {
    unsigned lanes, batches;
    Buffer<> memory{batches * lanes * COLD_LOADS * LINE};
    std::vector<Numbers> times = std::vector<Numbers>(batches * COLD_LOADS);
    Random random;

    void visit() {
        Buffer<unsigned> cycles(times.size());
        for (size_t first = 0; first < times.size(); first += COLD_LOADS)
            time_cold_loads<<<1, lanes>>>((uint64_t)memory.data + first * lanes * LINE,
                                          random.below(UINT32_MAX), cycles.data + first);
        const Numbers measured = cycles.numbers();
        for (size_t load = 0; load < times.size(); load++) times[load].push_back(measured[load]);
    }

    double delayed_share() const { return (double)delays().size() / times.size() / REFRESH_VISITS; }

    Numbers delays() const {
        Numbers found;
        for (const Numbers &load : times)
            for (double cycles : load)
                if (cycles > median(load) + NOISE_CYCLES) found.push_back(cycles - median(load));
        return found;
    }
};

static void refresh() {
    ColdLoads single = {1, 4}, fourfold = {4, 1};
    for (unsigned visit = 0; visit < REFRESH_VISITS; visit++) {
        flush_l2();
        single.visit();
        fourfold.visit();
    }
    const Numbers delays = single.delays();
    if (delays.size() < 10) return;
    // Delays are spread evenly from nothing to a whole stall, and noise hides the shortest.
    const double visible = (quantile(delays, 0.95) - NOISE_CYCLES) / 0.95;
    const double stall = NOISE_CYCLES + visible;
    report("refresh.stall_cycles", stall);
    report("refresh.percent", 100 * single.delayed_share() * stall / visible);
    Numbers quartiles;
    for (double fraction : {0.25, 0.5, 0.75})
        quartiles.push_back((quantile(delays, fraction) - NOISE_CYCLES) / visible);
    report("refresh.quartiles", quartiles);
    // If all of memory stalled at once, a load of four places would meet a stall no more often.
    report("refresh.is_local", fourfold.delayed_share() > 1.5 * single.delayed_share());
}

enum Scope { NO_FENCE, CTA, GL, SYS };

template <Scope SCOPE>
__device__ __forceinline__ void fence() {
    if (SCOPE == CTA) asm volatile("membar.cta;" ::: "memory");
    if (SCOPE == GL) asm volatile("membar.gl;" ::: "memory");
    if (SCOPE == SYS) asm volatile("membar.sys;" ::: "memory");
}

constexpr unsigned FENCE_STEPS = 128;

template <Scope SCOPE, bool STORES>
__global__ void store_and_fence(char *lines, unsigned rounds, unsigned *cycles) {
    *cycles = warm_cycles([&] {
#pragma unroll 1
        for (unsigned round = 0; round < rounds; round++) {
#pragma unroll
            for (unsigned i = 0; i < FENCE_STEPS; i++) {
                if (STORES) touch<STORE>(lines + i * 33 * LINE, 2 * round);
                fence<SCOPE>();
            }
        }
    });
}

// Times a load of a line that was in L1 before the fence.
template <Scope SCOPE, bool ACQUIRE = false>
__global__ void load_after_fence(uint64_t line, unsigned zero, unsigned *cycles) {
    unsigned latency = 0, flag = 0;
    warm_cycles([&] {
        await(touch<LOAD>(line));
        fence<SCOPE>();
        if (ACQUIRE)
            asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                         : "=r"(flag)
                         : "l"(line + LINE)
                         : "memory");
        await(flag);
        latency = time_access<LOAD>(line + zero);
    });
    *cycles = latency;
}

template <Scope SCOPE>
static void measure_fence(const char *name, char *lines) {
    for (bool stores : {true, false})
        report({"fence.%s.%s_cycles", name, stores ? "store" : "idle"},
               cycles_per_round(2, [&](unsigned rounds, unsigned *cycles) {
                   (stores ? store_and_fence<SCOPE, true>
                           : store_and_fence<SCOPE, false>)<<<1, 1>>>(lines, rounds, cycles);
               }) / FENCE_STEPS);
    Buffer<unsigned> cycles(1);
    load_after_fence<SCOPE><<<1, 1>>>((uint64_t)lines, 0, cycles.data);
    report({"fence.%s.empties_l1", name}, cycles.numbers()[0] > l1_threshold());
}

static void fences() {
    Buffer<> memory(MIB);
    memory.clear();
    measure_fence<NO_FENCE>("none", memory.data);
    measure_fence<CTA>("cta", memory.data);
    measure_fence<GL>("gl", memory.data);
    measure_fence<SYS>("sys", memory.data);
    Buffer<unsigned> cycles(1);
    load_after_fence<NO_FENCE, true><<<1, 1>>>((uint64_t)memory.data, 0, cycles.data);
    report("fence.acquire.empties_l1", cycles.numbers()[0] > l1_threshold());
}

int main(int argc, char **argv) {
    return run_experiments(argc, argv,
                           {{"hits", hits},
                            {"misses", misses},
                            {"host", host},
                            {"curve", curve},
                            {"refresh", refresh},
                            {"fences", fences}});
}
