"""Numba kernels under Waystation."""

import math

import numpy as np
from numba import cuda, float32


@cuda.jit(device=True)
def length(x, y):
    return math.sqrt(x * x + y * y)


@cuda.jit
def sum_lengths(points, total):
    partial = cuda.shared.array(128, float32)
    i, lane = cuda.grid(1), cuda.threadIdx.x
    x = points[i, 0]  # The strided load.
    partial[lane] = length(x, points[i, 1])
    cuda.syncthreads()
    if lane == 0:
        result = 0.0
        for value in partial:
            result += value
        cuda.atomic.add(total, 0, result)


@cuda.jit(
    link=[
        cuda.CUSource('extern "C" __device__ int thrice(int *r, int x) { *r = 3 * x; return 0; }')
    ]
)
def call_cuda_c(values):
    values[cuda.grid(1)] = thrice(values[cuda.grid(1)])


thrice = cuda.declare_device("thrice", "int32(int32)")


@cuda.jit
def rotate_twice(values):
    grid, i = cuda.cg.this_grid(), cuda.grid(1)
    for _ in range(2):
        value = values[(i + 64) % values.size]
        grid.sync()
        values[i] = value
        grid.sync()


points = np.random.default_rng(1).random((1024, 16), dtype=np.float32)
stream = cuda.stream()
total = cuda.to_device(np.zeros(1), stream)
sum_lengths[8, 128, stream](cuda.to_device(points, stream), total)
stream.synchronize()
assert np.isclose(total.copy_to_host()[0], np.hypot(points[:, 0], points[:, 1]).sum())

values = cuda.managed_array(32, np.int32)
values[:] = np.arange(32)
call_cuda_c[1, 32](values)
cuda.synchronize()
assert values[31] == 93

ring = cuda.to_device(np.arange(256))
rotate_twice[4, 64](ring)
assert (ring.copy_to_host() == np.roll(np.arange(256), -128)).all()
print("PASS")
