"""Builds an earlier commit, to be timed by turns with the current one on the same machine."""

import shutil
import subprocess
from pathlib import Path

from programs import ROOT

DEFAULT_COMMIT = "dd3ec3a"


def build_baseline(name: str) -> Path:
    """Takes a commit, or a command that has been built. Raises RuntimeError if it is neither."""
    if Path(name).is_file():
        return Path(name).resolve()
    git = ["git", "-C", str(ROOT)]
    verify = [*git, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}"]
    found = subprocess.run(verify, capture_output=True, text=True, check=False)
    if found.returncode != 0:
        raise RuntimeError(f"{name} is neither a commit of this checkout nor a file")
    commit = found.stdout.strip()
    folder = ROOT / "build/baselines" / commit
    command = folder / "build/waystation"
    if command.exists():
        return command
    print(f"Building {name} in {folder}", flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    steps = [
        [*git, "archive", "--output", str(folder / "source.tar"), commit],
        ["tar", "-xf", "source.tar"],
        ["cmake", "-S", ".", "-B", "build", "-G", "Ninja"],
        ["cmake", "--build", "build", "--target", "waystation"],
    ]
    for step in steps:
        if subprocess.run(step, cwd=folder, stdout=subprocess.DEVNULL, check=False).returncode:
            raise RuntimeError(f"{name} did not build: {' '.join(step)} failed")
    return command
