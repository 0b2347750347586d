"""How far a simulated launch is from the measured one."""

import itertools
import statistics
from collections.abc import Callable
from dataclasses import dataclass

from programs import Launch, total

TIME = "gpu__time_duration.sum"
INSTRUCTIONS = "smsp__inst_executed.sum"
REQUESTS = "l1tex__t_requests_pipe_lsu_mem_global_op_"
GLOBAL = "l1tex__t_sectors_pipe_lsu_mem_global_op_"
SHARED = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_"
L2_READS = "lts__t_sectors_srcunit_tex_op_read"
WARP_LATENCY = "smsp__average_warp_latency_per_inst_issued.ratio"
DISTINCT_TIMES = 1.15


@dataclass
class Pair:
    program: str
    model: Launch
    real: Launch

    @property
    def kernel(self) -> str:
        return self.real["Kernel Name"].split("(")[0].split("<")[0].split()[-1]


# None for a launch where the GPU counted too little for the score to mean anything, or nothing.
Score = Callable[[Pair], float | None]


def percent(least: float, *metrics: str) -> Score:
    def score(pair: Pair) -> float | None:
        real = total(pair.real, *metrics) if set(metrics) <= set(pair.real) else 0
        return 100 * (total(pair.model, *metrics) / real - 1) if real >= least else None

    return score


def points(hits: str, accesses: str) -> Score:
    def rate(launch: Launch) -> float:
        return 100 * total(launch, hits) / max(total(launch, accesses), 1)

    def score(pair: Pair) -> float | None:
        is_enough = hits in pair.real and total(pair.real, accesses) >= 1e4
        return rate(pair.model) - rate(pair.real) if is_enough else None

    return score


def stall_mix(pair: Pair) -> float | None:
    """The percent of warps' cycles that the model puts down to the wrong reason."""
    if WARP_LATENCY not in pair.real:
        return None
    differences = [
        total(pair.model, name) / total(pair.model, WARP_LATENCY)
        - total(pair.real, name) / total(pair.real, WARP_LATENCY)
        for name in pair.real
        if "_issue_stalled_" in name
    ]
    # Whatever reasons were not recorded count as one.
    return 50 * (sum(map(abs, differences)) + abs(sum(differences)))


SCORES: dict[str, Score] = {
    "time": percent(1, TIME),
    "instructions": percent(1e4, INSTRUCTIONS),
    "l1_requests": percent(1e3, REQUESTS + "ld.sum", REQUESTS + "st.sum"),
    "l1_sectors": percent(1e4, GLOBAL + "ld.sum", GLOBAL + "st.sum"),
    "l1_hit_points": points(GLOBAL + "ld_lookup_hit.sum", GLOBAL + "ld.sum"),
    "shared_wavefronts": percent(1e4, SHARED + "ld.sum", SHARED + "st.sum"),
    "l2_reads": percent(1e4, L2_READS + ".sum"),
    "l2_hit_points": points(L2_READS + "_lookup_hit.sum", L2_READS + ".sum"),
    "dram_reads": percent(1e6, "dram__bytes_read.sum"),
    # The profiler itself causes up to 3 MB of writes.
    "dram_writes": percent(8e6, "dram__bytes_write.sum"),
    "stall_mix": stall_mix,
}


def misordered(pairs: list[Pair]) -> list[tuple[Pair, Pair]]:
    """Launches of one program that the GPU clearly ranks, slower first, and the model does not."""
    return [
        (slow, fast)
        for slow, fast in itertools.permutations(pairs, 2)
        if slow.program == fast.program
        and total(slow.real, TIME) >= DISTINCT_TIMES * total(fast.real, TIME)
        and total(slow.model, TIME) <= total(fast.model, TIME)
    ]


def summarise(pairs: list[Pair]) -> dict[str, str]:
    errors = {
        name: [abs(error) for pair in pairs if (error := score(pair)) is not None]
        for name, score in SCORES.items()
    }
    means = {name: f"{statistics.mean(e):.1f}" if e else "" for name, e in errors.items()}
    return means | {
        "worst_time": f"{max(errors['time']):.1f}",
        "misordered": str(len(misordered(pairs))),
        "launches": str(len(pairs)),
    }
