"""The number of host threads changes nothing, even where a program races or uses atomics."""

import pytest
from harness import WORKLOADS


@pytest.mark.parametrize("name", ["bfs", "cub_sort", "histogram", "scratch"])
def test_profiles_are_identical(waystation, nvcc, name):
    program = nvcc(WORKLOADS / f"{name}.cu", arch="sm_90")
    one, five = (
        waystation.profile("--gpu", "h100", "--threads", threads, program, 0.03)
        for threads in (1, 5)
    )
    assert one["launches"]
    assert one == five
