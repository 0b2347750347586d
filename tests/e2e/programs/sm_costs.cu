// Kernels whose cost lies within the SM: tables of constants, and atomics that are loops.
#include <cstdio>

constexpr int kLookUps = 256;

struct Table {
    unsigned words[256];
};

__constant__ unsigned table[8192];

// Each warp goes round `lines` lines of the table, one load waiting for another.
__global__ void walk_table(unsigned *out, unsigned lines) {
    unsigned word = threadIdx.x / 32;
    for (unsigned i = 0; i < kLookUps; i++) word = table[word + i % lines * 16];
    out[threadIdx.x] = word;
}

__device__ __noinline__ unsigned pick(const unsigned *words, unsigned index) {
    return words[index];
}

__global__ void read_through_pointer(unsigned *out, const __grid_constant__ Table given, bool own) {
    out[threadIdx.x] = pick(own ? given.words : out, threadIdx.x);
}

template <class Number>
__global__ void add_in_shared(unsigned *out, unsigned stride) {
    __shared__ Number sums[1024];
    sums[threadIdx.x * stride] = 1;
    __syncthreads();
    if (threadIdx.x != 5) atomicAdd(&sums[threadIdx.x * stride], Number(threadIdx.x));
    __syncthreads();
    out[threadIdx.x] = sums[threadIdx.x * stride];
}

template <class Expected>
static bool holds(const unsigned *out, Expected expected) {
    unsigned words[32];
    cudaMemcpy(words, out, sizeof words, cudaMemcpyDeviceToHost);
    for (unsigned lane = 0; lane < 32; lane++)
        if (words[lane] != expected(lane)) return false;
    return true;
}

__global__ void sample_row(cudaTextureObject_t texture, float offset, float *out) {
    out[threadIdx.x] = tex2D<float>(texture, threadIdx.x + offset, offset);
}

static void sample(cudaTextureFilterMode filter, float offset, float *out) {
    cudaResourceDesc image = {cudaResourceTypePitch2D};
    image.res.pitch2D = {nullptr, cudaCreateChannelDesc<float>(), 128, 2, 512};
    cudaMalloc(&image.res.pitch2D.devPtr, 1024);
    cudaTextureDesc sampler = {};
    sampler.filterMode = filter;
    cudaTextureObject_t texture = 0;
    cudaCreateTextureObject(&texture, &image, &sampler, nullptr);
    sample_row<<<1, 32>>>(texture, offset, out);
}

int main() {
    unsigned *out = nullptr;
    cudaMalloc(&out, 1024);
    for (unsigned lines : {32, 64}) walk_table<<<1, 32>>>(out, lines);

    Table given;
    for (unsigned i = 0; i < 256; i++) given.words[i] = 3 * i;
    read_through_pointer<<<1, 32>>>(out, given, true);
    bool is_right = holds(out, [](unsigned lane) { return 3 * lane; });

    for (auto kernel : {add_in_shared<float>, add_in_shared<double>}) {
        for (unsigned stride : {1, 4}) {
            kernel<<<1, 32>>>(out, stride);
            is_right &= holds(out, [](unsigned lane) { return lane == 5 ? 1 : 1 + lane; });
        }
    }
    sample(cudaFilterModePoint, 0.5F, (float *)out);
    sample(cudaFilterModeLinear, 1, (float *)out);
    puts(is_right ? "PASS" : "FAIL");
    return !is_right;
}
