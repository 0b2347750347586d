"""waystation replay. The traces are written here, in the layouts that the tools' sources print."""

import lzma
import os
import random
import signal
import subprocess
from dataclasses import dataclass
from itertools import pairwise

import pytest
from harness import COMMAND, EXAMPLES

LOADS = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"
LOAD_SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
LOAD_HITS = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum"
STORE_SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"
LOCAL_SECTORS = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"
SHARED_WAVEFRONTS = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"
DRAM_READS = "dram__bytes_read.sum"
CYCLES = "sm__cycles_elapsed.max"

GLOBAL, SHARED, LOCAL = 0x7F0000200000, 0x7F1001000000, 0x7F1003000000
BLOCKS, WARPS = 6, 2


@dataclass
class Access:
    block: int
    warp: int
    pc: int
    is_store: bool
    addresses: dict[int, int]  # By lane.

    @property
    def mask(self):
        return sum(1 << lane for lane in self.addresses)


def make_accesses():
    """Strided and scattered accesses of 8 bytes, in an order that mixes the warps."""
    rng = random.Random(1)
    accesses = []
    for pc in range(8):
        for block in rng.sample(range(BLOCKS), BLOCKS):
            for warp in range(WARPS):
                base, stride = GLOBAL + 8 * rng.randrange(1 << 19), rng.choice([0, 8, -8, 264])
                addresses = {lane: base + lane * stride for lane in range(pc, 32)}
                if pc % 2:
                    addresses = {i: base + 8 * rng.randrange(99) for i in addresses if i % 3}
                accesses.append(Access(block, warp, 16 * pc, pc % 3 == 2, addresses))
    return accesses


ACCESSES = make_accesses()


