"""The sections on reuse and sampling: what each saves, and how far it is from a full run."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from programs import CSV_FLAGS, PYTORCH, ROOT, build, measure, read_launches, total
from runs import DRAM_BYTES, Command
from sections import Bench

TIME = "gpu__time_duration.sum"
LOOP_LAUNCHES, TRAINING_STEPS, PRODUCT_SIDE, PRODUCT_TILE = 1000, 20, 4096, 128
STRIDE_ITEMS, STRIDE_BLOCKS = 200_000_000, 1024


@dataclass(frozen=True)
class Outcome:
    seconds: float
    time: float
    dram_bytes: float


def run(bench: Bench, flags: list[str], program: Command, last_word: bytes = b"PASS") -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "report.csv")
        layout: Command = ["--log-file", log, "--metrics", f"{TIME},{DRAM_BYTES}", *CSV_FLAGS]
        usage = measure([*bench.waystation.command, *flags, *layout, *program], word=last_word)
        launches = read_launches(log) if log.exists() else []
    sums = [sum(total(launch, metric) for launch in launches) for metric in (TIME, DRAM_BYTES)]
    return Outcome(usage.seconds, *sums)


def error(estimate: float, truth: float) -> float:
    return 100 * abs(estimate - truth) / max(truth, 1)


def judge_reuse(bench: Bench, name: str, program: Command, target: float, word: bytes) -> None:
    try:
        reused, whole = (run(bench, ["--reuse", way], program, word) for way in ("on", "off"))
    except RuntimeError as failure:
        bench.failures.append(str(failure))
        return
    bench.at_least(f"{name}: reuse against none", whole.seconds / reused.seconds, target, "x")
    bench.at_most(f"{name}: error in time", error(reused.time, whole.time), 0.5, "%")
    bench.at_most(f"{name}: error in DRAM", error(reused.dram_bytes, whole.dram_bytes), 1, "%")


def loop(bench: Bench) -> None:
    count = max(1, round(LOOP_LAUNCHES * bench.scale))
    program: Command = [build(ROOT / "bench/loop.cu"), str(count)]
    judge_reuse(bench, f"A loop of {count:,} launches", program, 6, b"PASS")


def training(bench: Bench) -> None:
    steps = max(1, round(TRAINING_STEPS * bench.scale))
    name = f"{steps} steps of training"
    if not PYTORCH.exists():
        bench.verdicts.append([name, "", "at least 4x", "needs `make test-pytorch` first"])
        return
    script = ROOT / "tests/workloads/gpt_step.py"
    judge_reuse(bench, name, [PYTORCH, script, str(steps)], 4, b"step_us")


def sampling(bench: Bench) -> None:
    program = build(ROOT / "bench/long_blocks.cu")
    side = PRODUCT_TILE * max(1, round(PRODUCT_SIDE * bench.scale ** (1 / 3) / PRODUCT_TILE))
    items = max(1, round(STRIDE_ITEMS * bench.scale))
    cases = {
        f"An SGEMM of {side} cubed": ["product", str(side), str(side)],
        "A grid-stride loop": ["stride", str(items), str(STRIDE_BLOCKS)],
    }
    ways = [["--launch-skip", "1"], ["--sample"], []]
    for name, arguments in cases.items():
        try:
            rounds = [
                [run(bench, way, [program, *arguments]) for way in ways]
                for _ in range(bench.waystation.repeats)
            ]
        except RuntimeError as failure:
            bench.failures.append(str(failure))
            continue
        answer, sampled, whole = (
            min(runs, key=lambda each: each.seconds) for runs in zip(*rounds, strict=True)
        )
        bench.note(
            f"{name}: sampled against its answer alone", sampled.seconds / answer.seconds, "x"
        )
        bench.note(f"{name}: whole against sampled", whole.seconds / sampled.seconds, "x")
        bench.at_most(f"{name}: error in time", error(sampled.time, whole.time), 2, "%")
        bench.note(f"{name}: error in DRAM", error(sampled.dram_bytes, whole.dram_bytes), "%")


SHORTCUTS = {"loop": loop, "training": training, "sampling": sampling}
