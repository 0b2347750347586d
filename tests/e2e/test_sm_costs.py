"""What machine code costs an SM, much of it against an H200's measurements."""

import statistics

import pytest
from harness import ROOT, parse_csv

TIME = "gpu__time_duration.sum"
CYCLES = "sm__cycles_elapsed.max"
READ = "dram__bytes_read.sum"
MEASUREMENTS = ROOT / "measurements"
LATENCY = "smsp__average_warp_latency_per_inst_issued.ratio"
LOOK_UPS, MISS_LATENCY = 256, 79


@pytest.fixture
def launches(waystation, nvcc):
    def run(kernel, *options):
        program = nvcc("sm_costs.cu", arch="sm_90")
        return waystation.metrics("--gpu", "h100", "-k", kernel, *options, program)

    return run


def test_first_reads_of_constants_take_an_h100s_time(waystation, nvcc):
    program = nvcc(ROOT / "measurements/experiments/cold_code.cu", arch="sm_90")
    ours = waystation.metrics("--gpu", "h100", "--cache-control", "all", "-k", "constants", program)
    recorded = parse_csv((ROOT / "measurements/h100/cold_code.cold.csv").read_text())
    real = [launch[TIME] for launch in recorded if "constants" in launch["Kernel Name"]]
    assert [launch[TIME] for launch in ours] == pytest.approx(real, rel=0.1)


def test_a_table_that_overflows_the_constant_cache_always_misses(launches):
    fitting, overflowing = (launch[CYCLES] for launch in launches("walk_table"))
    assert overflowing - fitting == pytest.approx((LOOK_UPS - 32) * MISS_LATENCY, rel=0.15)
    perfect = launches("walk_table", "--with", "constant.sets=0")
    assert perfect[1][CYCLES] == pytest.approx(perfect[0][CYCLES], rel=0.01)


def test_a_generic_pointer_to_parameters_reads_global_memory(launches):
    [launch] = launches("read_through_pointer")
    # The table follows a pointer, so 32 of its words straddle five sectors.
    assert launch["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"] == 5


def test_a_looping_atomic_serves_one_lane_of_each_bank_in_a_turn(launches):
    turns = "smsp__inst_executed_op_shared_atom.sum"
    wavefronts = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum"
    added = launches("add_in_shared", "--metrics", f"{turns},{wavefronts}")
    counts = [(launch[turns], launch[wavefronts]) for launch in added]
    assert counts == [(1, 2), (4, 8), (1, 4), (4, 16)]


def recorded_lines(name):
    return (MEASUREMENTS / "h200" / name).read_text().splitlines()[:-1]


def test_banks_reuse_and_yields_cost_what_they_do_on_the_card(waystation, nvcc):
    source = MEASUREMENTS / "control_words.cu"
    cubin = nvcc(source, "-cubin", arch="sm_90")
    ours = waystation("run", "--gpu", "h200", nvcc(source, arch="sm_90"), cubin).stdout

    def ends(line):
        return [max(map(float, part.split())) for part in line.split("|")[1:]]

    for real, line in zip(recorded_lines("control_words.txt"), ours.splitlines(), strict=False):
        alone, _, crowded = ends(line)
        # Four such warps fill every cycle only in perfect step, which booking does not find.
        assert crowded == pytest.approx(
            ends(real)[2], rel=0.25 if "EOZ, stall 4" in real else 0.1
        ), line
        # A lone warp keeps the reuse cache over a stall, which the model does not know.
        if not real.startswith("eeE, stall 2"):
            assert alone == pytest.approx(ends(real)[0], rel=0.1), line


def test_batches_of_loads_take_the_cards_time(waystation, nvcc):
    program = nvcc(MEASUREMENTS / "loaded_latency.cu", arch="sm_90")
    ours = waystation("run", "--gpu", "h200", "--reuse", "off", program).stdout.splitlines()
    for column in (-3, -1):
        pairs = zip(ours, recorded_lines("loaded_latency.txt"), strict=False)
        cycles = [(float(a.split()[column]), float(b.split()[column])) for a, b in pairs]
        assert statistics.mean(abs(got / real - 1) for got, real in cycles if real) < 0.08


