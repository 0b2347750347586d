// Bugs for the checks to find, each marked on its lines, and sound kernels that look like them.
// Usage: planted_bugs bugs [KERNEL] | sound | fault | leak
#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include <cstring>
#include <cuda/barrier>
#include <cuda/ptx>

namespace cg = cooperative_groups;
extern "C" cudaError_t cudaProfilerStop();

constexpr int N = 128;
constexpr unsigned ALL = 0xffffffff;
#define T threadIdx.x

__device__ int table[N];

__global__ void one_too_many(int *out) {
    out[T] = 1;  // one_too_many
}

__global__ void into_the_next(int *out) {
    out[T + 1] = 1;  // into_the_next
}

__global__ void one_before(const int *in, int *out) {
    out[T] = in[(int)T - 1];  // one_before
}

__global__ void over_the_end(const int4 *in, int4 *out) {
    out[T] = in[T];  // over_the_end
}

__global__ void past_a_variable(int shift) {
    table[T + shift] = 1;  // past_a_variable
}

__global__ void after_free(int *out) {
    out[T] = 1;  // after_free
}

__global__ void past_malloc(int index) {
    volatile int *own = (int *)malloc(16);
    own[index] = 1;  // past_malloc
    free((void *)own);
}

__global__ void past_shared(int *out) {
    extern __shared__ int dynamic[];
    dynamic[T] = T;  // past_shared
    __syncthreads();
    out[T] = dynamic[T / 2];
}

__global__ void next_array(int *out, int shift) {
    __shared__ int first[N], second[N];
    first[T + shift] = T;  // next_array
    __syncthreads();
    second[T] = T + 1;  // next_array
    __syncthreads();
    if (shift < 0) out[T] = first[T ^ 1] + second[T ^ 1];
}

__global__ void long_row(int *out, int last) {
    __shared__ int before[N], row[29], after[N];
    if (last < 0) before[T] = after[T] = 1;
    if (T <= last) row[T] = T;  // long_row
    __syncthreads();
    if (last < 0) out[T] = before[T ^ 1] + row[T ^ 1] + after[T ^ 1];
}

__global__ void either_array(int *out, int rounds) {
    __shared__ int even[N], odd[N], low, high;
    int *from = even, *to = odd;
    even[T] = T;
    if (T == 0) low = 1, high = 2;
    for (int i = 0; i < rounds; i++) {
        __syncthreads();
        to[T] = from[N - 1 - T] + low * high;
        int *const spare = from;
        from = to;
        to = spare;
    }
    out[T] = from[T];
}

template <bool WAITS, class Word>
__device__ int from_neighbour(int value) {
    __shared__ Word words[32];
    words[T] = value;  // no_syncwarp
    if (WAITS) __syncwarp();
    return words[T ^ 1];  // no_syncwarp
}

__global__ void no_syncwarp(int *out) { out[T] = from_neighbour<false, int>(out[T]); }
__global__ void with_syncwarp(int *out) { out[T] = from_neighbour<true, int>(out[T]); }
__global__ void volatile_lanes(int *out) { out[T] = from_neighbour<false, volatile int>(out[T]); }

__global__ void one_lane_tells(int *out, int slot) {
    __shared__ int news[2];
    if (T == 0) news[0] = *out;  // one_lane_tells
    out[T + 1] = news[slot];     // one_lane_tells
}

__global__ void __launch_bounds__(32) lone_warp(int *out, int slot) {
    __shared__ int words[32], same[2];
    same[0] = *out;
    words[T] = same[slot] + T;
    __syncthreads();
    out[T + 1] = words[T ^ 1];
}

__global__ void late_update(int4 *data, int *out) {
    out[blockIdx.x * 32 + T] = data[T].x * data[T].w;         // late_update
    if (blockIdx.x == gridDim.x - 1) data[T] = {1, 2, 3, 4};  // late_update
}

__global__ void narrow_atomic(int *out) {
    if (T == 0) atomicAdd_block(out, blockIdx.x);  // narrow_atomic
}

__global__ void narrow_fence(int *parts, int *count) {
    parts[blockIdx.x] = blockIdx.x;  // narrow_fence
    __threadfence_block();
    if (atomicAdd(count, 1) == gridDim.x - 1) count[1] = parts[blockIdx.x ^ 1];  // narrow_fence
}

