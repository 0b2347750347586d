"""Builds the measured programs, runs them under waystation, and reads counters from CSV files."""

import csv
import hashlib
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MEASUREMENTS = ROOT / "measurements"
BINARIES = ROOT / "build/programs"
PYTORCH = ROOT / ".tools/frameworks/bin/python"
SUITES = {
    "workloads": ROOT / "tests/workloads",
    "sm_90a": ROOT / "tests/workloads/sm_90a",
    "experiments": MEASUREMENTS / "experiments",
    "applications": MEASUREMENTS / "applications",
    "unseen": MEASUREMENTS / "unseen",
}
# As the binaries were built whose counters are in measurements/.
NVCC_FLAGS = ["-O2", "-std=c++17", "-lineinfo", "-arch=sm_90"]
# A driver's library is needed only to link, and the stand-in will do.
SM_90A_FLAGS = [*NVCC_FLAGS[:-1], "-arch=compute_90a", "-code=sm_90a,compute_90a", "-lcuda"]
SM_90A_FLAGS += [f"-L{ROOT}/build/lib/waystation"]
CSV_FLAGS = ["--csv", "--page", "raw", "--print-units", "base"]

Launch = dict[str, str]


@dataclass
class Usage:
    seconds: float
    peak_mb: float


def sources(suite: str, names: list[str], pattern: str = "*.cu") -> list[Path]:
    return [path for path in sorted(SUITES[suite].glob(pattern)) if not names or path.stem in names]


def build(source: Path, flags: list[str] = NVCC_FLAGS, nvcc: str = "nvcc") -> Path:
    if source.parent == SUITES["sm_90a"]:
        flags = SM_90A_FLAGS
    headers = [path for folder in SUITES.values() for path in sorted(folder.glob("*.h"))]
    text = repr([nvcc, flags]).encode() + b"".join(path.read_bytes() for path in [source, *headers])
    binary = BINARIES / hashlib.sha256(text).hexdigest()[:12] / source.stem
    if not binary.exists():
        binary.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([nvcc, *flags, source, "-o", binary], check=True)
    return binary


def measure(
    command: list[str | Path],
    folder: Path | None = None,
    environment: dict[str, str] | None = None,
    word: bytes = b"PASS",
) -> Usage:
    """Runs a program that checks its own results. Raises RuntimeError unless it prints `word`."""
    start = time.monotonic()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, cwd=folder, env=os.environ | (environment or {})
    ) as process:
        assert process.stdout
        passed = word in process.stdout.read().split()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or not passed:
        raise RuntimeError(f"{' '.join(map(str, command))} did not pass")
    return Usage(time.monotonic() - start, usage.ru_maxrss / 1024)


def read_launches(path: Path) -> list[Launch]:
    """The rows of `ncu --csv --page raw`, without the row of units."""
    lines = [line for line in path.read_text().splitlines() if line.startswith('"')]
    return list(csv.DictReader(lines))[1:]


def total(launch: Launch, *metrics: str) -> float:
    return sum(float(launch[metric].replace(",", "")) for metric in metrics)


def table(header: list[str], rows: list[list[str]]) -> str:
    """Markdown, with the columns lined up."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    cells = (
        (cell.ljust(width) for cell, width in zip(line, widths, strict=True)) for line in lines
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
