// What L2 keeps between kernels: of data about its own size, and after copies and frees.
#include "support.h"

constexpr int kBlocksPerMib = (1 << 20) / (kBlock * sizeof(int4));

// A block takes the data of another, `shift` further on, and so probably of the other half of L2.
__global__ void read_all(const int4 *in, int shift, int *found) {
    const int4 v = in[(blockIdx.x + shift) % gridDim.x * kBlock + threadIdx.x];
    if ((v.x | v.y | v.z | v.w) < 0) *found = 1;
}

__global__ void write_all(int4 *out) { out[thread_index()] = make_int4(1, 1, 1, 1); }

__global__ void copy_all(const int4 *in, int4 *out) { out[thread_index()] = in[thread_index()]; }

int4 *allocate(int mib) {
    int4 *array = nullptr;
    CUDA_CHECK(cudaMalloc(&array, (size_t)mib << 20));
    return array;
}

int main() {
    std::vector<char> host(64 << 20);
    int4 *filler = allocate(96), *a = allocate(64), *b = allocate(64);
    int *found = (int *)allocate(2);
    const auto read = [&](const int4 *array, int mib, int shift = 0) {
        read_all<<<mib * kBlocksPerMib, kBlock>>>(array, shift, found);
    };
    const auto upload = [&](int4 *array, int mib) {
        CUDA_CHECK(cudaMemcpy(array, host.data(), mib << 20, cudaMemcpyHostToDevice));
    };
    CUDA_CHECK(cudaMemset(filler, 0, 96 << 20));

    enum { kNothing, kFree, kDownload, kFreeOther, kAllocate, kEvents };
    for (int event = 0; event < kEvents; event++) {
        int4 *old = allocate(16), *other = allocate(16), *added = nullptr;
        read(filler, 96);
        read(old, 16);
        read(b, 4);
        if (event == kFree) CUDA_CHECK(cudaFree(old));
        if (event == kFreeOther) CUDA_CHECK(cudaFree(other));
        if (event == kAllocate) added = allocate(16);
        if (event == kDownload) cudaMemcpy(host.data(), old, 16 << 20, cudaMemcpyDeviceToHost);
        upload(a, 32);
        read(b, 4);
        read(a, 32);
        if (added) read(added, 16);
    }
    for (int mib : {24, 32, 40, 48, 64}) {
        read(filler, 96);
        read(a, mib);
        read(a, mib);
        read(a, mib, 7);
        CUDA_CHECK(cudaMemset(b, 0, mib << 20));
        read(b, mib);
        write_all<<<mib * kBlocksPerMib, kBlock>>>(a);
        read(a, mib, 7);
        for (int i = 0; i < 3; i++)
            copy_all<<<mib / 2 * kBlocksPerMib, kBlock>>>(i % 2 ? b : a, i % 2 ? a : b);
        for (int i = 0; i < 2; i++) copy_all<<<mib * kBlocksPerMib, kBlock>>>(a, a);
    }
    CUDA_CHECK(cudaDeviceSynchronize());
    return pass();
}
