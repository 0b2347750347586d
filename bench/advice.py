#!/usr/bin/env python3
"""Checks the savings that advice promises, by simulating each kernel again with its fix.

advice.py [OPTION...]      the options go to `waystation run`, as in --gpu h100
advice.py --recorded       takes the savings from a real H200's times
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from programs import MEASUREMENTS, ROOT, read_launches

PROGRAMS = ROOT / "tests/e2e/programs"
TOLERANCE = 10  # In points of the faulty kernel's time.

# The faulty kernel, the one with the fix, and the finding that names the fix.
SERIES = [
    ("product_naive", "product_coalesced", "Uncoalesced loads"),
    ("product_coalesced", "product_tiled", "Data read again and again"),
    ("product_tiled", "product_columns", "Too many shared-memory loads for each result"),
    ("product_columns", "product_patches", "Too many shared-memory loads for each result"),
    ("product_patches", "product_tensor", "Idle tensor cores"),
    ("sum_divergent", "sum_strided", "Divergent warps"),
    ("sum_strided", "sum_sequential", "Shared-memory bank conflicts"),
    ("sum_sequential", "sum_many_each", "Too little work for each thread"),
]
TWINS = {
    "columns": "Uncoalesced loads",
    "transpose": "Uncoalesced stores",
    "tile": "Shared-memory bank conflicts",
    "fields": "Partial-sector writes",
    "rows": "Uncoalesced loads",
    "records": "Uncoalesced loads",
    "stride": "Shared-memory bank conflicts",
    "total": "Contended atomics",
    "counters": "Contended shared-memory atomics",
    "array": "Local-memory traffic",
    "bytes": "Narrow loads and stores",
    "literals": "A stray double",
    "scale": "A stray double",
    "one_lane": "Divergent warps",
    "branches": "Divergent warps",
    "modulo": "Integer division",
    "large_blocks": "Too few blocks",
    "small_grid": "Too few blocks",
    "few_warps": "Too few loads in flight",
    "unused_shared": "Low occupancy",
    "small_blocks": "Small blocks",
    "last_wave": "A short last wave",
    "many_launches": "Launches too small to pay",
}
EVERYDAY = {
    "particles": "Partial-sector writes",
    "stencil": "Uncoalesced stores",
    "running_sum": "A running result kept in global memory",
    "histogram": "Contended atomics",
    "bodies": "A stray double",
    "turned": "Shared-memory bank conflicts",
    "small_tiles": "Data read again and again",
    "halves": "Narrow loads and stores",
    "cases": "Divergent warps",
    "indexes": "Integer division",
    "norms": "Too little work for each thread",
    "one_warp": "Small blocks",
    "one_block": "Too few blocks",
    "large_buffer": "Low occupancy",
}
SOURCES = {
    source: [(f"{name}_faulty", f"{name}_mended", title) for name, title in twins.items()]
    for source, twins in [("advice_pairs.cu", TWINS), ("advice_everyday.cu", EVERYDAY)]
} | {"advice_series.cu": SERIES}


@dataclass
class Outcome:
    kernel: str
    title: str
    promised: float  # 0 if there is no such finding.
    saved: float
    place: int | None  # Among the findings, from 1.

    def holds(self) -> bool:
        return abs(self.promised - self.saved) <= TOLERANCE


def promises(report: str) -> dict[str, dict[str, float]]:
    """For each kernel, the percentage of each finding by its title, in the report's order."""
    parts = re.split(r"^(\w+)\(.*\)$", report, flags=re.M)[1:]
    heading = re.compile(r"^  \d\. (.*?) at .*\(costs (?:about (\d+)|<1)%", re.M)
    return {
        kernel: {title: float(share or 0) for title, share in heading.findall(screen)}
        for kernel, screen in zip(parts[::2], parts[1::2], strict=True)
    }


def judge(profile: Path, report: str, pairs: list[tuple[str, str, str]]) -> list[Outcome]:
    saved = json.loads(profile.read_text())
    cycles = {kernel["name"].split("(")[0]: 0 for kernel in saved["kernels"]}
    for launch in saved["launches"]:
        cycles[saved["kernels"][launch["kernel"]]["name"].split("(")[0]] += launch["cycles"]
    found = promises(report)
    return [
        Outcome(
            faulty,
            title,
            found[faulty].get(title, 0),
            100 * (1 - cycles[mended] / cycles[faulty]),
            list(found[faulty]).index(title) + 1 if title in found[faulty] else None,
        )
        for faulty, mended, title in pairs
    ]


def run(source: str, pairs: list[tuple[str, str, str]], options: list[str]) -> list[Outcome]:
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "profile.json"
        command = [str(ROOT / "build/waystation"), "run", "--all-kernels", "--log-file", "stdout"]
        command += ["--cache-control", "all", "-o", str(profile), *options, str(PROGRAMS / source)]
        return judge(profile, subprocess.check_output(command, text=True), pairs)


def show(outcomes: list[Outcome]) -> None:
    print(f"{'Kernel':22} {'Finding':46} Place Promised Saved")
    for each in outcomes:
        print(
            f"{each.kernel:22} {each.title:46} {each.place or '-':>5} {each.promised:7.0f}% "
            f"{each.saved:4.0f}%{'' if each.holds() else '  missed'}"
        )
    held = sum(each.holds() for each in outcomes)
    print(f"{held} of {len(outcomes)} are within {TOLERANCE} points.")


def on_the_card() -> list[Outcome]:
    times: Counter[str] = Counter()
    for launch in read_launches(MEASUREMENTS / "h200/advice.csv"):
        times[launch["Kernel Name"].split("(")[0]] += int(launch["gpu__time_duration.sum"])
    return [
        replace(outcome, saved=100 * (1 - times[mended] / times[faulty]))
        for source, pairs in SOURCES.items()
        if pairs[0][0] in times
        for outcome, (faulty, mended, _) in zip(
            run(source, pairs, ["--gpu", "h200"]), pairs, strict=True
        )
    ]


def main(options: list[str]) -> None:
    if options == ["--help"]:
        print(__doc__)
    elif options == ["--recorded"]:
        show(on_the_card())
    else:
        show([each for source, pairs in SOURCES.items() for each in run(source, pairs, options)])


if __name__ == "__main__":
    main(sys.argv[1:])
