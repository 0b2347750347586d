"""`waystation run` on a whole program: its streams, its report, and the ways that it can end."""

import re
import shutil
import signal

import pytest
from harness import PROGRAMS, ROOT, line_of
from terminal import Terminal

SOURCE = PROGRAMS / "cli.cu"
COUNT = 4096  # As in the program.
WARPS, SECTORS = COUNT // 32, COUNT // 8


@pytest.fixture
def program(nvcc):
    return nvcc(SOURCE)


def row(text, label):
    """The cells that follow the label, in the last row of a table that starts with it."""
    lines = [line.strip() for line in text.splitlines() if line.strip().startswith(label + " ")]
    return re.split(r"\s{2,}", lines[-1])[1:]


def test_the_program_keeps_its_arguments_streams_and_status(waystation, program):
    result = waystation("run", program, "echo", "--help", "a b", input="typed", status=7)
    assert result.stdout == "1\n--help\na b\ntyped"
    assert "Limited by" in result.stderr


def test_the_default_report(waystation, program):
    report = waystation("run", program).stderr
    overview, fill, combine = re.split(r"^\w+\(.*\)$", report, flags=re.M)
    assert "4 launches of 2 kernels" in overview
    assert "in 3 launches" in fill
    assert row(fill, "L1 stores")[:2] == [f"{3 * WARPS}", f"{3 * SECTORS:,}"]
    assert "16.4 kB before, 32.8 kB left after" in combine
    assert row(combine, "L1 loads")[:2] == [f"{3 * WARPS}", f"{2 * SECTORS + COUNT:,}"]
    assert row(combine, "DRAM writes")[0] == "0"
    assert max(map(len, report.splitlines()[1:])) <= 120


def test_buffers_are_named_by_parameter_or_variable(waystation, program):
    report = waystation("run", program).stderr
    assert row(report, "sparse")[:3] == ["131.1 kB", f"{COUNT:,}", f"{SECTORS}"]
    assert row(report, "dense")[:5] == ["16.4 kB", f"{SECTORS}", f"{SECTORS}", "0.0%", "100.0%"]
    assert row(report, "table")[0] == "512 B"


def test_an_inlined_line_is_shown_with_its_call(waystation, program):
    report = waystation("run", "-k", "combine", program).stderr
    load, call = line_of(SOURCE, "The inlined load."), line_of(SOURCE, "The sparse call.")
    assert re.search(rf"{load} +\S+ +{COUNT:,} +{SECTORS} +return from.*\n +from {call}", report)
    assert f"Uncoalesced loads at {load}" in report


def test_annotated_source_charges_calls_and_toolkit_code_to_their_lines(waystation, program):
    listing = waystation("run", "--page", "source", program).stderr

    def sectors(comment):
        heading = [line for line in listing.splitlines() if "Sectors" in line][-1]
        line = [line for line in listing.splitlines() if line.endswith(comment)][-1]
        return line[: heading.index("Sectors") + len("Sectors")].split()[-1]

    assert sectors("The inlined load.") == f"{SECTORS + COUNT:,}"
    assert sectors("The dense call.") == sectors("The toolkit's load.") == f"{SECTORS}"
    assert sectors("The sparse call.") == f"{COUNT:,}"


def test_annotated_ptx_has_a_row_for_each_instruction(waystation, program):
    listing = waystation("run", "--code", "ptx", "--page", "ptx", "-k", "combine", program).stderr
    loads = [line.split() for line in listing.splitlines() if "ld.global" in line]
    assert [f"{COUNT:,}" in cells for cells in loads] == [False, True, False]


def test_callgrind_export_adds_up(waystation, program, tmp_path):
    waystation("run", "--callgrind", "callgrind.out", program)
    text = (tmp_path / "callgrind.out").read_text()
    events = re.search(r"^events: (.*)", text, re.M)[1].split()
    totals = dict(zip(events, map(int, text.split("totals:")[1].split()), strict=True))
    costs = [line.split() for line in text.splitlines() if line.startswith("0x")]
    column = 2 + events.index("global_load_sectors")
    loads = sorted((int(cells[column]), cells[1]) for cells in costs if len(cells) > column)
    assert sum(count for count, _ in loads) == totals["global_load_sectors"] == 2 * SECTORS + COUNT
    assert f"cli.cu:{loads[-1][1]}" == line_of(SOURCE, "The inlined load.")
    assert f"fl={SOURCE}\nfn=combine(" in text


def test_csv_has_the_layout_of_ncu(waystation, program):
    real = (ROOT / "measurements/h100/vadd.cold.csv").read_text().splitlines()
    names = ",".join(name for name in real[0].replace('"', "").split(",") if "__" in name)
    options = ["--csv", "--page", "raw", "--print-units", "base", "--metrics", names]
    options += ["--clock-control", "none", "--target-processes", "all", "-f"]
    output = waystation("run", *options, "--log-file", "stdout", program).stdout.splitlines()
    # The recording keeps only four of the eleven columns that name a launch.
    assert output[0] == "1"
    assert [row.split(",")[11:] for row in output[1:3]] == [row.split(",")[4:] for row in real[:2]]
    assert output[3].startswith(
        '"0","1","cli","127.0.0.1","fill(float *)","1","7","(128, 1, 1)","(32, 1, 1)","0","8.9",'
    )


