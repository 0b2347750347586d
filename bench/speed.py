#!/usr/bin/env python3
"""Measures Waystation's speed and memory on the h100 model, and prints them beside their targets.

Times are by the wall clock, so the machine should be idle. The exit status is 1 if a program
fails under Waystation; a missed target is only printed.
"""

import argparse
import os
import platform
from pathlib import Path

from baseline import DEFAULT_COMMIT
from peer import Peer
from programs import sources, table
from runs import Waystation
from sections import MEASURES, Bench
from shortcuts import SHORTCUTS

SECTIONS = MEASURES | SHORTCUTS


def absolute(text: str) -> Path:
    return Path(text).absolute()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("waystation", type=Path)
    add("workloads", nargs="*", help="of tests/workloads (default: all, and a few for growth)")
    add("--section", action="append", choices=SECTIONS, help="may be repeated (default: all)")
    add("--scale", type=float, default=1, help="multiplies the work; the targets are for 1")
    add("--repeats", type=int, default=1, help="keep the fastest of so many runs of Waystation")
    add(
        "--baseline",
        default=DEFAULT_COMMIT,
        metavar="COMMIT",
        help="or a built command, to compare with (default: %(default)s)",
    )
    add("--peer", type=absolute, metavar="FILE", help="GPGPU-Sim's libcudart.so")
    add("--peer-config", type=absolute, metavar="DIR", help="holds its gpgpusim.config")
    add("--peer-toolkit", type=absolute, metavar="DIR", help="the CUDA that it was built with")
    options = parser.parse_intermixed_args()

    known = [source.stem for source in sources("workloads", [])]
    if unknown := [name for name in options.workloads if name not in known]:
        parser.error(f"no workload is called {unknown[0]}; there are {', '.join(known)}")
    if not options.waystation.is_file():
        parser.error(f"{options.waystation}: no such file")
    if not (options.scale > 0 and options.repeats > 0):
        parser.error("--scale and --repeats take numbers above 0")
    given = [options.peer, options.peer_config, options.peer_toolkit]
    if (any(given) or "peer" in (options.section or [])) and not all(given):
        parser.error("comparing with GPGPU-Sim needs --peer, --peer-config and --peer-toolkit")
    return options


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    name = names[0] if names else platform.machine()
    return f"{name}, {len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}"


def main() -> int:
    options = parse_options()
    peer = Peer(options.peer, options.peer_config, options.peer_toolkit) if options.peer else None
    if peer:
        peer.check()
    waystation = Waystation(options.waystation, options.repeats)
    bench = Bench(waystation, options.workloads, options.scale, options.baseline, peer)
    print(describe_machine(), flush=True)

    for name, section in SECTIONS.items():
        if name in (options.section or SECTIONS):
            section(bench)
    print("\n" + table(["Measure", "Measured", "Target", "Verdict"], bench.verdicts))
    if options.scale != 1 or options.workloads:
        print("The targets are meant for all the workloads, at scale 1.")
    for failure in bench.failures:
        print(f"Left out of the figures: {failure}")
    return 1 if bench.failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
