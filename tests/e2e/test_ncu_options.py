"""Command lines that were written for ncu."""

import csv
import json
import re

import pytest

OUTSIDE = ""


@pytest.fixture
def program(nvcc):
    return nvcc("nvtx_ranges.cu")


def ranges_of(profile):
    ranges = [OUTSIDE] + [label["range"] for label in profile.get("labels", [])]
    return [ranges[launch.get("label", 0)] for launch in profile["launches"]]


@pytest.mark.parametrize(
    ("options", "ranges"),
    [
        ("--nvtx --nvtx-include outer/", ["outer / wide", "outer"]),
        ("--nvtx-include outer/wide/ --nvtx-include second", ["outer / wide", "second"]),
        ("--nvtx-include wide/outer/ --nvtx-include out", []),
        ("--nvtx-include wide,outer", ["outer / wide"]),
        ("--nvtx-include solver@registered/", ["registered"]),
        ("--nvtx-include outer/ --nvtx-exclude wide/", ["outer"]),
        ("--nvtx-exclude outer/ -s 1 -c 2", ["second", "registered"]),
        ("--nvtx-include [outer", ["outer / wide", "outer"]),
        ("--nvtx-include [wide", []),
        ("--nvtx-include outer]", ["outer"]),
        ("--nvtx-include outer/*/wide", ["outer / wide"]),
        ("--nvtx-include outer/+/wide", []),
        ("--nvtx-include [+/wide]", ["outer / wide"]),
        ("--nvtx-include regex:[rs]e.*d/", ["second", "registered"]),
        ("--nvtx-include regex:[ou[s-u]er]", ["outer"]),
        ("-k regex:^(?!noth)", []),
        ("-k regex:^(?!copy)\\w+ -c 1", [OUTSIDE]),
        ("--launch-skip-before-match 3 -s 1 -c 1", ["registered"]),
        ("--kernel-id :13::", ["outer"]),
        ("--kernel-id 1:7::2|3", ["outer / wide"]),
        ("--kernel-id ::nothing:2", ["outer / wide"]),
        ("--kernel-id :::3|5", ["outer", "registered"]),
        ("--kernel-id ::regex:^not: -c 1", [OUTSIDE]),
        ("--kernel-id ::other:2", []),
        ("--kernel-name-base mangled -k _Z7nothingv -c 1", [OUTSIDE]),
        ("--kernel-name-base demangled -k nothing() -c 1", [OUTSIDE]),
        ("--kernel-name-base demangled -k nothing", []),
        ("--profile-from-start off", ["registered", OUTSIDE]),
        ("--profile-from-start yes --set full --section Occupancy --import-source 1 -c 1", [""]),
    ],
)
def test_filters_choose_launches(waystation, program, options, ranges):
    assert ranges_of(waystation.profile(*options.split(), program)) == ranges


def test_a_summary_agrees_with_the_launches(waystation, program):
    options = ["--csv", "--metrics", "time", "--log-file", "stdout"]
    waystation("run", "-o", "saved", program)
    rows = csv.DictReader(waystation("run", "-i", "saved.ncu-rep", *options).stdout.splitlines())
    times = [float(row["Metric Value"]) for row in rows]
    summary = waystation("run", "--import", "saved", "--print-summary", "per-kernel", *options)
    (row,) = csv.DictReader(summary.stdout.splitlines())
    found = [float(row[key]) for key in ("Invocations", "Minimum", "Maximum", "Average")]
    assert found == pytest.approx([6, min(times), max(times), sum(times) / 6], abs=0.01)
    text = waystation("report", "--print-summary", "per-gpu", "saved").stdout
    assert "nothing() (1, 1, 1)x(1, 1, 1), 6 launches" in text


def test_a_summary_has_a_group_for_each_process(waystation, program):
    twice = ["sh", "-c", '"$0"; "$0"', program]
    rows = rows_of(waystation, "--print-summary", "per-kernel", "--metrics", "time", *twice)
    assert [(row["Process ID"], row["Invocations"]) for row in rows] == [("1", "6"), ("2", "6")]


def test_macros_name_the_profile(waystation, program):
    waystation("run", "-o", "at-%p-%q{RANK}-%%p-5%.json", program, env={"RANK": "3"})
    (path,) = waystation.folder.glob("at-*")
    assert re.fullmatch(r"at-\d+-3-%p-5%\.json", path.name)
    assert len(json.loads(path.read_text())["launches"]) == 6


def test_a_numbered_name_replaces_no_file(waystation, program):
    for _ in range(2):
        waystation("run", "-o", "run%i", program)
    assert sorted(path.name for path in waystation.folder.glob("run*")) == ["run1", "run2"]


def rows_of(waystation, *arguments):
    waystation("run", "--csv", "--log-file", "rows.csv", *arguments)
    return list(csv.DictReader((waystation.folder / "rows.csv").read_text().splitlines()))


