// A list of accesses that one thread makes one at a time, timing those that are marked.
//
// The list is in constant memory and the times are kept in shared memory, so that neither disturbs
// L1 or the TLB. A script with one timed step needs no shared memory at all.
#pragma once

#include "access.cuh"

constexpr unsigned SCRIPT_STEPS = 8000, STEP_OP_SHIFT = 56;
constexpr uint64_t STEP_TIMED = 1ULL << 63;

static __constant__ uint64_t script_steps[SCRIPT_STEPS];

template <Op OP, unsigned WIDTH = 4>
__device__ __forceinline__ unsigned time_access(uint64_t address) {
    const unsigned start = now();
    await(touch<OP, WIDTH>(address));
    return now() - start;
}

// Stores fill their sector, so that a later load has nothing to fetch, and are given time to land.
__device__ __forceinline__ unsigned store_sector(uint64_t address) {
    constexpr unsigned LANDING_CYCLES = 1000;
    const unsigned start = now();
    asm volatile(
        "{ .reg .pred p; setp.lt.u32 p, %1, 2; @p st.global.v4.u32 [%0], {0,0,0,0}; }" ::"l"(
            address + 16 * threadIdx.x),
        "r"(threadIdx.x)
        : "memory");
    while (now() - start < LANDING_CYCLES) __nanosleep(100);
    return 0;
}

static __global__ void play_script(unsigned steps, unsigned sm, unsigned *times) {
    extern __shared__ unsigned earlier[];
    if (gridDim.x > 1 && this_sm() != sm) return;
    unsigned timed = 0, latest = 0;
#pragma unroll 1
    for (unsigned i = 0; i < steps; i++) {
        const uint64_t step = script_steps[i], address = step & ((1ULL << STEP_OP_SHIFT) - 1);
        const unsigned op = (step & ~STEP_TIMED) >> STEP_OP_SHIFT;
        const unsigned cycles = op == LOAD          ? time_access<LOAD>(address)
                                : op == LOAD_L2     ? time_access<LOAD_L2>(address)
                                : op == LOAD_STRONG ? time_access<LOAD_STRONG>(address)
                                : op == ATOMIC      ? time_access<ATOMIC>(address + 4 * threadIdx.x)
                                                    : store_sector(address);
        if (!(step & STEP_TIMED)) continue;
        if (timed++) earlier[timed - 2] = latest;
        latest = cycles;
    }
    for (unsigned i = 0; i < timed; i++) times[i] = i + 1 < timed ? earlier[i] : latest;
}

constexpr int ANY_SM = -1;

class Script {
public:
    Script &step(Op op, const char *line) {
        steps.push_back((uint64_t)line | (uint64_t)op << STEP_OP_SHIFT);
        return *this;
    }
    Script &step(Op op, const Lines &lines) {
        for (const char *line : lines) step(op, line);
        return *this;
    }
    Script &time(Op op, const char *line) {
        step(op, line);
        steps.back() |= STEP_TIMED;
        timed++;
        return *this;
    }
    Script &time(Op op, const Lines &lines) {
        for (const char *line : lines) time(op, line);
        return *this;
    }

    // The cycles of each timed step, which include a few for reading the clock.
    Numbers play(int sm = ANY_SM, size_t shared_bytes = 0) const {
        static Buffer<unsigned> times(SCRIPT_STEPS);
        if (steps.size() > SCRIPT_STEPS) fail("script", "too many steps");
        if (timed > 1) shared_bytes = std::max(shared_bytes, timed * sizeof(unsigned));
        CHECK(cudaMemcpyToSymbol(script_steps, steps.data(), steps.size() * sizeof steps[0]));
        prefer_l1(play_script);
        // The first blocks of a launch go one to each SM. Two threads store a sector between them.
        const unsigned blocks = sm == ANY_SM ? 1 : gpu.multiProcessorCount;
        play_script<<<blocks, 2, shared_bytes>>>(steps.size(), sm, times.data);
        const std::vector<unsigned> cycles = times.read(timed);
        return Numbers(cycles.begin(), cycles.end());
    }

private:
    std::vector<uint64_t> steps;
    size_t timed = 0;
};

// Halfway between a hit in L1 and a hit in L2.
inline double l1_threshold() {
    static double threshold = 0;
    if (threshold) return threshold;
    Buffer<> memory(LINE);
    const char *line = memory.data;
    const Numbers cycles = Script()
                               .step(LOAD_L2, line)
                               .step(LOAD, line)
                               .step(LOAD, line)
                               .time(LOAD, line)
                               .time(LOAD_L2, line)
                               .play();
    return threshold = mean(cycles);
}

// Whether the last step of a script, which is its only timed one, missed.
inline bool misses_l1(const Script &script, size_t shared_bytes = 0) {
    const double threshold = l1_threshold();
    return script.play(ANY_SM, shared_bytes)[0] > threshold;
}
