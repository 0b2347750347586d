"""The installed tree and the packages, used away from the checkout."""

import shutil
import subprocess

import pytest
from harness import COMMAND

BUILD = COMMAND.parent


def check_tree(tree, program, folder):
    """The program runs on this tree's libraries, and the examples that came with it work."""
    command = tree / "bin/waystation"
    script = '"$0" && grep -h libcuda /proc/self/maps'
    run = [command, "run", "sh", "-c", script, program]
    result = subprocess.run(run, cwd=folder, capture_output=True, text=True, check=True)
    answer, *libraries = result.stdout.splitlines()
    assert (answer, "Limited by" in result.stderr) == ("1", True)
    assert all(str(tree) in line for line in libraries)
    for name in ("man/man1/waystation.1", "bash-completion/completions/waystation"):
        assert (tree / "share" / name).is_file()
    assert (tree / "share/doc/waystation/examples/vadd.ptx").is_file()


def test_an_installed_tree_can_be_moved(nvcc, tmp_path):
    install = ["cmake", "--install", BUILD, "--prefix", tmp_path / "first", "--strip"]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    moved = (tmp_path / "first").rename(tmp_path / "déplacé ici")
    check_tree(moved, nvcc("cli.cu"), tmp_path)


def pack(generator, folder):
    command = ["cpack", "-G", generator, "-B", folder]
    subprocess.run(command, cwd=BUILD, check=True, stdout=subprocess.DEVNULL)
    [package] = folder.glob("waystation*")
    return package


def test_the_tarball(nvcc, tmp_path):
    subprocess.run(["tar", "-xf", pack("TGZ", tmp_path / "out")], cwd=tmp_path, check=True)
    [tree] = tmp_path.glob("waystation-*")
    check_tree(tree, nvcc("cli.cu"), tmp_path)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's packaging tools")
def test_the_deb(nvcc, tmp_path):
    package = pack("DEB", tmp_path / "out")
    assert "libjansson" in subprocess.check_output(["dpkg-deb", "-f", package], text=True)
    subprocess.run(["dpkg-deb", "-x", package, tmp_path / "root"], check=True)
    check_tree(tmp_path / "root/usr", nvcc("cli.cu"), tmp_path)
