#!/usr/bin/env python3
"""Compares the compute metrics with an H200's, and prints the mean absolute errors.

compute.py WAYSTATION [WORKLOAD...]
"""

import statistics
import sys
from pathlib import Path

from programs import CSV_FLAGS, MEASUREMENTS, ROOT, SUITES, build, measure, read_launches, table

RECORDED = MEASUREMENTS / "h200/compute"
RESULTS = ROOT / "build/validation/compute"


def error(metric: str, model: float, real: float) -> float:
    """In points for a percentage, and otherwise in percent of the greater."""
    return abs(model - real) * (1 if "pct" in metric else 100 / (max(model, real) or 1))


def main(waystation: str, *names: str) -> None:
    errors: dict[str, list[float]] = {}
    RESULTS.mkdir(parents=True, exist_ok=True)
    for path in sorted(RECORDED.glob("*.csv")):
        if names and path.stem not in names:
            continue
        recorded, result = read_launches(path), RESULTS / path.name
        metrics = [name for name in recorded[0] if "__" in name]
        flags = ["--gpu", "h200", "--cache-control", "all", "--metrics", ",".join(metrics)]
        program = build(SUITES["workloads"] / f"{path.stem}.cu")
        measure([Path(waystation), "run", *flags, *CSV_FLAGS, "--log-file", result, program])
        for model, real in zip(read_launches(result), recorded, strict=True):
            for metric in metrics:
                found = error(metric, float(model[metric]), float(real[metric]))
                errors.setdefault(metric, []).append(found)
    rows = [
        [metric, str(len(found)), f"{statistics.mean(found):.1f}", f"{max(found):.1f}"]
        for metric, found in errors.items()
    ]
    print(table(["Metric", "Launches", "Mean error", "Worst"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
