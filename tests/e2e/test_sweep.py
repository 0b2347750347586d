"""`waystation sweep`: many GPUs, one table."""

import csv
import signal

import pytest
from terminal import Terminal

TIME = "gpu__time_duration.sum"


@pytest.fixture
def program(nvcc):
    return nvcc("cli.cu")


def rows_of(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def test_each_point_is_what_a_run_would_give(waystation, program):
    axes = ["--with", "sm.count=16,32", "--with", "dram.latency=700,1400"]
    rows = rows_of(waystation("sweep", "--csv", "-k", "combine", *axes, program))
    points = [(row["sm.count"], row["dram.latency"]) for row in rows]
    assert points == [("16", "700"), ("16", "1400"), ("32", "700"), ("32", "1400")]
    one = ["--with", "sm.count=16", "--with", "dram.latency=1400"]
    [launch] = waystation.metrics("-k", "combine", *one, program)
    assert float(rows[0][TIME]) < float(rows[1][TIME]) == launch[TIME]


def test_gpus_can_vary_and_the_table_can_go_to_a_file(waystation, program, tmp_path):
    options = ["--gpu", "rtx4090,h100", "--metrics", "time", "--log-file", "table"]
    assert waystation("sweep", *options, program).stdout == ""
    lines = [line.split()[:3] for line in (tmp_path / "table").read_text().splitlines()[1:]]
    assert lines == [
        [gpu, *k] for gpu in ("rtx4090", "h100") for k in (["fill", "3"], ["combine", "1"])
    ]


def test_points_run_at_the_same_time(waystation, tmp_path, program):
    meet = 'touch here.$$; until [ "$(ls here.* | wc -l)" = 2 ]; do sleep 0.1; done; "$0"'
    result = waystation(
        "sweep", "--csv", "-j2", "--with", "l2.ways=8,16", "sh", "-c", meet, program
    )
    assert len(rows_of(result)) == 4


def test_a_failed_point_loses_no_other_and_resuming_runs_only_it(waystation, program, tmp_path):
    counted = ["sh", "-c", 'echo >>runs; "$0"', program]
    sweep = ["sweep", "--csv", "-c1", "--resume", "kept", "--with", "sm.count=16,32,64", *counted]
    first = waystation(*sweep, env={"LEAST_SMS": "20"}, status=1)
    assert [bool(row[TIME]) for row in rows_of(first)] == [False, True, True]
    assert rows_of(first)[0]["Failure"].startswith("exit status 3; see kept/")
    assert "1 of 3 points have no result" in first.stderr

    second = rows_of(waystation(*sweep))
    assert (bool(second[0][TIME]), second[1:]) == (True, rows_of(first)[1:])
    assert (tmp_path / "runs").read_text() == "\n" * 4


def test_an_impossible_point_is_a_row_with_its_cause(waystation, program, tmp_path):
    sweep = ["sweep", "--csv", "-c1", "--with", "l2.ways=0,8", program]
    bad, good = rows_of(waystation(*sweep, status=1, env={"TMPDIR": str(tmp_path)}))
    assert ("l2.ways" in bad["Failure"], good["Failure"]) == (True, "")


def test_ctrl_c_keeps_the_points_that_ended(program, tmp_path):
    second_hangs = ["sh", "-c", '[ -e ran ] && exec "$0" endless; touch ran; "$0"', program]
    options = ["-j1", "--resume", "kept", "--with", "l2.ways=4,8,16"]
    with Terminal("sweep", *options, *second_hangs, cwd=tmp_path) as terminal:
        terminal.wait_for("1 of 3 points")
        shown = terminal.interrupt()
    assert terminal.status == 128 + signal.SIGINT
    assert "2 of 3 points have no result" in shown
    assert len(list(tmp_path.glob("kept/*.json"))) == 1
