#include "profile/metric_sections.h"

#include "base/bits.h"

#define ELAPSED ".avg.pct_of_peak_sustained_elapsed"
#define ACTIVE ".avg.pct_of_peak_sustained_active"

static const SectionRow speed_of_light[] = {
    {"DRAM Frequency", "dram__cycles_elapsed.avg.per_second"},
    {"SM Frequency", "sm__cycles_elapsed.avg.per_second"},
    {"Elapsed Cycles", "gpc__cycles_elapsed.max"},
    {"Memory Throughput", "gpu__compute_memory_throughput" ELAPSED},
    {"DRAM Throughput", "gpu__dram_throughput" ELAPSED},
    {"Duration", "gpu__time_duration.sum"},
    {"L1/TEX Cache Throughput", "l1tex__throughput" ACTIVE},
    {"L2 Cache Throughput", "lts__throughput" ELAPSED},
    {"SM Active Cycles", "sm__cycles_active.avg"},
    {"Compute (SM) Throughput", "sm__throughput" ELAPSED},
    {0},
};

static const SectionRow roofline[] = {
    {"Theoretical Predicated-On FFMA Thread Instructions Executed",
     "sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained"},
    {"Theoretical Predicated-On DFMA Thread Instructions Executed",
     "sm__sass_thread_inst_executed_op_dfma_pred_on.sum.peak_sustained"},
    {"Theoretical DRAM Bytes Accessible", "dram__bytes.sum.peak_sustained"},
    {"Predicated-On FADD Thread Instructions Executed Per Cycle",
     "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum.per_cycle_elapsed"},
    {"Predicated-On FMUL Thread Instructions Executed Per Cycle",
     "smsp__sass_thread_inst_executed_op_fmul_pred_on.sum.per_cycle_elapsed"},
    {"Predicated-On FFMA Thread Instructions Executed Per Cycle",
     "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum.per_cycle_elapsed"},
    {"Predicated-On DADD Thread Instructions Executed Per Cycle",
     "smsp__sass_thread_inst_executed_op_dadd_pred_on.sum.per_cycle_elapsed"},
    {"Predicated-On DMUL Thread Instructions Executed Per Cycle",
     "smsp__sass_thread_inst_executed_op_dmul_pred_on.sum.per_cycle_elapsed"},
    {"Predicated-On DFMA Thread Instructions Executed Per Cycle",
     "smsp__sass_thread_inst_executed_op_dfma_pred_on.sum.per_cycle_elapsed"},
    {"DRAM Bandwidth", "dram__bytes.sum.per_second"},
    {0},
};

static const SectionRow compute[] = {
    {"Executed Ipc Active", "sm__inst_executed.avg.per_cycle_active"},
    {"Executed Ipc Elapsed", "sm__inst_executed.avg.per_cycle_elapsed"},
    {"Issue Slots Busy", "sm__inst_issued" ELAPSED},
    {"Issued Ipc Active", "sm__inst_issued.avg.per_cycle_active"},
    {"SM Busy", "sm__instruction_throughput" ELAPSED},
    {"ALU", "sm__pipe_alu_cycles_active" ACTIVE},
    {"FMA", "sm__pipe_fma_cycles_active" ACTIVE},
    {"FP64", "sm__pipe_fp64_cycles_active" ACTIVE},
    {"Tensor (All)", "sm__pipe_tensor_cycles_active" ACTIVE},
    {"FP16", "sm__inst_executed_pipe_fp16" ACTIVE},
    {"XU", "sm__inst_executed_pipe_xu" ACTIVE},
    {"LSU", "sm__inst_executed_pipe_lsu" ACTIVE},
    {0},
};

static const SectionRow memory[] = {
    {"Memory Throughput", "dram__bytes.sum.per_second"},
    {"Mem Busy", "gpu__compute_memory_access_throughput" ELAPSED},
    {"Max Bandwidth", "gpu__compute_memory_request_throughput" ELAPSED},
    {"L1/TEX Hit Rate", "l1tex__t_sector_hit_rate.pct"},
    {"L2 Hit Rate", "lts__t_sector_hit_rate.pct"},
    {"Mem Pipes Busy", "sm__memory_throughput" ELAPSED},
    {0},
};

static const SectionRow schedulers[] = {
    {"One or More Eligible", "smsp__issue_active" ACTIVE},
    {"Issued Warp Per Scheduler", "smsp__issue_active.avg.per_cycle_active"},
    {"No Eligible", "smsp__issue_inst0" ACTIVE},
    {"Active Warps Per Scheduler", "smsp__warps_active.avg.per_cycle_active"},
    {"Eligible Warps Per Scheduler", "smsp__warps_eligible.avg.per_cycle_active"},
    {0},
};

