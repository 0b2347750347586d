"""The sections of the speed benchmark. Each prints a table and judges its targets."""

import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

from baseline import build_baseline
from peer import Peer, PeerError
from programs import (
    MEASUREMENTS,
    NVCC_FLAGS,
    ROOT,
    build,
    measure,
    read_launches,
    sources,
    table,
    total,
)
from runs import DRAM_BYTES, INSTRUCTIONS, REQUESTS, Run, Setup, Waystation, build_timed, busy_cores

NEGLIGIBLE_SCALE = 1e-9
# Ten times every workload would take too long.
GROWN_WORKLOADS = ["cub_scan", "transpose", "vadd", "wmma_gemm"]
CROWDED_WORKLOADS = ["cub_sort", "gemv", "reduce", "vadd"]
CROWD_THREADS = 16
# Each with a scale at which its launches take a few seconds on one thread.
LARGE_WORKLOADS = {
    "reduce": 4,
    "sgemm": 1,
    "spmv": 1,
    "stencil": 2,
    "stream": 1,
    "transpose": 2,
    "vadd": 4,
}
MANY_CORES = 16
ONE_WARP_RUNS = 9
# GPGPU-Sim would need hours for the full sizes, so each workload is scaled to about so many.
PEER_INSTRUCTIONS = 1e6
# Each back end, by the flag of /proc/cpuinfo that shows it to be usable.
BACK_ENDS = {"avx512vl": "avx512", "avx2": "avx2", "processor": "baseline"}
MEMORY_SHAPES = [
    ("sparse", 500, "bytes stored across 20 GiB"),
    ("kernels", 10_000, "kernels of one module"),
    ("buffers", 10_000, "buffers in one launch"),
    ("launches", 1_000_000, "launches"),
]

Figures = dict[str, float]


