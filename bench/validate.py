#!/usr/bin/env python3
"""Compares the model with the counters in measurements/, and prints the mean absolute errors."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import plot
from programs import (
    CSV_FLAGS,
    MEASUREMENTS,
    PYTORCH,
    ROOT,
    SUITES,
    build,
    measure,
    read_launches,
    sources,
    table,
    total,
)
from scores import SCORES, TIME, Pair, misordered, summarise

UNDRAWN = ["experiments", "sm_90a"]
RESULTS = ROOT / "build/validation"


@dataclass(frozen=True)
class Column:
    gpu: str
    suite: str
    caches: str

    def __str__(self) -> str:
        return f"{self.gpu} {self.suite} {self.caches}"

    def counters(self, folder: Path, source: Path) -> Path:
        return folder / self.gpu / f"{source.stem}.{self.caches}.csv"


def compare(column: Column, source: Path, options: argparse.Namespace) -> list[Pair]:
    real = read_launches(column.counters(MEASUREMENTS, source))
    result = column.counters(RESULTS, source)
    if not (options.reuse and result.exists()):
        result.parent.mkdir(parents=True, exist_ok=True)
        flags = ["--gpu", column.gpu, "--threads", "1", *CSV_FLAGS, "--log-file", str(result)]
        flags += ["--cache-control", "all" if column.caches == "cold" else "none"]
        flags += ["--metrics", ",".join(name for name in real[0] if "__" in name)]
        flags += [f"--with={override}" for override in options.overrides]
        program = [PYTORCH, source] if source.suffix == ".py" else [build(source)]
        measure([options.waystation, "run", *flags, *program])
    return [Pair(source.stem, *pair) for pair in zip(read_launches(result), real, strict=True)]


def print_launches(column: Column, pairs: list[Pair]) -> None:
    def cells(pair: Pair) -> list[str]:
        errors = (score(pair) for score in SCORES.values())
        measured = f"{total(pair.real, TIME) / 1000:.1f}"
        return [pair.kernel, measured, *("" if e is None else f"{e:+.1f}" for e in errors)]

    print(table([str(column), "µs", *SCORES], [cells(pair) for pair in pairs]))
    for slow, fast in misordered(pairs):
        print(f"misordered in {slow.program}: {slow.kernel} is slower than {fast.kernel}")
    print()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("waystation", type=Path)
    parser.add_argument("programs", nargs="*", help="default: all that have been measured")
    parser.add_argument("--gpu", action="append", choices=["h100", "h200"])
    parser.add_argument("--suite", action="append", choices=SUITES)
    parser.add_argument("--caches", action="append", choices=["cold", "warm"])
    parser.add_argument("--with", dest="overrides", action="append", default=[])
    parser.add_argument("--launches", action="store_true", help="print each launch's errors")
    parser.add_argument("--reuse", action="store_true", help="keep the results of earlier runs")
    parser.add_argument("--plot", type=Path, help="draw ordinary programs' cold times as SVG")
    return parser.parse_intermixed_args()


def main() -> None:
    options = parse_options()
    results: dict[Column, list[Pair]] = {}
    columns = [
        Column(gpu, suite, caches)
        for gpu in options.gpu or ["h100", "h200"]
        for suite in options.suite or SUITES
        for caches in options.caches or ["cold", "warm"]
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for column in columns:
            wanted = sources(column.suite, options.programs)
            if PYTORCH.exists():
                wanted += sources(column.suite, options.programs, "*.py")
            measured = [s for s in wanted if column.counters(MEASUREMENTS, s).exists()]
            jobs = [pool.submit(compare, column, source, options) for source in measured]
            if pairs := [pair for job in jobs for pair in job.result()]:
                results[column] = pairs
                if options.launches:
                    print_launches(column, pairs)

    summaries = [summarise(pairs) for pairs in results.values()]
    if not summaries:
        raise SystemExit("no program of that name has been measured")
    rows = [[name, *(summary[name] for summary in summaries)] for name in summaries[0]]
    print(table(["Score", *map(str, results)], rows))
    if options.plot:
        drawn = [c for c in results if c.caches == "cold" and c.suite not in UNDRAWN]
        cold = {f"{c.gpu} {c.suite}": results[c] for c in drawn}
        options.plot.write_text(plot.draw(cold))


if __name__ == "__main__":
    main()
