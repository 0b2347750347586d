"""`sweep --executor slurm`, on the cluster that `make test-slurm` starts."""

import csv
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, TIMEOUT_SECONDS
from terminal import Terminal

pytestmark = pytest.mark.slurm
SLURM = ["--executor", "slurm"]
TWO_POINTS = ["--csv", "--with", "l2.ways=8,16"]
# The first attempt of task 1 stays, until it is dealt with.
STALLS = """echo $SLURM_ARRAY_TASK_ID >started.$SLURM_JOB_ID.$SLURM_RESTART_COUNT
if [ "$SLURM_ARRAY_TASK_ID" = 1 ] && mkdir stalled; then
    echo $$ ${SLURM_ARRAY_JOB_ID}_1 >stalled/job; exec sleep 600
fi; exec "$0\""""


@pytest.fixture(autouse=True)
def own_cluster():
    """These tests cancel jobs, so they keep off any other cluster."""
    assert "ClusterName=waystation" in Path(os.environ["SLURM_CONF"]).read_text()


@pytest.fixture
def program(nvcc):
    return nvcc("cli.cu")


def slurm(*command):
    return subprocess.check_output(command, text=True)


def wait_until(condition):
    end = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


def stalled_job(folder, has_ended):
    path = folder / "stalled/job"
    wait_until(lambda: has_ended() or (path.exists() and path.read_text()))
    return path.read_text().split()


def test_the_table_is_a_local_sweeps(waystation, tmp_path):
    folder = tmp_path / "it's 100%a odd"
    folder.mkdir()
    sweep = ["--with", "sm.count=16,32", "--with", "l2.ways=8,16", PROGRAMS / "swept.cu"]
    local = waystation("sweep", *sweep, input="100", cwd=folder).stdout
    result = waystation("sweep", *SLURM, *sweep, input="100", cwd=folder)
    assert result.stdout == local
    assert "0 of 4 points; job" in result.stderr
    assert not list(folder.iterdir())


def test_a_trace_and_a_point_kept_by_the_other_executor(waystation):
    sweep = ["--resume", "kept", *TWO_POINTS, ROOT / "examples/column.trace"]
    first = waystation("sweep", *SLURM, *sweep, input="")
    assert first.stdout == waystation("sweep", *sweep[2:], input="").stdout
    profiles = {path: path.stat().st_mtime_ns for path in waystation.folder.glob("kept/*.json")}
    for executor in ([], SLURM):
        again = waystation("sweep", *executor, *sweep, input="")
        assert (again.stdout, again.stderr) == (first.stdout, "")
    assert [path.stat().st_mtime_ns for path in profiles] == list(profiles.values()) != []


def test_options_reach_sbatch_and_a_failure_is_a_row(waystation, program):
    script = 'test "$SLURM_JOB_NAME $SLURM_CPUS_ON_NODE $SLURM_ARRAY_TASK_ID" = "a b 2 0" && "$0"'
    options = ["--sbatch", "--job-name='a b'", "--sbatch", "-c 2 --export=NONE"]
    result = waystation(
        "sweep", *SLURM, *options, *TWO_POINTS, "/bin/sh", "-c", script, program, input="", status=1
    )
    failures = [row["Failure"][:13] for row in csv.DictReader(result.stdout.splitlines())]
    assert failures == ["", "", "exit status 1"]
    refused = waystation(
        "sweep", *SLURM, "--sbatch=-p none", *TWO_POINTS, program, input="", status=2
    )
    assert "sbatch failed" in refused.stderr
    assert "invalid partition" in refused.stderr


@pytest.mark.parametrize("fate", ["requeued", "cancelled", "killed"])
def test_a_point_that_is_lost_runs_again(waystation, program, tmp_path, fate):
    command = ["sweep", *SLURM, *TWO_POINTS, "sh", "-c", STALLS, program]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(waystation, *command, input="")
        process, job = stalled_job(tmp_path, running.done)
        if fate == "killed":
            os.kill(int(process), signal.SIGKILL)
        else:
            slurm(*(["scancel"] if fate == "cancelled" else ["scontrol", "requeue"]), job)
        assert running.result().stdout == waystation("sweep", *TWO_POINTS, program).stdout
    assert len(list(tmp_path.glob("started.*"))) == 3
    assert len(list(tmp_path.glob("started.*.1"))) == (fate == "requeued")


def test_a_point_that_is_always_killed_fails(waystation):
    command = ["sweep", *SLURM, "--with", "l2.ways=8", "sh", "-c", "kill -KILL $$"]
    result = waystation(*command, input="", status=1)
    assert "its job ended early 2 times" in result.stdout
    assert "the point was killed" in result.stderr


def test_ctrl_c_cancels_and_the_sweep_resumes(program, tmp_path):
    command = ["sweep", *SLURM, "--resume", "kept", *TWO_POINTS, "sh", "-c", STALLS, program]
    with Terminal(*command, cwd=tmp_path) as terminal:
        terminal.wait_for("1 of 2 points")
        _, job = stalled_job(tmp_path, terminal.process.poll)
        assert "add --resume kept" in terminal.interrupt()
    assert terminal.status == 128 + signal.SIGINT
    assert job not in slurm("squeue", "--array")
    with Terminal(*command, cwd=tmp_path) as terminal:
        while terminal.read():
            pass
        assert terminal.process.wait() == 0
    assert len(list(tmp_path.glob("started.*"))) == 3
