"""Runs waystation and nvcc for the end-to-end tests, and reads what they write."""

import csv
import fcntl
import hashlib
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/e2e/programs"
WORKLOADS = ROOT / "tests/workloads"
CASES = ROOT / "tests/cases"
EXAMPLES = ROOT / "examples"
COMMAND = Path(os.environ.get("WAYSTATION", ROOT / "build/waystation")).resolve()
CACHE = Path(os.environ.get("WAYSTATION_TEST_CACHE", ROOT / "build/e2e"))
TIMEOUT_SECONDS = 300

Argument = str | int | float | Path
Metrics = dict[str, Any]


def parse_csv(text: str) -> list[Metrics]:
    """One dict for each launch of a raw CSV page. Metrics are floats, and the rest is text.

    The process is left out, so that programs can be compared.
    """
    rows = list(csv.DictReader(line for line in text.splitlines() if line.startswith('"')))
    return [
        {k: float(v) if "__" in k else v for k, v in row.items() if not k.startswith("Process")}
        for row in rows[1:]
    ]


def line_of(source: Path, text: str) -> str:
    """Names the first line of a file that holds `text` as reports do: file.cu:LINE."""
    lines = source.read_text().splitlines()
    return f"{source.name}:{next(n for n, line in enumerate(lines, 1) if text in line)}"


@dataclass
class Waystation:
    folder: Path

    def __call__(
        self, *arguments: Argument, status: int | None = 0, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Runs the command and checks its exit status, unless `status` is None.

        `env` adds to the environment. Other options go to subprocess.run.
        """
        options["env"] = os.environ | options.get("env", {})
        options.setdefault("cwd", self.folder)
        options.setdefault("timeout", TIMEOUT_SECONDS)
        command = [str(argument) for argument in (COMMAND, *arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert status in (None, result.returncode), (
            f"exit status {result.returncode}\n{result.stdout[-2000:]}\n{result.stderr[-4000:]}"
        )
        return result

    def metrics(self, *arguments: Argument, subcommand: str = "run") -> list[Metrics]:
        """Each launch's metrics, by ncu's names and in base units."""
        log = self.folder / "metrics.csv"
        layout = ["--csv", "--page", "raw", "--print-units", "base"]
        self(subcommand, *layout, "--log-file", log, *arguments)
        return parse_csv(log.read_text())

    def profile(self, *arguments: Argument, subcommand: str = "run") -> Any:
        """The saved profile, parsed. It stays in the folder as profile.json."""
        path = self.folder / "profile.json"
        self(subcommand, "-o", path, *arguments)
        return json.loads(path.read_text())


class Compiler:
    """Keeps what nvcc builds, by the flags and the text of the source and the headers beside it."""

    def __init__(self) -> None:
        found = shutil.which("nvcc")
        assert found, "nvcc is not on PATH: run the tests with `make test`, which fetches it"
        self.path = Path(found).resolve()

    def __call__(self, source: str | Path, *flags: str, arch: str = "sm_89") -> Path:
        """Builds a file, by default of tests/e2e/programs: a program, unless a flag says -ptx."""
        path = PROGRAMS / source
        command = [str(self.path), "-O2", "-std=c++17", f"-arch={arch}", *flags, str(path)]
        if "-G" not in flags and "-DNO_LINEINFO" not in flags:
            command.append("-lineinfo")
        digest = hashlib.sha256(repr(command).encode())
        for part in [path, *sorted(path.parent.glob("*.h")), *sorted(path.parent.glob("*.cuh"))]:
            digest.update(part.read_bytes())
        suffix = next((f".{f[1:]}" for f in flags if f in ("-ptx", "-cubin", "-fatbin")), "")
        output = CACHE / digest.hexdigest()[:16] / f"{path.stem}{suffix}"
        output.parent.mkdir(parents=True, exist_ok=True)
        with (output.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not output.exists():
                partial = output.with_name(f"partial{suffix}")
                subprocess.run([*command, "-o", str(partial)], check=True)
                partial.rename(output)
            # Its sources are what it was built from, even if a checkout has made them look newer.
            os.utime(output)
        return output
