// Stores that leave sectors partly written, at sizes on both sides of what L2 can keep so.
#include "support.h"

__global__ void one_word_per_sector(int *out) { out[8 * thread_index()] = 1; }

__global__ void one_word_per_line(int *out) { out[32 * thread_index()] = 1; }

// Each pass writes one more word of every sector.
__global__ void word_by_word(int *out, int sectors) {
    const int i = thread_index();
    out[8 * (i % sectors) + i / sectors] = 1;
}

__global__ void rewrite_lines(int *out, int n) { out[thread_index() % n] = 1; }

int main() {
    for (int mib : {4, 8, 12, 24}) {
        const int n = mib << 18;
        DeviceArray<int> out(n);
        launch(one_word_per_sector, n / 8, out.get());
        launch(one_word_per_line, n / 32, out.get());
        launch(word_by_word, n, out.get(), n / 8);
        launch(rewrite_lines, 2 * n, out.get(), n);
        check("out", out, [](size_t) { return 1; });
    }
    return pass();
}
