"""memcheck, racecheck, initcheck and synccheck, on planted bugs and on sound kernels like them."""

import json
import re

import pytest
from harness import PROGRAMS, ROOT, line_of

SOURCE = PROGRAMS / "planted_bugs.cu"
ALONE = ["run", "--check", "all", "-c", 0]
CLEAN = "Checks: memcheck, racecheck, initcheck and synccheck found no error."
BUGS = {
    "memcheck": {
        "one_too_many": "out_of_bounds",
        "into_the_next": "out_of_bounds",
        "one_before": "out_of_bounds",
        "over_the_end": "out_of_bounds",
        "past_a_variable": "out_of_bounds",
        "past_malloc": "out_of_bounds",
        "past_shared": "shared_overrun",
        "next_array": "shared_overrun",
        "long_row": "shared_overrun",
        "after_free": "use_after_free",
    },
    "racecheck": {
        "no_barrier": "shared_race",
        "early_refill": "shared_race",
        "early_total": "shared_race",
        "no_syncwarp": "shared_race",
        "one_lane_tells": "shared_race",
        "late_update": "global_race",
        "narrow_atomic": "global_race",
        "narrow_fence": "global_race",
        "lost_update": "global_race",
        "one_store": "global_race",
        "in_place": "global_race",
        "short_wait": "unawaited_copy",
    },
    "initcheck": {"half_set": "unset_read", "unset_total": "unset_read"},
    "synccheck": {
        "skipped_barrier": "divergent_barrier",
        "two_barriers": "divergent_barrier",
        "absent_lane": "absent_lane",
    },
}
ONLY_IN_PTX = {"outside_mask": "bad_mask"}  # ptxas drops the mask.
ONLY_ON_HOPPER = {"early_tile": "unawaited_copy", "early_operand": "unawaited_copy"}
ONLY_IN_HOPPERS_PTX = {"early_sum": "unawaited_product"}  # ptxas adds the wait.
WAYS = [
    ["--code", "sass", "-c", 0],
    ["--code", "ptx", "-c", 0],
    ["--code", "sass", "--gpu", "h100"],
    ["--code", "ptx", "--gpu", "h100"],
]


@pytest.fixture
def program(nvcc):
    return nvcc(SOURCE, "-g", "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]")


def check(waystation, *arguments):
    waystation("run", "-o", "profile.json", *arguments, status=1)
    return json.loads((waystation.folder / "profile.json").read_text())


def name_of(profile, defect):
    return profile["kernels"][defect.get("kernel", 0)]["name"].split("(")[0]


def verdicts(profile):
    return {(name_of(profile, defect), defect["kind"]) for defect in profile["defects"]}


def lines_of(profile, defect):
    sites = profile["kernels"][defect.get("kernel", 0)]["sites"]
    actors = [defect[key] for key in ("access", "other") if key in defect]
    places = [sites[actor["site"]]["places"] for actor in actors]
    return {next(p["line"] for p in each if p["file"].endswith(SOURCE.name)) for each in places}


@pytest.mark.parametrize("way", WAYS)
def test_every_planted_bug_is_found_at_its_lines(waystation, program, way):
    profile = check(waystation, "--check", "all", *way, program, "bugs")
    expected = {pair for bugs in BUGS.values() for pair in bugs.items()}
    expected |= set(ONLY_ON_HOPPER.items() if "h100" in way else ())
    expected |= set(ONLY_IN_HOPPERS_PTX.items() if {"h100", "ptx"} <= set(way) else ())
    assert verdicts(profile) == expected | set(ONLY_IN_PTX.items() if "ptx" in way else ())
    lines = list(enumerate(SOURCE.read_text().splitlines(), 1))
    for defect in profile["defects"]:
        mark = f"// {name_of(profile, defect)}"
        assert lines_of(profile, defect) == {n for n, line in lines if line.endswith(mark)}, mark


@pytest.mark.parametrize("way", WAYS)
def test_sound_kernels_pass(waystation, program, way):
    assert CLEAN in waystation("run", "--check", "all", *way, program, "sound").stderr


def test_compute_sanitizer_finds_no_more_than_the_checks_do():
    """scripts/record-sanitizer.sh recorded its verdicts on an H200."""
    lines = (PROGRAMS / "planted_bugs.sanitizer.txt").read_text().splitlines()
    verdicts = {
        kernel: verdict for _, kernel, verdict in map(str.split, lines) if kernel != "sound"
    }
    assert verdicts.keys() == set().union(
        *BUGS.values(), ONLY_IN_PTX, ONLY_ON_HOPPER, ONLY_IN_HOPPERS_PTX
    )
    assert (list(verdicts.values()).count("found"), len(verdicts)) == (17, 31)


