"""Repeated launches take their counts from a twin, and only while they truly repeat."""

import json

import pytest
from harness import parse_csv

# So small an L2 that the data of `parts` does not all fit.
SMALL = ["--gpu", "h100", "--with", "sm.count=8", "--with", "l2.sets=3"]
# Refreshes make the times of such short launches scatter, so that they settle late.
CALM = ["--with", "dram.refresh_ns=0"]
EXACT = [
    "smsp__inst_executed.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_red.sum",
]
TIME, DRAM = "gpu__time_duration.sum", "dram__bytes.sum"
CHANGE = 30


@pytest.fixture
def run(waystation, nvcc):
    """Gives the program's output, its launches' metrics, and which launches were reused."""

    def run_case(case, *options):
        program = nvcc("loops.cu", arch="sm_90")
        layout = ["--csv", "--page", "raw", "--print-units", "base", "--log-file", "log.csv"]
        layout += ["--metrics", ",".join([*EXACT, TIME, DRAM])]
        result = waystation("run", *SMALL, *layout, "-fo", "saved.json", *options, program, case)
        launches = json.loads((waystation.folder / "saved.json").read_text())["launches"]
        metrics = parse_csv((waystation.folder / "log.csv").read_text())
        return result.stdout, metrics, [bool(launch.get("reused")) for launch in launches]

    return run_case


def total(launches, metric):
    return sum(launch[metric] for launch in launches)


def compare(run, case, *options, noise=CALM):
    """Returns which launches were reused."""
    options = (*noise, *options)
    answer, whole, reused_when_off = run(case, *options, "--reuse", "off")
    output, launches, reused = run(case, *options)
    assert output == answer
    assert not any(reused_when_off)
    for metric in EXACT:
        assert [each[metric] for each in launches] == [each[metric] for each in whole], metric
    assert total(launches, TIME) == pytest.approx(total(whole, TIME), rel=0.005)
    assert total(launches, DRAM) == pytest.approx(total(whole, DRAM), rel=0.01)
    # The last launch finds what the loop would have left in L2.
    assert launches[-1][DRAM] == pytest.approx(whole[-1][DRAM], rel=0.05, abs=4096)
    return reused


@pytest.mark.parametrize("case", ["steady", "steps", "parts", "stream", "last"])
def test_a_loop_that_repeats_is_mostly_reused(run, case):
    reused = compare(run, case)
    assert sum(reused) > len(reused) / 2


def test_times_that_scatter_are_not_taken_from_a_few_lucky_launches(run):
    compare(run, "parts", noise=[])
    compare(run, "steady", "--with", "l2.sets=2", noise=[])


def test_cold_launches_are_reused_too(run):
    assert any(compare(run, "steady", "--cache-control", "all"))


@pytest.mark.parametrize(
    ("case", "changed"),
    [("indexes", CHANGE + 1), ("hidden", 2 * CHANGE + 1), ("branches", 2 * CHANGE + 1)],
)
def test_a_launch_whose_data_steers_it_elsewhere_is_timed(run, case, changed):
    reused = compare(run, case)
    assert reused[changed - 2]
    assert not reused[changed]
    assert reused[-2]


@pytest.mark.parametrize("case", ["drifting", "prints"])
def test_what_never_repeats_or_has_effects_is_always_timed(run, case):
    assert not any(compare(run, case)[1::2])


def test_launches_that_overlap_are_timed(run):
    assert not any(compare(run, "overlap")[CHANGE + 2 :])


def test_threads_change_nothing(run):
    assert run("hidden", *CALM, "--threads", 1) == run("hidden", *CALM, "--threads", 3)


def test_the_report_says_how_many(waystation, nvcc, run):
    note = f"{sum(run('steady', *CALM)[2])} launches reused the counts of earlier ones"
    for form in [[], ["--csv"]]:
        assert (
            note
            in waystation(
                "run", *SMALL, *CALM, *form, nvcc("loops.cu", arch="sm_90"), "steady"
            ).stderr
        )
