"""PyTorch, Triton, Numba and CuPy. `make test-python` installs them and runs these."""

import re
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from doc_examples import Reader
from harness import COMMAND, EXAMPLES, PROGRAMS, ROOT, WORKLOADS, line_of

pytestmark = pytest.mark.heavy

TRITON = PROGRAMS / "triton_cases.py"
PYTORCH = PROGRAMS / "pytorch_cases.py"
NUMBA = PROGRAMS / "numba_cases.py"


def test_triton_workload(waystation):
    assert len(waystation.metrics(sys.executable, WORKLOADS / "triton_rows.py")) == 3


@pytest.mark.parametrize(
    ("script", "kernel", "buffer"),
    [([TRITON, "lines"], "strided_copy", "source"), ([NUMBA], "sum_lengths", "points")],
    ids=["triton", "numba"],
)
def test_report_names_python_lines_and_arguments(waystation, script, kernel, buffer):
    result = waystation("run", "-k", kernel, sys.executable, *script)
    assert result.stdout == "PASS\n"
    assert line_of(script[0], "# The strided load.") in result.stderr
    assert f"request to {buffer} touches 32 sectors" in result.stderr


def test_softmax_example_charges_each_access_to_its_line(waystation):
    script = EXAMPLES / "softmax.py"
    report = waystation("run", sys.executable, script).stderr
    # The winner ran twice: once as a trial.
    lines = set(re.findall(r"^  (softmax\.py:\d+) .* 131,072 ", report, re.M))
    assert lines == {line_of(script, "tl.load"), line_of(script, "tl.store")}


def test_triton_matrices(waystation):
    assert waystation("run", sys.executable, TRITON, "matrices").stdout == "PASS\n"


def test_autotuning_shows_each_trial_and_the_winner(waystation):
    result = waystation("run", sys.executable, TRITON, "autotune")
    assert result.stdout == "PASS\n"
    trials = re.findall(r"^  (chosen|) .* BLOCK=(\d+), num_warps=4", result.stderr, re.M)
    assert trials == [("chosen", "256"), ("", "1")]
    assert len(re.findall(r"^add_up$", result.stderr, re.M)) == 1


def test_tritons_library_is_charged_to_the_line_that_calls_it(waystation):
    result = waystation("run", sys.executable, TRITON, "library_function")
    assert line_of(TRITON, "# The reduction.") in result.stderr
    assert "standard.py" not in result.stderr


@pytest.mark.parametrize("code", ["ptx", "sass"])
def test_triton_on_hopper(waystation, code):
    script = WORKLOADS / "sm_90a/triton_tiles.py"
    result = waystation("run", "--gpu", "h100", "--code", code, sys.executable, script, 8)
    assert result.stdout == "PASS\n"


def test_pytorchs_own_kernels_for_hopper(waystation):
    result = waystation("run", "--gpu", "h100", sys.executable, PYTORCH, "grouped_products")
    assert result.stdout == "PASS\n"


def test_fault_is_an_exception_and_names_its_line(waystation):
    result = waystation("run", sys.executable, TRITON, "fault", status=1)
    assert result.stdout == "PASS\n"
    assert (
        line_of(TRITON, "# The strided load.")
        in result.stderr.partition("waystation: ")[2].splitlines()[0]
    )


def test_memcheck_sees_an_overrun_within_pytorchs_pool(waystation):
    result = waystation(
        "run", "--check", "all", "-c", 0, sys.executable, TRITON, "overrun", status=1
    )
    assert result.stdout == "PASS\n"
    assert re.search(r"Out-of-bounds access at \S+, in strided_copy", result.stderr)
    assert "target, of 4,000 bytes" in result.stderr
    assert "found 1 error" in result.stderr


def test_pytorch_operation_is_refused_by_name(waystation):
    result = waystation("run", "--code", "ptx", sys.executable, TRITON, "pytorch_kernel", status=1)
    assert result.stdout == "PASS\n"
    assert re.search(r"PyTorch's sigmoid .*--code ptx.*on the CPU.*\.cuda\(\)", result.stderr)


def test_pytorch_operation_that_nvrtc_compiles_runs_also_from_its_cache(waystation, tmp_path):
    script = (
        "import torch; x = torch.linspace(-0.9, 0.9, 100);"
        "assert torch.allclose(torch.erfinv(x.cuda()).cpu(), torch.erfinv(x))"
    )
    cache = tmp_path / "cache"
    cache.mkdir()
    for _ in range(2):
        result = waystation(
            "run", sys.executable, "-c", script, env={"PYTORCH_KERNEL_CACHE_PATH": str(cache)}
        )
        assert "erfinv [100] at <string>:1" in result.stderr and list(cache.iterdir())