#define STALL(label, name) \
    { label, "smsp__average_warps_issue_stalled_" name "_per_issue_active.ratio" }
static const SectionRow warp_states[] = {
    {"Warp Cycles Per Issued Instruction", "smsp__average_warp_latency_per_inst_issued.ratio"},
    {"Warp Cycles Per Executed Instruction", "smsp__average_warps_active_per_inst_executed.ratio"},
    {"Avg. Active Threads Per Warp", "smsp__thread_inst_executed_per_inst_executed.ratio"},
    {"Avg. Not Predicated Off Threads Per Warp",
     "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"},
    STALL("Stall Barrier", "barrier"),
    STALL("Stall Branch Resolving", "branch_resolving"),
    STALL("Stall Dispatch Stall", "dispatch_stall"),
    STALL("Stall Drain", "drain"),
    STALL("Stall GMMA", "gmma"),
    STALL("Stall IMC Miss", "imc_miss"),
    STALL("Stall LG Throttle", "lg_throttle"),
    STALL("Stall Long Scoreboard", "long_scoreboard"),
    STALL("Stall Math Pipe Throttle", "math_pipe_throttle"),
    STALL("Stall Membar", "membar"),
    STALL("Stall MIO Throttle", "mio_throttle"),
    STALL("Stall No Instruction", "no_instruction"),
    STALL("Stall Not Selected", "not_selected"),
    STALL("Selected", "selected"),
    STALL("Stall Short Scoreboard", "short_scoreboard"),
    STALL("Stall Sleeping", "sleeping"),
    STALL("Stall Wait", "wait"),
    {0},
};

static const SectionRow instructions[] = {
    {"Avg. Executed Instructions Per Scheduler", "smsp__inst_executed.avg"},
    {"Executed Instructions", "smsp__inst_executed.sum"},
    {"Avg. Issued Instructions Per Scheduler", "smsp__inst_issued.avg"},
    {"Issued Instructions", "smsp__inst_issued.sum"},
    {0},
};

static const SectionRow launch[] = {
    {"Block Size", "launch__block_size"},
    {"Grid Size", "launch__grid_size"},
    {"Registers Per Thread", "launch__registers_per_thread"},
    {"Shared Memory Configuration Size", "launch__shared_mem_config_size"},
    {"Driver Shared Memory Per Block", "launch__shared_mem_per_block_driver"},
    {"Dynamic Shared Memory Per Block", "launch__shared_mem_per_block_dynamic"},
    {"Static Shared Memory Per Block", "launch__shared_mem_per_block_static"},
    {"# SMs", "launch__sm_count"},
    {"Threads", "launch__thread_count"},
    {"Waves Per SM", "launch__waves_per_multiprocessor"},
    {0},
};

static const SectionRow occupancy[] = {
    {"Block Limit SM", "launch__occupancy_limit_blocks"},
    {"Block Limit Registers", "launch__occupancy_limit_registers"},
    {"Block Limit Shared Mem", "launch__occupancy_limit_shared_mem"},
    {"Block Limit Warps", "launch__occupancy_limit_warps"},
    {"Theoretical Active Warps per SM", "sm__maximum_warps_avg_per_active_cycle"},
    {"Theoretical Occupancy", "sm__maximum_warps_per_active_cycle_pct"},
    {"Achieved Occupancy", "sm__warps_active" ACTIVE},
    {"Achieved Active Warps Per SM", "sm__warps_active.avg.per_cycle_active"},
    {0},
};

static const SectionRow source_counters[] = {
    {"Branch Instructions Ratio", "derived__smsp__inst_executed_op_branch_pct"},
    {"Branch Instructions", "smsp__inst_executed_op_branch.sum"},
    {"Branch Efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct"},
    {"Avg. Divergent Branches", "smsp__sass_branch_targets_threads_divergent.avg"},
    {0},
};

const MetricSection metric_sections[] = {
    {"SpeedOfLight", "GPU Speed Of Light Throughput", speed_of_light},
    {"SpeedOfLight_RooflineChart", "GPU Speed Of Light Roofline Chart", roofline},
    {"ComputeWorkloadAnalysis", "Compute Workload Analysis", compute},
    {"MemoryWorkloadAnalysis", "Memory Workload Analysis", memory},
    {"SchedulerStats", "Scheduler Statistics", schedulers},
    {"WarpStateStats", "Warp State Statistics", warp_states},
    {"InstructionStats", "Instruction Statistics", instructions},
    {"LaunchStats", "Launch Statistics", launch},
    {"Occupancy", "Occupancy", occupancy},
    {"SourceCounters", "Source Counters", source_counters},
};

const size_t metric_section_count = COUNT_OF(metric_sections);
