// Single stages of classic algorithms: sorting, an FFT, shortest paths, relaxation and compaction.
#include "support.h"

constexpr int kNodes = 1024;
constexpr int kCube = 128;

__global__ void bitonic_tiles(const int *in, int *out) {
    __shared__ int tile[2 * kBlock];
    const int first = 2 * kBlock * blockIdx.x, t = threadIdx.x;
    for (int i : {t, t + kBlock}) tile[i] = in[first + i];
    for (int size = 2; size <= 2 * kBlock; size *= 2)
        for (int stride = size / 2; stride; stride /= 2) {
            __syncthreads();
            const int low = 2 * t - (t & (stride - 1)), a = tile[low], b = tile[low + stride];
            if ((a > b) != !(low & size)) continue;
            tile[low] = b;
            tile[low + stride] = a;
        }
    __syncthreads();
    for (int i : {t, t + kBlock}) out[first + i] = tile[i];
}

__global__ void fft_stage(const float2 *in, float2 *out, int span, int half) {
    const int i = thread_index(), k = i & (span - 1);
    float sine, cosine;
    __sincosf(-3.14159265f * k / span, &sine, &cosine);
    const float2 a = in[i], b = in[i + half];
    const float2 turned = {b.x * cosine - b.y * sine, b.x * sine + b.y * cosine};
    out[2 * i - k] = {a.x + turned.x, a.y + turned.y};
    out[2 * i - k + span] = {a.x - turned.x, a.y - turned.y};
}

__global__ void shortest_paths(int *distances, int via) {
    const int from = thread_index() / kNodes, to = thread_index() % kNodes;
    const int detour = distances[from * kNodes + via] + distances[via * kNodes + to];
    if (detour < distances[thread_index()]) distances[thread_index()] = detour;
}

__global__ void red_black(float *grid, int colour) {
    const int row = thread_index() / (kCube / 2), y = row % kCube, z = row / kCube;
    const int x = thread_index() % (kCube / 2) * 2 + ((y + z + colour) & 1);
    if (min(x, min(y, z)) == 0 || max(x, max(y, z)) == kCube - 1) return;
    float *cell = &grid[row * kCube + x];
    *cell = (cell[-1] + cell[1] + cell[-kCube] + cell[kCube] + cell[-kCube * kCube] +
             cell[kCube * kCube]) /
            6;
}

__global__ void compact(const int *in, int *out, int *count, int limit) {
    const int value = in[thread_index()];
    if (value < limit) out[atomicAdd(count, 1)] = value;
}

__global__ void sum_by_atomics(const float *in, float *sum) { atomicAdd(sum, in[thread_index()]); }

int main() {
    Rng rng(6);
    const int n = kCube * kCube * kCube, limit = 250;
    std::vector<int> keys = rng.integers(n, 1000);
    DeviceArray<int> d_keys(keys), d_sorted(n / 8), d_kept(n), d_count(1);
    launch(bitonic_tiles, n / 16, d_keys.get(), d_sorted.get());
    for (int first = 0; first < n / 8; first += 2 * kBlock)
        std::sort(&keys[first], &keys[first + 2 * kBlock]);
    check("sorted", d_sorted, [&](size_t i) { return keys[i]; });

    d_count.fill_bytes(0);
    launch(compact, n, d_keys.get(), d_kept.get(), d_count.get(), limit);
    check("count", d_count, [&](size_t) {
        return std::count_if(keys.begin(), keys.end(), [&](int key) { return key < limit; });
    });
    launch(shortest_paths, kNodes * kNodes, d_keys.get(), 5);

    DeviceArray<float> d_in(rng.reals(n)), d_out(n);
    for (int span : {1, 4096})
        launch(fft_stage, n / 4, reinterpret_cast<const float2 *>(d_in.get()),
               reinterpret_cast<float2 *>(d_out.get()), span, n / 4);
    launch(red_black, n / 2, d_in.get(), 0);
    launch(sum_by_atomics, n / 64, d_in.get(), d_out.get());
    CUDA_CHECK(cudaDeviceSynchronize());
    return pass();
}
