// An image pipeline on bytes: grey levels, an edge filter, a halving, a rotation and a row blur.
#include "../experiments/support.h"

constexpr int kSide = 2048;
constexpr int kBlurRadius = 4;

__host__ __device__ inline int grey_of(uchar4 p) { return (77 * p.x + 150 * p.y + 29 * p.z) >> 8; }

__global__ void to_grey(const uchar4 *in, uint8_t *out) {
    out[thread_index()] = grey_of(in[thread_index()]);
}

__host__ __device__ inline int edge_at(const uint8_t *in, int x, int y) {
    if (x == 0 || y == 0 || x == kSide - 1 || y == kSide - 1) return 0;
    const uint8_t *p = in + y * kSide + x, *above = p - kSide, *below = p + kSide;
    const int across = above[1] + 2 * p[1] + below[1] - above[-1] - 2 * p[-1] - below[-1];
    const int down = below[-1] + 2 * below[0] + below[1] - above[-1] - 2 * above[0] - above[1];
    return (abs(across) + abs(down)) / 8;
}

__global__ void sobel(const uint8_t *in, uint8_t *out) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * kSide + x] = edge_at(in, x, y);
}

__global__ void halve(const uchar4 *in, uchar4 *out) {
    const int i = thread_index();
    const uchar4 *corner = in + i / (kSide / 2) * 2 * kSide + i % (kSide / 2) * 2;
    const uchar4 a = corner[0], b = corner[1], c = corner[kSide], d = corner[kSide + 1];
    out[i] = make_uchar4((a.x + b.x + c.x + d.x) / 4, (a.y + b.y + c.y + d.y) / 4,
                         (a.z + b.z + c.z + d.z) / 4, a.w);
}

__global__ void rotate(const uchar4 *in, uchar4 *out, float sine, float cosine) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const int u = x * cosine - y * sine, v = x * sine + y * cosine;
    out[y * kSide + x] = in[(v & (kSide - 1)) * kSide + (u & (kSide - 1))];
}

__global__ void blur_rows(const uint8_t *in, float *out) {
    __shared__ float row[kBlock + 2 * kBlurRadius];
    for (int i = threadIdx.x; i < kBlock + 2 * kBlurRadius; i += kBlock)
        row[i] = in[(blockIdx.x * kBlock + i) % (kSide * kSide)];
    __syncthreads();
    float sum = 0;
    for (int tap = 0; tap <= 2 * kBlurRadius; tap++) sum += row[threadIdx.x + tap];
    out[thread_index()] = sum;
}

int main() {
    const int n = kSide * kSide;
    const std::vector<uint8_t> bytes = Rng(21).integers<uint8_t>(4 * n, 256);
    DeviceArray<uint8_t> d_bytes(bytes), d_grey(n), d_edges(n);
    DeviceArray<uchar4> d_colour(n);
    DeviceArray<float> d_blurred(n);
    const auto *pixels = reinterpret_cast<const uchar4 *>(d_bytes.get());
    const dim3 tile(32, 8), tiles(kSide / tile.x, kSide / tile.y);
    launch(to_grey, n, pixels, d_grey.get());
    sobel<<<tiles, tile>>>(d_grey.get(), d_edges.get());
    launch(halve, n / 4, pixels, d_colour.get());
    rotate<<<tiles, tile>>>(pixels, d_colour.get(), 0.5f, 0.866f);
    launch(blur_rows, n, d_edges.get(), d_blurred.get());
    const std::vector<uint8_t> grey = d_grey.download();
    check("grey", d_grey,
          [&](size_t i) { return grey_of(reinterpret_cast<const uchar4 &>(bytes[4 * i])); });
    check("edges", d_edges, [&](size_t i) { return edge_at(grey.data(), i % kSide, i / kSide); });
    return pass();
}
