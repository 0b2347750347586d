#!/usr/bin/env python3
"""Checks formatting and runs the linters, all at once. With --format it formats instead."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# These are inputs with known answers, kept exactly as they were measured.
VERBATIM = ("tests/workloads/", "tests/cases/")
# One SIMD variant of a file stands for all of them.
OTHER_VARIANTS = ("-DSIMD_SUFFIX=avx2", "-DSIMD_SUFFIX=avx512")

Command = list[str]


def tracked(*patterns: str) -> list[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns]
    names = subprocess.run(listing, check=True, capture_output=True, text=True).stdout.split("\0")
    return [name for name in names if Path(name).is_file() and not name.startswith(VERBATIM)]


def module(*arguments: str) -> Command:
    return [sys.executable, "-m", *arguments]


def c_family() -> list[str]:
    return tracked("*.c", "*.h", "*.cu", "*.cuh")


def tidy_commands(build: Path, scratch: Path) -> list[Command]:
    """One for each of our C files, the longest first so that the cores finish together."""
    ours = {str(ROOT / name) for name in tracked("*.c")}
    entries = {
        entry["file"]: entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if entry["file"] in ours and not any(flag in entry["command"] for flag in OTHER_VARIANTS)
    }
    (scratch / "compile_commands.json").write_text(json.dumps(list(entries.values())))
    files = sorted(entries, key=lambda name: -Path(name).stat().st_size)
    return [["clang-tidy", "--quiet", "-p", str(scratch), name] for name in files]


def check_commands(build: Path, scratch: Path) -> list[Command]:
    scripts = [name for name in tracked("*.py") if not name.startswith("tests/")]
    pages = tracked("*.js")
    return [
        ["clang-format", "--dry-run", "--Werror", *c_family()],
        module("ruff", "format", "--check", *tracked("*.py")),
        module("ruff", "check", *tracked("*.py")),
        module("mypy", *scripts, "tests/e2e/harness.py"),
        ["shellcheck", ".ci/run", *tracked("*.sh", "*.bash")],
        *([["eslint", "--max-warnings", "0", *pages]] if pages else []),
        *tidy_commands(build, scratch),
    ]


def passes(command: Command) -> bool:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(f"FAILED: {' '.join(command)[:120]}\n{result.stdout}{result.stderr}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", action="store_true")
    parser.add_argument("build", type=Path, help="a build folder, configured with the tests")
    options = parser.parse_args()
    build = options.build.resolve()
    os.chdir(ROOT)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        if options.format:
            commands = [["clang-format", "-i", *c_family()], module("ruff", "format", *tracked("*.py"))]
        else:
            commands = check_commands(build, Path(scratch))
        failures = list(pool.map(passes, commands)).count(False)
    print(f"{len(commands) - failures} of {len(commands)} checks passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
