// Kernels on points, rays and triangles.
#include "../applications/support.h"

__device__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ float3 minus(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }

__global__ void trace_spheres(const float4 *spheres, int count, float *out) {
    const float3 ray = {thread_index() % 256 / 256.0f - 0.5f, thread_index() / 256 / 256.0f - 0.5f,
                        1};
    float nearest = 1e9f;
    for (int i = 0; i < count; i++) {
        const float3 centre = {spheres[i].x, spheres[i].y, spheres[i].z + 3};
        const float along = dot(ray, centre),
                    gap = along * along - dot(ray, ray) * (dot(centre, centre) - 0.05f);
        if (gap > 0) nearest = fminf(nearest, (along - sqrtf(gap)) / dot(ray, ray));
    }
    out[thread_index()] = nearest;
}

__global__ void nearest_four(const float3 *points, float4 *out) {
    __shared__ float3 tile[kBlock];
    const float3 own = points[thread_index()];
    tile[threadIdx.x] = points[thread_index() ^ kBlock];
    __syncthreads();
    float best[4] = {9, 9, 9, 9};
    for (int i = 0; i < 128; i++) {
        float distance = dot(minus(own, tile[i]), minus(own, tile[i]));
        if (distance >= best[3]) continue;
        for (float &kept : best) {
            const float larger = fmaxf(kept, distance);
            kept = fminf(kept, distance), distance = larger;
        }
    }
    out[thread_index()] = {best[0], best[1], best[2], best[3]};
}

__global__ void face_areas(const float3 *points, const int3 *faces, float *out) {
    const int3 face = faces[thread_index()];
    const float3 *near = points + thread_index() / 2;
    const float3 a = minus(near[face.y], near[face.x]), b = minus(near[face.z], near[face.x]);
    out[thread_index()] = 0.5f * sqrtf(fabsf(dot(a, a) * dot(b, b) - dot(a, b) * dot(a, b)));
}

__global__ void mark_voxels(const float3 *points, unsigned *bits) {
    const float3 p = points[thread_index()];
    const int voxel = int((p.x + 1) * 64) << 14 | int((p.y + 1) * 64) << 7 | int((p.z + 1) * 64);
    atomicOr(&bits[voxel / 32], 1u << voxel % 32);
}

int main() {
    const int n = 1 << 19;
    float3 *points = (float3 *)reals(3 * n);
    float *out = zeros(n);
    launch(trace_spheres, 256 * 256, (float4 *)points, 48, out);
    launch(nearest_four, 33 << 10, points, (float4 *)out);
    launch(face_areas, n, points, (int3 *)integers(3 * n, 256), out);
    launch(mark_voxels, n, points, zeros<unsigned>(1 << 16));
    return finish();
}
