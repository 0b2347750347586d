"""--sample times the first blocks, and the rest still compute their answers."""

import pytest
from harness import ROOT, WORKLOADS

# A small chip, so that a few megabytes make many waves.
SMALL = ["--gpu", "h100", "--with", "sm.count=8", "--with", "l2.sets=8"]


@pytest.fixture
def vadd(nvcc):
    return nvcc(WORKLOADS / "vadd.cu", arch="sm_90")


def test_estimates_are_near_the_whole_run(waystation, vadd):
    (whole,) = waystation.metrics(*SMALL, vadd, 0.1)
    (sampled,) = waystation.metrics(*SMALL, "--sample", vadd, 0.1)
    for name in ["smsp__inst_executed.sum", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"]:
        assert sampled[name] == pytest.approx(whole[name], rel=1e-3), name
    for name in ["gpu__time_duration.sum", "dram__bytes_read.sum", "dram__bytes_write.sum"]:
        assert sampled[name] == pytest.approx(whole[name], rel=0.1), name


@pytest.mark.parametrize("form", [[], ["--csv"]])
def test_estimates_are_marked_and_answers_are_right(waystation, vadd, form):
    result = waystation("run", *SMALL, "--sample", *form, vadd, 0.1)
    assert result.stdout == "PASS\n"
    assert "estimates" in result.stderr


@pytest.mark.parametrize("case", [("product", 640, 512), ("stride", 3_000_000, 64)])
def test_few_long_blocks_are_sampled_too(waystation, nvcc, case):
    program = [nvcc(ROOT / "bench/long_blocks.cu", arch="sm_90"), *case]
    # The loop adds in place, so its answer shows that the timed part was undone.
    result = waystation("run", *SMALL, "--sample", *program)
    assert result.stdout == "PASS\n"
    assert "estimates" in result.stderr
    (whole,) = waystation.metrics(*SMALL, *program)
    (sampled,) = waystation.metrics(*SMALL, "--sample", *program)
    # A product stores only after its loop, which the timed part does not reach.
    for name in ["smsp__inst_executed.sum", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"]:
        assert sampled[name] == pytest.approx(whole[name], rel=1e-3), name
    time = "gpu__time_duration.sum"
    assert sampled[time] == pytest.approx(whole[time], rel=0.1)


def test_long_blocks_whose_start_does_not_settle_are_sampled_by_waves(waystation, nvcc):
    softmax = nvcc(WORKLOADS / "softmax.cu", arch="sm_90")
    flags = ["--gpu", "h100", "--cache-control", "all", "--sample", "-c", 1]
    result = waystation("run", *flags, softmax, 16)
    assert result.stdout == "PASS\n"
    assert "estimates" in result.stderr


def test_a_sample_ends_before_it_writes_more_than_can_be_undone(waystation, nvcc):
    program = nvcc(ROOT / "bench/long_blocks.cu", arch="sm_90")
    result = waystation("run", "--gpu", "h100", "--sample", program, "stride", 200_000_000, 1024)
    assert result.stdout == "PASS\n"
    assert "estimates" in result.stderr


def test_a_short_launch_is_timed_whole(waystation, vadd):
    sampled = waystation("run", *SMALL, "--sample", vadd, 0.002)
    assert sampled.stderr == waystation("run", *SMALL, vadd, 0.002).stderr
