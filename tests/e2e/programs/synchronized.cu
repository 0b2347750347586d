// Correct ways for blocks to share data within a kernel. Each reads through L1 what another SM has
// overwritten since this one last read it. With an argument, the readers leave out their fences.
#include <cooperative_groups.h>

#include <cstdio>

constexpr int kBlocks = 24, kThreads = 64, kRounds = 4;

struct State {
    int slots[2][kBlocks];
    int total, wrong;
    alignas(128) int lock;
    unsigned finished;
};

__device__ void acquire(bool fenced) {
    if (fenced) __threadfence();
    asm volatile("" ::: "memory");
}

__global__ void last_block_sums(State *state, bool fenced) {
    if (threadIdx.x != 0) return;
    state->slots[0][blockIdx.x] += blockIdx.x;
    if (fenced) __threadfence();
    if (atomicInc(&state->finished, kBlocks) != kBlocks - 1) return;
    acquire(fenced);
    int sum = 0;
    for (int slot : state->slots[0]) sum += slot;  // sum
    state->wrong += sum != kBlocks * (kBlocks - 1) / 2;
}

__global__ void spin_lock(State *state, bool fenced) {
    for (int round = 0; threadIdx.x == 0 && round < kRounds; round++) {
        while (atomicCAS(&state->lock, 0, 1) != 0) {
        }
        acquire(fenced);
        state->total++;  // critical section
        asm volatile(
            "st.release.gpu.global.s32 [%0], 0;" ::"l"(__cvta_generic_to_global(&state->lock))
            : "memory");
        __nanosleep(1000);  // Or else it takes the lock again before any other block can.
    }
}

__global__ void grid_barrier(State *state) {
    for (int round = 1; round <= kRounds; round++) {
        if (threadIdx.x == 0) state->slots[round % 2][blockIdx.x] = round;
        cooperative_groups::this_grid().sync();
        if (state->slots[round % 2][threadIdx.x % kBlocks] != round) atomicAdd(&state->wrong, 1);
    }
}

// Neighbours in one sector belong to different blocks, and none reads another's.
__global__ void false_sharing(State *state) {
    for (int round = 0; threadIdx.x == 0 && round < 64; round++) {
        state->slots[0][blockIdx.x]++;
        __nanosleep(100);
        asm volatile("" ::: "memory");
    }
}

int main(int argc, char **) {
    State *state;
    cudaMallocManaged(&state, sizeof *state);
    *state = State{};
    last_block_sums<<<kBlocks, kThreads>>>(state, argc == 1);
    spin_lock<<<kBlocks, kThreads>>>(state, argc == 1);
    void *arguments[] = {&state};
    cudaLaunchCooperativeKernel(grid_barrier, kBlocks, kThreads, arguments);
    false_sharing<<<kBlocks, kThreads>>>(state);
    const bool ran = cudaDeviceSynchronize() == cudaSuccess;
    std::puts(ran && state->wrong == 0 && state->total == kBlocks * kRounds ? "PASS" : "FAIL");
}
