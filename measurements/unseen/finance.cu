// Option prices, by a tree and by random paths, and statistics of series.
#include "../applications/support.h"

__global__ void binomial_tree(const float *strikes, float *out) {
    __shared__ float values[129];
    values[threadIdx.x] = fmaxf(__expf(threadIdx.x * 0.01f) - strikes[blockIdx.x], 0);
    for (int level = 127; level > 0; level--) {
        __syncthreads();
        const float next = 0.49f * values[threadIdx.x] + 0.5f * values[threadIdx.x + 1];
        __syncthreads();
        if (threadIdx.x < level) values[threadIdx.x] = next;
    }
    if (threadIdx.x == 0) out[blockIdx.x] = values[0];
}

__global__ void random_paths(float *out) {
    unsigned state = thread_index() * 747796405u + 1;
    float price = 100, mean = 0;
    for (int day = 0; day < 16; day++) {
        const float u = (state = state * 1664525u + 1013904223u) * 2.3e-10f + 1e-9f;
        const float v = (state = state * 1664525u + 1013904223u) * 2.3e-10f;
        mean += price *= expf(0.01f * sqrtf(-2 * logf(u)) * cospif(2 * v));
    }
    const float sum = warp_sum(fmaxf(mean / 16 - 100, 0));
    if (threadIdx.x % kWarpSize == 0) atomicAdd(out, sum);
}

__global__ void moving_variance(const double *in, double *out) {
    double sum = 0, squares = 0;
    for (int i = 0; i < 20; i++)
        sum += in[thread_index() + i], squares += in[thread_index() + i] * in[thread_index() + i];
    out[thread_index()] = sqrt(fabs(squares / 20 - sum * sum / 400));
}

__global__ void drawdown(const float *prices, float *out, int days) {
    float peak = 0, worst = 0;
    for (int day = 0; day < days; day++) {
        const float price = prices[thread_index() * days + day];
        peak = fmaxf(peak, price), worst = fmaxf(worst, peak - price);
    }
    out[thread_index()] = worst;
}

int main() {
    const int n = 1 << 19;
    float *in = reals(4 * n), *out = zeros(n);
    binomial_tree<<<528, 128>>>(in, out);
    launch(random_paths, 66 << 10, out);
    launch(moving_variance, n, reals<double>(n + 20), zeros<double>(n));
    launch(drawdown, 16384, in, out, 128);
    return finish();
}
