// Dependent and scattered reads: binary search, table rows, hashing with probes, and list walks.
#include "support.h"

constexpr int kRowFloats = 64;
constexpr int kHops = 8;

__host__ __device__ inline int lower_bound(const int *sorted, int n, int key) {
    int low = 0;
    for (int high = n; low < high;) {
        const int middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

__global__ void binary_search(const int *sorted, int n, const int *keys, int *places) {
    places[thread_index()] = lower_bound(sorted, n, keys[thread_index()]);
}

__global__ void embedding_rows(const float *table, const int *rows, float *out) {
    const int i = thread_index();
    out[i] = table[rows[i / kRowFloats] * kRowFloats + i % kRowFloats];
}

__global__ void hash_insert(const int *keys, int *slots, int mask) {
    const int key = keys[thread_index()] + 1;
    for (unsigned slot = key * 2654435761u >> 8;; slot++) {
        const int old = atomicCAS(&slots[slot & mask], 0, key);
        if (old == 0 || old == key) return;
    }
}

__host__ __device__ inline int walk(const int *next, int node) {
    for (int hop = 0; hop < kHops; hop++) node = next[node];
    return node;
}

__global__ void walk_lists(const int *next, int *ends) {
    ends[thread_index()] = walk(next, thread_index());
}

__global__ void scatter_add(const int *rows, float *sums) {
    atomicAdd(&sums[rows[thread_index()]], 1.0f);
}

int main() {
    Rng rng(2);
    const int n = 4 << 20, queries = 256 << 10, rows = 128 << 10;
    std::vector<int> sorted(n);
    for (int i = 0; i < n; i++) sorted[i] = 3 * i;
    const std::vector<int> keys = rng.integers(queries, 3 * n),
                           picks = rng.integers(4 * queries, rows);
    DeviceArray<int> d_sorted(sorted), d_keys(keys), d_places(queries), d_picks(picks);
    launch(binary_search, queries, d_sorted.get(), n, d_keys.get(), d_places.get());
    check("search", d_places, [&](size_t i) { return lower_bound(sorted.data(), n, keys[i]); });

    const std::vector<float> table = rng.reals(rows * kRowFloats);
    DeviceArray<float> d_table(table), d_out(n), d_sums(rows);
    launch(embedding_rows, n, d_table.get(), d_picks.get(), d_out.get());
    check("rows", d_out,
          [&](size_t i) { return table[picks[i / kRowFloats] * kRowFloats + i % kRowFloats]; });

    DeviceArray<int> d_slots(4 * queries);
    d_slots.fill_bytes(0);
    launch(hash_insert, queries, d_keys.get(), d_slots.get(), 4 * queries - 1);

    const std::vector<int> next = rng.integers(4 * n, 4 * n);
    DeviceArray<int> d_next(next);
    launch(walk_lists, queries, d_next.get(), d_places.get());
    check("walk", d_places, [&](size_t i) { return walk(next.data(), static_cast<int>(i)); });

    d_sums.fill_bytes(0);
    launch(scatter_add, 4 * queries, d_picks.get(), d_sums.get());
    std::vector<int> sums(rows);
    for (int row : picks) sums[row]++;
    check("sums", d_sums, [&](size_t i) { return sums[i]; });
    return pass();
}
