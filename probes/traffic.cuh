// Steady streams of accesses from chosen SMs, and how long they take.
#pragma once

#include "access.cuh"

constexpr unsigned MOST_SMS = 256;

// When a block worked. It stays zero for a block that did not.
struct Span {
    uint64_t start_ns, end_ns;
    unsigned cycles;
};

struct Elapsed {
    double ns, cycles;
};

// Gives each working SM a number from 1, in order, and the others 0.
struct Crew {
    unsigned size = 0;
    uint8_t rank[MOST_SMS] = {};

    explicit Crew(const Numbers &sms) {
        for (double sm : sms) rank[(unsigned)sm % MOST_SMS] = ++size;
    }
    static Crew first(unsigned count) {
        Numbers sms(std::min(count, MOST_SMS - 1));
        for (size_t sm = 0; sm < sms.size(); sm++) sms[sm] = sm;
        return Crew(sms);
    }
    static Crew all() { return first(gpu.multiProcessorCount); }
};

// Runs `body(thread, threads)` on the crew's SMs, where `thread` counts through all of them.
template <class Body>
__device__ __forceinline__ void work_as(const Crew &crew, Span *spans, Body body) {
    const unsigned rank = crew.rank[this_sm() % MOST_SMS];
    if (!rank) return;
    await_block();
    const uint64_t start_ns = now_ns();
    const unsigned start = now();
    body((rank - 1) * blockDim.x + threadIdx.x, crew.size * blockDim.x);
    await_block();
    const unsigned cycles = now() - start;
    if (threadIdx.x == 0) spans[blockIdx.x] = {start_ns, now_ns(), cycles};
}

// `launch(blocks, spans)` starts a kernel that calls work_as. The blocks go one to each SM.
template <class Launch>
Elapsed time_crew(Launch launch) {
    static Buffer<Span> spans(gpu.multiProcessorCount);
    spans.clear();
    launch(gpu.multiProcessorCount, spans.data);
    uint64_t start_ns = UINT64_MAX, end_ns = 0;
    unsigned cycles = 0;
    for (const Span &span : spans.read()) {
        if (!span.cycles) continue;
        start_ns = std::min(start_ns, span.start_ns);
        end_ns = std::max(end_ns, span.end_ns);
        cycles = std::max(cycles, span.cycles);
    }
    return {double(end_ns - start_ns), double(cycles)};
}

enum Order { IN_ORDER, SHUFFLED, LISTED };

// Memory as a power of two of units, `stride` bytes apart. Neighbouring lanes share a unit.
struct Layout {
    char *base;
    unsigned units, stride;
    unsigned lanes, lane_step;         // How many lanes share a unit, and how far apart they are.
    const unsigned *places = nullptr;  // When LISTED, unit i lies at places[i] * stride.

    template <Order ORDER>
    __device__ size_t offset(unsigned unit) const {
        const unsigned mask = units - 1;
        if (ORDER == SHUFFLED) {
            unit = unit * 0x9e3779b1U & mask;
            unit = (unit ^ unit >> 9) * 0x85ebca6bU & mask;
            unit ^= unit >> 7;
        }
        unit &= mask;
        return (size_t)(ORDER == LISTED ? __ldg(places + unit) : unit) * stride;
    }
};

constexpr unsigned USUAL_DEPTH = 8;

// Each thread makes DEPTH accesses before it waits for any.
template <Op OP, unsigned WIDTH, Order ORDER = IN_ORDER, unsigned DEPTH = USUAL_DEPTH>
__global__ void __launch_bounds__(FULL_BLOCK, 1)
    stream(Layout layout, const __grid_constant__ Crew crew, unsigned rounds, Span *spans) {
    work_as(crew, spans, [&](unsigned thread, unsigned threads) {
        char *base = layout.base + thread % layout.lanes * layout.lane_step;
        const unsigned step = threads / layout.lanes;
        unsigned unit = thread / layout.lanes, sum = 0;
#pragma unroll 1
        for (unsigned round = 0; round < rounds; round++) {
            char *addresses[DEPTH];
#pragma unroll
            for (char *&address : addresses)
                address = base + layout.offset<ORDER>(unit), unit += step;
            uint4 values[DEPTH];
#pragma unroll
            for (unsigned i = 0; i < DEPTH; i++)
                values[i] = issue<OP, WIDTH>(addresses[i], 2 * thread + 2);
            await(round);  // Keeps the assembler from mixing the uses in among the accesses.
#pragma unroll
            for (uint4 value : values) sum ^= fold(value);
        }
        await(sum);
        __threadfence();
    });
}

struct Stream {
    void (*kernel)(Layout, Crew, unsigned, Span *);
    Layout layout;
    Crew crew = Crew::all();
    unsigned threads = FULL_BLOCK;
    unsigned depth = USUAL_DEPTH;
    size_t shared_bytes = 0;

    double units_per_round() const { return (double)crew.size * threads / layout.lanes * depth; }

    Elapsed run(unsigned rounds) const {
        prefer_l1(kernel);
        return time_crew([&](unsigned blocks, Span *spans) {
            kernel<<<blocks, threads, shared_bytes>>>(layout, crew, rounds, spans);
        });
    }

    // The time that each unit adds, once about `units` of them have warmed up the caches. With
    // `cold`, L2 is flushed before each run instead.
    Elapsed per_unit(double units, bool cold = false) const {
        const unsigned rounds = std::max(1.0, units / units_per_round() + 0.5);
        if (!cold) run(rounds);
        Numbers ns, cycles;
        for (unsigned trial = 0; trial < effort(); trial++) {
            if (cold) flush_l2();
            const Elapsed once = run(rounds);
            if (cold) flush_l2();
            const Elapsed thrice = run(3 * rounds);
            ns.push_back(thrice.ns - once.ns);
            cycles.push_back(thrice.cycles - once.cycles);
        }
        const double added = 2 * rounds * units_per_round();
        return {median(ns) / added, median(cycles) / added};
    }
};

inline Stream on_sms(Stream stream, const Crew &crew) {
    stream.crew = crew;
    return stream;
}

// Whole lines, WIDTH bytes to a lane.
template <Op OP, unsigned WIDTH = 16>
Stream line_stream(char *base, size_t bytes) {
    return {stream<OP, WIDTH>, {base, unsigned(bytes / LINE), LINE, LINE / WIDTH, WIDTH}};
}

// `unit_bytes` in a row at random places, so that no two units of a request share a line.
template <Op OP>
Stream scattered_stream(char *base, size_t bytes, unsigned unit_bytes) {
    return {stream<OP, 16, SHUFFLED>,
            {base, unsigned(bytes / unit_bytes), unit_bytes, unit_bytes / 16, 16}};
}

// One word to a lane, each at a random place.
template <Op OP>
Stream word_stream(char *base, size_t bytes) {
    return {stream<OP, 4, SHUFFLED>, {base, unsigned(bytes / SECTOR), SECTOR, 1, 0}};
}

// A footprint that stays in L2 even if each of its partitions keeps a copy.
inline size_t resident_bytes() { return power_of_two_within(gpu.l2CacheSize / 5); }

inline size_t streaming_bytes() {
    return power_of_two_within(gpu.l2CacheSize * (effort() > 1 ? 24.0 : 4.0));
}
