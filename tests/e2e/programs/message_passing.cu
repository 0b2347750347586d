// Block 0 passes a value to block 1, which has the old one in its L1, in every way that is usual.
// It prints which value each reader got. Waystation always gives the new one, and
// message_passing.h100.txt is what a real GPU gave.
#include <cstdio>
#include <cuda/atomic>

constexpr int kOld = 0, kNew = 42, kMostPolls = 1 << 20;

// Each member that the blocks share has a line to itself.
struct Mailbox {
    alignas(128) int data, neighbour;
    alignas(128) int flag;
    alignas(128) int ready;
    alignas(128) int seen;
};

using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
using BlockFlag = cuda::atomic_ref<int, cuda::thread_scope_block>;

// An ordinary load, which the compiler may neither drop nor move out of a loop.
__device__ int load(const int *from) {
    int value;
    asm volatile("ld.global.ca.s32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");  // reader
    return value;
}

__device__ int load_volatile(const int *from) { return *static_cast<const volatile int *>(from); }
__device__ int load_relaxed(int *from) { return Flag(*from).load(cuda::memory_order_relaxed); }

__device__ void await(const int *flag) {
    while (!load_volatile(flag)) {
    }
}

__device__ void raise(int *flag) { *static_cast<volatile int *>(flag) = 1; }

template <typename Load>
__device__ int poll(Load look) {
    int value = kOld;
#pragma unroll 1
    for (int i = 0; i < kMostPolls && value == kOld; i++) value = look();
    return value;
}

// The writer dawdles, so that a reader who polls has done so a few times.
template <typename Send, typename Receive>
__device__ void pass(Mailbox *box, Send send, Receive receive) {
    if (blockIdx.x == 0) {
        await(&box->ready);
        for (int i = 0; i < 8; i++) load_volatile(&box->ready);
        __nanosleep(2000);
        box->data = kNew;  // writer
        send();
    } else {
        if (box->data == kOld) raise(&box->ready);
        box->seen = receive();
    }
}

// clang-format off
#define FENCED(X, name, writer_fence, reader_fence) \
    X(name, writer_fence; raise(flag), await(flag); reader_fence; return load(data))
#define READ_BY(X, name, read) X(name, __threadfence(); raise(flag), await(flag); return read)
#define POLLED_BY(X, name, look) X(name, , return poll([=] { look; }))

#define CASES(X)                                                                            \
    FENCED(X, no_fences, , )                                                                \
    FENCED(X, writer_block_fence, __threadfence_block(), )                                  \
    FENCED(X, writer_device_fence, __threadfence(), )                                       \
    FENCED(X, writer_system_fence, __threadfence_system(), )                                \
    FENCED(X, reader_block_fence, __threadfence(), __threadfence_block())                   \
    FENCED(X, reader_device_fence, __threadfence(), __threadfence())                        \
    FENCED(X, reader_system_fence, __threadfence_system(), __threadfence_system())          \
    FENCED(X, only_reader_fence, , __threadfence())                                         \
    READ_BY(X, read_volatile, load_volatile(data))                                          \
    READ_BY(X, read_cg, __ldcg(data))                                                       \
    READ_BY(X, read_relaxed, load_relaxed(data))                                            \
    READ_BY(X, read_atomic, atomicAdd(data, 0))                                             \
    READ_BY(X, read_neighbour, load(&box->neighbour) + load_volatile(data))                 \
    X(release_acquire, Flag(*flag).store(1, cuda::memory_order_release),                    \
      while (!Flag(*flag).load(cuda::memory_order_acquire)) {} return load(data))           \
    X(release_relaxed, Flag(*flag).store(1, cuda::memory_order_release),                    \
      while (!load_relaxed(flag)) {} return load(data))                                     \
    X(release_acquire_exchange, Flag(*flag).exchange(1, cuda::memory_order_release),        \
      while (!Flag(*flag).exchange(0, cuda::memory_order_acquire)) {} return load(data))    \
    X(acquire_of_block_scope, __threadfence(); raise(flag),                                 \
      await(flag); BlockFlag(*flag).load(cuda::memory_order_acquire); return load(data))    \
    X(atomic_flag, __threadfence(); atomicExch(flag, 1),                                    \
      while (!atomicAdd(flag, 0)) {} return load(data))                                     \
    POLLED_BY(X, poll_plain, return load(data))                                             \
    POLLED_BY(X, poll_with_block_fence, __threadfence_block(); return load(data))           \
    POLLED_BY(X, poll_with_device_fence, __threadfence(); return load(data))                \
    POLLED_BY(X, poll_volatile, return load_volatile(data))                                 \
    POLLED_BY(X, poll_cg, asm volatile("" ::: "memory"); return __ldcg(data))               \
    X(loop_with_another_end, __threadfence(); raise(flag),                                  \
      int sum = 0; while (!load_volatile(flag)) sum += load(data);                          \
      return sum < 0 ? sum : load(data))
// clang-format on

#define DEFINE(name, send, receive)                                  \
    __global__ void name(Mailbox *box) {                             \
        [[maybe_unused]] int *data = &box->data, *flag = &box->flag; \
        pass(                                                        \
            box, [=] { send; }, [=] { receive; });                   \
    }
CASES(DEFINE)

int main() {
    Mailbox *box, result;
    cudaMalloc(&box, sizeof *box);
#define RUN(name, send, receive)                                     \
    cudaMemset(box, 0, sizeof *box);                                 \
    name<<<2, 1>>>(box);                                             \
    cudaMemcpy(&result, box, sizeof result, cudaMemcpyDeviceToHost); \
    std::printf("%s %s\n", #name, result.seen == kNew ? "new" : "old");
    CASES(RUN)
    return cudaGetLastError() != cudaSuccess;
}