// `in` is copied to the operand, which ptxas does not wait for as it does for the sums.
template <bool AWAITS_COPY, int IN_FLIGHT>
__device__ float product_of(const int4 *in) {
    [[maybe_unused]] float a = 0, b = 0, c = 0, d = 0;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    __shared__ alignas(128) int4 tile[N];
    const uint64_t matrix = __cvta_generic_to_shared(tile) % (1 << 18) / 16 | 8 << 16 | 16UL << 32;
    __pipeline_memcpy_async(tile + T, in + T % 32, sizeof *in);  // early_operand
    __pipeline_commit();
    if (AWAITS_COPY) __pipeline_wait_prior(0);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
#define PRODUCT                                                                                 \
    asm volatile(                                                                               \
        "wgmma.fence.sync.aligned;"                                                             \
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, " \
        "0, 0;"                                                                                 \
        : "+f"(a), "+f"(b), "+f"(c), "+f"(d)                                                    \
        : "l"(matrix))
    if (!AWAITS_COPY) PRODUCT;  // early_operand
    if (AWAITS_COPY) PRODUCT;   // early_sum
    asm volatile("wgmma.commit_group.sync.aligned;");
    asm volatile("wgmma.wait_group.sync.aligned %1;" : "+f"(a) : "n"(IN_FLIGHT) : "memory");
#endif
    return a + 1;  // early_sum
}

__global__ void early_operand(const int4 *in, float *out) { out[T] = product_of<false, 0>(in); }
__global__ void early_sum(const int4 *in, float *out) { out[T] = product_of<true, 1>(in); }
__global__ void awaited_sum(const int4 *in, float *out) { out[T] = product_of<true, 0>(in); }

__global__ void no_barrier(int *out) {
    __shared__ int tile[N];
    tile[T] = T;               // no_barrier
    out[T] = tile[N - 1 - T];  // no_barrier
}

template <bool WAITS>
__device__ int sum_of_tiles(const int *in, int rounds) {
    __shared__ int tile[N];
    int sum = 0;
#pragma unroll 1
    for (int i = 0; i < rounds; i++) {
        tile[T] = in[T] + i;  // early_refill
        __syncthreads();
        sum += tile[N - 1 - T];  // early_refill
        if (WAITS) __syncthreads();
    }
    return sum;
}

__global__ void early_refill(const int *in, int *out) { out[T] = sum_of_tiles<false>(in, 2); }
__global__ void refill(const int *in, int *out) { out[T] = sum_of_tiles<true>(in, 2); }

__global__ void early_total(int *out) {
    __shared__ int total;
    if (T == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, T);  // early_total
    out[T] = total;        // early_total
}

__global__ void lost_update(int *out) {
    if (T == 0) *out += blockIdx.x + 1;  // lost_update
}

__global__ void one_store(int *out) {
    out[T / 2] = T;  // one_store
}

template <bool WAITS>
__device__ int from_tile(const int *in) {
#if __CUDA_ARCH__ >= 900
    namespace ptx = cuda::ptx;
    __shared__ alignas(16) int tile[N];
    __shared__ uint64_t full;
    if (T == 0) {
        ptx::mbarrier_init(&full, 1);
        ptx::fence_proxy_async();
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full,
                                       sizeof tile);
        constexpr auto to = ptx::space_cluster;
        ptx::cp_async_bulk(to, ptx::space_global, tile, in, sizeof tile, &full);  // early_tile
    }
    __syncthreads();
    while (WAITS && !ptx::mbarrier_try_wait_parity(&full, 0)) continue;
    return tile[T];  // early_tile
#else
    return 0;
#endif
}

__global__ void early_tile(const int *in, int *out) { out[T] = from_tile<false>(in); }
__global__ void awaited_tile(const int *in, int *out) { out[T] = from_tile<true>(in); }

__global__ void in_place(int *data) {
    const int i = blockIdx.x * blockDim.x + T;
    const int next = data[(i + 1) % N];  // in_place
    data[i] = next + i;                  // in_place
}

template <int IN_FLIGHT>
__device__ int second_stage(const int *in) {
    __shared__ int stages[2][N];
    for (int i = 0; i < 2; i++) {
        __pipeline_memcpy_async(&stages[i][T], in + T, sizeof(int));  // short_wait
        __pipeline_commit();
    }
    __pipeline_wait_prior(IN_FLIGHT);
    __syncthreads();
    const int first = stages[0][N - 1 - T];
    return first + stages[1][N - 1 - T];  // short_wait
}

__global__ void short_wait(const int *in, int *out) { out[T] = second_stage<1>(in); }
__global__ void full_wait(const int *in, int *out) { out[T] = second_stage<0>(in); }

__global__ void half_set(const int *in, int *out) {
    out[T] = in[T];  // half_set
}

__global__ void unset_total(int *total) {
    atomicAdd(total, T);  // unset_total
}

__global__ void skipped_barrier(int *out) {
    __shared__ int tile[N];
    tile[T] = T;
    __syncwarp();
    if (T < 48) {
        __syncthreads();  // skipped_barrier
    }
    out[T] = tile[T ^ 1];  // skipped_barrier
}

