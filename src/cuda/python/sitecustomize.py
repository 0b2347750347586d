"""Starts Waystation's support for Triton and Numba in every Python under `waystation run`."""

import importlib.machinery
import importlib.util
import os
import sys


def _run_the_hidden_sitecustomize() -> None:
    """This file comes first on the path, so it must stand in for the one that it hides."""
    here = os.path.split(os.path.realpath(__file__))[0]  # Importing pathlib would be slow.
    others = [folder for folder in sys.path if os.path.realpath(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


importlib.import_module("waystation_hooks").install()
_run_the_hidden_sitecustomize()
