"""`waystation diff` and its gate, between profiles and real files of ncu's."""

import pytest
from harness import EXAMPLES, ROOT, WORKLOADS, Waystation

STORES = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"
REAL = ROOT / "measurements/h100"


@pytest.fixture(scope="module")
def waystation(tmp_path_factory):
    """In a folder that has naive.json and tiled.json."""
    command = Waystation(tmp_path_factory.mktemp("diff"))
    for version in ("naive", "tiled"):
        kernel = [EXAMPLES / "transpose.ptx", f"transpose_{version}", "zeros:1MiB", "zeros:1MiB"]
        command("launch", "--grid=16,16", "--block=32,8", "-o", f"{version}.json", *kernel, 512)
    return command


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("tiled.json naive.json", 0),
        ("--fail-above time=5 tiled.json naive.json", 1),
        ("--fail-above time=5% naive.json tiled.json", 0),
        ("--fail-below time=5 naive.json tiled.json", 1),
        ("--fail-above standard=0 naive.json naive.json", 0),
        (f"--fail-above {STORES}=700 tiled.json naive.json", 0),
        (f"--fail-above {STORES}=699.9 tiled.json naive.json", 1),
        ("--fail-above tmie=5 tiled.json naive.json", 2),
        ("--fail-above time=5 tiled.json absent.json", 2),
    ],
)
def test_exit_status(waystation, arguments, status):
    output = waystation("diff", *arguments.split(), status=status).stdout
    assert ("FAILED" in output) == (status == 1)


def test_a_renamed_kernel_is_matched_and_its_lines_shown(waystation):
    output = waystation("diff", "naive.json", "tiled.json").stdout
    assert "Was transpose_naive" in output
    [stores] = [line.split() for line in output.splitlines() if STORES in line]
    assert stores[2:] == ["262,144", "32,768", "-87.5%"]
    assert "out[x * n + y + r] = value;" in output


def test_markdown_keeps_names_as_text(waystation):
    output = waystation("diff", "--markdown", "naive.json", "tiled.json").stdout
    assert "#### transpose_tiled(const float \\*, float \\*, int)" in output
    assert "| 262,144 | 32,768 | -87.5% |" in output


@pytest.mark.parametrize("layout", ["--page raw", "--page details"])
def test_a_profile_equals_its_own_csv(waystation, layout):
    waystation("report", "--csv", *layout.split(), "--log-file", "own.csv", "naive.json")
    gates = ["--fail-above", "standard=0", "--fail-below", "standard=0"]
    assert "No metric changed" in waystation("diff", *gates, "own.csv", "naive.json").stdout


def test_two_real_files(waystation):
    cold, warm = REAL / "pipeline.cold.csv", REAL / "pipeline.warm.csv"
    waystation("diff", "--fail-above", f"{STORES}=0", cold, warm)
    output = waystation("diff", "--fail-above", "dram__bytes_read=10", warm, cold, status=1).stdout
    assert "went from 105,816,832 to 134,225,664 (+26.8%; the limit is +10%)" in output
    errors = waystation("diff", "--fail-above", "launch__grid_size=0", warm, cold, status=2).stderr
    assert "lacks launch__grid_size" in errors


def test_the_model_against_a_real_card_on_either_side(waystation, nvcc):
    program = nvcc(WORKLOADS / "vadd.cu", arch="sm_90")
    waystation("run", "--gpu", "h100", "--cache-control", "all", "-o", "vadd.json", program)
    gate = ["--fail-above", f"{STORES}=0", "--fail-above", "dram__bytes_read=5"]
    for sides in (["vadd.json", REAL / "vadd.cold.csv"], [REAL / "vadd.cold.csv", "vadd.json"]):
        assert "Only in" not in waystation("diff", *gate, *sides).stdout
    assert "Fix:" not in waystation("report", "vadd.json").stdout
