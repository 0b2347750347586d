"""`waystation launch`: one kernel of a PTX file, and kernels that never end."""

import re
import signal
import struct
import subprocess
from array import array

import pytest
from harness import COMMAND, EXAMPLES, PROGRAMS, line_of
from terminal import Terminal

PTX = PROGRAMS / "launch.ptx"
ONE_WARP = ["launch", "--grid", 1, "--block", 32]


def test_buffers_come_from_files_and_go_to_them(waystation, tmp_path):
    (tmp_path / "in, 1.bin").write_bytes(array("f", range(32)))
    waystation(*ONE_WARP, PTX, "scale", "file:in, 1.bin", "zeros:128,save=out.bin", -2, "f32:.5")
    assert array("f", (tmp_path / "out.bin").read_bytes()).tolist() == [
        0.5 - 2 * i for i in range(32)
    ]


def test_random_buffers_depend_only_on_their_seed(waystation, tmp_path):
    def drawn(settings):
        buffer = f"random:4KiB,type=i32,below=9,save=in.bin{settings}"
        waystation(*ONE_WARP, "-k", "scale", PTX, buffer, "zeros:128", 1, 0)
        return array("i", (tmp_path / "in.bin").read_bytes())

    assert drawn("") == drawn("") != drawn(",seed=5")
    assert set(drawn("")) == set(range(9))


def test_a_structure_takes_a_word_for_each_member(waystation, tmp_path):
    members = ["u8:200", "f16:1.5", "i32:-7", "f64:0.1"]
    waystation(*ONE_WARP, PTX, "unpack", "zeros:16,save=out.bin", *members)
    assert (tmp_path / "out.bin").read_bytes() == struct.pack("Beid", 200, 1.5, -7, 0.1)


def test_without_line_information_the_report_has_ptx_lines_and_a_hint(waystation):
    report = waystation(
        *ONE_WARP, "--repeat", 2, PTX, "scale", "zeros:128", "zeros:128", 1, 0
    ).stderr
    assert "in 2 launches" in report
    assert f"PTX line {line_of(PTX, 'ld.global.f32').split(':')[1]} " in report
    assert "-lineinfo" in report


def test_ptx_as_windows_saves_it(waystation, tmp_path):
    saved = tmp_path / "noyau modifié.ptx"
    saved.write_bytes(b"\xef\xbb\xbf" + PTX.read_bytes().replace(b"\n", b"\r\n").rstrip())
    clean, other = (
        waystation(*ONE_WARP, path, "scale", "zeros:128", "zeros:128", 1, 0).stderr
        for path in (PTX, saved)
    )
    assert clean.splitlines()[1:] == other.splitlines()[1:]


def test_registers_and_shared_memory_limit_the_warps_on_an_sm(waystation):
    def room(*options):
        arguments = [PTX, "scale", "zeros:1KiB", "zeros:1KiB", 1, 0]
        report = waystation("launch", "--grid", 1, "--block", 256, *options, *arguments).stderr
        return int(report.split("room for ")[1].split()[0])

    assert (room(), room("--registers", 128), room("--shared", "32KiB")) == (48, 16, 24)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "has several kernels; choose one with -k:\n  scale\n  unpack"),
        ("scael", "has no kernel 'scael', only:\n  scale"),
        ("scale zeros:128", "too few arguments; the kernel takes (u64, u64, f32, f32)"),
        ("scale zeros:128 zeros:128 1 2 3", "too many arguments, from '3' on"),
        ("scale zeros:128 zeros:128 zeros:4 1", "has 8 bytes, which do not fit"),
        ("scale zeros:lots zeros:128 1 2", "'lots' is not a size"),
        ("scale zeros:1000GiB zeros:128 1 2", "memory"),
        ("scale file:absent zeros:128 1 2", "absent: No such file"),
        ("scale zeros:128 zeros:128 1e99 2", "not a number that fits f32"),
        ("scale zeros:128 zeros:128,save=absent/out 1 2", "cannot write absent/out"),
        ("unpack zeros:16 7", "a member of a structure needs its type"),
        ("stuck --grid 1,0", "--grid takes one to three sizes above 0"),
        ("unknown", line_of(PTX, "frobnicate")),
    ],
)
def test_a_bad_launch_is_refused(waystation, arguments, message):
    assert message in waystation(*ONE_WARP, PTX, *arguments.split(), status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause", "line"),
    [
        ("scale 0 zeros:128 1 0", "illegal address 0x0 for a global load", "ld.global.f32"),
        ("scale zeros:128 0x7fff00000002 1 0", "misaligned address", "st.global.f32"),
        ("stuck --block 64", "barrier 0, which 1 of 2 warps have reached", "bar.sync %warp"),
    ],
)
def test_a_fault_names_its_kernel_line_and_cause(waystation, arguments, cause, line):
    errors = waystation(*ONE_WARP, PTX, *arguments.split(), status=1).stderr
    assert f"kernel {arguments.split()[0]}" in errors
    assert cause in errors
    assert line_of(PTX, line) in errors


def test_a_block_that_is_too_large_fails(waystation):
    assert "2048" in waystation(*ONE_WARP, "--block", 2048, PTX, "stuck", status=1).stderr


ENDLESS = ["launch", "--grid", "2", "--block", "128", PTX, "endless", "zeros:4"]


def check_where_warps_were(report):
    assert re.search(rf"^  [12] warps? at {line_of(PTX, 'ld.volatile')}", report, re.M)
    assert f"  6 warps at {line_of(PTX, 'bar.sync 0')}" in report
    assert "Fix:" not in report
    assert "was stopped before its end" in report


def test_a_limit_stops_an_endless_kernel_and_shows_where_its_warps_were(waystation):
    report = waystation(*ENDLESS, "--max-instructions", 5000, status=1).stderr
    assert "past the limit of 5000 warp instructions" in report
    check_where_warps_were(report)


def test_so_does_ctrl_c(waystation):
    with Terminal(*ENDLESS) as terminal:
        terminal.wait_for(" M instructions")
        report = terminal.interrupt()
    assert terminal.status == 128 + signal.SIGINT
    check_where_warps_were(report)


def test_the_demo(tmp_path):
    output = subprocess.check_output([EXAMPLES / "demo.sh", COMMAND], text=True, cwd=tmp_path)
    vadd, naive, tiled, diff = output.split("$ waystation ")[1:]
    assert line_of(EXAMPLES / "vadd.cu", "a[i] + b[i]") in vadd
    assert "Fix:" not in vadd + tiled
    assert f"1. Uncoalesced stores at {line_of(EXAMPLES / 'transpose.cu', '= value')}" in naive
    assert "-87.5%" in diff
