"""Each piece of advice, on a kernel that has the fault and on its mended twin."""

import json
import re
import statistics
import sys

import pytest
from harness import PROGRAMS, ROOT, Waystation, line_of

sys.path.append(str(ROOT / "bench"))
import advice as bench

SOURCE = PROGRAMS / "advice.cu"
# By the twins' common name, which is also the comment on the line that is to be blamed.
TITLES = {
    "loads": "Uncoalesced loads",
    "stores": "Uncoalesced stores",
    "misaligned": "Misaligned access",
    "partial": "Partial-sector writes",
    "banks": "Shared-memory bank conflicts",
    "sets": "Cache set conflicts",
    "camping": "Traffic camped on one slice or controller",
    "tlb": "TLB thrashing",
    "atomics": "Contended atomics",
    "shared_atomics": "Contended shared-memory atomics",
    "latency": "Too few loads in flight",
    "local": "Local-memory traffic",
}
INHERITED = "Dirty lines inherited from an earlier kernel"


def screens(report):
    parts = re.split(r"^(\w+)\(.*\)$", report, flags=re.M)[1:]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def words(screen):
    return " ".join(screen.split())


def findings_by_kernel(report):
    """For each kernel, the place of each finding by its title."""
    return {
        kernel: dict(re.findall(r"^  \d\. (.*?) at (\S+)", screen, re.M))
        for kernel, screen in screens(report).items()
    }


@pytest.fixture(scope="module")
def advised(nvcc, tmp_path_factory):
    """The report, and the profile that it was made from."""
    options = ["--analyze", "--all-kernels", "--cache-control", "all", "-o", "saved.json"]
    waystation = Waystation(tmp_path_factory.mktemp("advice"))
    report = waystation("run", *options, nvcc(SOURCE)).stderr
    return report, (waystation.folder / "saved.json").read_text()


@pytest.fixture(scope="module")
def findings(advised):
    return findings_by_kernel(advised[0])


@pytest.fixture(scope="module")
def pairs(nvcc, tmp_path_factory):
    """The benchmark's outcomes on a GPU of few SMs, and each kernel's screen."""
    waystation = Waystation(tmp_path_factory.mktemp("pairs"))
    options = [
        "--all-kernels",
        "--with",
        "sm.count=8",
        "--cache-control",
        "all",
        "-o",
        "saved.json",
    ]
    outcomes, reports = [], ""
    for source, listed in bench.SOURCES.items():
        report = waystation("run", *options, nvcc(source)).stderr
        outcomes += bench.judge(waystation.folder / "saved.json", report, listed)
        reports += report
    return {outcome.kernel: outcome for outcome in outcomes}, screens(reports)


@pytest.mark.parametrize(("name", "title"), TITLES.items())
def test_the_fault_is_found_on_its_line_and_not_in_its_twin(findings, name, title):
    assert findings[f"{name}_faulty"].get(title) == line_of(SOURCE, f"// {name}")
    assert title not in findings[f"{name}_mended"]


def test_sectors_that_l1_serves_again_are_no_fault(findings):
    assert TITLES["misaligned"] not in findings["stencil"]
    assert TITLES["loads"] not in findings["narrow_block"]


def test_contended_atomics_are_not_also_called_camping(findings):
    assert TITLES["camping"] not in findings["atomics_faulty"]


def test_write_backs_are_charged_to_the_kernel_that_left_the_lines_dirty(waystation, nvcc):
    small_l2 = ["--with", "l2.set_function=hashed", "--with", "l2.sets=128"]
    report = waystation("run", *small_l2, "-o", "saved.json", nvcc(SOURCE), "dirty").stderr
    assert findings_by_kernel(report)["dirty_reader"][INHERITED] == line_of(SOURCE, "// reader")
    assert line_of(SOURCE, "// writer") in report.split(INHERITED)[1]
    reader_cost = re.search(rf"{line_of(SOURCE, '// reader')} +(\d+)%", report)[1]
    assert int(reader_cost) > 70
    writer = json.loads((waystation.folder / "saved.json").read_text())["kernels"][0]
    [store] = [site for site in writer["sites"] if "written_back_later_sectors" in site]
    assert store["sass"].startswith("STG")

    flushed = waystation("run", *small_l2, "--cache-control", "all", nvcc(SOURCE), "dirty")
    assert INHERITED not in flushed.stderr


def test_a_fix_is_not_one_that_the_code_has(advised):
    found = {kernel: words(screen) for kernel, screen in screens(advised[0]).items()}
    assert "pad each row" in found["banks_faulty"]
    assert TITLES["banks"] in found["padded_tile"]
    assert "pad each row" not in found["padded_tile"]
    assert "(float4)" in found["partial_faulty"]
    assert TITLES["partial"] in found["spaced_vectors"]
    assert "(float4)" not in found["spaced_vectors"]


@pytest.mark.parametrize(("is_mangled", "spelling"), [(False, "tl.trans"), (True, "cuda.shared")])
def test_a_fix_is_in_the_kernels_language(waystation, advised, is_mangled, spelling):
    profile = json.loads(advised[1].replace("advice.cu", "advice.py"))
    for kernel in profile["kernels"]:
        kernel["symbol"] = kernel["symbol"] if is_mangled else kernel["name"].split("(")[0]
    (waystation.folder / "python.json").write_text(json.dumps(profile))
    report = waystation("report", "--all-kernels", "python.json").stdout
    fixes = words(" ".join(re.findall(r"Fix: (.*?)\n\n", report, re.S)))
    assert spelling in fixes
    assert not re.search(r"cudaMalloc|float4|__sync|__shfl|#pragma|<<<", fixes)


def test_the_first_finding_leads_through_each_series(pairs):
    places = {faulty: pairs[0][faulty].place for faulty, _, _ in bench.SERIES}
    assert places.pop("product_patches")  # Tensor cores change the precision, so they come last.
    assert set(places.values()) == {1}, places


@pytest.mark.parametrize("name", bench.TWINS)
def test_each_pairs_fault_is_found(pairs, name):
    outcome = pairs[0][f"{name}_faulty"]
    assert outcome.place == 1 or (outcome.place and outcome.promised < 10)


def test_promised_savings_are_near_those_of_the_fixes(pairs):
    errors = [abs(outcome.promised - outcome.saved) for outcome in pairs[0].values()]
    assert statistics.median(errors) < bench.TOLERANCE / 2


def test_a_slow_kernel_is_never_called_done(pairs):
    for screen in pairs[1].values():
        reached = int(re.search(r"Roofline +<?(\d+)%", screen)[1])
        assert ("Nothing to fix" in screen) == (reached >= 60 and "Fix:" not in screen)
        assert re.search("Fix:|Nothing to fix|no known fault|too small to pay", words(screen))
