"""`waystation sweep`: many GPUs, one table."""

import csv
import os
import shutil
import signal
import socket
import time

import pytest
from harness import PROGRAMS, ROOT
from terminal import Terminal

TIME = "gpu__time_duration.sum"
READ = "dram__bytes_read.sum"
BLOCK_BYTES = 2048  # What each block of swept.cu reads, before Hopper.
TWO_POINTS = ["sweep", "--csv", "-j2", "--with", "l2.ways=8,16"]


@pytest.fixture
def program(nvcc):
    return nvcc("cli.cu")


@pytest.fixture
def swept(nvcc):
    return nvcc("swept.cu")


def rows_of(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def blocks_of(result):
    return [int(row[READ]) / BLOCK_BYTES for row in rows_of(result)]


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


def test_a_trace_is_swept_and_again_when_it_changes(waystation, tmp_path):
    text = (ROOT / "examples/column.trace").read_text()
    (tmp_path / "trace").write_text(text)
    sweep = ["sweep", "--csv", "--resume", "kept", "--with", "dram.latency=700,1400"]
    rows = rows_of(waystation(*sweep, "trace"))
    [launch] = waystation.metrics("--with", "dram.latency=1400", "trace", subcommand="replay")
    assert float(rows[0][TIME]) < float(rows[1][TIME]) == launch[TIME]
    assert rows_of(waystation(*sweep, "--format", "plain", "-", input=text)) == rows
    (tmp_path / "trace").write_text(text + "jump\n")
    assert "trace:12" in waystation(*sweep, "trace", status=1).stderr


def test_slurm_that_is_missing_or_not_chosen(waystation, program, tmp_path):
    result = waystation(
        *TWO_POINTS, "--executor", "slurm", program, env={"PATH": ""}, input="", status=2
    )
    assert "cannot run sbatch" in result.stderr
    assert not list(tmp_path.iterdir())
    assert "goes with" in waystation(*TWO_POINTS, "--sbatch", "-t1", program, status=2).stderr


def test_points_run_at_the_same_time(waystation, tmp_path, program):
    meet = 'touch here.$$; until [ "$(ls here.* | wc -l)" = 2 ]; do sleep 0.1; done; "$0"'
    result = waystation(
        "sweep", "--csv", "-j2", "--with", "l2.ways=8,16", "sh", "-c", meet, program
    )
    assert len(rows_of(result)) == 4


def test_a_failed_point_loses_no_other_and_resuming_runs_only_it(waystation, program, tmp_path):
    counted = ["sh", "-c", 'echo >>runs; [ -e mended ] || export LEAST_SMS=20; "$0"', program]
    sweep = ["sweep", "--csv", "-c1", "--resume", "kept", "--with", "sm.count=16,32,64", *counted]
    first = waystation(*sweep, status=1)
    assert [bool(row[TIME]) for row in rows_of(first)] == [False, True, True]
    assert rows_of(first)[0]["Failure"].startswith("exit status 3; see kept/")
    assert "1 of 3 points have no result" in first.stderr

    (tmp_path / "mended").touch()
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


def test_a_program_that_ends_well_when_stopped_has_no_result(program, tmp_path):
    polite = 'trap "exit 0" INT TERM; "$0"; touch ready; while sleep 0.05; do :; done'
    with Terminal(*TWO_POINTS, "--resume", "kept", "sh", "-c", polite, program, cwd=tmp_path) as t:
        while not (tmp_path / "ready").exists() and t.process.poll() is None:
            time.sleep(0.02)
        assert "2 of 2 points have no result" in t.interrupt()


def test_a_source_is_built_for_each_gpu_and_again_when_a_header_changes(waystation, tmp_path):
    (tmp_path / "main.cu").write_text(f'#include "stride.inc"\n#include "{PROGRAMS}/swept.cu"\n')
    (tmp_path / "stride.inc").write_text("#define STRIDE 1\n")
    sweep = ["sweep", "--csv", "--resume", "kept", "--gpu"]
    assert blocks_of(waystation(*sweep, "rtx4090,h100", "main.cu", input="")) == [1, 0.5]

    kept = waystation(*sweep, "h100", "--log-file", "stride.inc", "main.cu", input="", status=2)
    assert (blocks_of(kept), "has changed" in kept.stderr) == ([0.5], False)
    assert (tmp_path / "stride.inc").read_text() == "#define STRIDE 1\n"

    (tmp_path / "stride.inc").write_text("#define STRIDE 8\n")
    changed = waystation(*sweep, "h100", "main.cu", input="")
    assert (blocks_of(changed), "stride.inc has changed" in changed.stderr) == ([4], True)


def test_every_point_gets_all_of_standard_input(waystation, swept, tmp_path):
    last_line = [*TWO_POINTS, "sh", "-c", 'wc -l | "$0"', swept]
    text = ("x" * 9999 + "\n") * 50
    assert blocks_of(waystation(*last_line, input=text)) == [50, 50]

    (tmp_path / "input").write_text(text)
    with (tmp_path / "input").open() as file:
        file.seek(10000)
        assert blocks_of(waystation(*last_line, stdin=file)) == [49, 49]

    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"3\n")
        assert blocks_of(waystation(*TWO_POINTS, swept, stdin=theirs)) == [3, 3]


