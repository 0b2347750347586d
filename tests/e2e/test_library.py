"""libwaystation as it is installed, found by pkg-config and by CMake in a tree that has moved."""

import os
import re
import subprocess

import pytest
from harness import COMMAND, EXAMPLES, ROOT


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    output_of("cmake", "--install", COMMAND.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def pkg_config(prefix):
    env = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    return output_of("pkg-config", "--cflags", "--libs", "waystation", env=env).split()


def test_the_example_builds_with_cmake_and_tells_the_policies_apart(prefix, tmp_path):
    source = EXAMPLES / "library"
    output_of("cmake", "-G", "Ninja", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path)
    misses = dict(re.findall(r"policy=(\w+) +(\d+)", output_of(tmp_path / "policies")))
    # The table has 16,384 lines, and each must miss once.
    assert 16384 <= int(misses["rrpv"]) < int(misses["lru"]) / 2


@pytest.mark.parametrize(("compiler", "standard"), [("cc", "c99"), ("c++", "c++11")])
def test_pkg_config_is_enough_for_c_and_cpp(prefix, tmp_path, compiler, standard):
    text = "#include <waystation.h>\n#include <stdio.h>\nint main(void) { puts(ws_version()); }"
    flags = ["-x", standard.rstrip("0123456789"), f"-std={standard}", "-pedantic", "-Werror"]
    output_of(compiler, *flags, "-", "-o", tmp_path / "program", *pkg_config(prefix), input=text)
    assert output_of(COMMAND, "--version") == f"waystation {output_of(tmp_path / 'program')}"


def test_it_exports_the_header_and_neither_prints_nor_exits(prefix):
    def symbols(kind):
        listing = output_of("nm", "--dynamic", kind, prefix / "lib/libwaystation.so")
        return {line.split()[-1].split("@")[0] for line in listing.splitlines()}

    declared = re.findall(r"\b(ws_\w+)\(", (ROOT / "include/waystation.h").read_text())
    assert symbols("--defined-only") == set(declared)
    assert not symbols("--undefined-only") & {"exit", "_exit", "abort", "stdout", "stderr", "puts"}