@dataclass
class Bench:
    waystation: Waystation
    names: list[str]
    scale: float
    baseline: str
    peer: Peer | None
    verdicts: list[list[str]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def run(self, source: Path, setup: Setup) -> Run:
        return self.waystation.run(build_timed(source), setup)

    def compare(self, source: Path, *setups: Setup) -> list[Run]:
        return self.waystation.run_by_turns(build_timed(source), *setups)

    def millions(self, source: Path) -> float:
        """Of warp instructions: by a real H100's count at scale 1, else by the model's."""
        if self.scale == 1:
            return recorded_instructions(source) / 1e6
        return self.run(source, Setup(self.scale)).count(INSTRUCTIONS) / 1e6

    def tabulate(
        self, title: str, row: Callable[[Path], Figures], usual: list[str] | None = None
    ) -> dict[str, list[float]]:
        """Prints a row for each workload that has figures, and returns them by column."""
        print(f"\n{title}\n", flush=True)
        rows: dict[str, Figures] = {}
        for source in sources("workloads", self.names or usual or []):
            if sys.stderr.isatty():
                print(f"{source.stem:20}", end="\r", file=sys.stderr)
            try:
                rows[source.stem] = row(source)
            except RuntimeError as error:
                self.failures.append(f"{source.stem}: {error}")
            except PeerError as error:
                print(f"Left out, as GPGPU-Sim {error}: {source.stem}", flush=True)
        columns = list(next(iter(rows.values()), {}))
        cells = [[name, *map(figure, figures.values())] for name, figures in rows.items()]
        if rows:
            print(table(["Workload", *columns], cells), flush=True)
        return {column: [figures[column] for figures in rows.values()] for column in columns}

    def at_least(self, name: str, value: float, target: float, unit: str) -> None:
        self.note(name, value, unit, f"at least {target:,g}{unit}", met=value >= target)

    def at_most(self, name: str, value: float, target: float, unit: str) -> None:
        self.note(name, value, unit, f"at most {target:,g}{unit}", met=value <= target)

    def note(self, name: str, value: float, unit: str, target: str = "", met: bool = True) -> None:
        verdict = "met" if met else "MISSED"
        self.verdicts.append([name, figure(value) + unit, target, verdict if target else ""])


def recorded_instructions(source: Path) -> float:
    launches = read_launches(MEASUREMENTS / "h100" / f"{source.stem}.cold.csv")
    return sum(total(launch, INSTRUCTIONS) for launch in launches)


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def same_counts(run: Run, usual: Run) -> Run:
    if run.launches != usual.launches:
        raise RuntimeError("the counts changed with the threads or the back end")
    return run


def workloads(bench: Bench) -> None:
    """One thread. Execution is the time in launches with the model off, and timing is what the
    model adds to that. Start-up is the time outside launches with next to no work: loading, making
    the model, reporting. The rest is the program's host code and copies. Skipped is the rate within
    launches with the model off, and extra is the memory beyond the program's heap and device data.
    """

    def row(source: Path) -> Figures:
        timed = bench.run(source, Setup(bench.scale))
        untimed = bench.run(source, Setup(bench.scale, model=False))
        empty = bench.run(source, Setup(NEGLIGIBLE_SCALE))
        seconds = {
            "execution": untimed.launch_seconds,
            "timing": timed.launch_seconds - untimed.launch_seconds,
            "start-up": empty.seconds - empty.launch_seconds,
        }
        seconds["rest"] = timed.seconds - sum(seconds.values())
        return {
            "s": timed.seconds,
            "M inst/s": bench.millions(source) / timed.seconds,
            "M requests/s": timed.count(*REQUESTS) / 1e6 / timed.seconds,
            **{f"{part} %": round(100 * time / timed.seconds) for part, time in seconds.items()},
            "skipped M/s": bench.millions(source) / untimed.launch_seconds,
            "peak MB": timed.peak_mb,
            "extra MB": timed.extra_mb,
        }

    if columns := bench.tabulate(explain(workloads), row):
        rates, skipped = columns["M inst/s"], columns["skipped M/s"]
        bench.at_least("Warp instructions, geometric mean", geometric_mean(rates), 10, " M/s")
        bench.at_least("Warp instructions, slowest", min(rates), 1.5, " M/s")
        bench.at_least("Skipped launches, geometric mean", geometric_mean(skipped), 50, " M/s")
        bench.at_most("Extra memory, most", max(columns["extra MB"]), 300, " MB")


def against_baseline(bench: Bench) -> None:
    """Against an earlier build, by turns and on one thread: whole processes with the model, and
    then launches alone without it.
    """
    try:
        earlier = build_baseline(bench.baseline)
    except RuntimeError as error:
        bench.failures.append(str(error))
        return

    def row(source: Path) -> Figures:
        setups = [
            Setup(bench.scale, model=model, baseline=which)
            for model in (True, False)
            for which in (earlier, None)
        ]
        old, new, old_skipped, new_skipped = bench.compare(source, *setups)
        return {
            "then, s": old.seconds,
            "now, s": new.seconds,
            "timed ratio": old.seconds / new.seconds,
            "skipped ratio": old_skipped.launch_seconds / new_skipped.launch_seconds,
        }

    if columns := bench.tabulate(explain(against_baseline), row):
        name, timed = f"Against {Path(bench.baseline).name}", columns["timed ratio"]
        bench.at_least(f"{name}, geometric mean", geometric_mean(timed), 2.2, "x")
        bench.at_least(f"{name}, worst", min(timed), 1.4, "x")
        bench.at_least(
            f"{name}, skipped launches", geometric_mean(columns["skipped ratio"]), 2, "x"
        )


def cores(bench: Bench) -> None:
    """Every core against one, within large launches: with the model, and without."""
    count = len(os.sched_getaffinity(0))

    def row(source: Path) -> Figures:
        scale = bench.scale * LARGE_WORKLOADS.get(source.stem, 1)
        setups = [Setup(scale, threads, model) for model in (True, False) for threads in (1, count)]
        one, every, one_skipped, every_skipped = bench.compare(source, *setups)
        return {
            "one, s": one.launch_seconds,
            "timed ratio": one.launch_seconds / same_counts(every, one).launch_seconds,
            "skipped ratio": one_skipped.launch_seconds / every_skipped.launch_seconds,
        }

    if columns := bench.tabulate(explain(cores), row, list(LARGE_WORKLOADS)):
        name, timed = f"{count} threads against one", geometric_mean(columns["timed ratio"])
        if count >= MANY_CORES:
            bench.at_least(f"{name}, large launches", timed, 8, "x")
        else:
            bench.note(f"{name}, large launches", timed, "x")
        bench.note(f"{name}, skipped launches", geometric_mean(columns["skipped ratio"]), "x")


def threads(bench: Bench) -> None:
    """Two threads against one, for the whole process and within launches."""

    def row(source: Path) -> Figures:
        one, two = bench.compare(source, Setup(bench.scale), Setup(bench.scale, threads=2))
        same_counts(two, one)
        return {"one, s": one.seconds, "two, s": two.seconds, **speed_ups(one, two)}

    if columns := bench.tabulate(explain(threads), row):
        judge_speed_ups(bench, "Two threads against one", columns, 1.5)


def crowding(bench: Bench) -> None:
    """Times as long as one thread takes on an idle machine: with more threads than cores, and
    with another process spinning on each core.
    """
    setups = [Setup(bench.scale, threads=count) for count in (1, 2, CROWD_THREADS)]

    def row(source: Path) -> Figures:
        idle = bench.compare(source, *setups)
        with busy_cores():
            busy = bench.compare(source, *setups)
        return {
            f"{state}, {setup.threads}": same_counts(run, idle[0]).seconds / idle[0].seconds
            for state, runs in [("idle", idle), ("busy", busy)]
            for setup, run in zip(setups, runs, strict=True)
        }

    if columns := bench.tabulate(explain(crowding), row, CROWDED_WORKLOADS):
        for state in ["idle", "busy"]:
            slowdown = geometric_mean(columns[f"{state}, {CROWD_THREADS}"])
            bench.note(f"Time with {CROWD_THREADS} threads, {state} machine", slowdown, "x")


def speed_ups(slow: Run, fast: Run) -> Figures:
    return {
        "process ratio": slow.seconds / fast.seconds,
        "launch ratio": slow.launch_seconds / fast.launch_seconds,
    }


def judge_speed_ups(bench: Bench, name: str, ratios: dict[str, list[float]], target: float) -> None:
    bench.at_least(f"{name}, whole process", geometric_mean(ratios["process ratio"]), target, "x")
    bench.note(f"{name}, launches alone", geometric_mean(ratios["launch ratio"]), "x")


def growth(bench: Bench) -> None:
    """Ten times the work, on one thread."""

    def row(source: Path) -> Figures:
        small, large = bench.compare(source, Setup(bench.scale), Setup(bench.scale * 10))
        return {
            "work ratio": large.count(INSTRUCTIONS) / small.count(INSTRUCTIONS),
            "DRAM ratio": large.count(DRAM_BYTES) / max(small.count(DRAM_BYTES), 1),
            **speed_ups(large, small),
            "extra MB": small.extra_mb,
            "then": large.extra_mb,
            "growth %": 100 * (large.extra_mb / small.extra_mb - 1),
        }

    if columns := bench.tabulate(explain(growth), row, GROWN_WORKLOADS):
        bench.at_most("Ten times the work: time, worst", max(columns["process ratio"]), 11, "x")
        bench.at_most("Ten times the work: extra memory, worst", max(columns["growth %"]), 10, "%")


def latency(bench: Bench) -> None:
    """As a user would run them: the usual report and threads, and no stopwatch."""
    program = build(ROOT / "bench/tiny.cu")

    def seconds(launches: int) -> float:
        command = [*bench.waystation.command, "--log-file", "/dev/null", program, str(launches)]
        return measure(command).seconds

    try:
        one = median(seconds(1) for _ in range(ONE_WARP_RUNS))
        many = min(seconds(10_000) for _ in range(bench.waystation.repeats))
    except RuntimeError as error:
        bench.failures.append(str(error))
        return
    bench.at_most(f"A one-warp program, median of {ONE_WARP_RUNS}", one, 0.1, " s")
    bench.at_most("10,000 tiny launches", many, 5, " s")


def memory(bench: Bench) -> None:
    """The peak of the command or the program, whichever is higher, with the usual report. These
    programs hold next to no data, so all of it counts as the simulator's.
    """
    program = build(ROOT / "bench/memory.cu", [*NVCC_FLAGS, "-lcuda"])
    for shape, count, title in MEMORY_SHAPES:
        scaled = max(1, round(count * min(bench.scale, 1)))
        command = [*bench.waystation.command, "--log-file", "/dev/null", program, shape]
        try:
            peak = measure([*command, str(scaled)]).peak_mb
        except RuntimeError as error:
            bench.failures.append(str(error))
        else:
            bench.at_most(f"Memory for {scaled:,} {title}", peak, 300, " MB")


def products(bench: Bench) -> None:
    """One product through the stand-in for cuBLAS, with its answer: the whole process's time."""
    side = str(max(1, round(4096 * min(bench.scale, 1) ** (1 / 3))))
    script = [sys.executable, str(ROOT / "tests/e2e/programs/blas_cases.py"), "product"]
    for kind in ("f32", "bf16"):
        command = [*bench.waystation.command, "--log-file", "/dev/null", *script, kind, "TN"]
        try:
            seconds = measure([*command, side, side, side]).seconds
        except RuntimeError as error:
            bench.failures.append(str(error))
        else:
            bench.at_most(f"A product of {side} cubed in {kind}", seconds, 10, " s")


def back_ends(bench: Bench) -> None:
    """Millions of warp instructions a second with each back end, on one thread."""
    flags = Path("/proc/cpuinfo").read_text().split()
    names = [name for flag, name in BACK_ENDS.items() if flag in flags]

    def row(source: Path) -> Figures:
        runs = bench.compare(source, *(Setup(bench.scale, back_end=name) for name in names))
        return {
            name: bench.millions(source) / same_counts(run, runs[0]).seconds
            for name, run in zip(names, runs, strict=True)
        }

    for name, rates in bench.tabulate(explain(back_ends), row).items():
        bench.note(f"Warp instructions with {name}, geometric mean", geometric_mean(rates), " M/s")


def against_peer(bench: Bench) -> None:
    """GPGPU-Sim and Waystation on the same binaries and sizes, one simulating thread each. The
    seconds are those of the whole process, and then those within launches alone.
    """
    peer = bench.peer
    if not peer:
        bench.verdicts.append(["Against GPGPU-Sim", "", "at least 1,000x", "needs --peer"])
        return

    def row(source: Path) -> Figures:
        program = peer.build(source)
        scale = bench.scale * PEER_INSTRUCTIONS / recorded_instructions(source)
        theirs = peer.run(program, scale)
        ours = bench.waystation.run(program, Setup(scale, flush=False))
        return {
            "scale": scale,
            "k inst": ours.count(INSTRUCTIONS) / 1000,
            "theirs, s": theirs.seconds,
            "ours, s": ours.seconds,
            "their launches, s": theirs.launch_seconds,
            "our launches, s": ours.launch_seconds,
            "their k inst/s": ours.count(INSTRUCTIONS) / 1000 / theirs.launch_seconds,
            **speed_ups(theirs, ours),
        }

    if columns := bench.tabulate(explain(against_peer), row):
        judge_speed_ups(bench, f"Against GPGPU-Sim on {len(columns['scale'])}", columns, 1000)


def explain(section: Callable[[Bench], None]) -> str:
    return inspect.getdoc(section) or ""


MEASURES: dict[str, Callable[[Bench], None]] = {
    "workloads": workloads,
    "baseline": against_baseline,
    "threads": threads,
    "cores": cores,
    "crowding": crowding,
    "growth": growth,
    "latency": latency,
    "memory": memory,
    "products": products,
    "back-ends": back_ends,
    "peer": against_peer,
}
