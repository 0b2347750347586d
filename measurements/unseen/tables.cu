// Operations of a database.
#include "../applications/support.h"

__global__ void partition_keys(const int *keys, int *ends, int *out, int capacity) {
    __shared__ int counts[64], starts[64];
    if (threadIdx.x < 64) counts[threadIdx.x] = 0;
    __syncthreads();
    const int key = keys[thread_index()], rank = atomicAdd(&counts[key % 64], 1);
    __syncthreads();
    if (threadIdx.x < 64) starts[threadIdx.x] = atomicAdd(&ends[threadIdx.x], counts[threadIdx.x]);
    __syncthreads();
    out[key % 64 * capacity + starts[key % 64] + rank] = key;
}

__global__ void merge_runs(const int *a, const int *b, int *out, int n) {
    const int first = 8 * thread_index();
    int low = max(0, first - n), high = min(first, n);
    while (low < high) {
        const int middle = (low + high) / 2;
        if (a[middle] <= b[first - 1 - middle])
            low = middle + 1;
        else
            high = middle;
    }
    for (int i = low, j = first - low; i + j < first + 8;) {
        const int place = i + j;
        out[place] = j >= n || (i < n && a[i] <= b[j]) ? a[i++] : b[j++];
    }
}

__global__ void sum_groups(const int *keys, const float *values, float *sums) {
    if (values[thread_index()] > -0.5f)
        atomicAdd(&sums[keys[thread_index()] % 8192], values[thread_index()]);
}

struct Row {
    int key, date;
    float price, discount, tax;
    char flags[12];
};

__global__ void project_rows(const Row *rows, float *out) {
    const Row &row = rows[thread_index()];
    out[thread_index()] = row.date > 0 ? row.price * (1 - row.discount) : 0;
}

int *sorted(int count) {
    std::vector<int> keys = generator.integers(count, 1 << 24);
    std::sort(keys.begin(), keys.end());
    return upload(keys);
}

int main() {
    const int n = 1 << 19;
    int *keys = integers(n, 1 << 24), *out = zeros<int>(2 * n);
    float *values = reals(8 * n);
    launch(partition_keys, n, keys, zeros<int>(64), out, n / 32);
    launch(merge_runs, n / 4, sorted(n), sorted(n), out, n);
    launch(sum_groups, n, keys, values, zeros(8192));
    launch(project_rows, n, (Row *)values, (float *)out);
    return finish();
}