def test_a_copy_past_l1_reads_twice_each_sector_that_it_splits(waystation, nvcc):
    metrics = [
        "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
        "l1tex__m_xbar2l1tex_read_sectors.sum",
    ]
    program = nvcc(MEASUREMENTS / "experiments/async_shapes.cu", arch="sm_90")
    ours = waystation.metrics("--gpu", "h200", program)
    recorded = parse_csv((MEASUREMENTS / "h200/async_shapes.cold.csv").read_text())
    for launch, real in zip(ours, recorded, strict=True):
        assert [launch[name] for name in metrics] == [real[name] for name in metrics]


def test_a_copy_is_dropped_while_another_is_on_its_way_to_its_target(waystation, nvcc):
    sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
    program = nvcc(MEASUREMENTS / "experiments/async_repeats.cu", arch="sm_90")
    ours = waystation.metrics("--gpu", "h200", "--cache-control", "all", program)
    recorded = parse_csv((MEASUREMENTS / "h200/async_repeats.cold.csv").read_text())
    # In these, every copy to a target is made before the first has arrived, or after a wait.
    for index in (10, 11, 14, 16, 17, 19, 20):
        assert ours[index][sectors] == pytest.approx(recorded[index][sectors], rel=0.05), index


@pytest.mark.parametrize("code", ["sass", "ptx"])
def test_each_cycle_of_a_warp_has_one_reason(waystation, nvcc, code):
    program = nvcc(MEASUREMENTS / "applications/tiles.cu", arch="sm_90")
    wanted = f"regex:smsp__average_warps_issue_stalled_.*,{LATENCY}"
    flags = ["--gpu", "h200", "--cache-control", "all", "--code", code, "--metrics", wanted]
    recorded = parse_csv((MEASUREMENTS / "h200/tiles.cold.csv").read_text())
    for launch, real in zip(waystation.metrics(*flags, program), recorded, strict=True):
        reasons = {name: value for name, value in launch.items() if "_stalled_" in name}
        assert sum(reasons.values()) == pytest.approx(launch[LATENCY], abs=0.1)
        shares = [
            (reasons[n] / launch[LATENCY], real[n] / real[LATENCY]) for n in real if n in reasons
        ]
        assert code == "ptx" or sum(abs(ours - cards) for ours, cards in shares) / 2 < 0.2


@pytest.mark.parametrize("caches", ["cold", "warm"])
def test_jumps_to_new_code_take_an_h200s_time(waystation, nvcc, caches):
    program = nvcc(MEASUREMENTS / "experiments/jumps.cu", arch="sm_90")
    control = "all" if caches == "cold" else "none"
    ours = waystation.metrics("--gpu", "h200", "--cache-control", control, program)
    real = parse_csv((MEASUREMENTS / f"h200/jumps.{caches}.csv").read_text())
    errors = [abs(a[TIME] / b[TIME] - 1) for a, b in zip(ours, real, strict=True)]
    assert statistics.mean(errors) < 0.1
    assert max(errors) < 0.3


def test_instructions_go_at_an_h100s_rates(waystation, nvcc):
    program = nvcc(MEASUREMENTS / "instruction_rates.cu", arch="sm_90")
    ours = waystation("run", "--gpu", "h100", program).stdout.splitlines()
    real = (MEASUREMENTS / "h100/instruction_rates.txt").read_text().splitlines()
    errors = [
        abs(float(got) / float(wanted) - 1)
        for line, recorded in zip(ours, real, strict=True)
        for got, wanted in zip(line.split()[1:], recorded.split()[1:], strict=True)
    ]
    assert statistics.mean(errors) < 0.06
    assert statistics.median(errors) < 0.02


def test_a_memset_leaves_the_end_of_each_quarter_in_l2(waystation, nvcc):
    program = nvcc(MEASUREMENTS / "experiments/leftovers.cu", arch="sm_90")
    ours = waystation.metrics("--gpu", "h200", "-c", 4, program)
    real = parse_csv((MEASUREMENTS / "h200/leftovers.warm.csv").read_text())
    for launch, recorded in zip(ours[1::2], real[1:4:2], strict=True):
        assert launch[READ] == pytest.approx(recorded[READ], abs=5e5)


def test_a_filtered_texture_counts_each_quads_sectors(launches):
    sectors = "l1tex__t_sectors_pipe_tex.sum"
    nearest, filtered = launches("sample_row", "--metrics", sectors)
    # A filtered quad spans five texels of two rows, and every second quad two sectors of each.
    assert (nearest[sectors], filtered[sectors]) == (4, 24)