def sectors(is_store):
    chosen = (access for access in ACCESSES if access.is_store == is_store)
    return sum(len({address // 32 for address in a.addresses.values()}) for a in chosen)


def header(version=3, grid="1,1,1", block="32,1,1", lineinfo=0, name="_Z4copyPd"):
    return (
        f"-kernel name = {name}\n-kernel id = 1\n-grid dim = ({grid})\n-block dim = ({block})\n"
        f"-shmem = 0\n-nregs = 32\n-binary version = 80\n-shmem base_addr = {SHARED:#018x}\n"
        f"-local mem base_addr = {LOCAL:#018x}\n-accelsim tracer version = {version}\n"
        f"-enable lineinfo = {lineinfo}\n\n#traces format = not to be trusted\n\n"
    )


def block_text(place, warps):
    body = "".join(
        f"warp = {warp}\ninsts = {len(lines)}\n" + "".join(f"{line} \n" for line in lines) + "\n"
        for warp, lines in enumerate(warps)
    )
    return f"#BEGIN_TB\n\nthread block = {place}\n\n{body}#END_TB\n\n"


def one_warp(*lines):
    """Each line is what follows the pc."""
    return header() + block_text("0,0,0", [[f"{16 * i:04x} {x}" for i, x in enumerate(lines)]])


def address_fields(addresses, compress):
    steps = [after - before for before, after in pairwise(addresses)]
    if not compress:
        return "0 " + " ".join(f"{address:#018x}" for address in addresses)
    if len(set(steps)) == 1:
        return f"1 {addresses[0]:#x} {steps[0]}"
    return f"2 {addresses[0]:#x} " + " ".join(map(str, steps))


def accelsim(version=3, grouped=True, compress=True, lineinfo=0, extra=""):
    def line(access):
        place = f"{access.block % 3} {access.block // 3} 0 {access.warp} {extra}"
        operation = "0 STG.E.64 2 R2 R4" if access.is_store else "1 R4 LDG.E.64 1 R2"
        return (
            (place if version < 3 or not grouped else "")
            + (f"{1 + access.pc // 16} " if lineinfo else "")
            + f"{access.pc:04x} {access.mask:08x} {operation} 8 "
            + address_fields(list(access.addresses.values()), compress)
            + {5: " 0", 6: " 0 0 NoVal"}.get(version, "")
        )

    text = header(version, "3,2,1", "64,1,1", lineinfo)
    if not grouped:
        return text + "".join(f"{line(access)} \n" for access in ACCESSES)
    for block in range(BLOCKS):
        warps = [
            [line(a) for a in ACCESSES if (a.block, a.warp) == (block, w)] for w in range(WARPS)
        ]
        text += block_text(f"{block % 3},{block // 3},0", warps)
    return text


def nvbit(layout):
    """The tool names a warp by its slot in the SM, and prints 0 for an inactive lane."""
    sizes = "grid size 3,2,1 - block size 64,1,1 - nregs 32 - shmem 0 - cuda stream id 0"
    launch = (
        "MEMTRACE: CTX 0x55 - LAUNCH - Kernel pc 0x7f - Kernel name copy(double*) - grid launch id"
    )
    first = {"early": "Kernel copy(double*)", "id ahead": f"{launch} 1"}.get(layout, f"{launch} 0")
    lines = ["------------- NVBit Loaded --------------", f"{first} - {sizes}"]
    for a in ACCESSES:
        lanes = [f"{a.addresses.get(lane, 0):#018x}" for lane in range(32)]
        if layout == "with data":
            lanes = ["Size 8 - MREF :", *(f"Thread{i},0x01,{x}" for i, x in enumerate(lanes))]
        lines.append(
            ("" if layout == "early" else "MEMTRACE: CTX 0x55 - grid_launch_id 0 - ")
            + f"CTA {a.block % 3},{a.block // 3},0 - warp {7 * a.block + 4 * a.warp} - "
            + f"{'STG' if a.is_store else 'LDG'}.E.64 - {' '.join(lanes)} "
        )
    return "\n".join([*lines, "Test PASSED"])


def plain():
    return "kernel copy\n" + "".join(
        f"warp {a.block} {a.warp}\n{'store' if a.is_store else 'load'} "
        f"{' '.join(map(hex, a.addresses.values()))} lanes={a.mask:#x} width=8\n"
        for a in ACCESSES
    )


@pytest.fixture
def replay(waystation, tmp_path):
    """Gives each launch's metrics for a trace's contents."""

    def run(contents, *options):
        (tmp_path / "trace").write_bytes(
            contents.encode() if isinstance(contents, str) else contents
        )
        return waystation.metrics(*options, "trace", subcommand="replay")

    return run


def numbers(launch):
    return {name: value for name, value in launch.items() if "__" in name}


@pytest.mark.parametrize(
    "layout",
    [
        {"version": 1},
        {"version": 2, "compress": False},
        {"version": 4, "lineinfo": 1},
        {"version": 5},
        {"version": 5, "compress": False, "lineinfo": 1},
        {"version": 6},
        {"grouped": False},
        {"grouped": False, "version": 5, "lineinfo": 1, "extra": "17 40 "},
    ],
    ids=str,
)
def test_every_accelsim_layout_gives_the_same_launch(replay, layout):
    [launch] = replay(accelsim(**layout))
    assert (launch[LOAD_SECTORS], launch[STORE_SECTORS]) == (sectors(False), sectors(True))
    assert [launch] == replay(accelsim())


@pytest.mark.parametrize("layout", ["current", "id ahead", "early", "with data"])
def test_nvbit_gives_the_same_launch_as_the_plain_format(replay, layout):
    [launch] = replay(nvbit(layout))
    assert (launch[LOAD_SECTORS], launch[STORE_SECTORS]) == (sectors(False), sectors(True))
    assert numbers(launch) == numbers(replay(plain())[0])


@pytest.mark.parametrize("text", [accelsim(), nvbit("current"), plain()], ids=["a", "n", "p"])
def test_how_a_trace_was_saved_changes_nothing(replay, text):
    expected = replay(text, "--threads", "1")
    half = len(text) // 2
    assert replay("\ufeff" + text.replace("\n", "\t\r\n").rstrip()) == expected
    assert (
        replay(lzma.compress(text[:half].encode()) + lzma.compress(text[half:].encode()))
        == expected
    )


def test_a_trace_of_a_kernel_counts_as_the_kernel_does(waystation, replay):
    count = 8192
    buffers = [f"zeros:{4 * count}"] * 3
    [ran] = waystation.metrics(
        *["--cache-control", "all", "--grid", count // 256, "--block", 256],
        *["--with", "constant.sets=0"],  # A trace has no parameters to wait for.
        *[EXAMPLES / "vadd.ptx", *buffers, count],
        subcommand="launch",
    )
    [traced] = replay(
        "".join(
            f"warp {i // 8} {i % 8}\nload {128 * i}\nload {128 * i + 4 * count}\n"
            f"store {128 * i + 8 * count}\n"
            for i in range(count // 32)
        )
    )
    for name in (LOADS, LOAD_SECTORS, STORE_SECTORS, DRAM_READS):
        assert traced[name] == ran[name]
    assert traced[CYCLES] == pytest.approx(ran[CYCLES], rel=0.05)


def load(opcode, base=GLOBAL, stride=4, result="R4", address="R2"):
    return f"ffffffff 1 {result} {opcode} 1 {address} 4 1 {base:#x} {stride}"


@pytest.mark.parametrize(
    ("lines", "metric", "expected"),
    [
        ([load("LDG.E.S8", stride=1)], LOAD_SECTORS, 1),
        ([load("LDG.E.128.CONSTANT", stride=16)], LOAD_SECTORS, 16),
        (["00000000 1 R4 LD.E.64 1 R2 8 1 0x0 0"], LOADS, 0),
        ([load("LD.E")], LOAD_SECTORS, 4),
        ([load("LD.E", SHARED, 128)], SHARED_WAVEFRONTS, 32),
        ([load("LDS", 0, 8)], SHARED_WAVEFRONTS, 2),
        ([load("LDSM.16.M88.2", SHARED, 16)], SHARED_WAVEFRONTS, 2),
        ([load("LD.E", LOCAL + 0xFFFCD0, 0)], LOCAL_SECTORS, 4),
        ([load("LDG.E.SYS"), load("LDG.E.SYS")], LOAD_HITS, 4),
        ([load("LDG.E"), load("LDG.E.STRONG.GPU")], LOAD_HITS, 0),
        ([load("LDG.E"), "ffffffff 0 CCTL.IVALL 0 0", load("LDG.E")], LOAD_HITS, 0),
        (
            [f"ffffffff 0 LDGSTS.E.128 2 R1 R2 16 1 {base:#x} 16" for base in (SHARED, GLOBAL)],
            LOAD_SECTORS,
            16,
        ),
        (
            [f"ffffffff 0 LDGSTS.E.BYPASS.128 2 R1 R2 16 1 {GLOBAL + at:#x} 16" for at in (0, 512)],
            LOAD_SECTORS,
            32,
        ),
    ],
)
def test_opcodes_decide_space_width_and_policy(replay, lines, metric, expected):
    assert replay(one_warp(*lines))[0][metric] == expected


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(
    ("mask", "listed"), [(0x00010001, 32), (0xFFFFFFFE, 32), (0x0F0, 12), (0x2, 2), (0, 32)]
)
def test_old_tracers_list_lanes_whose_predicate_is_false(replay, mask, listed, compress):
    def metrics(addresses):
        fields = address_fields(addresses, compress and len(addresses) > 2)
        return replay(one_warp(load("LDG.E"), f"{mask:08x} 1 R4 LDG.E 1 R2 4 {fields}"))

    addresses = [(GLOBAL + 64 * lane) * (mask >> lane & 1) for lane in range(listed)]
    assert metrics(addresses) == metrics([address for address in addresses if address])


def test_loads_overlap_unless_registers_chain_them(replay):
    def cycles(address):
        second = load("LDG.E", GLOBAL + 4096, result="R8", address=address)
        return replay(one_warp(load("LDG.E"), second))[0][CYCLES]

    assert cycles("R4") > cycles("R2") + 300


def test_loads_in_flight_stand_in_for_registers(replay):
    trace = "".join(f"load {4096 * i}\n" for i in range(4))
    [serial], [parallel] = replay(trace, "--loads-in-flight", "1"), replay(trace)
    assert serial[CYCLES] > parallel[CYCLES] + 900


@pytest.fixture
def folder(tmp_path):
    """Two launches of one kernel, of which the second reaches more code and is compressed."""
    path = tmp_path / "trac és"
    path.mkdir()
    (path / "kernelslist.g").write_text(
        f"cudaMalloc,{GLOBAL:#x},64\nMemcpyHtoD,{GLOBAL:#018x},64\nkernel-1.traceg\n\nkernel-2.traceg\n"
    )
    (path / "kernel-1.traceg").write_text(one_warp(load("LDG.E")))
    longer = one_warp(load("LDG.E"), load("LDG.E.64", stride=8))
    (path / "kernel-2.traceg.xz").write_bytes(lzma.compress(longer.encode()))
    return path


@pytest.mark.parametrize(
    ("options", "reads"),
    [([], [64, 128]), (["--cache-control", "all"], [128, 256]), (["-s", 1], [192])],
)
def test_caches_last_through_a_list(waystation, folder, options, reads):
    launches = waystation.metrics(*options, folder, subcommand="replay")
    assert [launch[DRAM_READS] for launch in launches] == reads


def test_a_later_launch_adds_its_code_to_the_kernel(waystation, folder):
    profile = waystation.profile(
        "--html", "page.html", folder / "kernelslist.g", subcommand="replay"
    )
    [kernel] = profile["kernels"]
    assert [site["ptx"] for site in kernel["sites"]] == [
        "0000 LDG.E R4, R2",
        "0010 LDG.E.64 R4, R2",
    ]
    assert [row["counts"]["global_load_sectors"] for row in kernel["rows"]] == [8, 8]


def test_line_numbers_name_the_source(waystation, tmp_path):
    (tmp_path / "copy.cu").write_text("".join(f"statement_{i};\n" for i in range(1, 9)))
    result = waystation("replay", "--source", "copy.cu", "-", input=accelsim(5, lineinfo=1))
    assert "copy.cu:2" in result.stderr
    assert "statement_2;" in result.stderr


def test_the_example_gets_advice_at_its_line(waystation):
    report = waystation("replay", EXAMPLES / "column.trace").stderr
    assert "Uncoalesced loads" in report
    assert "matrix" in report


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "trace: the trace is empty"),
        ("load 0\nlaod 4", "trace:2: unknown command 'laod'; did you mean 'load'?"),
        ("load 2", "trace:1: 0x2 is not a multiple of the width"),
        ("load 0 4 lanes=1", "2 addresses for 1 lanes"),
        ("buffer a 0 1MiB\nbuffer b 64 4", "trace:2: it overlaps the buffer a"),
        ("hello\n", "--format"),
        (header(9), "trace:10: tracer versions up to 6"),
        (one_warp(load("LDG.E"))[:-20], "trace:21:"),
        (one_warp(load("LDG.E")).replace("insts = 1", "insts = 2"), "only 1 of its 2"),
        (one_warp(load("LDG.E")).replace("= 0,0,0", "= 0,1,0"), "outside the grid"),
        (one_warp("ffffffff 1 R4 LDG.E 1 R2 4 0 0x10 0x14"), "an address for each active lane"),
        (one_warp("ffffffff 0 UTMALDG.2D 0 0"), "UTMALDG.2D is not supported"),
        (nvbit("current")[:-60], "expected 32 addresses"),
        ("kernel-1.traceg", "kernel-1.traceg: No such file"),
        ("kernel-1.tracez", "traceDsm"),
        (lzma.compress(plain().encode())[:-30], "xz data is cut short"),
        (b"\x1f\x8b\x08", "gzip"),
        ("load 0".encode("utf-16"), "UTF-16"),
    ],
    ids=range(18),
)
def test_a_mistake_is_named(waystation, tmp_path, text, message):
    (tmp_path / "trace").write_bytes(text.encode() if isinstance(text, str) else text)
    assert message in waystation("replay", "trace", status=2).stderr


def test_launches_before_a_mistake_are_reported(waystation):
    trace = "kernel good\nload 0\nkernel bad\nload 1"
    result = waystation("replay", "-", input=trace, status=2)
    assert "<stdin>:4:" in result.stderr
    assert "\ngood\n" in result.stderr


def start(tmp_path):
    command = [COMMAND, "replay", "--threads", "1", "--log-file", tmp_path / "report", "-"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)


def test_memory_does_not_grow_with_the_trace(tmp_path):
    addresses = " ".join(str(4 * (lane * lane % 32)) for lane in range(32))
    chunk = "".join(f"warp {i} 0\nload.shared {addresses}\n" for i in range(1000)).encode()

    def peak_kib(chunks):
        with start(tmp_path) as process:
            for _ in range(chunks):
                process.stdin.write(chunk)
            process.stdin.close()
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    # Each access takes 272 bytes, so the longer trace has 27 MB more of them.
    assert peak_kib(160) < peak_kib(60) + 4096


def test_an_endless_trace_can_be_interrupted(tmp_path):
    with start(tmp_path) as process:
        process.stdin.write(b"kernel first\nload 0\nkernel second\n" + b"load 0\n" * 100000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 128 + signal.SIGINT
    assert "first" in (tmp_path / "report").read_text()