def test_the_csv_has_the_columns_of_ncu(waystation, program):
    rows = rows_of(waystation, "--metrics", "time", "sh", "-c", '"$0"; "$0"', program)
    assert ",".join(rows[0]) == (
        "ID,Process ID,Process Name,Host Name,Kernel Name,Context,Stream,Block Size,Grid Size,"
        "Device,CC,Section Name,Metric Name,Metric Unit,Metric Value"
    )
    assert [row["Process ID"] for row in rows] == ["1"] * 6 + ["2"] * 6
    assert [row["Stream"] for row in rows[:4]] == ["7", "7", "13", "7"]
    assert {(row["Process Name"], row["Device"], row["CC"]) for row in rows} == {
        ("nvtx_ranges", "0", "8.9")
    }


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ("--set basic", ["GPU Speed Of Light Throughput", "Launch Statistics", "Occupancy"]),
        ("--section Occupancy,LaunchStats", ["Launch Statistics", "Occupancy"]),
        ("--section regex:^Occ --metrics time", ["Command line profiler metrics", "Occupancy"]),
        ("--section MemoryWorkloadAnalysis_Chart --section Nvlink", ["Memory Workload Analysis"]),
    ],
)
def test_sets_and_sections(waystation, program, options, titles):
    rows = rows_of(waystation, "-c", 1, *options.split(), program)
    assert list(dict.fromkeys(row["Section Name"] for row in rows)) == titles


def test_sections_are_printed_unless_only_saved(waystation, program):
    assert "Section: Occupancy" in waystation("run", "--set", "full", program).stderr
    assert "Section:" not in waystation("run", "--set", "full", "-o", "saved", program).stderr
    assert "Achieved Occupancy" in [
        row["Metric Name"] for row in rows_of(waystation, "-i", "saved")
    ]
    named = rows_of(waystation, "-i", "saved", "--print-metric-name", "name")
    assert all("__" in row["Metric Name"] for row in named)
    raw = rows_of(waystation, "-i", "saved", "--page", "raw")
    assert "sm__throughput.avg.pct_of_peak_sustained_elapsed" in raw[0]


def test_suffixes_follow_from_the_counters(waystation, nvcc):
    peak = ".pct_of_peak_sustained_elapsed"
    sectors, issue = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld", "smsp__issue_active.avg" + peak
    names = [f"{sectors}.{suffix}" for suffix in ("sum", "avg", "max", "sum.per_second")]
    names += ["time", "smsp__cycles_elapsed", "sm__cycles_elapsed.max", issue]
    names += ["sm__inst_executed.sum" + peak, "lts__t_sector_hit_rate", "l1tex__t_sector_hit_rate"]
    names += ["lts__t_sector_hit_rate.ratio"]
    [got] = waystation.metrics("-k", "combine", "--metrics", ",".join(names), nvcc("cli.cu"))
    total, seconds = got[f"{sectors}.sum"], got["gpu__time_duration.sum"] / 1e9
    assert got[f"{sectors}.avg"] == pytest.approx(total / 128, abs=0.01)
    assert got[f"{sectors}.avg"] <= got[f"{sectors}.max"] <= total
    assert got[f"{sectors}.sum.per_second"] == pytest.approx(total / seconds, rel=0.001)
    assert got["smsp__cycles_elapsed.min"] == got["sm__cycles_elapsed.max"]
    assert got["smsp__cycles_elapsed.sum"] == 512 * got["sm__cycles_elapsed.max"]
    assert got["sm__inst_executed.sum" + peak] == pytest.approx(got[issue], abs=0.011)
    ratio = got["lts__t_sector_hit_rate.ratio"]
    assert ratio == pytest.approx(got["lts__t_sector_hit_rate.pct"] / 100, abs=0.01)


def test_an_unknown_metric_beside_others_has_no_value(waystation, program):
    options = ["--csv", "-c", 1, "--metrics", "time,nvlrx__bytes.sum"]
    report = waystation("run", *options, program).stderr
    assert "warning: n/a is shown for unknown metric 'nvlrx__bytes.sum'" in report
    assert '"nvlrx__bytes.sum","","n/a"' in report
    refusal = waystation("diff", "--metrics", "dram__bytes.avg", "a", "b", status=2).stderr
    assert "use 'dram__bytes.sum' here" in refusal


def test_a_saved_profile_can_be_filtered(waystation, nvcc, program):
    waystation("run", "-o", "both", nvcc("cli.cu"))
    text = waystation("report", "-k", "combine", "-o", "one", "--html", "one.html", "both").stdout
    assert "combine(" in text
    assert "fill(" not in text
    assert len(json.loads((waystation.folder / "one").read_text())["launches"]) == 1
    assert "chose no launch" in waystation("report", "-k", "absent", "both", status=2).stderr
    waystation("run", "-o", "ranges", program)
    rows = rows_of(
        waystation, "-i", "ranges", "--metrics", "time", "--nvtx-include", "outer/", "-s1"
    )
    assert [row["Stream"] for row in rows] == ["13"]


def test_query_metrics(waystation):
    assert waystation("run", "--query-metrics").stdout == waystation("metrics").stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("--kernel-id 2::copy:1 true", "context 1"),
        ("--kernel-id ::copy true", "STREAM:[regex:]NAME:N"),
        ("--kernel-id :::( true", "not a regular expression"),
        ("--kernel-id ::copy:1 -k copy true", "both name a kernel"),
        ("--nvtx-include outer, true", "a range has no name"),
        ("--set nvlink true", "--list-sets"),
        ("--section Ocupancy true", "did you mean 'Occupancy'"),
        ("--metrics group:memory__chart true", "only regex: is supported"),
        ("--metrics dram__bytes_read.min true", "unknown metric"),
        ("--replay-mode range true", "takes kernel|application"),
        ("-o %q{NOT_SET_ANYWHERE} true", "no such variable"),
        ("--import saved true", "run no program"),
        ("--import saved -c 1", "only -k chooses"),
    ],
)
def test_what_is_missing_is_named(waystation, command, message):
    assert message in waystation("run", *command.split(), status=2).stderr
