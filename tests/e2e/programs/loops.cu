// Loops of launches, one for each argument. Each adds to its output in place, and prints a hash of
// it, so a launch that ran twice or not at all would show.
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int kBlock = 128, kCount = 1 << 14, kTurns = 48, kChange = 30;

__device__ int thread_index() { return blockIdx.x * kBlock + threadIdx.x; }

__global__ void add(const int *in, int *out, int term) {
    out[thread_index()] += in[thread_index()] + term;
}
__global__ void gather(const int *in, const int *indexes, int *out) {
    out[thread_index()] += in[indexes[thread_index()]];
}
__global__ void add_if_large(const int *in, const int *limit, int *out) {
    if (in[thread_index()] >= *limit) atomicAdd(&out[thread_index()], 3);
}
// The block that is last to arrive does what remains.
__global__ void last_adds(const int *in, unsigned *arrivals, int *out) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) is_last = atomicInc(arrivals, gridDim.x - 1) == gridDim.x - 1;
    __syncthreads();
    if (is_last) out[threadIdx.x] += in[threadIdx.x];
}
__global__ void set_indexes(int *indexes, int stride) {
    indexes[thread_index()] = thread_index() * stride % kCount;
}
__global__ void set_word(int *word, int value) { *word = value; }
__global__ void announce(int turn) { printf("turn %d\n", turn); }
__global__ void afterwards(const int *a, const int *b, int *out) {
    out[thread_index()] = a[thread_index()] ^ b[thread_index()];
}

static int *buffer(int count) {
    std::vector<int> values(count);
    for (int i = 0; i < count; i++) values[i] = i;
    int *device;
    cudaMalloc(&device, count * sizeof(int));
    cudaMemcpy(device, values.data(), count * sizeof(int), cudaMemcpyHostToDevice);
    return device;
}

int main(int, char **argv) {
    constexpr int kGrid = kCount / kBlock, kParts = 6;
    const auto is = [&](const char *name) { return std::strcmp(argv[1], name) == 0; };
    int *in = buffer(kParts * kCount), *out = buffer(kCount), *other = buffer(kCount);
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        if (is("stream") || is("overlap")) cudaStreamCreate(&stream);
    for (int turn = 0; turn < kTurns; turn++) {
        if (is("steady")) add<<<kGrid, kBlock>>>(in, out, 1);
        if (is("steps")) add<<<kGrid, kBlock>>>(in, out, turn);
        // It ends in the middle of a lap, whose parts do not all fit in a small L2.
        for (int part = 0; is("parts") && part < (turn + 1 < kTurns ? kParts : 2); part++)
            add<<<kGrid, kBlock>>>(in + part * kCount, out, 1);
        if (is("indexes") || is("drifting")) {
            if (turn == kChange || is("drifting")) set_indexes<<<kGrid, kBlock>>>(other, turn + 3);
            gather<<<kGrid, kBlock>>>(in, other, out);
        }
        // Nothing but the data tells these turns apart.
        if (is("hidden")) {
            set_indexes<<<kGrid, kBlock>>>(other, turn < kChange ? 1 : 33);
            gather<<<kGrid, kBlock>>>(in, other, out);
        }
        if (is("branches")) {
            set_word<<<1, 1>>>(other, turn < kChange ? kCount / 2 : kCount / 2 - 1);
            add_if_large<<<kGrid, kBlock>>>(in, other, out);
        }
        if (is("last")) last_adds<<<kGrid, kBlock>>>(in, (unsigned *)other, out);
        if (is("prints")) announce<<<1, 1>>>(turn);
        if (is("stream") || is("overlap")) add<<<kGrid, kBlock, 0, streams[0]>>>(in, out, 1);
        if (is("overlap") && turn >= kChange) add<<<kGrid, kBlock, 0, streams[1]>>>(in, other, 1);
    }
    afterwards<<<kGrid, kBlock>>>(in + kCount, out, other);
    std::vector<int> result(kCount);
    cudaMemcpy(result.data(), other, kCount * sizeof(int), cudaMemcpyDeviceToHost);
    unsigned hash = 0;
    for (int value : result) hash = hash * 31 + value;
    std::printf("%08x\n", hash);
    return cudaGetLastError();
}
