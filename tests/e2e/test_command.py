"""The command line itself: help, mistakes, GPUs' descriptions, completion and the manual."""

import re
import subprocess

import pytest
from harness import COMMAND, ROOT


def commands_of(waystation):
    return re.findall(r"^  ([a-z]+) ", waystation("--help").stdout, re.M)


def options_of(waystation, command):
    return re.findall(r"^  (?:-.,|   ) (--[\w-]+)", waystation(command, "--help").stdout, re.M)


def test_version(waystation):
    assert re.fullmatch(r"waystation \d+\.\d+\.\d+\n", waystation("--version").stdout)


def test_every_command_has_help(waystation):
    commands = commands_of(waystation)
    assert {"run", "launch", "report", "diff", "sweep", "gpus"} <= set(commands)
    for command in commands:
        text = waystation(command, "--help").stdout
        assert text.startswith(f"Usage: waystation {command}")
        assert text == waystation("help", command).stdout
        assert max(map(len, text.splitlines())) <= 100


def test_every_option_is_in_the_docs(waystation):
    docs = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    for command in ["run", "launch", "report", "diff", "sweep", "gpus"]:
        assert [name for name in options_of(waystation, command) if name not in docs] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rnu true", "did you mean 'run'?"),
        ("--gpu h100 run true", "a command, such as run, must come before '--gpu'"),
        ("run", "name a program"),
        ("run --gpus h100 true", "did you mean '--gpu'?"),
        ("run -gpu h100 true", "did you mean '--gpu'?"),
        ("run -csv true", "did you mean '--csv'?"),
        ("run -z true", "unknown option '-z'"),
        ("run --gpu", "--gpu needs a value"),
        ("run --gpu= true", "--gpu needs a value"),
        ("run -fo", "--export needs a value"),
        ("run --gpu rtx4900 true", "did you mean 'rtx4090'?"),
        ("run --gpu 4090 true", "did you mean 'rtx4090'?"),
        ("run --cache true", "did you mean '--cache-control'?"),
        ("run --clock-control reset true", "takes none|base|boost, not 'reset'"),
        ("launch --grid 1 --block 1 kernel.cu", "nvcc -ptx"),
        ("run --gpu mine.ini true", "mine.ini: No such file"),
        ("run --with l2.way=8 true", "did you mean 'l2.ways'?"),
        ("run --with l2.ways true", "expected KEY=VALUE"),
        ("run --with l2.ways=0 true", "--with l2.ways=0: l2.ways"),
        ("run --with l2.policy=lur true", "lru"),
        ("run --with l1.sets=128 true", "one mask for each bit of l1.sets"),
        ("run --metrics dram_bytes_read.sum true", "did you mean 'dram__bytes_read.sum'?"),
        ("run --cache-control some true", "takes all|none, not 'some'"),
        ("run -c 0 true", "above 0"),
        ("run -s many true", "takes a whole number, not 'many'"),
        ("run -k regex:( true", "not a regular expression"),
        ("run --csv=yes true", "takes no value"),
        ("run --page source --csv true", "go with --page details or raw"),
        ("run --nvcc-flags -O3 true", "is for a .cu file"),
        ("run absent.cu", "absent.cu: No such file"),
        ("report absent.json", "absent.json: No such file"),
        ("report .", "directory"),
        ("diff one.json", "name two files"),
        ("diff --fail-above time a b", "as in time=5"),
        ("sweep true", "give something to vary"),
        ("sweep --with l2.ways=8,,16 true", "has an empty value"),
        ("sweep --with l2.way=8,16 true", "did you mean 'l2.ways'?"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(waystation, arguments, message):
    result = waystation(*arguments.split(), status=2)
    [line] = result.stderr.splitlines()
    assert line.startswith("waystation: ")
    assert message in line
    assert result.stdout == ""


@pytest.mark.parametrize("options", ["-o p", "-op", "-fo p", "--export p", "--export=p --"])
def test_options_end_at_the_program(waystation, tmp_path, options):
    result = waystation("run", *options.split(), "echo", "--gpu", "-h", "--")
    assert (result.stdout, (tmp_path / "p").exists()) == ("--gpu -h --\n", True)


def values_of(description):
    return [line.split(";")[0].strip() for line in description.splitlines() if "=" in line]


def test_each_listed_gpu_prints_a_description_that_loads(waystation, tmp_path):
    names = [line.split()[0] for line in waystation("gpus").stdout.splitlines()[1:]]
    assert names == sorted(path.stem for path in ROOT.glob("gpus/*.ini"))
    for name in names:
        description = waystation("gpus", name.upper()).stdout
        (tmp_path / "copy.ini").write_text(description)
        assert waystation("gpus", "copy.ini").stdout == description


@pytest.mark.parametrize(
    "saved",
    [
        b"base = rtx4090\n[tlb]\nentry_bytes = 4 MiB\n",
        b"\xef\xbb\xbfbase=rtx4090\r\n[tlb]\r\nentry_bytes=4MiB",
        b"# Mine.\nBASE\t=\tRTX4090\n\n[TLB]\n\tEntry_Bytes = 4194304 ; A guess.\n",
    ],
)
def test_a_description_as_people_save_it(waystation, tmp_path, saved):
    (tmp_path / "carte modifiée.ini").write_bytes(saved)
    expected = waystation("gpus", "--with", "tlb.entry_bytes=4MiB").stdout
    assert values_of(waystation("gpus", "carte modifiée.ini").stdout) == values_of(expected)


@pytest.mark.parametrize("lines", ["[l2]\nways = 0", "[l1]\nset_masks = 0x80", "[l2]\nwayz = 8"])
def test_an_impossible_description_is_refused_with_its_line(waystation, tmp_path, lines):
    (tmp_path / "bad.ini").write_text(f"base = rtx4090\n{lines}\n")
    assert "bad.ini:3: " in waystation("run", "--gpu", "bad.ini", "true", status=2).stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("la", ["launch"]),
        ("run --cac", ["--cache-control"]),
        ("run --cache-control ", ["all", "none"]),
        ("run --gpu rtx4", ["rtx4090"]),
        ("sweep --with l2.dirty", ["l2.dirty_limit"]),
        ("run --metrics time,gpu__time_d", ["time,gpu__time_duration.sum"]),
        ("run ./a", []),
    ],
)
def test_completion(typed, offered):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _waystation; echo "${COMPREPLY[@]}" """
    words = [ROOT / "packaging/waystation.bash", COMMAND, *typed.split(" ")]
    output = subprocess.check_output(["bash", "-c", script, *words], text=True)
    assert output.split() == offered


def test_the_man_page_has_every_option(waystation, tmp_path):
    subprocess.run([ROOT / "packaging/manual.sh", COMMAND, tmp_path / "page"], check=True)
    sections = (tmp_path / "page").read_text().replace("\\-", "-").split(".SS ")[1:]
    assert [section.split()[0] for section in sections] == commands_of(waystation)
    for section in sections:
        labels = re.findall(r"^\.TP\n\\&\\fB(?:-., )?(--[\w-]+)", section, re.M)
        assert labels == options_of(waystation, section.split()[0])


def test_links_in_the_docs_lead_somewhere():
    dead = {
        f"{page.name}: {target}"
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\((?!http)([\w./-]+)[)#]", page.read_text())
        if not (page.parent / target).exists()
    }
    assert not dead, "\n".join(sorted(dead))
