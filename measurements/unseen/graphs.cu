// Kernels on a random graph, in which every vertex has the same number of edges.
#include "../applications/support.h"

constexpr int kVertices = 1 << 16, kDegree = 8;

__global__ void spread_labels(const int *edges, const int *labels, int *next) {
    int least = labels[thread_index()];
    for (int k = 0; k < kDegree; k++)
        least = min(least, labels[edges[k * kVertices + thread_index()]]);
    next[thread_index()] = least;
}

__global__ void count_triangles(const int *edges, int *count) {
    const int from = thread_index() / kDegree, to = edges[thread_index()];
    int found = 0;
    for (int i = 0; i < kDegree; i++)
        for (int j = 0; j < kDegree; j++)
            found += edges[from * kDegree + i] == edges[to * kDegree + j];
    if (found) atomicAdd(count, found);
}

__global__ void relax_edges(const int *edges, const int *labels, int *distances) {
    atomicMin(&distances[edges[thread_index()]], labels[thread_index() / kDegree] + 1);
}

__global__ void gather_features(const int *edges, const float *features, float *out) {
    const int vertex = thread_index() / 64, column = thread_index() % 64;
    float sum = 0;
    for (int k = 0; k < kDegree; k++) sum += features[edges[vertex * kDegree + k] * 64 + column];
    out[thread_index()] = sum;
}

int main() {
    int *edges = integers(kVertices * kDegree, kVertices), *labels = integers(kVertices, 1 << 20);
    int *next = zeros<int>(kVertices);
    launch(spread_labels, kVertices, edges, labels, next);
    launch(count_triangles, kVertices * kDegree / 2, edges, next);
    launch(relax_edges, kVertices * kDegree, edges, labels, next);
    launch(gather_features, kVertices * 16, edges, reals(kVertices * 64), zeros(kVertices * 16));
    return finish();
}
