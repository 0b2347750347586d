// Kernels that arithmetic limits: special functions, doubles, division and divergent loops.
#include "support.h"

constexpr int kSide = 512;
constexpr int kCentres = 32;
constexpr int kFeatures = 8;

__global__ void attract(const float4 *bodies, float *pulls, int n) {
    __shared__ float4 tile[kBlock];
    const float4 self = bodies[thread_index() % n];
    float pull = 0;
    for (int first = 0; first < n; first += kBlock) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (const float4 &other : tile) {
            const float x = other.x - self.x, y = other.y - self.y, z = other.z - self.z;
            const float inverse = rsqrtf(x * x + y * y + z * z + 1);
            pull += x * other.w * inverse * inverse * inverse;
        }
        __syncthreads();
    }
    pulls[thread_index()] = pull;
}

__host__ __device__ inline float option_price(float x) {
    const float spot = 2 + x, d = (logf(spot) + 0.1f) / sqrtf(spot);
    return spot / (1 + expf(-1.7f * d)) - expf(-0.05f * spot);
}

__global__ void price_options(const float *in, float *out) {
    out[thread_index()] = option_price(in[thread_index()]);
}

__host__ __device__ inline int collatz_steps(unsigned n) {
    int steps = 0;
    for (; n > 1 && steps < 100; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

__global__ void collatz(int *steps) { steps[thread_index()] = collatz_steps(thread_index()); }

__host__ __device__ inline double series(double x) {
    double sum = 0;
    for (int k = 1; k <= 16; k++) sum = sum * x + x / (k + x * x);
    return sum;
}

__global__ void double_series(const float *in, double *out) {
    out[thread_index()] = series(in[thread_index()]);
}

__host__ __device__ inline float nearest(const float *points, const float *centres, int i, int n) {
    float best = 1e30f;
    for (int centre = 0; centre < kCentres; centre++) {
        float distance = 0;
        for (int f = 0; f < kFeatures; f++) {
            const float difference = points[f * n + i] - centres[centre * kFeatures + f];
            distance += difference * difference;
        }
        best = fminf(best, distance);
    }
    return best;
}

__global__ void nearest_centre(const float *points, const float *centres, float *out, int n) {
    out[thread_index()] = nearest(points, centres, thread_index(), n);
}

int main() {
    const int n = kSide * kSide;
    const std::vector<float> in = Rng(3).reals(kFeatures * n);
    DeviceArray<float> d_in(in), d_out(n), d_prices(kFeatures * n);
    DeviceArray<int> d_steps(n);
    DeviceArray<double> d_series(n);
    launch(attract, n / 8, reinterpret_cast<const float4 *>(d_in.get()), d_out.get(), kSide);
    launch(price_options, kFeatures * n, d_in.get(), d_prices.get());
    check(
        "price", d_prices, [&](size_t i) { return option_price(in[i]); }, 1e-4);
    launch(collatz, n, d_steps.get());
    check("collatz", d_steps, [](size_t i) { return collatz_steps(i); });
    launch(double_series, n, d_in.get(), d_series.get());
    check(
        "series", d_series, [&](size_t i) { return series(in[i]); }, 1e-9);
    launch(nearest_centre, n, d_in.get(), d_in.get(), d_out.get(), n);
    check(
        "nearest", d_out, [&](size_t i) { return nearest(in.data(), in.data(), i, n); }, 1e-4);
    return pass();
}
