"""A Triton softmax, tuned on the simulated GPU: waystation run python3 softmax.py"""

import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({}, num_warps=n) for n in (1, 4, 16)], key=["WIDTH"])
@triton.jit
def softmax(scores, out, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(scores + at)
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, powers / tl.sum(powers, 0))


# Tensors are made and checked on the CPU.
scores = torch.randn(256, 2048)
out = torch.empty(256, 2048, device="cuda")
softmax[(256,)](scores.cuda(), out, WIDTH=2048)
assert torch.allclose(out.cpu(), torch.softmax(scores, 1))
print(f"best: {softmax.best_config.num_warps} warps")
