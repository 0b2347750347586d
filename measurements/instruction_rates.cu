// Cycles that one SM takes for 32 of each statement in each of its warps, with 1 to 32 warps.
#include <cuda_fp16.h>

#include "../tests/workloads/workload.h"

constexpr int kRounds = 8, kValues = 16, kWords = 8192;

struct State {
    float f[kValues], a, b;
    unsigned x[kValues], lane, one, shared, zero;
    double d[kValues];
    const char *global;
};

template <typename T>
__device__ unsigned fold(T value) {
    unsigned words[sizeof(T) / 4], sum = 0;
    memcpy(words, &value, sizeof value);
    for (unsigned word : words) sum ^= word;
    return sum;
}

// Only the first word is used, so that the loads are not hidden behind arithmetic.
template <int kBytes>
__device__ unsigned load_shared(unsigned address) {
    unsigned a, b, c, d;
    if (kBytes == 4) asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(a) : "r"(address));
    if (kBytes == 8)
        asm volatile("ld.volatile.shared.v2.u32 {%0,%1}, [%2];" : "=r"(a), "=r"(b) : "r"(address));
    if (kBytes == 16)
        asm volatile("ld.volatile.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(address));
    return a;
}

template <int kBytes>
__device__ void store_shared(unsigned address, const unsigned *x) {
    if (kBytes == 4) asm volatile("st.volatile.shared.u32 [%0], %1;" ::"r"(address), "r"(x[0]));
    if (kBytes == 8)
        asm volatile("st.volatile.shared.v2.u32 [%0], {%1,%2};" ::"r"(address), "r"(x[0]),
                     "r"(x[1]));
    if (kBytes == 16)
        asm volatile("st.volatile.shared.v4.u32 [%0], {%1,%2,%3,%4};" ::"r"(address), "r"(x[0]),
                     "r"(x[1]), "r"(x[2]), "r"(x[3]));
}

__device__ unsigned load_matrices(unsigned address) {
    unsigned a, b, c, d;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(address));
    return a;
}

__device__ void multiply_matrices(float *f, const unsigned *x) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9},"
        "{%0,%1,%2,%3};"
        : "+f"(f[0]), "+f"(f[1]), "+f"(f[2]), "+f"(f[3])
        : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(x[4]), "r"(x[5]));
}

__device__ void spin(float &f, unsigned count) {
#pragma unroll 1
    for (unsigned i = 0; i < count; i++) f = f * f + 1;
}

__device__ __noinline__ float called(float f) { return f * f + 1; }
__constant__ unsigned table[1024];

template <typename Statement, int kRepeats>
__global__ void __launch_bounds__(1024) repeat(unsigned *data, unsigned one, unsigned *cycles) {
    __shared__ __align__(16) unsigned words[kWords];
    State s = {.a = (float)data[threadIdx.x], .b = (float)data[threadIdx.x + 1]};
    s.lane = threadIdx.x % kWarpSize, s.one = one, s.zero = 0;
    s.shared = __cvta_generic_to_shared(words), s.global = (const char *)data;
    for (int i = threadIdx.x; i < kWords; i += blockDim.x) words[i] = 0;
    for (int i = 0; i < kValues; i++) s.d[i] = s.f[i] = s.x[i] = data[threadIdx.x + i];
    unsigned start = 0;
#pragma unroll 1
    for (unsigned pass = 0; pass <= one; pass++) {
        __syncthreads();
        start = clock();
#pragma unroll 1
        for (unsigned round = 0; round < kRounds * one; round++) {
            s.zero = round * (one - 1);
#pragma unroll
            for (int i = 0; i < kRepeats; i++) Statement::run(s, i % kValues, i);
        }
    }
    const unsigned result = Statement::result(s);
    const bool is_odd = __syncthreads_or(result == 12345);
    if (threadIdx.x == 0) *cycles = clock() - start + is_odd;
}

