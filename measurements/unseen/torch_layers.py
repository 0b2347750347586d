#!/usr/bin/env python3
"""PyTorch's own kernels for pooling, normalising and indexing, checked against the CPU's."""

from collections.abc import Callable

import torch
from torch.nn import functional


def check(operation: Callable[..., torch.Tensor], *inputs: torch.Tensor) -> None:
    got = operation(*(tensor.cuda() for tensor in inputs)).cpu()
    torch.testing.assert_close(got, operation(*inputs), rtol=1e-3, atol=1e-3)


torch.backends.cudnn.enabled = False
torch.manual_seed(1)
images = torch.randn(8, 64, 56, 56)
rows, others = torch.randn(2, 2048, 1000)
picks = torch.randint(0, 1000, (2048, 256))

check(lambda x: functional.max_pool2d(x, 3, 2, 1), images)
check(lambda x: functional.avg_pool2d(x, 2), images)
check(lambda x: functional.batch_norm(x, None, None, training=True), images)
check(lambda x: functional.group_norm(x, 8), images)
check(lambda x: functional.pad(x, (1, 1, 1, 1), mode="reflect"), images)
check(lambda x: x.log_softmax(1), rows)
check(lambda x: x.argmax(1), rows)
check(lambda x, y: functional.silu(x) * y, rows, others)
check(lambda x, i: x.gather(1, i), rows, picks)
check(lambda x, y, i: x.index_add_(0, i, y), rows, others[:256], picks[0])
check(lambda x: x.tril(), rows)
print("PASS")