__global__ void two_barriers(int *out) {
    if (T < 64) {
        out[T] = 1;
        __syncthreads();  // two_barriers
        atomicAdd(out + T, 3);
    } else {
        atomicMax(out + T, 1);
        __syncthreads();  // two_barriers
        out[T] = 2;
    }
}

__global__ void outside_mask(int *out, unsigned mask) {
    if (T <= 16) out[T] = __ballot_sync(mask, T & 1);  // outside_mask
}

__global__ void absent_lane(int *out, int source) {
    if (T < 16) out[T] = __shfl_sync(0xffff, T, source);  // absent_lane
}

__global__ void early_return(int *out, int count) {
    __shared__ int tile[N];
    if (T >= count) {
        out[T] = 0;
        return;
    }
    tile[T] = T;
    __syncthreads();
    out[T] = tile[count - 1 - T];
}

__global__ void same_value(int *out) {
    __shared__ int found;
    found = 1;
    __syncthreads();
    *out = found;
}

__global__ void put_back(const int *in, int *out) {
    __shared__ int tile[N];
    tile[T] = in[T] + 1;
    __syncthreads();
    out[T] = tile[N - 1 - T];
    tile[T] = max(tile[T], 1);
    __syncthreads();
    out[T] += tile[T ^ 1];
}

__global__ void neighbouring_bytes(char *out) {
    __shared__ char bytes[N];
    const int place = T % 32 * 4 + T / 32;
    bytes[place] = T;
    __syncthreads();
    out[place] = bytes[T];
}

__global__ void float_total(float *out) {
    __shared__ float total;
    if (T == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, T);
    __syncthreads();
    if (T == 0) atomicAdd(out, total);
}

__global__ void shared_flag(int *out) {
    __shared__ int message;
    __shared__ volatile int ready;
    if (T == 0) ready = 0;
    __syncthreads();
    if (T == 64) {
        message = 42;
        __threadfence_block();
        ready = 1;
    } else if (T == 0) {
        while (!ready) continue;
        __threadfence_block();
        *out = message;
    }
}

__global__ void last_block(int *parts, int *count) {
    __shared__ bool is_last;
    if (T == 32) parts[blockIdx.x] = blockIdx.x;
    __threadfence();
    __syncthreads();
    if (T == 0) is_last = atomicAdd(count, 1) == gridDim.x - 1;
    __syncthreads();
    if (is_last && T == 0) *count = parts[0] + parts[gridDim.x - 1];
}

__global__ void locked(int *lock, int *total) {
    if (T % 32) return;
    while (atomicCAS(lock, 0, 1)) continue;
    __threadfence();
    *total += T + 1;
    __threadfence();
    atomicExch(lock, 0);
}

__global__ void named_barrier(int *out) {
    __shared__ int tile[32];
    if (T < 32) {
        tile[T] = T;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else if (T < 64) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        out[T] = tile[T - 32];
    }
}

__global__ void with_mbarrier(const int *in, int *out) {
    __shared__ int tile[N], ranks[N];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (T == 0) init(&barrier, N);
    __syncthreads();
    ranks[T] = T;
    cuda::memcpy_async(tile + T, in + T, cuda::aligned_size_t<4>(4), barrier);
    barrier.arrive_and_wait();
    out[T] = tile[N - 1 - T] + ranks[N - 1 - T];
}

__global__ void wide_tiles(int *out) {
    __shared__ int tile[N];
    const auto half = cg::tiled_partition<64>(cg::this_thread_block());
    tile[T] = T;
    half.sync();
    out[T] = tile[T ^ 32];
}

__global__ void whole_grid(int *data, int *out) {
    const int i = blockIdx.x * blockDim.x + T;
    data[i] = i;
    cg::this_grid().sync();
    out[i] = data[N - 1 - i];
}

__global__ void ragged_sum(int *out, int count) {
    const unsigned mask = __ballot_sync(ALL, T < count);
    if (T >= count) return;
    int sum = T;
    for (int step = 16; step; step /= 2) {
        const int other = __shfl_down_sync(mask, sum, step);
        if (T + step < count) sum += other;
    }
    out[T] = __shfl_sync(mask, sum, 0);
}

__global__ void short_copy(const char *in, int4 *out, int bytes) {
    __shared__ int4 tile;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;\ncp.async.wait_all;" ::"r"(
                     (unsigned)__cvta_generic_to_shared(&tile)),
                 "l"(in), "r"(bytes)
                 : "memory");
    *out = tile;
}

static int *buffer(size_t bytes = N * sizeof(int), size_t set = ~0UL) {
    int *made;
    cudaMalloc(&made, bytes);  // allocation
    cudaMemset(made, 0, set < bytes ? set : bytes);
    return made;
}