def test_cache_control_decides_what_a_kernel_finds_in_l2(waystation, program):
    kept, flushed = (
        waystation.metrics("--cache-control", control, program)[-1]["dram__bytes_read.sum"]
        for control in ("none", "all")
    )
    assert flushed - kept == 4 * COUNT


def test_skipped_launches_still_run_and_the_report_says_so(waystation, program):
    result = waystation("run", "-k", "combine", program)
    assert result.stdout == "1\n"
    assert "3 skipped launches ran without the model" in result.stderr
    assert "did you mean 'combine'?" in waystation("run", "-k", "combin", program).stderr


def test_only_the_longest_of_many_kernels_get_a_screen(waystation, program):
    assert waystation("run", program, "many").stderr.count("\n  Time ") == 12
    assert waystation("run", "--all-kernels", program, "many").stderr.count("\n  Time ") == 16


def test_two_runs_are_identical_at_any_thread_count(waystation, program, tmp_path):
    def run(threads):
        report = waystation("run", "--threads", threads, "-o", "saved.json", program).stderr
        return report, (tmp_path / "saved.json").read_bytes()

    assert run(1) == run(1) == run(3)


def test_a_saved_profile_gives_the_same_pages(waystation, program):
    for page in ("raw", "source", "ptx"):
        live = waystation("run", "--page", page, "-o", "saved.json", program).stderr
        assert waystation("report", "--page", page, "saved.json").stdout == live


def test_the_processes_of_a_script_share_one_report(waystation, program):
    assert len(waystation.metrics("sh", "-c", '"$0" && "$0"', program)) == 8


def test_the_users_tunables_have_the_last_word(waystation, program):
    own = "glibc.malloc.hugetlb=0"
    script = ["sh", "-c", '"$0" >/dev/null && echo "$GLIBC_TUNABLES"', program]
    shown = waystation("run", *script, env={"GLIBC_TUNABLES": own}).stdout
    assert shown == f"glibc.malloc.hugetlb=1:{own}\n"


def test_a_crash_keeps_the_kernels_before_it(waystation, program):
    report = waystation(
        "run", "-o", "half.json", program, "abort", status=128 + signal.SIGABRT
    ).stderr
    assert "ended by signal 6" in report
    assert "in 3 launches" in report
    waystation("diff", "--fail-above", "time=5", "half.json", "half.json", status=2)


def test_counts_that_cannot_be_recorded_fail_the_run(waystation, program):
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 1; "$0"; true', program]
    assert "cannot record the run's counts" in waystation("run", *limited, status=1).stderr


def test_a_fault_that_the_program_ignores_fails_the_run(waystation, program):
    report = waystation("run", "-o", "saved.json", program, "wild", status=1).stderr
    message, repeated = [line for line in report.splitlines() if "illegal address" in line]
    assert repeated == message.replace("waystation:", "Failed:")
    assert "kernel combine" in message
    assert line_of(SOURCE, "result[i] = sum") in message
    assert "faulted before its end" in report
    assert "illegal address" in waystation("report", "saved.json").stderr
    waystation("diff", "--fail-above", "time=5", "saved.json", "saved.json", status=2)


def test_a_program_that_cannot_start_or_has_no_kernels(waystation, tmp_path):
    assert "cannot run absent" in waystation("run", "absent", status=127).stderr
    (tmp_path / "notes").touch()
    assert "Permission denied" in waystation("run", "notes", status=126).stderr
    assert "no kernel was launched" in waystation("run", "true").stderr


def test_a_cu_file_is_compiled_first(waystation, tmp_path):
    source = tmp_path / "mes noyaux/créé.cu"
    source.parent.mkdir()
    text = "__global__ void k(int *out) {\n\tout[threadIdx.x] = STEP;\n}\n"
    text += "int main() { int *p; cudaMalloc(&p, 128); k<<<1, 32>>>(p); return STEP; }"
    source.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    flags = ["--nvcc-flags", "'-DSTEP=2 + 3'"]
    result = waystation("run", *flags, source, status=5, env={"TMPDIR": str(scratch)})
    lines_table = result.stderr.partition("Waiting at")[0]
    assert row(lines_table, "créé.cu:2")[-1] == "out[threadIdx.x] = STEP;"
    assert (list(scratch.iterdir()), list(source.parent.iterdir())) == ([], [source])


def test_a_cu_file_that_does_not_compile(waystation, tmp_path):
    (tmp_path / "bad.cu").write_text("#error unfinished\n")
    errors = waystation("run", "bad.cu", status=2).stderr
    assert "unfinished" in errors
    assert errors.endswith("waystation: nvcc could not build bad.cu\n")


def test_a_program_in_the_current_folder_needs_no_slash(waystation, program, tmp_path):
    shutil.copy(program, tmp_path / "my app")
    assert waystation("run", "my app").stdout == "1\n"


@pytest.mark.parametrize("mode", ["endless", "relentless"])
def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_report(program, mode):
    with Terminal("run", program, mode) as terminal:
        terminal.wait_for(" M instructions")
        shown = terminal.interrupt()
    assert terminal.status == 128 + signal.SIGINT
    assert "Limited by" in shown.split("fill(float *)")[1]
