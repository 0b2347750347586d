// Single instructions that the compiler may neither drop nor move across a reading of the clock.
#pragma once

#include "probe.cuh"

__device__ __forceinline__ unsigned now() {
    uint64_t cycles;
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles)::"memory");
    // The top bit is 0. Using it rules out a slower instruction that reads only the low half.
    return cycles + (cycles >> 63);
}

__device__ __forceinline__ uint64_t now_ns() {
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time)::"memory");
    return time;
}

__device__ __forceinline__ unsigned this_sm() {
    unsigned sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    return sm;
}

// Stalls the warp until `value` has arrived, without touching memory. The trap keeps the assembler
// from dropping the work, and never happens: its value is odd, and the probes' data is even.
__device__ __forceinline__ void await(unsigned value) {
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 0x9badf00d; @p trap; }" ::"r"(value)
                 : "memory");
}

enum Op {
    LOAD,         // Through L1.
    LOAD_L2,      // Past L1.
    LOAD_STRONG,  // At GPU scope.
    LOAD_SHARED,
    PREFETCH,  // Into L2, so that no data moves between it and the SM.
    STORE,
    STORE_SHARED,
    ATOMIC,  // An integer add that returns the old value.
    REDUCE,  // An integer add that returns nothing.
    REDUCE_FLOAT,
    ATOMIC_SHARED,
    INCREMENT_SHARED,  // Adds the constant 1, which has an instruction of its own.
};

#define PROBE_LOAD(instruction, operand)                          \
    if constexpr (WIDTH == 16)                                    \
        asm volatile(instruction ".v4.u32 {%0,%1,%2,%3}, [%4];"   \
                     : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) \
                     : operand                                    \
                     : "memory");                                 \
    else if constexpr (WIDTH == 8)                                \
        asm volatile(instruction ".v2.u32 {%0,%1}, [%2];"         \
                     : "=r"(v.x), "=r"(v.y)                       \
                     : operand                                    \
                     : "memory");                                 \
    else                                                          \
        asm volatile(instruction ".u32 %0, [%1];" : "=r"(v.x) : operand : "memory")

#define PROBE_STORE(instruction, operand)                                                          \
    if constexpr (WIDTH == 16)                                                                     \
        asm volatile(instruction ".v4.u32 [%0], {%1,%1,%1,%1};" ::operand, "r"(value) : "memory"); \
    else if constexpr (WIDTH == 8)                                                                 \
        asm volatile(instruction ".v2.u32 [%0], {%1,%1};" ::operand, "r"(value) : "memory");       \
    else if constexpr (WIDTH == 4)                                                                 \
        asm volatile(instruction ".u32 [%0], %1;" ::operand, "r"(value) : "memory");               \
    else                                                                                           \
        asm volatile(instruction ".u8 [%0], %1;" ::operand, "r"(value) : "memory")

// Accesses WIDTH bytes at `at`: a pointer, or an offset for the shared operations.
template <Op OP, unsigned WIDTH, class Address>
__device__ __forceinline__ uint4 issue(Address at, unsigned value = 0) {
    uint4 v = {};
    if constexpr (OP == LOAD) {
        PROBE_LOAD("ld.global.ca", "l"(at));
    } else if constexpr (OP == LOAD_L2) {
        PROBE_LOAD("ld.global.cg", "l"(at));
    } else if constexpr (OP == LOAD_STRONG) {
        PROBE_LOAD("ld.relaxed.gpu.global", "l"(at));
    } else if constexpr (OP == LOAD_SHARED) {
        PROBE_LOAD("ld.volatile.shared", "r"(at));
    } else if constexpr (OP == PREFETCH) {
        asm volatile("prefetch.global.L2 [%0];" ::"l"(at) : "memory");
    } else if constexpr (OP == STORE) {
        PROBE_STORE("st.global", "l"(at));
    } else if constexpr (OP == STORE_SHARED) {
        PROBE_STORE("st.volatile.shared", "r"(at));
    } else if constexpr (OP == ATOMIC) {
        asm volatile("atom.global.add.u32 %0, [%1], %2;"
                     : "=r"(v.x)
                     : "l"(at), "r"(value)
                     : "memory");
    } else if constexpr (OP == REDUCE) {
        PROBE_STORE("red.global.add", "l"(at));
    } else if constexpr (OP == REDUCE_FLOAT) {
        asm volatile("red.global.add.f32 [%0], %1;" ::"l"(at), "f"(__uint_as_float(value))
                     : "memory");
    } else if constexpr (OP == ATOMIC_SHARED) {
        asm volatile("atom.shared.add.u32 %0, [%1], %2;"
                     : "=r"(v.x)
                     : "r"(at), "r"(value)
                     : "memory");
    } else {
        asm volatile("red.shared.add.u32 [%0], 1;" ::"r"(at) : "memory");
    }
    return v;
}

__device__ __forceinline__ unsigned fold(uint4 v) { return v.x ^ v.y ^ v.z ^ v.w; }

// The same, returning a word that depends on all that was read.
template <Op OP, unsigned WIDTH = 4, class Address>
__device__ __forceinline__ unsigned touch(Address at, unsigned value = 0) {
    return fold(issue<OP, WIDTH>(at, value));
}

// A plain barrier lets a warp go on to read the clock before the others have arrived.
__device__ __forceinline__ void await_block() { await(__syncthreads_count(1)); }

// Runs `body` twice and times the second run, which finds its code and data in the caches.
template <class Body>
__device__ __forceinline__ unsigned warm_cycles(Body body) {
    unsigned cycles = 0;
#pragma unroll 1
    for (unsigned pass = 0; pass < 2; pass++) {
        await_block();
        const unsigned start = now();
        body();
        await_block();
        cycles = now() - start;
    }
    return cycles;
}

// The cycles that one more round costs. `launch(rounds, cycles)` starts a kernel that times itself,
// and the difference between two lengths leaves out whatever it costs to start and stop.
template <class Launch>
double cycles_per_round(unsigned rounds, Launch launch) {
    Buffer<unsigned> cycles(2);
    Numbers slopes;
    for (unsigned run = 0; run < effort(); run++) {
        launch(rounds, cycles.data);
        launch(2 * rounds, cycles.data + 1);
        const Numbers times = cycles.numbers();
        slopes.push_back((times[1] - times[0]) / rounds);
    }
    return median(slopes);
}

static __global__ void read_lines(const char *base, size_t lines) {
    const size_t line = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (line < lines) await(touch<LOAD_L2>(base + line * LINE));
}

// Pushes everything else out of L2, by reading much more than it holds.
inline void flush_l2() {
    static Buffer<> other((effort() > 1 ? 8 : 5) * (size_t)gpu.l2CacheSize / 2);
    const size_t lines = other.count / LINE;
    read_lines<<<lines / 256 + 1, 256>>>(other.data, lines);
}
