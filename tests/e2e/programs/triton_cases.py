"""Triton and PyTorch under Waystation. The argument names the case to run."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def strided_copy(BLOCK: tl.constexpr, source, target, stride):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + i * stride)  # The strided load.
    tl.store(target + i, values)


@triton.autotune([triton.Config({"BLOCK": n}) for n in (1, 256)], key=[], reset_to_zero=["total"])
@triton.jit
def add_up(source, total, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(total, tl.sum(tl.load(source + i), 0))


@triton.jit
def multiply(a, b, out, N: tl.constexpr, K: tl.constexpr):
    rows, step = tl.arange(0, N), tl.arange(0, 32)
    total = tl.zeros((N, N), tl.float32)
    for k in range(0, K, 32):
        left = tl.load(a + rows[:, None] * K + k + step[None, :])
        right = tl.load(b + (k + step[:, None]) * N + rows[None, :])
        total = tl.dot(left, right, total)
    tl.store(out + rows[:, None] * N + rows[None, :], total)


def lines():
    source, target = torch.randn(1 << 16), torch.empty(1 << 12, device="cuda")
    strided_copy[(16,)](256, source.cuda(), target, 16)
    assert torch.equal(target.cpu(), source[::16])


def overrun():
    for count in (1024, 1000):
        source, target = torch.ones(1024, device="cuda"), torch.empty(count, device="cuda")
        strided_copy[(4,)](256, source, target, 1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        doubled = source[:999] * 2
    graph.replay()
    assert doubled.sum().item() == 1998


def matrices():
    a, b = torch.randn(64, 128).half(), torch.randn(128, 64).half()
    out = torch.empty(64, 64, device="cuda")
    multiply[(1,)](a.cuda(), b.cuda(), out, N=64, K=128)
    assert torch.allclose(out.cpu(), a.float() @ b.float(), atol=1e-3)


def autotune():
    count = 1 << 14
    source, total = torch.ones(count).cuda(), torch.zeros(1).cuda()

    def run():
        add_up[lambda meta: (count // meta["BLOCK"],)](source, total)

    first = triton.testing.do_bench(run)
    assert add_up.best_config.kwargs == {"BLOCK": 256}
    assert total.item() == 2 * count
    assert abs(triton.testing.do_bench(run) - first) < 0.05 * first
    with torch.cuda.stream(torch.cuda.Stream()):
        assert abs(triton.testing.do_bench(run) - first) < 0.05 * first


def pytorch_kernel():
    try:
        torch.ones(8).cuda().sigmoid()
    except RuntimeError:
        return
    raise AssertionError("it ran")


@triton.jit
def row_sums(source, target, N: tl.constexpr):
    values = tl.load(source + tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :])
    tl.store(target + tl.arange(0, N), tl.sum(values, 0))  # The reduction.


def library_function():
    source, target = torch.randn(64, 64), torch.empty(64, device="cuda")
    row_sums[(1,)](source.cuda(), target, 64)
    assert torch.allclose(target.cpu(), source.sum(0), atol=1e-4)


def fault():
    try:
        strided_copy[(1,)](256, torch.ones(8).cuda(), torch.ones(256).cuda(), 1 << 22)
        torch.cuda.synchronize()
    except RuntimeError:
        return
    raise AssertionError("it ran")


globals()[sys.argv[1]]()
print("PASS")
