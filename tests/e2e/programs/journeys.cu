// Small kernels with one access of each kind that `waystation explain` can follow. The tests find
// the lines by their comments.
#include <cuda_pipeline.h>

#include <cstdio>

constexpr int kBlocks = 4, kThreads = 64, kItems = kBlocks * kThreads;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void produce(float *data) {
    data[thread_index()] = threadIdx.x;  // produce
}

__device__ __forceinline__ float fetch(const float *from) {
    return *from;  // inlined
}

__global__ void consume(const float *data, float *sums, int rounds) {
    float sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
        sum += fetch(data + (thread_index() + round * 32) % kItems);  // caller
    sums[thread_index()] = sum;                                       // result
}

__global__ void assorted(const float *data, float *sums, int *counter, const float *pinned,
                         int pick) {
    __shared__ float tile[32][32], copied[32];
    const int lane = threadIdx.x;
    float frame[16];
    for (int i = 0; i < 16; i++) frame[i] = i * lane;
    tile[lane][pick] = lane;                                 // bank conflict
    __pipeline_memcpy_async(copied + lane, data + lane, 4);  // async copy
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    float sum = tile[pick][lane] + copied[31 - lane];
    sum += frame[pick];                   // local
    sum += atomicAdd(counter + lane, 1);  // atomic
    sum += pinned[lane];                  // pinned
    if (lane % 8 == 3) sums[lane] = sum;  // some lanes
}

// Two stores to one line, which some GPUs send as one request.
__global__ void halves(float *sums) {
    sums[threadIdx.x] = 1;
    asm volatile("" ::: "memory");
    sums[threadIdx.x + 16] = 2;  // second half
}

// The second clock is read once the value has arrived, as the branch needs it.
__global__ void timed(const int *untouched, long long *cycles) {
    const long long start = clock64();
    const int value = *static_cast<const volatile int *>(untouched);  // timed
    if (value != -1) *cycles = clock64() - start;
}

int main() {
    float *data, *sums, *pinned;
    int *counter, *untouched;
    long long *cycles, measured = 0;
    cudaMalloc(&data, kItems * sizeof *data);
    cudaMalloc(&sums, kItems * sizeof *sums);
    cudaMalloc(&counter, 32 * sizeof *counter);
    cudaMalloc(&untouched, sizeof *untouched);
    cudaMalloc(&cycles, sizeof *cycles);
    cudaMallocHost(&pinned, 32 * sizeof *pinned);

    produce<<<kBlocks, kThreads>>>(data);
    consume<<<kBlocks, kThreads>>>(data, sums, 1);
    consume<<<kBlocks, kThreads>>>(data, sums, 9);
    assorted<<<1, 32>>>(data, sums, counter, pinned, 5);
    halves<<<1, 16>>>(sums);
    timed<<<1, 1>>>(untouched, cycles);
    cudaMemcpy(&measured, cycles, sizeof measured, cudaMemcpyDeviceToHost);
    std::printf("%lld cycles\n", measured);
    return cudaGetLastError() != cudaSuccess;
}