#define BUG(kernel) \
    if (!only || !strcmp(only, #kernel)) kernel

static void launch_bugs(int *in, int *out, const char *only) {
    BUG(one_too_many)<<<1, 101>>>(buffer(400));
    BUG(into_the_next)<<<1, N>>>(in);
    BUG(one_before)<<<1, N>>>(out, in);
    BUG(over_the_end)<<<1, 2>>>((int4 *)buffer(28), (int4 *)out);
    BUG(past_a_variable)<<<1, N>>>(1);
    BUG(past_malloc)<<<1, 1>>>(4);
    BUG(past_shared)<<<1, 26, 100>>>(out);
    BUG(next_array)<<<1, N>>>(out, 1);
    BUG(long_row)<<<1, N>>>(out, 29);
    BUG(no_syncwarp)<<<1, 32>>>(out);
    BUG(one_lane_tells)<<<1, 32>>>(out, 0);
    BUG(narrow_atomic)<<<2, 32>>>(out);
    BUG(late_update)<<<4, 32>>>((int4 *)buffer(), out);
    BUG(narrow_fence)<<<2, 1>>>(out, buffer());
    BUG(early_operand)<<<1, N>>>((int4 *)in, (float *)out);
    BUG(early_sum)<<<1, N>>>((int4 *)in, (float *)out);
    BUG(no_barrier)<<<1, N>>>(out);
    BUG(early_refill)<<<1, N>>>(in, out);
    BUG(early_total)<<<1, N>>>(out);
    BUG(lost_update)<<<2, 32>>>(out);
    BUG(one_store)<<<1, 32>>>(out);
    BUG(early_tile)<<<1, N>>>(in, out);
    BUG(in_place)<<<4, 32>>>(out);
    BUG(short_wait)<<<1, N>>>(in, out);
    BUG(half_set)<<<1, N>>>(buffer(512, 256), out);
    BUG(unset_total)<<<1, 32>>>(buffer(4, 0));
    BUG(skipped_barrier)<<<1, N>>>(out);
    BUG(two_barriers)<<<1, N>>>(out);
    BUG(outside_mask)<<<1, 32>>>(out, 0xffff);
    BUG(absent_lane)<<<1, 32>>>(out, 20);
    cudaProfilerStop();  // It stops only the timing.
    int *freed = buffer();
    cudaFree(freed);
    buffer();  // This one must not take its place.
    BUG(after_free)<<<1, N>>>(freed);
}

static void launch_sound(int *in, int *out) {
    int *fresh = buffer(512, 0), *copied = buffer(512, 0);
    one_too_many<<<1, N>>>(fresh);
    cudaMemcpy(copied, fresh, 512, cudaMemcpyDeviceToDevice);
    half_set<<<1, N>>>(fresh, out);
    half_set<<<1, N>>>(copied, out);
    past_malloc<<<1, 1>>>(3);
    past_shared<<<1, 25, 100>>>(out);
    next_array<<<1, N>>>(out, 0);
    long_row<<<1, N>>>(out, 28);
    either_array<<<1, N>>>(out, 3);
    with_syncwarp<<<1, 32>>>(out);
    volatile_lanes<<<1, 32>>>(out);
    lone_warp<<<1, 32>>>(out, 0);
    late_update<<<1, 32>>>((int4 *)buffer(), out);
    narrow_atomic<<<1, 32>>>(out);
    awaited_sum<<<2, N>>>((int4 *)in, (float *)buffer());
    refill<<<1, N>>>(in, out);
    full_wait<<<1, N>>>(in, out);
    awaited_tile<<<2, N>>>(in, out);
    early_return<<<1, N>>>(out, 70);
    same_value<<<3, N>>>(out);
    put_back<<<1, N>>>(buffer(), out);
    neighbouring_bytes<<<1, N>>>((char *)out);
    float_total<<<3, N>>>((float *)out);
    shared_flag<<<1, N>>>(out);
    last_block<<<5, N>>>(out, buffer());
    locked<<<3, N>>>(buffer(), out);
    named_barrier<<<1, N>>>(out);
    with_mbarrier<<<1, N>>>(in, out);
    wide_tiles<<<1, N>>>(out);
    void *arguments[] = {&in, &out};
    cudaLaunchCooperativeKernel((void *)whole_grid, 2, N / 2, arguments);
    ragged_sum<<<1, 32>>>(out, 20);
    short_copy<<<1, 1>>>((char *)buffer(8), (int4 *)out, 8);
}

int main(int, char **argv) {
    int *in = buffer(), *out = buffer();
    if (!strcmp(argv[1], "bugs")) launch_bugs(in, out, argv[2]);
    if (!strcmp(argv[1], "sound")) launch_sound(in, out);
    if (!strcmp(argv[1], "leak")) cudaFree(in);
    if (!strcmp(argv[1], "fault")) {
        int *large = buffer(128 << 20, 0);
        cudaFree(large);
        after_free<<<1, N>>>(large);
    }
    cudaDeviceSynchronize();
}
