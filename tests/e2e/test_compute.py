"""The compute half: counts of lanes and operations, occupancy, and ncu's sections."""

import math
import re

import pytest
from harness import PROGRAMS, ROOT, WORKLOADS, Waystation, line_of, parse_csv

FLOPS = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum"
SMS = 8
SMALL_GPU = ["--with", f"sm.count={SMS}"]


def by_kernel(launches):
    return {launch["Kernel Name"].split("(")[0]: launch for launch in launches}


def blocks_of(launch):
    return math.prod(map(int, launch["Grid Size"].strip("()").split(",")))


@pytest.fixture(scope="module")
def launches(nvcc, tmp_path_factory):
    waystation = Waystation(tmp_path_factory.mktemp("compute"))
    series, pairs = (
        waystation.metrics(*SMALL_GPU, "--metrics", "all", nvcc(source))
        for source in ("advice_series.cu", "advice_pairs.cu")
    )
    return by_kernel(series + pairs)


def test_every_way_to_multiply_has_the_same_operations(launches):
    multiply_adds = 256 * 256 * 128
    for name in ("naive", "coalesced", "tiled", "columns", "patches"):
        assert launches[f"product_{name}"][FLOPS.format("ffma")] == multiply_adds
    tensor = launches["product_tensor"]
    assert tensor["sm__ops_path_tensor_src_tf32_dst_fp32.sum"] == 2 * multiply_adds
    assert tensor[FLOPS.format("ffma")] == 0
    assert tensor["sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active"] > 10


def test_lanes_that_a_guard_stops_do_no_arithmetic(launches):
    for name in ("divergent", "strided", "sequential"):
        launch = launches[f"sum_{name}"]
        assert launch[FLOPS.format("fadd")] == 255 * launch["launch__grid_size"]


# Each of their blocks does the same work at any scale.
@pytest.mark.parametrize("name", ["sgemm", "softmax"])
def test_lanes_and_operations_are_an_h200s(waystation, nvcc, name):
    recorded = parse_csv((ROOT / "measurements/h200/compute" / f"{name}.csv").read_text())
    counts = [metric for metric in recorded[0] if "thread_inst" in metric or "op_branch" in metric]
    program = nvcc(WORKLOADS / f"{name}.cu", arch="sm_90")
    launches = waystation.metrics("--gpu", "h200", "--metrics", ",".join(counts), program, 1 / 64)
    for ours, real in zip(launches, recorded, strict=True):
        scale = blocks_of(real) / blocks_of(ours)
        assert {key: scale * ours[key] for key in counts} == {key: real[key] for key in counts}


def test_doubles_are_told_from_floats(launches):
    steps = 32 * launches["literals_faulty"]["launch__thread_count"]
    assert launches["literals_faulty"][FLOPS.format("dfma")] == steps
    assert launches["literals_mended"][FLOPS.format("ffma")] == steps


def test_divergence(launches):
    lanes = "smsp__thread_inst_executed_per_inst_executed.ratio"
    divergent = "smsp__sass_branch_targets_threads_divergent.sum"
    faulty, mended = launches["branches_faulty"], launches["branches_mended"]
    assert faulty[divergent] == faulty["launch__thread_count"] / 32
    assert 16 < faulty[lanes] < 17
    assert (mended[divergent], mended[lanes]) == (0, 32)
    assert launches["small_blocks_faulty"][lanes] == 16


def test_occupancy_and_its_limiter(launches):
    capped = launches["unused_shared_faulty"]
    assert capped["launch__occupancy_limit_shared_mem"] == 1
    assert capped["launch__occupancy_limit_warps"] == 48
    for launch in launches.values():
        achieved = launch["sm__warps_active.avg.pct_of_peak_sustained_active"]
        assert 0 < achieved <= launch["sm__maximum_warps_per_active_cycle_pct"]


def test_an_sm_is_active_only_while_it_has_a_block(launches):
    one = launches["small_grid_faulty"]
    assert 0.5 < SMS * one["sm__cycles_active.avg"] / one["sm__cycles_elapsed.avg"] < 1


def test_stalls_are_shown_at_the_line_that_waits(waystation, nvcc):
    options = [*SMALL_GPU, "-k", "running_sum_faulty", "-o", "saved.json"]
    report = waystation("run", *options, nvcc("advice_everyday.cu")).stderr
    line = line_of(PROGRAMS / "advice_everyday.cu", "out[thread_index()] += in")
    assert re.search(r"Stalls +[\d.]+ cycles an instruction: long scoreboard", report)
    assert re.search(rf"Waiting at .*\n  {line} +\d+% +long scoreboard", report)
    listing = waystation("report", "--page", "source", "saved.json").stdout
    assert re.search(r"long scoreboard \d+% .*out\[thread_index\(\)\] \+= in", listing)


def test_no_unit_passes_its_peak(launches):
    for launch in launches.values():
        assert all(value <= 100 for name, value in launch.items() if "pct_of_peak" in name)


def test_lanes_are_the_same_on_threads_and_estimated_from_ptx(waystation, nvcc, launches):
    options = [*SMALL_GPU, "--metrics", "regex:thread_inst_executed", "-k", "regex:branches_f"]
    [threaded] = waystation.metrics(*options, "--threads", 2, nvcc("advice_pairs.cu"))
    [ptx] = waystation.metrics(*options, "--code", "ptx", nvcc("advice_pairs.cu"))
    for name in ("smsp__thread_inst_executed.sum", FLOPS.format("ffma")):
        assert threaded[name] == launches["branches_faulty"][name]
        assert ptx[name] == pytest.approx(threaded[name], rel=0.2)


def test_the_details_page_has_ncus_sections_and_then_the_report(waystation, nvcc):
    options = [*SMALL_GPU, "--page", "details", "-k", "unused_shared_faulty"]
    page = waystation("run", *options, nvcc("advice_pairs.cu")).stderr
    sections = re.findall(r"Section: (.*)", page)
    assert sections[0] == "GPU Speed Of Light Throughput"
    assert {"Occupancy", "Launch Statistics", "Warp State Statistics"} <= set(sections)
    assert re.search(r"Block Limit Shared Mem +block +1\n", page)
    assert re.search(
        r"Occupancy +\d% achieved, of 2% in theory, limited by shared memory; 16.00 w", page
    )
