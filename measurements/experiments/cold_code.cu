// What a launch pays to fetch its instructions and constants, by how many of them it uses.
#include "support.h"

constexpr int kSms = 132;
constexpr int kChains = 8;

__constant__ float table[4096];

template <int kInstructions>
__global__ void straight_line(float *out, float factor) {
    float values[kChains];
    for (int i = 0; i < kChains; i++) values[i] = threadIdx.x + i;
#pragma unroll
    for (int i = 0; i < kInstructions; i++) values[i % kChains] = values[i % kChains] * factor + 1;
    float sum = 0;
    for (float value : values) sum += value;
    out[thread_index()] = sum;
}

template <int kConstants>
__global__ void constants(float *out) {
    float sum = threadIdx.x;
#pragma unroll
    for (int i = 0; i < 256; i++) sum = sum * 0.5f + table[i * kConstants / 256];
    out[thread_index()] = sum;
}

// Each load depends on the last, and is `stride` words further on.
__global__ void first_touches(const int *zeros, float *out, int stride) {
    int index = 0;
    for (int hop = 0; hop < 16; hop++) index += zeros[index] + stride;
    out[thread_index()] = index;
}

int main() {
    DeviceArray<float> out(kSms * kBlock);
    for (auto kernel : {straight_line<16>, straight_line<128>, straight_line<256>,
                        straight_line<512>, straight_line<1024>, straight_line<4096>}) {
        for (int blocks : {1, kSms}) kernel<<<blocks, kWarpSize>>>(out.get(), 0);
    }
    for (auto kernel : {constants<1>, constants<256>, constants<4096>})
        for (int blocks : {1, kSms}) kernel<<<blocks, kWarpSize>>>(out.get());

    DeviceArray<int> zeros(128 << 20);
    zeros.fill_bytes(0);
    for (int stride : {1 << 10, 512 << 10, 8 << 20})
        first_touches<<<1, 1>>>(zeros.get(), out.get(), stride);
    expect("index", 0, out.download()[0], 16 * (8 << 20));
    return pass();
}
