"""PyTorch, Triton and Numba. `make test-python` installs them and runs these."""

import re
import sys

import pytest
from harness import PROGRAMS, WORKLOADS, line_of

pytestmark = pytest.mark.heavy

TRITON = PROGRAMS / "triton_cases.py"
NUMBA = PROGRAMS / "numba_cases.py"


def test_triton_workload(waystation):
    assert len(waystation.metrics(sys.executable, WORKLOADS / "triton_rows.py")) == 3


@pytest.mark.parametrize("script", [[TRITON, "lines"], [NUMBA]], ids=["triton", "numba"])
def test_report_names_python_lines(waystation, script):
    result = waystation("run", sys.executable, *script)
    assert result.stdout == "PASS\n"
    assert line_of(script[0], "# The strided load.") in result.stderr


@pytest.mark.parametrize("case", ["matrices", "autotune"])
def test_triton(waystation, case):
    assert waystation("run", sys.executable, TRITON, case).stdout == "PASS\n"


def test_pytorch_kernel_is_refused_by_name(waystation):
    result = waystation("run", sys.executable, TRITON, "pytorch_kernel", status=None)
    assert (result.stdout, result.returncode != 0) == ("PASS\n", True)
    assert re.search(r"sigmoid.*on the CPU.*\.cuda\(\)", result.stderr)
