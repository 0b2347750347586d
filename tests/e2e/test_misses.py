"""--analyze: the causes of misses, and who evicted whose lines."""

import re
from collections import Counter
from typing import Any

import pytest
from harness import Argument, Compiler, Waystation

CAUSES = ["cold", "capacity", "conflict"]
# 36 slices of 4 sets and 16 ways hold 2,304 lines. L1 holds 1,024.
SMALL_L2 = ["--with", "l2.set_function=hashed", "--with", "l2.sets=4"]


def revisit(nvcc: Compiler, table_lines: int, stream_lines: int) -> list[Argument]:
    table, stream = (f"zeros:{128 * max(lines, 1)}" for lines in (table_lines, stream_lines))
    launch = ["--analyze", "--grid", "1", "--block", "32", nvcc("working_sets.cu", "-ptx")]
    return [*launch, table, table_lines, stream, stream_lines, "zeros:4"]


def causes(launch: Any, cache: str) -> list[int]:
    """In lines: each of these loads takes all four sectors."""
    return [launch["counts"].get(f"{cache}_{cause}_misses", 0) / 4 for cause in CAUSES]


@pytest.mark.parametrize(
    ("table", "stream", "l1", "l2"),
    [
        (64, 0, [64, 0, 0], [64, 0, 0]),
        (64, 1500, [1564, 64, 0], [1564, 0, 0]),
        (64, 8000, [8064, 64, 0], [8064, 64, 0]),
    ],
)
def test_cold_and_capacity_misses(
    waystation: Waystation, nvcc: Compiler, table: int, stream: int, l1: list[int], l2: list[int]
) -> None:
    small = SMALL_L2 if stream > 2304 else []
    profile = waystation.profile(*small, *revisit(nvcc, table, stream), subcommand="launch")
    (launch,) = profile["launches"]
    assert (causes(launch, "l1"), causes(launch, "l2")) == (l1, l2)


@pytest.mark.parametrize(
    ("options", "cache", "expected"),
    [
        (["--before", "l1-set-loads:3"], "l1", [4, 0, 0]),
        (["--before", "l1-set-loads:4"], "l1", [5, 0, 1]),
        (["--before", "fence"], "l1", [2, 0, 0]),
        (["--bypass-l1", "--before", "l2-set-loads:15"], "l2", [16, 0, 0]),
        (["--bypass-l1", "--before", "l2-set-loads:16"], "l2", [17, 0, 1]),
    ],
)
def test_a_full_set_makes_a_conflict_miss(
    waystation: Waystation, options: list[str], cache: str, expected: list[int]
) -> None:
    options = ["--html", "page.html", "--before", "load", *options]
    (launch,) = waystation.profile(*options, subcommand="explain")["launches"]
    assert causes(launch, cache) == expected


@pytest.mark.parametrize("gpu", [["rtx4090", *SMALL_L2], ["h100", "--with", "l2.ways=2"]])
def test_every_miss_has_one_cause(waystation: Waystation, nvcc: Compiler, gpu: list[str]) -> None:
    options = ["--gpu", *gpu, "--repeat", 2, *revisit(nvcc, 900, 1300)]
    for launch in waystation.profile(*options, subcommand="launch")["launches"]:
        counts = Counter(launch["counts"])
        assert (
            4 * sum(causes(launch, "l1"))
            == counts["global_load_sectors"] - counts["global_load_hits"]
        )
        assert 4 * sum(causes(launch, "l2")) == counts["l2_read_sectors"] - counts["l2_read_hits"]


def test_the_report_says_who_evicted_whom(waystation: Waystation, nvcc: Compiler) -> None:
    result = waystation("launch", *SMALL_L2, *revisit(nvcc, 64, 8000))
    report = result.stdout + result.stderr
    assert re.search(r"^  table +256 +256 +0 +256 +256 +0$", report, re.MULTILINE)
    for cache in ("L1", "L2"):
        assert re.search(rf"^  {cache} +stream +table +64$", report, re.MULTILINE)
        assert re.search(rf"^  {cache} +table +stream +\d+$", report, re.MULTILINE)


def test_nothing_is_said_of_evictions_that_cost_nothing(
    waystation: Waystation, nvcc: Compiler
) -> None:
    result = waystation("launch", *revisit(nvcc, 0, 4000))
    assert "Sectors missed by loads" in result.stdout + result.stderr
    assert "Evicted lines of" not in result.stdout + result.stderr
