"""Fixtures for tests of whole programs. The classes behind them are in harness.py."""

import signal
from pathlib import Path

import pytest
from harness import Compiler, Waystation

# A script's background jobs, such as CI's, inherit Ctrl-C ignored, and would hand that on.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def waystation(tmp_path: Path) -> Waystation:
    """The command under test, run in the test's own empty folder."""
    return Waystation(tmp_path)


@pytest.fixture(scope="session")
def nvcc() -> Compiler:
    """Builds CUDA programs, each once."""
    return Compiler()
