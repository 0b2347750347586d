"""Keeps PyTorch away from the closed libraries that have no stand-in.

In place of cuDNN it uses its own kernels. What needs any other runs on the CPU, untimed.
"""

from __future__ import annotations

import ctypes
import functools
import os
import warnings
from collections.abc import Sequence
from typing import Any

import torch
import waystation
from torch.utils._pytree import tree_leaves, tree_map

_SOLVERS = """
    _cholesky_solve_helper _linalg_det _linalg_eigh _linalg_eigvals _linalg_slogdet _linalg_solve_ex
    _linalg_svd cholesky cholesky_inverse geqrf linalg_cholesky_ex linalg_eig linalg_eigvals
    linalg_householder_product linalg_inv_ex linalg_ldl_factor_ex linalg_ldl_solve linalg_lstsq
    linalg_lu linalg_lu_factor_ex linalg_lu_solve linalg_qr linalg_solve_triangular ormqr
    triangular_solve
"""
_SPARSE_PRODUCTS = """
    _sparse_sparse_matmul addmm addmm_ addmv baddbmm bmm hspmm mm sparse_sampled_addmm sspaddmm
    triangular_solve
"""
# The library, the kind of tensor as the dispatcher calls it, and the operators.
_CLOSED = [
    ("cuFFT", "CUDA", "_fft_c2c _fft_c2r _fft_r2c"),
    ("cuSOLVER", "CUDA", _SOLVERS),
    ("cuSPARSE", "SparseCUDA", _SPARSE_PRODUCTS),
    ("cuSPARSE", "SparseCsrCUDA", _SPARSE_PRODUCTS + "add add_"),
]
_WIDER = {
    torch.float16: torch.float32,
    torch.bfloat16: torch.float32,
    torch.complex32: torch.complex64,
}

_overrides = torch.library.Library("aten", "IMPL")  # They last as long as this does.


def _move(tensor: Any, device: Any) -> Any:
    """Copies all from the first element to the last, which needs no kernel whatever the strides."""
    if tensor.layout != torch.strided:
        return tensor.to(device)
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    span = tensor.as_strided((last + 1 if tensor.numel() else 0,), (1,))
    return span.to(device).as_strided(tensor.shape, tensor.stride())


def _to_cpu(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    return _move(value.detach(), "cpu").to(_WIDER.get(value.dtype, value.dtype))


def _written(operator: Any, arguments: Sequence[Any], options: dict[str, Any]) -> list[Any]:
    return [
        arguments[index] if index < len(arguments) else options[formal.name]
        for index, formal in enumerate(operator._schema.arguments)
        if formal.is_write
    ]


def _write_back(original: Any, result: Any) -> None:
    if original.layout != torch.strided:
        original.resize_as_sparse_(result)
    elif original.shape != result.shape:
        original.resize_(result.shape)
    original.copy_(result)


def _run_on_cpu(operator: Any, library: str, /, *arguments: Any, **options: Any) -> Any:
    tensors = [leaf for leaf in tree_leaves((arguments, options)) if torch.is_tensor(leaf)]
    device = next(tensor.device for tensor in tensors if tensor.is_cuda)
    if any(tensor.device != device and tensor.dim() for tensor in tensors):
        raise RuntimeError(f"{operator}: Expected all tensors to be on the same device")
    half = next((tensor.dtype for tensor in tensors if tensor.dtype in _WIDER), None)
    real = torch.bfloat16 if half == torch.bfloat16 else torch.float16
    narrower = {torch.float32: real, torch.complex64: torch.complex32} if half else {}

    def to_gpu(result: Any) -> Any:
        return _move(result.to(narrower.get(result.dtype, result.dtype)), device).detach()

    name = operator.overloadpacket.__name__.strip("_")
    waystation.leave_out(f"PyTorch's {name} needs {library}, so it ran on the CPU, untimed")
    with waystation.untimed_copies():
        cpu_arguments, cpu_options = tree_map(_to_cpu, (arguments, options))
        results = operator(*cpu_arguments, **cpu_options)
        written = _written(operator, arguments, options)
        if not written:
            return tree_map(to_gpu, results)
        copies = _written(operator, cpu_arguments, cpu_options)
        for original, copy in zip(written, copies, strict=True):
            _write_back(original, to_gpu(copy))
    return written[0] if len(written) == 1 else tuple(written)


def _override(library: str, kind: str, name: str) -> None:
    overloads = getattr(torch.ops.aten, name, None)  # Each version of PyTorch lacks a few.
    for overload in overloads.overloads() if overloads else ():
        operator = getattr(overloads, overload)
        full_name = operator.name()
        if torch._C._dispatch_has_kernel(full_name) and (
            torch._C._dispatch_has_kernel_for_dispatch_key(full_name, kind)
        ):
            _overrides.impl(operator, functools.partial(_run_on_cpu, operator, library), kind)


def _use_the_cpu_for_closed_libraries() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That a kernel is overridden.
        for library, kind, names in _CLOSED:
            for name in names.split():
                _override(library, kind, name)


def _avoid_cudnn() -> None:
    """Scripts often turn it on, which must not undo this."""
    torch.backends.cudnn.enabled = False
    torch.backends.cuda.enable_cudnn_sdp(False)
    torch._C._set_cudnn_enabled = torch._C._set_sdp_use_cudnn = lambda _: None
    vars(type(torch.backends.cudnn))["enabled"].setter = lambda _: None

    from torch.nn import attention

    choose, backend = attention._sdpa_kernel, attention.SDPBackend

    def choose_without_cudnn(backends: Any, *arguments: Any, **options: Any) -> None:
        if list(backends) == [backend.CUDNN_ATTENTION]:
            backends = [backend.FLASH_ATTENTION, backend.EFFICIENT_ATTENTION]
        choose(backends, *arguments, **options)

    attention._sdpa_kernel = choose_without_cudnn


def _guard_tensors() -> None:
    """For memcheck. Without PyTorch's own cache, each tensor is an allocation already."""
    uncached = os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING", "0") != "0"
    if uncached or not torch.version.cuda or torch.cuda.get_allocator_backend() != "native":
        return
    guard = ctypes.CDLL("libcuda.so.1").waystationGuardTensors
    guard.restype = ctypes.c_bool
    if not guard():
        warnings.warn("memcheck cannot see overruns within this PyTorch's pool", stacklevel=1)


def adapt() -> None:
    _guard_tensors()
    _avoid_cudnn()
    _use_the_cpu_for_closed_libraries()