@pytest.mark.parametrize("gpu", ["rtx4090", "h100"])
def test_pytorch_computes_what_its_cpu_code_does(waystation, gpu):
    cases = ["graphed_autocast", "attention", "convolution", "compiled"]
    result = waystation("run", "--gpu", gpu, sys.executable, PYTORCH, *cases)
    assert result.stdout == "PASS\n"
    assert "its own kernels for convolutions, batch normalization, attention." in result.stderr
    assert "Left out" not in result.stderr
    assert "<string>" not in result.stderr  # The launchers that torch.compile generates.


@pytest.mark.parametrize("gpu", ["rtx4090", "h100"])
def test_pytorch_draws_the_random_numbers_that_a_gpu_does(waystation, gpu):
    result = waystation("run", "--gpu", gpu, sys.executable, PYTORCH, "random_numbers")
    ours = result.stdout.splitlines()
    real = (PROGRAMS / "pytorch_random_numbers.h200.txt").read_text().splitlines()
    if not version("torch").startswith("2.11."):  # Later ones draw exponentials in another way.
        del ours[5], real[5]
    assert ours == real
    assert "cub::Device" not in result.stderr  # Ranges that PyTorch's operators open themselves.


def test_training_step_is_reported_by_operator_line_and_range(waystation):
    command = ["run", "--all-kernels", sys.executable, PYTORCH, "training"]
    result = waystation(*command, env={"WAYSTATION_PYTORCH": "cpu"})  # Which no longer matters.
    assert result.stdout == "PASS\n"
    activation = line_of(PYTORCH, "# The activation.")
    for row in [
        r"gelu +1 .* \[48, 96\]",
        r"mm \(backward\) .* \[48, 96\] \[96, 32\]",
        rf"{activation} +2 .* us  x = F\.gelu\(x\).*",
        rf"Called by   gelu_backward .* at {activation}, in backward",
        rf"gelu at {activation} +18\.4 kB .*",
        r"forward +7 .*",
    ]:
        assert re.search(f"^  {row}$", result.stderr, re.M), row


@pytest.mark.parametrize("settings", ["", "expandable_segments:True"])
def test_tensors_that_share_an_address_have_their_own_rows(waystation, monkeypatch, settings):
    monkeypatch.setenv("PYTORCH_ALLOC_CONF", settings)
    kernels = waystation.profile(sys.executable, PYTORCH, "shared_address")["kernels"]
    for operator, mark in [("neg", "# The first tenant."), ("sin", "# The second tenant.")]:
        (kernel,) = (each for each in kernels if f"{operator}_kernel" in each["name"])
        sizes = {buffer.get("name"): buffer.get("bytes") for buffer in kernel["buffers"]}
        assert sizes[f"{operator} at {line_of(PYTORCH, mark)}"] == 1024


def test_operators_of_closed_libraries_run_on_the_cpu_and_are_listed(waystation):
    result = waystation("run", sys.executable, PYTORCH, "closed_libraries")
    assert result.stdout == "PASS\n"
    listed = re.findall(r"^Left out: PyTorch's \w+ needs (\w+), .* untimed", result.stderr, re.M)
    assert set(listed) == {"cuFFT", "cuSOLVER", "cuSPARSE"}


def test_tutorials_fused_kernel_halves_the_time(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    reader = Reader(COMMAND, tmp_path)
    reader.follow(ROOT / "docs/pytorch-tutorial.md")
    reports = [run.stdout for run in reader.runs if "PASS" in run.stdout.splitlines()]
    before, after = (float(re.search(r"took ([\d.]+) us", text)[1]) for text in reports)
    assert before > 2 * after


def test_pytest_names_label_launches(waystation, tmp_path):
    (tmp_path / "test_two.py").write_text(
        "import torch\n"
        "def test_ones(): torch.ones(4, device='cuda')\n"
        "def test_sum(): torch.ones(4, device='cuda').sum()\n"
    )
    report = waystation("run", sys.executable, "-m", "pytest", "test_two.py").stderr
    assert dict(re.findall(r"^  test_two\.py::(\w+) +(\d+) ", report, re.M)) == {
        "test_ones": "1",
        "test_sum": "2",
    }


def test_cupy_arrays_have_their_own_rows_and_kernels_their_source(waystation, tmp_path):
    script = PROGRAMS / "cupy_cases.py"
    env = {"CUPY_CACHE_DIR": str(tmp_path / "cache")}
    for _ in range(2):
        result = waystation("run", "-k", "regex:mark|subtract", sys.executable, script, env=env)
        assert result.stdout == "PASS\n"
        assert re.search(r"^  kernel\.cu:1 .* void mark", result.stderr, re.M)
        for array in ("left =", "right ="):
            assert re.search(rf"^  {line_of(script, array)} +4\.1 kB", result.stderr, re.M)