@pytest.mark.parametrize("reads", [True, False])
def test_a_program_that_reads_a_terminal_gets_a_warning(program, swept, tmp_path, reads):
    with Terminal(*TWO_POINTS, swept if reads else program, cwd=tmp_path) as terminal:
        terminal.wait_for("Kernel Name")
    assert (b"reads standard input" in terminal.shown) == reads


def test_input_that_no_point_reads_is_neither_awaited_nor_taken(waystation, program):
    reader, writer = os.pipe()
    os.write(writer, b"for the next command")
    waystation(*TWO_POINTS, program, stdin=reader)
    os.close(writer)
    assert os.read(reader, 100) == b"for the next command"
    os.close(reader)


@pytest.mark.parametrize("change", ["nothing", "input", "variable", "data", "new file", "program"])
def test_a_point_is_used_again_only_if_nothing_changed(waystation, swept, tmp_path, change):
    script = 'echo >>runs; { cat - data extra; echo "$SIZE"; echo 1; } | sort -rn | inner'
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/outer").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "bin/outer").chmod(0o755)
    shutil.copy(swept, tmp_path / "bin/inner")
    (tmp_path / "data").write_text("1\n")
    options = {"input": "", "env": {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}}
    sweep = [*TWO_POINTS, "--resume", "kept", "outer"]
    assert blocks_of(waystation(*sweep, **options)) == [1, 1]

    options["env"]["SSH_TTY"] = "another"
    if change == "input":
        options["input"] = "2\n"
    elif change == "variable":
        options["env"]["SIZE"] = "2"
    elif change == "program":
        (tmp_path / "bin/inner").write_text(f"#!/bin/sh\necho 2 | {swept}\n")
    elif change != "nothing":
        (tmp_path / ("data" if change == "data" else "extra")).write_text("2\n")
    runs = 1 if change == "nothing" else 2
    assert blocks_of(waystation(*sweep, **options)) == [runs, runs]
    assert (tmp_path / "runs").read_text() == "\n\n" * runs


@pytest.mark.parametrize(
    "script",
    [
        'cat given >made; sleep 0.3; echo >>made; wc -l <made | "$0"',
        'mkdir made || exit; sleep 0.3; rmdir made; echo 2 | "$0"',
        # Both read before either writes.
        'old=$(cat given); : >given; sleep 0.3; echo "$old" >given; echo 2 | "$0"',
        # Each holds the file that the other wants next.
        "if mkfifo first; then a=x b=y; else a=y b=x; fi; echo >$a; sleep 0.3; echo >$b; "
        'echo >>$a; sleep 0.1; wc -l <$a | "$0"',
    ],
)
def test_points_that_write_files_do_not_disturb_each_other(waystation, swept, tmp_path, script):
    (tmp_path / "given").write_text("one line\n")
    assert blocks_of(waystation(*TWO_POINTS, "sh", "-c", script, swept)) == [2, 2]


@pytest.mark.parametrize("script", ['"$0" bad', '"$0" bad 2>/dev/null'])
def test_a_warning_is_shown_once_and_marks_its_rows(waystation, swept, script):
    result = waystation(*TWO_POINTS, "sh", "-c", script, swept, input="")
    [warning] = result.stderr.splitlines()
    assert warning.startswith("waystation: warning: ")
    assert [row["Failure"] in warning and row["Failure"] != "" for row in rows_of(result)] == [1, 1]


def test_the_table_can_go_to_either_stream(waystation, program, tmp_path):
    assert len(rows_of(waystation(*TWO_POINTS, "--log-file", "stdout", program))) == 4
    assert "Kernel Name" in waystation(*TWO_POINTS, "--log-file", "stderr", program).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("arguments", ["mine", "cat mine", "--gpu h100,./mine true"])
def test_the_table_replaces_no_input(waystation, tmp_path, arguments):
    (tmp_path / "mine").write_text("base = h100\n")
    result = waystation(*TWO_POINTS, "--log-file", "mine", *arguments.split(), status=2)
    assert "would replace it" in result.stderr
    assert (tmp_path / "mine").read_text() == "base = h100\n"
