// Lanes, warps and blocks that wait for one another, and asynchronous copies.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#include "ptx_cases.cuh"

namespace cg = cooperative_groups;
using BlockBarrier = cuda::barrier<cuda::thread_scope_block>;
#pragma nv_diag_suppress static_var_with_dynamic_init

KERNEL_CASE(match_and_redux, 1, 32) {
    const int lane = threadIdx.x;
    int same;
    const unsigned peers = __match_any_sync(~0U, (long long)(lane % 4) << 32);
    EXPECT(peers, 0x11111111U << lane % 4);
    EXPECT(__match_all_sync(peers, lane % 4, &same), peers);
    EXPECT(same, 1);
    EXPECT(__reduce_add_sync(peers, lane), 112 + 8 * (lane % 4));
    EXPECT(__reduce_min_sync(peers, -lane), -28 - lane % 4);
    EXPECT(__ballot_sync(peers, lane < 16), peers & 0xffff);
}

// The two halves of a warp meet at different instructions.
KERNEL_CASE(shuffle_across_branches, 1, 32) {
    const int lane = threadIdx.x;
    if (lane & 1) {
        EXPECT(__shfl_xor_sync(~0U, 3 * lane, 1), lane + 99);
    } else {
        atomicAdd(memory, 1);
        EXPECT(__shfl_xor_sync(~0U, lane + 100, 1), 3 * lane + 3);
    }
    __syncwarp();
    EXPECT(atomicAdd(memory, 0), 16);
}

KERNEL_CASE(barrier_reductions, 2, 100) {
    EXPECT(__syncthreads_count(threadIdx.x % 3 == 0), 34);
    EXPECT(__syncthreads_and(threadIdx.x < 100) != 0, true);
    EXPECT(__syncthreads_and(threadIdx.x != 99), 0);
    EXPECT(__syncthreads_or(threadIdx.x == 70) != 0, true);
    if (threadIdx.x >= 40) return;
    EXPECT(__syncthreads_count(1), 40);
}

// Each pair of warps has a producer, a consumer and two barriers.
KERNEL_CASE(named_barriers, 2, 128) {
    __shared__ int slots[2][32];
    const int lane = threadIdx.x % 32, pair = threadIdx.x / 64;
    const int full = 1 + 2 * pair, empty = full + 1;
    for (int round = 0; round < 5 + pair; round++) {
        if (threadIdx.x & 32) {
            slots[pair][lane] = round * lane;
            asm volatile("bar.arrive %0, 64; bar.sync %1, 64;" ::"r"(full), "r"(empty) : "memory");
        } else {
            asm volatile("bar.sync %0, 64;" ::"r"(full) : "memory");
            const int got = slots[pair][31 - lane];
            asm volatile("bar.arrive %0, 64;" ::"r"(empty) : "memory");
            EXPECT(got, round * (31 - lane));
        }
    }
}

__device__ void add_under_lock(int *lock, volatile int *sum) {
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    __threadfence();
    *sum = *sum + 1;
    __threadfence();
    atomicExch(lock, 0);
}

KERNEL_CASE(locks_between_lanes, 3, 40) {
    __shared__ int shared[2];
    if (threadIdx.x < 2) shared[threadIdx.x] = 0;
    __syncthreads();
    add_under_lock(shared, shared + 1);
    add_under_lock(memory, memory + 1);
    __syncthreads();
    EXPECT(shared[1], 40);
    if (atomicAdd(memory + 2, 1) == 119) EXPECT(atomicAdd(memory + 1, 0), 120);
}

// Turns go from the last thread of the last block down, against the order in which they start.
KERNEL_CASE(taking_turns, 2, 36) {
    cuda::atomic_ref<int, cuda::thread_scope_device> turn(memory[0]);
    const int own = 71 - (blockIdx.x * 36 + threadIdx.x);
    while (turn.load(cuda::memory_order_acquire) != own) {
    }
    EXPECT(memory[64], own * (own - 1) / 2);
    memory[64] += own;
    turn.store(own + 1, cuda::memory_order_release);
}

