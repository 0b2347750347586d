// Updates of regular grids.
#include "../applications/support.h"

constexpr int kSide = 1024;

__global__ void life(const char *in, char *out) {
    const int x = thread_index() % kSide, y = thread_index() / kSide;
    int alive = 0;
    for (int k = 0; k < 9; k++)
        alive += in[((y + k / 3 - 1) & (kSide - 1)) * kSide + ((x + k % 3 - 1) & (kSide - 1))];
    out[thread_index()] = alive == 3 || (alive == 4 && in[thread_index()]);
}

__global__ void march_wave(const float *now, float *before, int depth) {
    constexpr int kRow = 256, kPlane = kRow * kRow;
    int at = thread_index() + kPlane;
    float below = now[at - kPlane], here = now[at];
    for (int z = 0; z < depth; z++, at += kPlane) {
        const float above = now[at + kPlane];
        before[at] =
            here - before[at] +
            0.1f * (below + above + now[at - 1] + now[at + 1] + now[at - kRow] + now[at + kRow]);
        below = here, here = above;
    }
}

__global__ void coarsen(const double *fine, double *coarse) {
    const int at = thread_index() / 512 * 2 * kSide + thread_index() % 512 * 2;
    coarse[thread_index()] =
        0.25 * (fine[at] + fine[at + 1] + fine[at + kSide] + fine[at + kSide + 1]);
}

__global__ void advect(const float2 *speeds, const float *in, float *out) {
    const float2 speed = speeds[thread_index()];
    const float x = fminf(fmaxf(thread_index() % kSide - 3 * speed.x, 0), kSide - 2);
    const float y = fminf(fmaxf(thread_index() / kSide - 3 * speed.y, 0), kSide - 2);
    const float *at = in + (int)y * kSide + (int)x, u = x - (int)x, v = y - (int)y;
    out[thread_index()] =
        (at[0] * (1 - u) + at[1] * u) * (1 - v) + (at[kSide] * (1 - u) + at[kSide + 1] * u) * v;
}

int main() {
    const int cells = kSide * kSide;
    float *in = reals(3 * cells), *out = zeros(3 * cells);
    launch(life, cells, integers<char>(cells, 2), (char *)out);
    launch(march_wave, 256 * 256, in, out, 40);
    launch(coarsen, cells / 2, reals<double>(2 * cells), (double *)out);
    launch(advect, cells, (float2 *)in, in + 2 * cells, out);
    return finish();
}