// A statement names the values that it changes, so that the others take no registers.
#define STATEMENTS(S)                                                                         \
    S(ffma, f, F = F * s.a + s.b)                                                             \
    S(ffma_three_registers, f, F = F * s.f[(i + 5) % 16] + s.f[(i + 10) % 16])                \
    S(ffma_dependent, f, s.f[0] = s.f[0] * s.a + s.b)                                         \
    S(lop, x, X = (X & s.one) ^ Y)                                                            \
    S(imad, x, X = X * s.lane + Y)                                                            \
    S(imad_wide, x, X = fold(X * (uint64_t)s.lane))                                           \
    S(imad_high, x, X = __umulhi(X, s.lane))                                                  \
    S(ffma_and_lop, fx, F = F * s.a + s.b; X = (X & s.one) ^ Y)                               \
    S(ffma_and_imad, fx, F = F * s.a + s.b; X = X * s.lane + Y)                               \
    S(imad_and_lop, x, X = (X * s.lane + s.one) ^ Y)                                          \
    S(half2, x, asm volatile("fma.rn.f16x2 %0, %0, %1, %0;" : "+r"(X) : "r"(s.lane)))         \
    S(half2_and_ffma, fx, F = F * s.a + s.b; asm volatile("fma.rn.f16x2 %0, %0, %1, %0;"      \
                                                          : "+r"(X)                           \
                                                          : "r"(s.lane)))                     \
    S(half_to_float, f, F = __half2float(__ushort_as_half(__float_as_uint(F))))               \
    S(float_to_half, x, X = fold(__floats2half2_rn(__uint_as_float(X), s.a)))                 \
    S(dfma, d, D = D * D + 3)                                                                 \
    S(dfma_dependent, d, s.d[0] = s.d[0] * s.d[0] + 3)                                        \
    S(dfma_and_ffma, fd, D = D * D + 3; F = F * s.a + s.b)                                    \
    S(dfma_and_lop, xd, D = D * D + 3; X = (X & s.one) ^ Y)                                   \
    S(float_to_double, f, F = __double2hiint(F))                                              \
    S(double_to_float, f, F = __hiloint2double(__float_as_int(F), 1))                         \
    S(mufu, f, EX2(F))                                                                        \
    S(mufu_dependent, f, EX2(s.f[0]))                                                         \
    S(mufu_and_imad, fx, EX2(F); X = (X * s.lane + Y) * X + s.one)                            \
    S(mufu_and_lds, fx, EX2(F); X ^= LDS(4, s.lane * 4))                                      \
    S(float_to_int, f, F = __int_as_float((int)F))                                            \
    S(popc, x, X = __popc(X))                                                                 \
    S(divide_floats, f, F = (F + 1) / (s.a + 3))                                              \
    S(divide_integers, x, X = X / (Y + 3))                                                    \
    S(mma, f, multiply_matrices(s.f + i % 4 * 4, s.x))                                        \
    S(mma_dependent, f, multiply_matrices(s.f, s.x))                                          \
    S(ldsm, x, X ^= load_matrices(s.shared + s.zero + s.lane * 16 + n * 512))                 \
    S(shfl, x, X = __shfl_xor_sync(kFullMask, X, 1))                                          \
    S(shfl_dependent, x, s.x[0] = __shfl_xor_sync(kFullMask, s.x[0], 1))                      \
    S(shfl_and_lds, x, X = __shfl_xor_sync(kFullMask, X, 1) ^ LDS(4, s.lane * 4))             \
    S(shfl_and_lds16, x, X = __shfl_xor_sync(kFullMask, X, 1) ^ LDS(16, s.lane * 16))         \
    S(vote, x, X = __ballot_sync(kFullMask, X & s.lane))                                      \
    S(redux, x, X = __reduce_add_sync(kFullMask, X + s.lane))                                 \
    S(redux_dependent, x, s.x[0] = __reduce_add_sync(kFullMask, s.x[0] + s.lane))             \
    S(match_alike, x, X = __match_any_sync(kFullMask, X))                                     \
    S(match_distinct, x, X = __match_any_sync(kFullMask, (X & s.zero) + s.lane))              \
    S(lds, x, X ^= LDS(4, s.lane * 4))                                                        \
    S(lds_broadcast, x, X ^= LDS(4, 0))                                                       \
    S(lds_4_way, x, X ^= LDS(4, s.lane * 16))                                                 \
    S(lds8, x, X ^= LDS(8, s.lane * 8))                                                       \
    S(lds8_broadcast, x, X ^= LDS(8, 0))                                                      \
    S(lds16, x, X ^= LDS(16, s.lane * 16))                                                    \
    S(lds16_broadcast, x, X ^= LDS(16, 0))                                                    \
    S(lds16_pairs, x, X ^= LDS(16, s.lane / 2 * 16))                                          \
    S(lds16_eight, x, X ^= LDS(16, s.lane % 8 * 16))                                          \
    S(lds_dependent, x, s.x[0] = LDS(4, s.lane * 4 + s.x[0]))                                 \
    S(lds_4_way_dependent, x, s.x[0] = LDS(4, s.lane * 16 + s.x[0]))                          \
    S(lds16_dependent, x, s.x[0] = LDS(16, s.lane * 16 + s.x[0]))                             \
    S(lds16_broadcast_dependent, x, s.x[0] = LDS(16, s.x[0]))                                 \
    S(sts, x, STS(4, s.lane * 4))                                                             \
    S(sts8, x, STS(8, s.lane * 8))                                                            \
    S(sts16, x, STS(16, s.lane * 16))                                                         \
    S(sts_reusing_register, x, STS(4, s.lane * 4); s.x[0] = s.x[0] * s.lane + 1)              \
    S(sts_and_lds, x, STS(4, s.lane * 4); s.x[4 + i / 2] ^= LDS(4, s.lane * 4))               \
    S(sts_then_lds, x, STS(4, s.lane * 4); s.x[0] = LDS(4, s.lane * 4))                       \
    S(atoms, x, atomicAdd(SHARED + s.lane, X))                                                \
    S(atoms_one_address, x, atomicAdd(SHARED + (X & s.zero), 1))                              \
    S(atoms_returning, x, X = atomicAdd(SHARED + s.lane, X))                                  \
    S(atoms_4_way, x, atomicAdd(SHARED + s.lane * 4, X))                                      \
    S(atoms_float, f, atomicAdd((float *)SHARED + threadIdx.x, F))                            \
    S(ldg, x, X ^= LDG(unsigned, s.lane))                                                     \
    S(ldg_broadcast, x, X ^= LDG(unsigned, 0))                                                \
    S(ldg_misaligned, x, X ^= LDG(unsigned, s.lane + 1))                                      \
    S(ldg_stride2, x, X ^= LDG(unsigned, s.lane * 2))                                         \
    S(ldg_stride3, x, X ^= LDG(unsigned, s.lane * 3))                                         \
    S(ldg_stride5, x, X ^= LDG(unsigned, s.lane * 5))                                         \
    S(ldg_stride6, x, X ^= LDG(unsigned, s.lane * 6))                                         \
    S(ldg_stride7, x, X ^= LDG(unsigned, s.lane * 7))                                         \
    S(ldg_stride9, x, X ^= LDG(unsigned, s.lane * 9))                                         \
    S(ldg_stride17, x, X ^= LDG(unsigned, s.lane * 17))                                       \
    S(ldg_stride32, x, X ^= LDG(unsigned, s.lane * 32))                                       \
    S(ldg_stride33, x, X ^= LDG(unsigned, s.lane * 33))                                       \
    S(ldg8, x, X ^= fold(LDG(uint2, s.lane)))                                                 \
    S(ldg16, x, X ^= fold(LDG(uint4, s.lane)))                                                \
    S(ldg16_broadcast, x, X ^= fold(LDG(uint4, 0)))                                           \
    S(ldg_and_lds, x, X ^= LDG(unsigned, s.lane) ^ LDS(4, s.lane * 4))                        \
    S(ldg_dependent, x, s.x[0] = LDG(unsigned, s.lane + s.x[0]))                              \
    S(ldg_stride32_dependent, x, s.x[0] = LDG(unsigned, s.lane * 32 + s.x[0]))                \
    S(ldg_stride33_dependent, x, s.x[0] = LDG(unsigned, s.lane * 33 + s.x[0]))                \
    S(ldg16_dependent, x, s.x[0] = fold(LDG(uint4, s.lane + s.x[0])))                         \
    S(stg, x, STG(unsigned, threadIdx.x, 0))                                                  \
    S(stg16, x, STG(uint4, threadIdx.x, uint4{}))                                             \
    S(stg_reusing_register, x, STG(unsigned, threadIdx.x, s.x[0]); s.x[0] *= s.lane + n)      \
    S(among_ffma_nothing, f, FFMAS)                                                           \
    S(among_ffma_lop, fx, FFMAS; X = (X & s.one) ^ Y)                                         \
    S(among_ffma_imad, fx, FFMAS; X = X * s.lane + Y)                                         \
    S(among_ffma_mufu, fx, FFMAS; asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+r"(X)))       \
    S(among_ffma_shfl, fx, FFMAS; X = __shfl_xor_sync(kFullMask, X, 1))                       \
    S(among_ffma_lds, fx, FFMAS; X ^= LDS(4, s.lane * 4))                                     \
    S(among_ffma_lds8, fx, FFMAS; X ^= LDS(8, 0))                                             \
    S(among_ffma_lds16, fx, FFMAS; X ^= LDS(16, 0))                                           \
    S(among_ffma_lds16_apart, fx, FFMAS; X ^= LDS(16, s.lane * 16))                           \
    S(among_ffma_ldg, fx, FFMAS; X ^= LDG(unsigned, s.lane))                                  \
    S(among_ffma_sts, fx, FFMAS; STS(4, s.lane * 4))                                          \
    S(among_ffma_sts16, fx, FFMAS; STS(16, s.lane * 16))                                      \
    S(ldc, x, X = table[X & 1023])                                                            \
    S(barrier, x, __syncthreads())                                                            \
    S(barrier_after_sts, x, STS(4, s.lane * 4); __syncthreads(); s.x[0] = LDS(4, s.lane * 4)) \
    S(call, f, F = called(F))                                                                 \
    S(loop_of_1, f, spin(s.f[0], s.one))                                                      \
    S(loop_of_4, f, spin(s.f[0], s.one * 4))                                                  \
    S(loop_not_entered, f, spin(s.f[0], s.zero + (s.x[i] & s.lane)))                          \
    S(loop_of_4_by_lane, f, spin(s.f[0], s.x[i] + 4))                                         \
    S(loop_of_1_to_4, f, spin(s.f[0], s.x[i] + s.lane % 4 + 1))                               \
    S(if_half, f, spin(s.f[0], s.x[i] + s.lane % 2))                                          \
    S(if_else_alike, fx, EITHER(X + s.zero))                                                  \
    S(if_else_divergent, fx, EITHER((X + s.lane) & 1))

#define F s.f[i]
#define X s.x[i]
#define Y s.x[(i + 7) % kValues]
#define D s.d[i % 8]
#define FFMAS _Pragma("unroll") for (float &f : s.f) f = f * s.a + 1
#define EX2(value) asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(value))
#define LDS(bytes, offset) load_shared<bytes>(s.shared + (offset) + n * 512)
#define STS(bytes, offset) store_shared<bytes>(s.shared + (offset) + n * 512, s.x)
#define SHARED ((unsigned *)__cvta_shared_to_generic(s.shared + n * 512))
#define LDG(T, index) __ldca((const T *)(s.global + s.zero + n * 512) + (index))
#define STG(T, index, value) __stwb((T *)(s.global + s.zero + (n + 4) * 16384) + (index), value)
#define EITHER(condition) \
    if (condition)        \
        spin(F, s.one);   \
    else                  \
        spin(s.f[(i + 1) % kValues], s.one + s.zero)

constexpr __device__ bool names(const char *values, char value) {
    return *values && (*values == value || names(values + 1, value));
}

#define DEFINE(name, values, ...)                                            \
    struct name##_statement {                                                \
        static __device__ void run(State &s, int i, int n) { __VA_ARGS__; }  \
        static __device__ unsigned result(const State &s) {                  \
            constexpr bool f = names(#values, 'f'), x = names(#values, 'x'), \
                           d = names(#values, 'd');                          \
            unsigned sum = 0;                                                \
            for (int i = 0; i < kValues; i++)                                \
                sum += (f ? fold(F) : 0) + (x ? X : 0) + (d ? fold(D) : 0);  \
            return sum;                                                      \
        }                                                                    \
    };
STATEMENTS(DEFINE)

template <typename Statement, int kRepeats = 32>
void measure(const char *name) {
    DeviceArray<unsigned> data(1 << 18), cycles(1);
    data.fill_bytes(0);
    std::printf("%s", name);
    for (int warps : {1, 4, 8, 16, 32}) {
        if (kRepeats > 32 && warps > 16) break;
        repeat<Statement, kRepeats><<<1, warps * kWarpSize>>>(data.get(), 1, cycles.get());
        std::printf(" %.1f", cycles.download()[0] * 32.0 / kRepeats / kRounds);
    }
    std::puts("");
}

int main() {
#define MEASURE(name, ...) measure<name##_statement>(#name);
    STATEMENTS(MEASURE)
    measure<ffma_statement, 512>("ffma_8_KiB_of_code");
    measure<ffma_statement, 1536>("ffma_24_KiB_of_code");
    measure<ffma_statement, 3072>("ffma_48_KiB_of_code");
    measure<ffma_statement, 6144>("ffma_96_KiB_of_code");
    measure<ffma_statement, 12288>("ffma_192_KiB_of_code");
    return pass();
}
