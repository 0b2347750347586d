// Graphs and tables: ranking pages by pulling and by pushing, a join, a top-k and a covariance.
#include "../experiments/support.h"

constexpr int kDegree = 6;
constexpr int kRowLength = 1024;
constexpr int kVariables = 128;
constexpr int kObservations = 512;

__host__ __device__ inline float pulled(const int *links, const float *ranks, int page) {
    float sum = 0;
    for (int k = 0; k < kDegree; k++) sum += ranks[links[page * kDegree + k]];
    return 0.15f + 0.85f * sum / kDegree;
}

__global__ void rank_by_pulling(const int *links, const float *ranks, float *next) {
    next[thread_index()] = pulled(links, ranks, thread_index());
}

__global__ void rank_by_pushing(const int *links, const float *ranks, float *next) {
    atomicAdd(&next[links[thread_index()]], ranks[thread_index() / kDegree]);
}

__global__ void join_and_filter(const int *keys, const int2 *table, int *out, int limit) {
    const int2 row = table[keys[thread_index()] / 2];
    const unsigned matches = __ballot_sync(kFullMask, row.x < limit);
    const int lane = threadIdx.x % kWarpSize;
    if (row.x < limit) out[thread_index() - lane + __popc(matches << (31 - lane)) - 1] = row.y;
}

__global__ void row_maxima(const float *values, float *maxima) {
    const int row = thread_index() / kWarpSize, lane = threadIdx.x % kWarpSize;
    float best = -2;
    for (int i = lane; i < kRowLength; i += kWarpSize)
        best = fmaxf(best, values[row * kRowLength + i]);
    for (int distance = 16; distance; distance /= 2)
        best = fmaxf(best, __shfl_down_sync(kFullMask, best, distance));
    if (lane == 0) maxima[row] = best;
}

__global__ void covariance(const float *data, float *out) {
    const int a = thread_index() / kVariables, b = thread_index() % kVariables;
    if (b < a) return;
    float sum = 0;
    for (int i = 0; i < kObservations; i++)
        sum += data[i * kVariables + a] * data[i * kVariables + b];
    out[a * kVariables + b] = out[b * kVariables + a] = sum;
}

int main() {
    Rng rng(23);
    const int pages = 256 << 10, rows = 4096;
    const std::vector<int> links = rng.integers(pages * kDegree, pages);
    const std::vector<float> values = rng.reals(rows * kRowLength);
    DeviceArray<int> d_links(links), d_joined(pages * kDegree);
    DeviceArray<float> d_values(values), d_next(pages), d_maxima(rows);
    launch(rank_by_pulling, pages, d_links.get(), d_values.get(), d_next.get());
    check(
        "ranks", d_next, [&](size_t i) { return pulled(links.data(), values.data(), i); }, 1e-5);
    launch(rank_by_pushing, pages * kDegree, d_links.get(), d_values.get(), d_next.get());
    launch(join_and_filter, pages * kDegree, d_links.get(),
           reinterpret_cast<const int2 *>(d_links.get()), d_joined.get(), pages / 3);
    launch(row_maxima, rows * kWarpSize, d_values.get(), d_maxima.get());
    check("maxima", d_maxima, [&](size_t i) {
        return *std::max_element(&values[i * kRowLength], &values[i * kRowLength] + kRowLength);
    });
    launch(covariance, kVariables * kVariables, d_values.get(), d_next.get());
    CUDA_CHECK(cudaDeviceSynchronize());
    return pass();
}
