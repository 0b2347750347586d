"""waystation explain, and that the events behind it stay in step with the model.

No test here knows a latency: times are compared with each other, or with a kernel's own clock.
"""

import csv
import itertools
import re
from pathlib import Path
from typing import Any

import pytest
from harness import CASES, EXAMPLES, PROGRAMS, Argument, Compiler, Waystation, line_of

SOURCE = PROGRAMS / "journeys.cu"
GPUS = ["rtx4090", "h100"]
TO_DRAM = ["l1", "tlb", "exit", "crossbar", "l2", "dram_read", "return"]
TO_L2 = ["l1", "tlb", "exit", "crossbar", "l2", "return"]


@pytest.fixture(scope="module")
def program(nvcc: Compiler) -> Path:
    return nvcc(SOURCE)


def explain(waystation: Waystation, *arguments: Argument) -> tuple[list[Any], str]:
    """The journeys as they were recorded, and as they were printed."""
    profile = waystation.profile("--log-file", "told.txt", *arguments, subcommand="explain")
    sections = [launch.get("sections", {}) for launch in profile["launches"]]
    journeys = [journey for section in sections for journey in section.get("journeys", [])]
    return journeys, (waystation.folder / "told.txt").read_text()


def line_journey(waystation: Waystation, *arguments: Argument) -> tuple[Any, str]:
    """For an access that touches one line. The text is unwrapped."""
    (journey,), text = explain(waystation, *arguments)
    (line,) = journey["lines"]
    return line, " ".join(text.split())


def kinds(line: Any) -> list[str]:
    return [event["kind"] for event in line["events"]]


def event(line: Any, kind: str) -> Any:
    return next(each for each in line["events"] if each["kind"] == kind)


def before(*traffic: str) -> list[str]:
    return [word for each in traffic for word in ("--before", each)]


def at(comment: str) -> list[str]:
    return ["--line", line_of(SOURCE, f"// {comment}")]


def step_tables(text: str) -> list[list[tuple[str, int, int, int]]]:
    """Each printed table's stations, with At, Waiting and Service. Its last row is the total."""
    row = re.compile(r"^  (\S.{9}) +([\d,]+) +([\d,]+) +([\d,]+)  ", re.MULTILINE)
    return [
        [
            (
                name.strip(),
                int(a.replace(",", "")),
                int(w.replace(",", "")),
                int(s.replace(",", "")),
            )
            for name, a, w, s in row.findall(table.split("\n\n")[0])
        ]
        for table in text.split("  Station ")[1:]
    ]


def test_lanes_become_lines_and_byte_masks(waystation: Waystation) -> None:
    (journey,), text = explain(waystation, "--base", 96, "--stride", 24, "--lanes", "0x107")
    lines = [(x["address"], x["lanes"], x["bytes"]) for x in journey["footprint"]["lines"]]
    assert lines == [
        (0, 0b011, [0, 0, 0, 0x0F00000F]),
        (128, 0b100, [0x000F0000, 0, 0, 0]),
        (256, 0x100, [0, 0xF, 0, 0]),
    ]
    assert "-------- -------- -------- 0f00000f" in text
    assert "4 B each. It touches 3 sectors in 3 lines, and uses 16 of their 96" in " ".join(
        text.split()
    )