def test_all_has_visibility_and_lets_launches_overlap(waystation, nvcc):
    stale = waystation("run", "--check", "all", nvcc("message_passing.cu"), status=1).stderr
    assert "--check visibility found stale reads" in stale
    program = nvcc("device_launches.cu", "-rdc=true")
    assert waystation("run", "--check", "all", "-c", 100, program).stdout == "PASS\n"


def test_a_copy_sets_an_array_for_its_surface(waystation, nvcc):
    program = nvcc("surfaces.cu", "-Wno-deprecated-declarations")
    profile = check(waystation, "--check", "initcheck", "-c", 0, program)  # It ends in a fault.
    assert profile["kernels"]
    assert not profile.get("defects")


@pytest.mark.parametrize("name", ["memcheck", "initcheck", "synccheck"])
def test_a_check_finds_only_its_own(waystation, program, name):
    profile = check(waystation, "--check", name, "-c", 0, program, "bugs")
    assert profile["checks"] == [name]
    assert profile["launches"] == []
    assert verdicts(profile) == set(BUGS[name].items())


def test_a_finding_names_its_thread_and_its_buffer(waystation, program):
    options = ["-k", "one_too_many", "-o", "saved.json"]
    report = waystation(*ALONE, *options, program, "bugs", status=1).stderr
    origin = line_of(SOURCE, "// allocation")
    for text in (report, waystation("report", "saved.json").stdout):
        assert f"Out-of-bounds access at {line_of(SOURCE, '// one_too_many')}, in one_too" in text
        assert "4-byte store by thread (100,0,0) of block (0,0,0)" in text
        assert re.search(rf"out, of 400 bytes at 0x\w+, allocated at {origin}", text)
        assert "It is at offset 400" in text
        assert "found 1 error." in text


def test_kernels_that_are_not_chosen_still_set_memory(waystation, program):
    assert CLEAN in waystation(*ALONE, "-k", "half_set", program, "sound").stderr
    assert "none was checked" in waystation(*ALONE, "-k", "absent", program, "bugs").stderr


def test_repeats_are_folded_across_processes(waystation, program):
    twice = ["sh", "-c", '"$0" bugs; "$0" bugs', program]
    profile = check(waystation, "--check", "initcheck", "-k", "half_set", "-c", 0, *twice)
    assert [defect["count"] for defect in profile["defects"]] == [2 * 64]


def test_a_fault_is_traced_to_its_buffer(waystation, program):
    profile = check(waystation, "--check", "memcheck", "-c", 0, program, "fault")
    assert "illegal address" in profile["problems"][0]["message"]
    assert [(d["kind"], d["bytes"]) for d in profile["defects"]] == [("use_after_free", 128 << 20)]


def test_leaks_are_reported_on_request(waystation, program):
    assert CLEAN in waystation(*ALONE, program, "leak").stderr
    profile = check(waystation, "--leak-check", "full", program, "leak")
    leaks = [(d["kind"], d["bytes"], d["count"], d["origin"]) for d in profile["defects"]]
    assert leaks == [("leak", 512, 1, line_of(SOURCE, "// allocation"))]


def test_sarif_has_both_lines_within_the_repository(waystation, program):
    path = waystation.folder / "found.sarif"
    waystation(*ALONE, "-k", "no_barrier", "--sarif", path, program, "bugs", status=1, cwd=ROOT)
    (run,) = json.loads(path.read_text())["runs"]
    (result,) = run["results"]
    assert result["ruleId"] == "shared_race"
    assert "shared_race" in [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    places = [each["physicalLocation"] for each in result["locations"] + result["relatedLocations"]]
    assert {place["artifactLocation"]["uri"] for place in places} == {str(SOURCE.relative_to(ROOT))}
    first = int(line_of(SOURCE, "// no_barrier").split(":")[1])
    assert {place["region"]["startLine"] for place in places} == {first, first + 1}


def test_a_defect_that_names_no_site_is_refused(waystation, program):
    profile = check(waystation, "--check", "memcheck", "-c", 0, program, "fault")
    profile["defects"][0]["access"]["site"] = 10**6
    (waystation.folder / "edited.json").write_text(json.dumps(profile))
    assert "a defect names" in waystation("report", "edited.json", status=2).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --check memcheck,races true", "not 'races'"),
        ("run --check memcheck,visibility -c 0 true", "above 0"),
        ("run --sarif found.sarif true", "--sarif needs --check"),
        ("replay --check racecheck /dev/null", "racecheck needs a program"),
        ("sweep --with l2.ways=8,16 -c 0 true", "above 0"),
    ],
)
def test_mistaken_options(waystation, command, message):
    assert message in waystation(*command.split(), status=2).stderr
