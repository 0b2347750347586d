// Kernels that integer arithmetic limits.
#include "support.h"

__global__ void mix_blocks(const uint4 *in, uint4 *out) {
    uint4 v = in[thread_index()];
    for (int round = 0; round < 48; round++) {
        v.x += v.y, v.w = __funnelshift_l(v.w ^ v.x, v.w ^ v.x, 16);
        v.z += v.w, v.y = __funnelshift_l(v.y ^ v.z, v.y ^ v.z, 12);
    }
    out[thread_index()] = v;
}

__global__ void counter_random(float *out) {
    uint4 v = {(unsigned)thread_index(), 1, 2, 3};
    for (unsigned round = 0; round < 60; round++) {
        const uint64_t a = v.x * 0xd2511f53ull, b = v.z * 0xcd9e8d57ull;
        v = {unsigned(b >> 32) ^ v.y ^ round, (unsigned)b, unsigned(a >> 32) ^ v.w, (unsigned)a};
    }
    out[thread_index()] = v.x ^ v.z;
}

__global__ void checksum(const unsigned *table, const unsigned *in, unsigned *out, int n) {
    __shared__ unsigned steps[kBlock];
    steps[threadIdx.x] = table[threadIdx.x];
    __syncthreads();
    unsigned sum = 0;
    for (int i = 0; i < 16; i++) {
        sum ^= in[i * n + thread_index()];
        for (int byte = 0; byte < 4; byte++) sum = steps[sum & 255] ^ sum >> 8;
    }
    out[thread_index()] = sum;
}

__global__ void nearest_code(const uint4 *codes, int *out, int count) {
    const uint4 own = codes[thread_index()];
    int best = 128;
    for (int i = 0; i < count; i++) {
        const uint4 other = codes[i];
        best =
            min(best, __popc(own.x ^ other.y) + __popc(own.y ^ other.x) + __popc(own.z ^ other.w));
    }
    out[thread_index()] = best;
}

__global__ void power_modulo(const unsigned *in, unsigned *out, uint64_t modulus) {
    uint64_t value = in[thread_index()];
    for (int i = 0; i < 8; i++) value = value * value % modulus;
    out[thread_index()] = value;
}

int main() {
    const int n = 132 << 10;
    unsigned *in = integers<unsigned>(16 * n, 1 << 30), *out = zeros<unsigned>(4 * n);
    launch(mix_blocks, n, (uint4 *)in, (uint4 *)out);
    launch(counter_random, n, (float *)out);
    launch(checksum, n, in, in, out, n);
    launch(nearest_code, n, (uint4 *)in, (int *)out, 48);
    launch(power_modulo, n / 2, in, out, 1000000007);
    return finish();
}