def test_sets_and_slices_are_the_published_ones(waystation: Waystation) -> None:
    with (CASES / "ad102_addresses.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows[1::16]:
        line, _ = line_journey(waystation, "--base", row["address"], "--lanes", 1)
        assert event(line, "tlb")["physical"] == int(row["address"], 16) // 128 * 128
        assert event(line, "l1")["set"] == int(row["l1_set"])
        assert event(line, "crossbar")["slice"] == event(line, "l2")["slice"]
        assert event(line, "l2")["slice"] == int(row["slice_of_36"])
        assert event(line, "l2")["set"] == int(row["l2_set"])
        assert event(line, "dram_read")["controller"] == int(row["slice_of_36"]) // 3


@pytest.mark.parametrize(
    ("options", "stations", "words"),
    [
        ([], TO_DRAM, "opens the row and reads sectors 0-3"),
        (before("load"), ["l1"], "hits sectors 0-3"),
        (before("store"), ["l1"], "hits sectors 0-3"),
        (before("copy-in"), TO_L2, "way 0: hits sectors 0-3"),
        (before("load", "fence"), TO_L2, "misses sectors 0-3"),
        (before("load", "flush"), TO_DRAM, "misses sectors 0-3"),
        (before("load", "l1-set-loads:3"), ["l1"], "hits sectors 0-3"),
        (before("load", "l1-set-loads:4"), TO_L2, "misses sectors 0-3; evicts 0x"),
        (["--bypass-l1", *before("load")], TO_L2, "goes past the cache"),
        (["--bypass-l1", *before("load", "l2-set-loads:15")], TO_L2, "hits sectors 0-3"),
        (["--bypass-l1", *before("load", "l2-set-loads:16")], TO_DRAM, "whose RRPV was 2"),
        (["--store"], TO_L2, "takes a way without reading DRAM"),
        (["--store", *before("load")], TO_L2, "finds the line and writes sectors 0-3"),
    ],
)
def test_a_pattern_meets_what_came_before(
    waystation: Waystation, options: list[str], stations: list[str], words: str
) -> None:
    line, text = line_journey(waystation, *options)
    assert kinds(line) == stations
    assert words in text
    for earlier, later in itertools.pairwise(line["events"]):
        assert earlier["arrival"] <= earlier["start"] <= earlier["done"] == later["arrival"]


@pytest.mark.parametrize(("pages", "hits"), [(15, True), (16, False)])
def test_the_tlb_holds_16_pages(waystation: Waystation, pages: int, hits: bool) -> None:
    line, _ = line_journey(waystation, "--bypass-l1", *before("load", f"page-loads:{pages}"))
    tlb = event(line, "tlb")
    assert (tlb["hit"], tlb["done"] == tlb["start"]) == (hits, hits)


@pytest.mark.parametrize("gpu", GPUS)
@pytest.mark.parametrize("op", ["--load", "--store"])
def test_waiting_and_service_add_up(waystation: Waystation, gpu: str, op: str) -> None:
    (journey,), text = explain(waystation, "--gpu", gpu, op, "--stride", 4224, "--all-lines")
    tables = step_tables(text)
    assert len(tables) == len(journey["lines"]) == 32
    for line, (*steps, total) in zip(journey["lines"], tables, strict=True):
        ends = [0, *(start + waiting + service for _, start, waiting, service in steps)]
        assert [start for _, start, _, _ in [*steps, total]] == ends
        assert total[2:] == (sum(step[2] for step in steps), sum(step[3] for step in steps))
        last = event(journey, "complete") if steps[-1][0] == "Registers" else event(line, "return")
        assert total[1] == last["done"]
    assert any(total[2] > 0 for *_, total in tables)
    assert any("fabric" in kinds(line) for line in journey["lines"]) == (gpu == "h100")


@pytest.mark.parametrize("gpu", GPUS)
# Machine code for the H100 also loads the pointer, and tests the value, between its two clocks.
@pytest.mark.parametrize(("code", "overhead"), [("ptx", 24), ("sass", 64)])
def test_the_total_is_what_the_kernel_measures(
    waystation: Waystation, program: Path, gpu: str, code: str, overhead: int
) -> None:
    # The kernel's clock would also see the miss of the constant that is the load's address.
    flags = ["--gpu", gpu, "--with", "constant.sets=0", "--code", code]
    result = waystation("explain", *flags, "-k", "timed", "--load", program)
    ((*_, total),) = step_tables(result.stderr)
    assert 0 <= int(result.stdout.split()[0]) - total[1] < overhead


@pytest.mark.parametrize(
    ("traffic", "rule", "access", "leaves"),
    [
        ("l2-set-loads:15", None, None, False),
        ("l2-set-loads:16", "victim", 16, False),
        ("l2-set-loads:32", "victim", 16, True),
        ("l2-set-stores:7", None, None, False),
        ("l2-set-stores:8", "dirty_limit", 8, False),
        ("flush", "flush", 0, True),
        ("copy-out", None, None, False),
    ],
)
def test_a_store_is_cleaned_by_the_right_rule(
    waystation: Waystation, traffic: str, rule: str | None, access: int | None, leaves: bool
) -> None:
    line, text = line_journey(waystation, "--store", "--after", traffic)
    afterlife = line["afterlife"]
    written_back = afterlife.get("written_back", {})
    assert (written_back.get("rule"), written_back.get("later_accesses")) == (rule, access)
    assert ("left" in afterlife, "still in L2" in text) == (leaves, not leaves)
    assert ("never reached DRAM" in text) == (rule is None)
    assert ("A copy is the first to read the line" in text) == (traffic == "copy-out")
    assert f"{event(line, 'return')['done']:,} Acknowledged." in text
    if access:
        assert f"of {traffic} went to {written_back['accessed']:#x}, as access {access} " in text
        assert f"dirty for {written_back['done'] - afterlife['dirty_since']:,} cycles" in text
        assert afterlife["in_dram"]["done"] > written_back["done"]


def test_a_store_lives_on_into_later_kernels(waystation: Waystation, program: Path) -> None:
    line, text = line_journey(waystation, "-k", "produce", program)
    assert f"Store to data at {line_of(SOURCE, '// produce')}" in text
    assert f"A load at {line_of(SOURCE, '// inlined')} (consume, launch 1, SM " in text
    assert "The run ends with the line still in L2, dirty for" in text
    assert "written_back" not in line["afterlife"]


@pytest.mark.parametrize("place", ["inlined", "caller"])
@pytest.mark.parametrize("warp", ["2:1", "5"])
def test_kernel_launch_line_warp_and_round_choose_the_access(
    waystation: Waystation, program: Path, place: str, warp: str
) -> None:
    chosen = ["-k", "consume", "-s", 1, *at(place), "--warp", warp]
    for nth, first_item, stations in [(1, 160, TO_L2), (4, 0, TO_L2), (9, 160, ["l1"])]:
        (journey,), text = explain(waystation, *chosen, "--nth", nth, program)
        assert (journey["block"], journey["warp"]) == (2, 1)
        assert journey["footprint"]["addresses"][0] % 1024 == 4 * first_item
        assert kinds(journey["lines"][0]) in (stations, ["l1"])
        assert f"inlined at {line_of(SOURCE, '// caller')}" in text
        assert "launch 2 (consume)" in " ".join(text.split())
    assert event(journey["lines"][0], "l1")["hit_sectors"] == 0b1111


@pytest.mark.parametrize(
    ("comment", "stations", "words"),
    [
        ("bank conflict", ["Banks"], "32 wavefronts through the banks"),
        ("local", ["L1", "Registers"], "Load from local memory"),
        ("async copy", ["L2", "Return", "Shared"], "the copy is complete"),
        ("atomic", ["L2", "DRAM", "Return", "Registers"], "after 1---------------, 1 dirty"),
        ("pinned", ["Crossbar", "Host link", "Return", "Registers"], "to the host link"),
        ("some lanes", ["L2", "Return"], "Lanes 3,11,19,27, 4 B each"),
    ],
)
def test_every_kind_of_access(
    waystation: Waystation, program: Path, comment: str, stations: list[str], words: str
) -> None:
    _, text = explain(waystation, *at(comment), program)
    ((*steps, _),) = step_tables(text)
    assert [step[0] for step in steps][-len(stations) :] == stations
    assert words in " ".join(text.split())


def test_a_merged_store_goes_on_with_the_request_that_it_joined(
    waystation: Waystation, program: Path
) -> None:
    merging = ["--with", "l1.merge_requests=4", "--with", "l1.merge_cycles=32"]
    line, text = line_journey(waystation, *merging, *at("second half"), program)
    assert kinds(line)[2] == "merge"
    assert event(line, "l2")["sectors"] == 0b1111
    assert "Acknowledged" in text


def vector_add(items: int) -> list[Argument]:
    buffers = [f"zeros:{4 * items}"] * 3
    return ["--grid", items // 256, "--block", 256, EXAMPLES / "vadd.ptx", *buffers, items]


def test_a_ptx_kernel_needs_no_program(waystation: Waystation) -> None:
    journeys, _ = explain(waystation, "--warp", "3:2", *vector_add(4096))
    assert [journey["footprint"]["op"] for journey in journeys] == ["load", "load", "store"]


@pytest.mark.parametrize("gpu", GPUS)
def test_events_agree_with_the_counters_and_change_none(waystation: Waystation, gpu: str) -> None:
    """The replay is made of events alone. A small L2 makes for write-backs."""
    options = ["--gpu", gpu, "--with", "l2.ways=2", "--with", "l2.dirty_limit=1"]
    options += ["--threads", 1, *vector_add(1 << 20)]
    (plain,) = waystation.profile(*options, subcommand="launch")["launches"]
    observing = ["--analyze", "--check", "visibility"]
    (observed,) = waystation.profile(*observing, *options, subcommand="launch")["launches"]
    counts = plain["counts"]
    assert observed["cycles"] == plain["cycles"]
    assert {
        k: v for k, v in observed["counts"].items() if not re.match("l._c.*misses", k)
    } == counts

    planes = observed["sections"]["replay"]["planes"]
    total = {
        name: sum(map(sum, planes[name]["frames"]))
        for name in planes
        if "sets" not in name and name not in ("sm_set_groups", "banks")
    }
    assert total["sm_sectors"] == counts["global_load_sectors"] + counts["global_store_sectors"]
    assert total["controller_reads"] == counts["dram_read_sectors"]
    assert total["controller_writes"] == counts["dram_write_sectors"] > 0
    assert 32 * sum(planes["slice_dirty_sectors"]["frames"][-1]) == plain["dirty_bytes_after"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--width", 3], "--width takes 1, 2, 4, 8, 16 or 32"),
        (["--base", 2], "multiples of the width"),
        (["--lanes", 33], "--lanes takes a count from 1 to 32"),
        (["--stride", "1TiB"], "stride"),
        (["--after", "l2-set-load:3"], "the nearest is l2-set-loads"),
        (["--before", "stream-loads:900GiB"], "memory is too small"),
        (["--line", 4], "name a program"),
        (["--stride", 8, "PROGRAM"], "a pattern or a program, not both"),
        (["--warp", "x", "PROGRAM"], "--warp takes a number or BLOCK:WARP"),
        (["-k", "produse", "PROGRAM"], "did you mean 'produce'"),
        (["-k", "produce", "-s", 1, "PROGRAM"], "-s passes over every launch"),
        (["-k", "produce", "--line", 1, "PROGRAM"], f"accessed at {line_of(SOURCE, '// produce')}"),
    ],
)
def test_mistakes_are_named(
    waystation: Waystation, program: Path, options: list[Argument], message: str
) -> None:
    arguments = [program if option == "PROGRAM" else option for option in options]
    assert message in waystation("explain", *arguments, status=2).stderr
