"""Timed runs of programs that have stopwatch.c linked in."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from programs import CSV_FLAGS, NVCC_FLAGS, ROOT, Launch, build, measure, read_launches, total

WRAPPED = [
    *["cudaLaunchKernel", "__cudaLaunchKernel", "cudaLaunchKernelExC"],
    *["cudaMalloc", "cudaFree", "_Znwm", "_ZdlPv", "_ZdlPvm"],
]
INSTRUCTIONS = "smsp__inst_executed.sum"
REQUESTS = [
    *(f"l1tex__t_requests_pipe_lsu_mem_global_op_{op}.sum" for op in ["ld", "st", "atom", "red"]),
    *(f"l1tex__t_requests_pipe_lsu_mem_local_op_{op}.sum" for op in ["ld", "st"]),
    *(f"smsp__inst_executed_op_shared_{op}.sum" for op in ["ld", "st", "atom"]),
]
DRAM_BYTES = "dram__bytes.sum"
METRICS = [INSTRUCTIONS, *REQUESTS, "sm__cycles_elapsed.max", DRAM_BYTES]
MB = 1 << 20

Command = list[str | Path]


@dataclass(frozen=True)
class Run:
    seconds: float  # Of the whole process.
    launch_seconds: float
    launch_count: int
    peak_mb: float
    own_mb: float  # The peak of the program's heap and device allocations together.
    extra_mb: float
    launches: list[Launch] = field(default_factory=list)

    def count(self, *metrics: str) -> float:
        return sum(total(launch, *metrics) for launch in self.launches)


@dataclass(frozen=True)
class Setup:
    """How Waystation runs a program."""

    scale: float
    threads: int = 1
    model: bool = True
    flush: bool = True
    baseline: Path | None = None  # Another build of the command.
    back_end: str = ""  # The widest that the machine has.


def build_timed(source: Path, flags: list[str] = NVCC_FLAGS, nvcc: str = "nvcc") -> Path:
    stopwatch = build(ROOT / "bench/stopwatch.c", ["-O2", "-c"], nvcc)
    linker = ",".join([str(stopwatch), *(f"--wrap={name}" for name in WRAPPED)])
    return build(source, [*flags, "-Xlinker", linker], nvcc)


def run_timed(command: Command, folder: Path, environment: dict[str, str]) -> Run:
    path = folder / "stopwatch.json"
    usage = measure(command, folder, environment | {"STOPWATCH": str(path)})
    readings = json.loads(path.read_text())
    own_mb = readings["own"] / MB
    extra_mb = max(readings["extra"] / MB, usage.peak_mb - own_mb)
    return Run(
        usage.seconds, readings["seconds"], readings["launches"], usage.peak_mb, own_mb, extra_mb
    )


@contextmanager
def busy_cores() -> Iterator[None]:
    """Keeps another process spinning on each core."""
    spin = ["sh", "-c", "while :; do :; done"]
    spinners = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


class Waystation:
    """Gives the fastest of `repeats` runs, and keeps it for whoever asks for the same again."""

    def __init__(self, path: Path, repeats: int) -> None:
        self.command: Command = [path.resolve(), "run", "--gpu", "h100"]
        self.repeats = repeats
        self.known: dict[tuple[Path, Setup], Run] = {}

    def run(self, program: Path, setup: Setup) -> Run:
        if (program, setup) not in self.known:
            runs = [self.run_once(program, setup) for _ in range(self.repeats)]
            self.known[program, setup] = min(runs, key=lambda run: run.seconds)
        return self.known[program, setup]

    def run_by_turns(self, program: Path, *setups: Setup) -> list[Run]:
        """For runs that are compared: a shared machine's speed drifts within a minute."""
        rounds = [[self.run_once(program, setup) for setup in setups] for _ in range(self.repeats)]
        return [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)]

    def run_once(self, program: Path, setup: Setup) -> Run:
        flags = ["--threads", str(setup.threads), "--log-file", "report.csv"]
        flags += ["--cache-control", "all" if setup.flush else "none"]
        flags += ["--metrics", ",".join(METRICS), *CSV_FLAGS]
        flags += [] if setup.model else ["--launch-skip", str(1 << 60)]
        command = [
            setup.baseline or self.command[0],
            *self.command[1:],
            *flags,
            program,
            str(setup.scale),
        ]
        if not setup.model:  # It would say each time that no launch was chosen.
            command = ["sh", "-c", 'exec "$@" 2>/dev/null', "sh", *command]
        with tempfile.TemporaryDirectory() as folder:
            run = run_timed(command, Path(folder), {"WAYSTATION_SIMD": setup.back_end})
            if not setup.model:
                return run
            launches = read_launches(Path(folder, "report.csv"))
        if len(launches) != run.launch_count:
            raise RuntimeError(f"the stopwatch saw {run.launch_count} of {len(launches)} launches")
        return replace(run, launches=launches)
