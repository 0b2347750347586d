#!/usr/bin/env python3
"""Records Nsight Compute's counters on a real GPU, as CSV files in OUTPUT.

record.py probes BUILT OUTPUT [EXPERIMENT...]      BUILT holds probes/counters.cu and l2.cu, built
record.py workloads LIKE OUTPUT PROGRAM...         takes the metrics of the CSV file LIKE
record.py once LIKE OUTPUT PROGRAM...              the same, from one run and not a median
record.py warm LIKE OUTPUT PROGRAM...              the same, with no flush between launches
"""

import csv
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

Table = list[list[str]]

LAUNCH_COLUMNS = ["ID", "Kernel Name", "Block Size", "Grid Size"]
WORKLOAD_RUNS = 3
TIMEOUT_SECONDS = 60

L1 = "l1tex__t_sectors_pipe_lsu_mem"
L2 = "lts__t_sectors_srcunit_tex_op"
TRAFFIC = [
    *(f"{L2}_{op}{part}.sum" for op in ("read", "write") for part in ("", "_lookup_hit")),
    "dram__bytes_read.sum",
    "dram__bytes_write.sum",
]
MERGING = ["l1tex__m_xbar2l1tex_read_sectors.sum", f"{L2}_read.sum"]

# The name of each file, and its program and experiment, cache control and metrics.
EXPERIMENTS = {
    "carveout": (
        "counters carveout",
        "none",
        ["launch__registers_per_thread", "launch__shared_mem_config_size"],
    ),
    "merging_hits": ("counters merging", "none", MERGING),
    "merging_misses": ("counters merging", "all", MERGING),
    "partial": (
        "counters partial",
        "all",
        [
            *TRAFFIC,
            f"{L1}_global_op_ld_lookup_hit.sum",
            "lts__t_sectors_srcunit_ltcfabric.sum",
            "lts__t_sectors_srcunit_ltcfabric_lookup_hit.sum",
            "lts__t_sectors.sum",
            "lts__t_sectors_lookup_hit.sum",
        ],
    ),
    "rings": ("l2 rings", "all", ["dram__bytes_read.sum", "dram__bytes_write.sum"]),
    "store_merging": (
        "counters store_merging",
        "none",
        [f"{L1}_global_op_st.sum", f"{L2}_write.sum", "lts__t_requests_srcunit_tex_op_write.sum"],
    ),
    "local": (
        "counters local",
        "all",
        [
            *TRAFFIC,
            *(f"{L1}_local_op_{o}{p}.sum" for o in ("ld", "st") for p in ("", "_lookup_hit")),
        ],
    ),
}


def profile(
    command: list[str], cache_control: str, metrics: list[str], *flags: str
) -> tuple[Table, str]:
    """Returns the names, the units and a row for each launch, and what the program printed."""
    with tempfile.NamedTemporaryFile("r") as log:
        ncu = ["ncu", "--clock-control", "none", "--cache-control", cache_control, "--csv"]
        ncu += ["--page", "raw", "--print-units", "base", "--log-file", log.name]
        ncu += ["--metrics", ",".join(metrics), *flags]
        printed = subprocess.check_output([*ncu, *command], text=True, timeout=TIMEOUT_SECONDS)
        rows = list(csv.reader(line for line in log if line.startswith('"')))
    launch = [rows[0].index(name) for name in LAUNCH_COLUMNS]
    values = [rows[0].index(name) for name in metrics]
    table = [[row[i] for i in launch] + [row[i].replace(",", "") for i in values] for row in rows]
    return table, printed


def save(path: Path, table: Table) -> None:
    with path.open("w") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(table)


def record_probes(built: Path, output: Path, names: list[str]) -> None:
    for name in names or EXPERIMENTS:
        experiment, cache_control, metrics = EXPERIMENTS[name]
        program, argument = experiment.split()
        command = ["-k", "regex:counted", str(built / program), argument]
        table, printed = profile(command, cache_control, metrics)
        labels = ["Label", "", *re.findall(r"^launch (.*)", printed, re.MULTILINE)]
        rows = zip(labels, table, strict=True)
        save(output / f"{name}.csv", [[label, *row[len(LAUNCH_COLUMNS) :]] for label, row in rows])


def median_row(rows: tuple[list[str], ...]) -> list[str]:
    columns = list(zip(*rows, strict=True))[len(LAUNCH_COLUMNS) :]
    medians = [statistics.median_low((float(v), v) for v in column)[1] for column in columns]
    return rows[0][: len(LAUNCH_COLUMNS)] + medians


def metrics_of(like: str) -> list[str]:
    with Path(like).open() as file:
        return next(csv.reader(file))[len(LAUNCH_COLUMNS) :]


def record_warm(metrics: list[str], output: Path, programs: list[str]) -> None:
    for program in programs:
        table, _ = profile([program], "none", metrics, "--replay-mode", "application")
        save(output / f"{Path(program).stem}.warm.csv", table)


def record_cold(metrics: list[str], output: Path, programs: list[str], count: int) -> None:
    for program in programs:
        runs = [profile([program], "all", metrics)[0] for _ in range(count)]
        launches = [median_row(rows) for rows in zip(*(run[2:] for run in runs), strict=True)]
        save(output / f"{Path(program).stem}.cold.csv", runs[0][:2] + launches)


def main() -> None:
    match sys.argv[1:]:
        case ["probes", built, output, *names]:
            record_probes(Path(built), Path(output), names)
        case ["workloads", like, output, *programs]:
            record_cold(metrics_of(like), Path(output), programs, WORKLOAD_RUNS)
        case ["once", like, output, *programs]:
            record_cold(metrics_of(like), Path(output), programs, 1)
        case ["warm", like, output, *programs]:
            record_warm(metrics_of(like), Path(output), programs)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
