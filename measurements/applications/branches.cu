// Kernels whose lanes part ways.
#include "support.h"

__global__ void mandelbrot(int *out) {
    const float cx = thread_index() % 512 / 200.0f - 2, cy = thread_index() / 512 / 160.0f - 1.2f;
    float x = 0, y = 0;
    int steps = 0;
    for (; steps < 96 && x * x + y * y < 4; steps++) {
        const float next = x * x - y * y + cx;
        y = 2 * x * y + cy, x = next;
    }
    out[thread_index()] = steps;
}

__global__ void interpret(const int *code, float *out, int n) {
    float value = 1;
    for (int i = 0; i < 8; i++) switch (code[i * n + thread_index()]) {
            case 0: value = sqrtf(fabsf(value) + 1); break;
            case 1: value = __expf(-value * value); break;
            case 2: value = 1 / (value * value + 2); break;
            case 3: value = tanhf(value); break;
            case 4: value = value * 3 - floorf(value * 3); break;
            default: value = logf(fabsf(value) + 2);
        }
    out[thread_index()] = value;
}

__global__ void sort_windows(const float *in, float *out, int width) {
    float window[16];
    for (int i = 0; i < width; i++) {
        const float value = in[thread_index() + i];
        int place = i;
        for (; place > 0 && window[place - 1] > value; place--) window[place] = window[place - 1];
        window[place] = value;
    }
    out[thread_index()] = window[width / 2];
}

__global__ void common_divisors(const int *in, int *out) {
    int a = in[2 * thread_index()] + 1, b = in[2 * thread_index() + 1] + 1;
    while (b) {
        const int rest = a % b;
        a = b, b = rest;
    }
    out[thread_index()] = a;
}

__global__ void descend_trees(const float *splits, const float *features, float *out, int n) {
    float sum = 0;
    for (int tree = 0; tree < 4; tree++) {
        int node = 1;
        while (node < 512 && splits[tree * 1024 + node] > -0.8f)
            node =
                2 * node + (features[node % 8 * n + thread_index()] > splits[tree * 1024 + node]);
        sum += splits[tree * 1024 + node];
    }
    out[thread_index()] = sum;
}

int main() {
    const int n = 64 << 10;
    float *in = reals(8 * n), *out = zeros(3 * n);
    launch(mandelbrot, 512 * 384, (int *)out);
    launch(interpret, n, integers(8 * n, 6), out, n);
    launch(sort_windows, n, in, out, 11);
    launch(common_divisors, n, integers(2 * n, 1 << 24), (int *)out);
    launch(descend_trees, n, reals(4096), in, out, n);
    return finish();
}
