// Regular two-dimensional work: a convolution, sums along each axis, and a block-wide scan.
#include "support.h"

constexpr int kWidth = 2048;
constexpr int kHeight = 1024;
constexpr int kRadius = 2;

__host__ __device__ inline int box_sum(const int *in, int x, int y) {
    int sum = 0;
    for (int dy = -kRadius; dy <= kRadius; dy++)
        for (int dx = -kRadius; dx <= kRadius; dx++)
            sum += in[((y + dy) & (kHeight - 1)) * kWidth + ((x + dx) & (kWidth - 1))];
    return sum;
}

__global__ void box_filter(const int *in, int *out) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * kWidth + x] = box_sum(in, x, y);
}

__host__ __device__ inline int strided_sum(const int *in, int count, int stride) {
    int sum = 0;
    for (int i = 0; i < count; i++) sum += in[i * stride];
    return sum;
}

__global__ void column_sums(const int *in, int *out, int height) {
    out[thread_index()] = strided_sum(in + thread_index(), height, kWidth);
}

__global__ void short_row_sums(const int *in, int *out, int width) {
    out[thread_index()] = strided_sum(in + thread_index() * width, width, 1);
}

__global__ void block_scan(const int *in, int *out) {
    __shared__ int sums[2][kBlock];
    int side = 0;
    sums[side][threadIdx.x] = in[thread_index()];
    for (unsigned step = 1; step < kBlock; step *= 2, side ^= 1) {
        __syncthreads();
        sums[side ^ 1][threadIdx.x] =
            sums[side][threadIdx.x] + (threadIdx.x >= step ? sums[side][threadIdx.x - step] : 0);
    }
    out[thread_index()] = sums[side][threadIdx.x];
}

__global__ void compare_and_swap(int *data, int distance) {
    const int i = thread_index(), low = 2 * i - i % distance;
    const int a = data[low], b = data[low + distance];
    if (a <= b) return;
    data[low] = b;
    data[low + distance] = a;
}

int main() {
    const int n = kWidth * kHeight, row = 64;
    const std::vector<int> in = Rng(4).integers(n, 1000);
    DeviceArray<int> d_in(in), d_out(n), d_columns(kWidth), d_rows(n / row);
    box_filter<<<dim3(kWidth / 16, kHeight / 16), dim3(16, 16)>>>(d_in.get(), d_out.get());
    check("box", d_out, [&](size_t i) { return box_sum(in.data(), i % kWidth, i / kWidth); });
    launch(column_sums, kWidth, d_in.get(), d_columns.get(), kHeight);
    check("columns", d_columns, [&](size_t i) { return strided_sum(&in[i], kHeight, kWidth); });
    launch(short_row_sums, n / row, d_in.get(), d_rows.get(), row);
    check("rows", d_rows, [&](size_t i) { return strided_sum(&in[i * row], row, 1); });
    launch(block_scan, n, d_in.get(), d_out.get());
    check("scan", d_out,
          [&](size_t i) { return strided_sum(&in[i - i % kBlock], i % kBlock + 1, 1); });
    for (int distance : {1, 4096}) launch(compare_and_swap, n / 2, d_in.get(), distance);
    CUDA_CHECK(cudaDeviceSynchronize());
    return pass();
}
