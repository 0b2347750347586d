"""Runs the workloads under a GPGPU-Sim that the user has built."""

import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from runs import Run, build_timed, run_timed

TIME_LIMIT_SECONDS = 1200
# It steps through every idle cycle of a launch's latency, which would count against it in runs as
# short as these.
OVERRIDES = "\n-gpgpu_kernel_launch_latency 0\n"
# As its setup_environment sets them.
ENVIRONMENT = {
    "PTX_SIM_USE_PTX_FILE": "1.ptx",
    "PTX_SIM_KERNELFILE": "_1.ptx",
    "CUOBJDUMP_SIM_FILE": "jj",
}


class PeerError(Exception):
    """GPGPU-Sim did not get a workload right."""


@dataclass(frozen=True)
class Peer:
    library: Path
    config: Path
    toolkit: Path

    def check(self) -> None:
        for path in [self.library, self.config / "gpgpusim.config", self.toolkit / "bin/nvcc"]:
            if not path.is_file():
                raise SystemExit(f"{path}: no such file")
        self.arch()

    def arch(self) -> str:
        """The newest that the configuration takes PTX for."""
        path, option = self.config / "gpgpusim.config", "-gpgpu_ptx_force_max_capability"
        if match := re.search(rf"^{option}\s+(\d+)", path.read_text(), re.MULTILINE):
            return f"sm_{match[1]}"
        raise SystemExit(f"{path}: {option} is not set")

    def build(self, source: Path) -> Path:
        """One binary serves both simulators."""
        flags = ["-O2", "-std=c++17", f"-arch={self.arch()}", "-cudart", "shared"]
        try:
            return build_timed(source, flags, str(self.toolkit / "bin/nvcc"))
        except subprocess.CalledProcessError as error:
            raise PeerError(f"needs it built for {self.arch()}, which fails") from error

    def run(self, program: Path, scale: float) -> Run:
        # It simulates on one thread while the program's thread spins. So it is not pinned to a
        # core and its CPU time is not used: either would make it seem half as fast as it is.
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(shutil.copytree(self.config, Path(scratch, "run")))
            with (folder / "gpgpusim.config").open("a") as config:
                config.write(OVERRIDES)
            for version in ["11.0", "12"]:
                Path(scratch, f"libcudart.so.{version}").symlink_to(self.library)
            environment = ENVIRONMENT | {
                "LD_LIBRARY_PATH": scratch,
                "CUDA_INSTALL_PATH": str(self.toolkit),
                "PTXAS_CUDA_INSTALL_PATH": str(self.toolkit),
            }
            limit = ["timeout", "--foreground", str(TIME_LIMIT_SECONDS)]
            start = time.monotonic()
            try:
                return run_timed([*limit, program, str(scale)], folder, environment)
            except RuntimeError as error:
                late = time.monotonic() - start >= TIME_LIMIT_SECONDS
                raise PeerError("is too slow" if late else "fails") from error
