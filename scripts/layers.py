#!/usr/bin/env python3
"""Checks that each file of src/ includes only its own layer and those below it."""

import re
import sys
from pathlib import Path

# From the lowest up. Folders that share a line know nothing of one another.
LAYERS = [
    ["base"],
    ["gpu", "binary"],
    ["profile"],
    ["path"],
    ["ir", "timing"],
    ["ir/ptxas_like", "exec"],
    ["check"],
    ["front/ptx", "front/sass", "front/trace", "observe"],
    ["front"],
    ["device", "report"],
    ["cuda", "probe", "library"],
    ["blas"],
    ["cli"],
]
RANKS = {folder: rank for rank, folders in enumerate(LAYERS) for folder in folders}
INCLUDE = re.compile(r'#include "(\w+/.*)"')


def layer_of(path: str) -> str | None:
    """The deepest of the layers that holds a path within src/."""
    return max((name for name in RANKS if path.startswith(name + "/")), key=len, default=None)


def breaches(path: str, text: str) -> list[str]:
    own = layer_of(path)
    if own is None:
        return [f"src/{path}:1: its folder is in no layer of scripts/layers.py"]
    found = []
    for number, line in enumerate(text.splitlines(), 1):
        included = INCLUDE.match(line)
        other = layer_of(included[1]) if included else None
        if other and other != own and RANKS[other] >= RANKS[own]:
            found.append(f"src/{path}:{number}: {own}/ may not include {other}/")
    return found


def main() -> int:
    sources = [name for name in sys.argv[1:] if name.startswith("src/")]
    found = [
        breach
        for name in sources
        for breach in breaches(name.removeprefix("src/"), Path(name).read_text())
    ]
    print("\n".join(found))
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
