"""Fixtures for tests of whole programs. The classes behind them are in harness.py."""

from pathlib import Path

import pytest
from harness import Compiler, Waystation


@pytest.fixture
def waystation(tmp_path: Path) -> Waystation:
    """The command under test, run in the test's own empty folder."""
    return Waystation(tmp_path)


@pytest.fixture(scope="session")
def nvcc() -> Compiler:
    """Builds CUDA programs, each once."""
    return Compiler()
