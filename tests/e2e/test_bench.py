"""What the speed benchmark counts, and how it treats failures. No time is checked."""

import subprocess
import sys

import pytest
from harness import COMMAND, ROOT, WORKLOADS

sys.path.append(str(ROOT / "bench"))
from runs import REQUESTS, Setup, Waystation, build_timed


def bench(command, *arguments):
    line = [sys.executable, ROOT / "bench/speed.py", command, "--scale", "0.01", *arguments]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def test_the_stopwatch_sees_the_launches_and_the_programs_own_memory():
    items = (8 << 20) // 32
    run = Waystation(COMMAND, repeats=1).run(build_timed(WORKLOADS / "vadd.cu"), Setup(1 / 32))
    assert run.launch_count == 1
    assert 0 < run.launch_seconds < run.seconds
    assert run.count(*REQUESTS) == 3 * items // 32
    # Three arrays of floats on the device, and three on the host.
    assert run.own_mb == pytest.approx(6 * 4 * items / 2**20, rel=0.01)
    assert run.peak_mb - run.own_mb <= run.extra_mb < run.peak_mb


def test_each_measure_stands_beside_its_target():
    result = bench(COMMAND, "vadd", "--section", "workloads", "--section", "threads")
    assert result.returncode == 0, result.stderr
    for target in ["least 10 M/s", "least 1.5 M/s", "least 50 M/s", "most 300 MB", "least 1.5x"]:
        assert target in result.stdout


def test_an_earlier_build_is_timed_by_turns():
    result = bench(COMMAND, "vadd", "--section", "baseline", "--baseline", COMMAND)
    assert result.returncode == 0, result.stderr
    for target in ["least 2.2x", "least 1.4x", "least 2x"]:
        assert target in result.stdout
    result = bench(COMMAND, "vadd", "--section", "baseline", "--baseline", "no-such-commit")
    assert result.returncode == 1
    assert "no-such-commit is neither a commit" in result.stdout


def test_each_shape_of_memory_use_has_a_target():
    result = bench(COMMAND, "--section", "memory")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("at most 300 MB") == 4


def test_a_failing_workload_gives_no_figure():
    result = bench("/bin/false", "vadd", "--section", "workloads")
    assert result.returncode == 1
    assert "Left out of the figures: vadd" in result.stdout
    assert "M/s" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["vad"], "no workload is called vad"),
        (["--section", "peer"], "needs --peer, --peer-config and --peer-toolkit"),
        (["--peer=no.so", "--peer-config=.", "--peer-toolkit=."], "no.so: no such file"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    result = bench(COMMAND, *arguments)
    assert result.returncode != 0
    assert message in result.stderr
