// Steps of simulations: a lattice fluid, forces over neighbour lists, and tridiagonal systems.
#include "../experiments/support.h"

constexpr int kSide = 1024;
constexpr int kDirections = 9;
constexpr int kNeighbours = 16;
constexpr int kUnknowns = 32;

__global__ void stream_and_collide(const float *in, float *out) {
    const int x = thread_index() % kSide, y = thread_index() / kSide;
    float arriving[kDirections], density = 0;
    for (int d = 0; d < kDirections; d++) {
        const int u = (x + d % 3 - 1) & (kSide - 1), v = (y + d / 3 - 1) & (kSide - 1);
        density += arriving[d] = in[(d * kSide + v) * kSide + u];
    }
    for (int d = 0; d < kDirections; d++)
        out[d * kSide * kSide + thread_index()] = 0.4f * arriving[d] + 0.6f * density / kDirections;
}

__host__ __device__ inline float force(const float4 *atoms, const int *lists, int i, int n) {
    float sum = 0;
    for (int k = 0; k < kNeighbours; k++) {
        const float4 other = atoms[(i + lists[k * n + i]) % n];
        const float x = other.x - atoms[i].x, y = other.y - atoms[i].y, z = other.z - atoms[i].z;
        const float inverse = 1 / (x * x + y * y + z * z + 1);
        sum += x * inverse * inverse * inverse;
    }
    return sum;
}

__global__ void pair_forces(const float4 *atoms, const int *lists, float *out, int n) {
    out[thread_index()] = force(atoms, lists, thread_index(), n);
}

// A thread solves one system, whose unknowns are `n` apart.
__global__ void thomas(const double *right, double *scratch, double *solution, int n) {
    const int i = thread_index();
    double factor = 0, value = 0;
    for (int k = 0; k < kUnknowns; k++) {
        scratch[k * n + i] = factor = 1 / (4 - factor);
        solution[k * n + i] = value = (right[k * n + i] - value) * factor;
    }
    for (int k = kUnknowns - 2; k >= 0; k--)
        solution[k * n + i] = value = solution[k * n + i] - scratch[k * n + i] * value;
}

__global__ void deposit_charge(const float4 *atoms, float *cells) {
    const float4 atom = atoms[thread_index()];
    const int x = (atom.x + 1) * 127, y = (atom.y + 1) * 127;
    for (int corner = 0; corner < 4; corner++)
        atomicAdd(&cells[(y + corner / 2) * 256 + x + corner % 2], atom.w);
}

int main() {
    Rng rng(22);
    const int cells = kDirections * kSide * kSide, n = 128 << 10;
    const std::vector<float> values = rng.reals(cells);
    DeviceArray<float> d_values(values), d_next(cells), d_forces(n);
    launch(stream_and_collide, kSide * kSide, d_values.get(), d_next.get());

    const std::vector<int> lists = rng.integers(kNeighbours * n, 512);
    DeviceArray<int> d_lists(lists);
    const auto *atoms = reinterpret_cast<const float4 *>(d_values.get());
    launch(pair_forces, n, atoms, d_lists.get(), d_forces.get(), n);
    const auto *host_atoms = reinterpret_cast<const float4 *>(values.data());
    check(
        "forces", d_forces, [&](size_t i) { return force(host_atoms, lists.data(), i, n); }, 1e-4);

    const int systems = 32 << 10;
    DeviceArray<double> d_right(rng.reals<double>(kUnknowns * systems));
    DeviceArray<double> d_scratch(kUnknowns * systems), d_solution(kUnknowns * systems);
    launch(thomas, systems, d_right.get(), d_scratch.get(), d_solution.get(), systems);
    launch(deposit_charge, 2 * n, atoms, d_next.get());
    CUDA_CHECK(cudaDeviceSynchronize());
    return pass();
}
