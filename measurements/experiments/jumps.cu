// What a launch pays to fetch code that it reaches by a jump, by how much it jumps over.
#include "support.h"

constexpr int kSms = 132;
constexpr int kJumps = 12;

template <int kInstructions>
__device__ __forceinline__ void work(float &value, float factor) {
#pragma unroll
    for (int i = 0; i < kInstructions; i++) value = value * factor + 1;
}

// Does the parts that `parts` has a bit for, and then those of `later`.
template <int kGap>
__global__ void jump_over(float *out, float factor, unsigned parts, unsigned later) {
    float value = threadIdx.x;
#pragma unroll 1
    for (; parts; parts = later, later = 0) {
#pragma unroll
        for (int i = 0; i < kJumps; i++) {
            if (parts >> i & 1) work<kGap>(value, factor);
            work<4>(value, factor);
        }
    }
    out[thread_index()] = value;
}

int main() {
    DeviceArray<float> out(kSms * kBlock);
    const unsigned none = 1 << kJumps, every_third = 0x249;
    for (auto kernel : {jump_over<16>, jump_over<32>, jump_over<64>, jump_over<128>, jump_over<256>,
                        jump_over<512>, jump_over<1024>}) {
        kernel<<<1, kWarpSize>>>(out.get(), 0, none, 0);
        kernel<<<kSms, kWarpSize>>>(out.get(), 0, none, 0);
        kernel<<<kSms, kWarpSize>>>(out.get(), 0, none, every_third);
    }
    expect("value", 0, out.download()[0], 1);
    return pass();
}