KERNEL_CASE(groups, 1, 128) {
    const auto block = cg::this_thread_block();
    const auto eight = cg::tiled_partition<8>(block);
    const int thread = threadIdx.x;
    EXPECT(cg::reduce(eight, thread, cg::plus<int>()), thread / 8 * 64 + 28);
    EXPECT(cg::inclusive_scan(eight, 2.0F), thread % 8 * 2 + 2);
    EXPECT(cg::reduce(cg::tiled_partition<64>(block), thread, cg::greater<int>()), thread | 63);
    const auto third = cg::labeled_partition(cg::tiled_partition<32>(block), thread % 32 % 3);
    EXPECT(cg::exclusive_scan(third, 1), thread % 32 / 3);
    EXPECT(third.size(), thread % 32 % 3 == 2 ? 10 : 11);
}

__global__ void rotate(int *values) {
    const auto grid = cg::this_grid();
    const int rank = grid.thread_rank(), size = grid.size();
    int value = rank;
    for (int round = 0; round < 3; round++) {
        values[rank] = value;
        grid.sync();
        value = values[(rank + 100) % size];
        grid.sync();
    }
    EXPECT(value, (rank + 300) % size);
}

CASE(grid_sync) {
    int *values = device_ints(150 * 64);
    void *arguments[] = {&values};
    for (const int blocks : {150, 3})
        OK(cudaLaunchCooperativeKernel((void *)rotate, blocks, 64, arguments));
    finish();
}

KERNEL_CASE(mbarrier_phases, 2, 72) {
    __shared__ BlockBarrier barrier;
    __shared__ int values[72];
    if (threadIdx.x == 0) init(&barrier, 72);
    __syncthreads();
    for (int round = 0; round < 4; round++) {
        if (round == 2 && threadIdx.x >= 50) return barrier.arrive_and_drop();
        values[threadIdx.x] = round + threadIdx.x;
        barrier.wait(barrier.arrive());
        EXPECT(values[(threadIdx.x + 33) % 50], round + (threadIdx.x + 33) % 50);
        barrier.arrive_and_wait();
    }
}

KERNEL_CASE(mbarrier_counts, 1, 1) {
    __shared__ uint64_t word;
    int pending, before, after;
    asm volatile(
        "{ .reg .b64 state; .reg .pred p;\n"
        "mbarrier.init.shared.b64 [%3], 5;\n"
        "mbarrier.arrive.noComplete.shared.b64 state, [%3], 2;\n"
        "mbarrier.arrive.noComplete.shared.b64 state, [%3], 2;\n"
        "mbarrier.pending_count.b64 %0, state;\n"
        "mbarrier.test_wait.parity.shared.b64 p, [%3], 0; selp.b32 %1, 1, 0, p;\n"
        "mbarrier.arrive.b64 _, [%4];\n"
        "mbarrier.test_wait.shared.b64 p, [%3], state; selp.b32 %2, 1, 0, p;\n"
        "mbarrier.inval.shared.b64 [%3]; }"
        : "=&r"(pending), "=&r"(before), "=&r"(after)
        : "r"(shared_offset(&word)), "l"(&word));
    EXPECT(pending, 3);
    EXPECT(before, 0);
    EXPECT(after, 1);
}

__device__ void count_up(int *memory, int count) {
    for (int i = threadIdx.x; i < count; i += blockDim.x) memory[i] = i + 1;
    __threadfence();
#if __CUDA_ARCH__ >= 900
    asm volatile("fence.proxy.async;" ::: "memory");
#endif
    __syncthreads();
}

KERNEL_CASE(copies_fill_with_zeros, 1, 32) {
    __shared__ int4 tiles[2][32];
    const int lane = threadIdx.x, words = lane % 5;
    count_up(memory, 128);
    tiles[0][lane] = tiles[1][lane] = {-1, -1, -1, -1};
    asm volatile(
        "{ .reg .pred odd; setp.ne.s32 odd, %4, 0;\n"
        "cp.async.cg.shared.global.L2::128B [%0], [%2], 16, %3; cp.async.commit_group;\n"
        "cp.async.ca.shared.global [%1], [%2 + 8], 8, odd; cp.async.wait_all; }" ::"r"(
            shared_offset(&tiles[0][lane])),
        "r"(shared_offset(&tiles[1][lane])), "l"(memory + 4 * lane), "r"(4 * words), "r"(lane & 1)
        : "memory");
    for (int i = 0; i < 4; i++) EXPECT((&tiles[0][lane].x)[i], i < words ? 4 * lane + i + 1 : 0);
    EXPECT(tiles[1][lane].y, lane & 1 ? 0 : 4 * lane + 4);
    EXPECT(tiles[1][lane].z, -1);
}

KERNEL_CASE(pipeline, 1, 64) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ alignas(16) int stages[2][256];
    const auto block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    count_up(memory, 5 * 256);
    for (int next = 0, now = 0; now < 5; now++) {
        for (; next < min(now + 2, 5); next++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, stages[next % 2], memory + 256 * next,
                               cuda::aligned_size_t<16>(1024), pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        EXPECT(stages[now % 2][255 - 3 * threadIdx.x], 256 * now + 256 - 3 * threadIdx.x);
        pipeline.consumer_release();
    }
    __syncthreads();
    cg::memcpy_async(block, stages[0], memory + 1, 100 * sizeof(int));
    cg::wait(block);
    EXPECT(stages[0][99 - threadIdx.x], 101 - threadIdx.x);
}

// On sm_90 the copy in is a cp.async.bulk too.
KERNEL_CASE(bulk_copies, 1, 64) {
    constexpr int kWords = 1100;
    __shared__ BlockBarrier barrier;
    __shared__ alignas(16) int tile[kWords];
    if (threadIdx.x == 0) init(&barrier, 64);
    count_up(memory, kWords);
    cuda::memcpy_async(cg::this_thread_block(), tile, memory, cuda::aligned_size_t<16>(sizeof tile),
                       barrier);
    barrier.arrive_and_wait();
    for (int i = threadIdx.x; i < kWords; i += 64) EXPECT(tile[i], i + 1);
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x == 0)
        asm volatile(
            "cp.async.bulk.prefetch.L2.global [%0], 256;\n"
            "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;\n"
            "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(memory + 2048),
            "r"(shared_offset(tile)), "n"(kWords * 4)
            : "memory");
    __syncthreads();
    for (int i = threadIdx.x; i <= kWords; i += 64)
        EXPECT(__ldcg(memory + 2048 + i), i < kWords ? i + 1 : 0);
#endif
}

KERNEL_CASE(atomics_of_every_width, 1, 64) {
    cuda::atomic_ref<unsigned char>(((unsigned char *)memory)[threadIdx.x % 4]).fetch_add(3);
    cuda::atomic_ref<float>(*(float *)(memory + 1)).fetch_max(threadIdx.x);
    atomicAdd((double *)(memory + 2), 0.5);
    atomicInc_block((unsigned *)memory + 4, 9);
    atomicMin_system((long long *)(memory + 6), -(1LL << 32) * threadIdx.x);
#if __CUDA_ARCH__ >= 900
    atomicAdd((float4 *)(memory + 8), float4{1, 2, 3, 4});
    atomicCAS((__int128 *)(memory + 12), (__int128)0, (__int128)7 << 64);
#endif
    __threadfence();
    __syncthreads();
    const volatile int *words = memory;
    EXPECT(words[0], 0x30303030);
    EXPECT(__int_as_float(words[1]), 63);
    EXPECT(__hiloint2double(words[3], words[2]), 32);
    EXPECT(words[4], 4);
    EXPECT(words[7], -63);
#if __CUDA_ARCH__ >= 900
    EXPECT(__int_as_float(words[11]), 256);
    EXPECT(words[14], 7);
#endif
}

int main(int argc, char **argv) { return run_cases(argc, argv); }
