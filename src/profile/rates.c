#include "profile/rates.h"

#include <math.h>

#include "base/bits.h"
#include "gpu/occupancy.h"

#define PRECISION_TITLE(NAME, title) title,
const char *const precision_titles[] = {PRECISIONS(PRECISION_TITLE)};

static double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

double mix_operations(const LaunchMix *mix, Precision precision) {
    if (precision >= PRECISION_TENSOR_F16)
        return (double)mix->amounts[MIX_TENSOR_F16 + precision - PRECISION_TENSOR_F16];
    static const MixKind adds[] = {MIX_FADD, MIX_DADD, MIX_HADD};
    const uint64_t *amounts = &mix->amounts[adds[precision]];
    return ((double)amounts[0] + (double)amounts[1] + 2 * (double)amounts[2]) *
           (precision == PRECISION_FP16 ? 2 : 1);
}

static double lanes_per_cycle(const Gpu *gpu, Pipe pipe) {
    return ratio((double)gpu->sm.schedulers * WARP_LANES, gpu->pipes[pipe].interval);
}

// For one SM.
static double multiply_adds(const Gpu *gpu, Precision precision) {
    switch (precision) {
        case PRECISION_FP32: return lanes_per_cycle(gpu, PIPE_FMA);
        case PRECISION_FP64: return lanes_per_cycle(gpu, PIPE_DOUBLE);
        case PRECISION_FP16: return 2 * lanes_per_cycle(gpu, PIPE_HALF);
        case PRECISION_TENSOR_TF32: return gpu->tensor.tf32;
        case PRECISION_TENSOR_F64: return gpu->tensor.f64;
        case PRECISION_TENSOR_F8: return gpu->tensor.f8;
        case PRECISION_TENSOR_INTEGER: return gpu->tensor.i8;
        default: return gpu->tensor.f16;
    }
}

double peak_operations(const Gpu *gpu, Precision precision) {
    return 2 * multiply_adds(gpu, precision) * gpu->sm.count;
}

// The pins move data on both edges of their clock.
double peak_dram_bytes(const Gpu *gpu) {
    return ratio(2 * gpu->dram.clock_mhz * gpu->dram.bus_bits / 8, gpu->chip.clock_mhz);
}

double peak_l2_bytes(const Gpu *gpu) {
    return ratio((double)gpu->l2.slices * gpu->l2.read_sectors * SECTOR_BYTES, gpu->l2.interval);
}

static double busy(const LaunchCounts *counts, Station station) {
    const StationLoad *load = &counts->stations[station];
    return ratio((double)load->busy_cycles, (double)load->units * (double)counts->cycles);
}

// A profile of Waystation 0.1 has no count of them. Launches that overlap share theirs, so each
// needs at least enough for its warps.
static double active_cycles_of(const Profile *profile, const ProfileLaunch *launch) {
    const LaunchCounts *counts = &launch->counts;
    const double sms = (double)min_u64(dim3_volume(launch->shape.grid), profile->sm_count);
    if (!counts->active_cycles)
        return fmax((double)counts->cycles - (double)counts->overhead_cycles, 0) * sms;
    return fmax((double)counts->active_cycles,
                ratio((double)counts->warp_cycles, profile->sm_warps));
}

// The cycles of an SM for which wgmma, or a stand-in, keeps its tensor cores busy at their full
// rate.
static double product_cycles(const Gpu *gpu, const LaunchCounts *counts) {
    double cycles = 0;
    for (Precision i = PRECISION_TENSOR_F16; i < PRECISION_COUNT; i++)
        cycles += ratio(mix_operations(&counts->mix, i), 2 * multiply_adds(gpu, i));
    return cycles;
}

static void find_sm_rates(const Profile *profile, const ProfileLaunch *launch, Rates *rates) {
    const Gpu *gpu = profile_gpu(profile);
    const LaunchCounts *counts = &launch->counts;
    const double sm_cycles = (double)counts->cycles * profile->sm_count;
    const double active_cycles = active_cycles_of(profile, launch);
    rates->active = ratio(active_cycles, sm_cycles);
    rates->occupancy = ratio((double)counts->warp_cycles, active_cycles * profile->sm_warps);
    rates->issue = busy(counts, STATION_ISSUE);
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        rates->pipes[pipe] = ratio((double)counts->mix.pipe_units[pipe] * gpu->pipes[pipe].interval,
                                   sm_cycles * gpu->sm.schedulers);
    rates->pipes[PIPE_TENSOR] =
        fmax(rates->pipes[PIPE_TENSOR], ratio(product_cycles(gpu, counts), sm_cycles));
    rates->fma = rates->pipes[PIPE_FMA] + rates->pipes[PIPE_IMAD] / 2;
    rates->accesses = ratio(
        (double)counts->mix.pipe_instructions[PIPE_SHUFFLE] * gpu->l1.access_interval, sm_cycles);
    rates->compute = fmax(fmax(rates->issue, rates->accesses), busy(counts, STATION_PIPES));
}

Rates launch_rates(const Profile *profile, const ProfileLaunch *launch) {
    const LaunchCounts *counts = &launch->counts;
    const double dram_sectors = (double)counts->totals[COUNT_DRAM_READ_SECTORS] +
                                (double)counts->totals[COUNT_DRAM_WRITE_SECTORS];
    Rates rates = {0};
    find_sm_rates(profile, launch, &rates);
    const double ports =
        fmax(rates.accesses, fmax(busy(counts, STATION_SM_EXIT), busy(counts, STATION_SM_RETURN)));
    rates.l1 = fmax(busy(counts, STATION_L1), ports);
    const double slices = fmax(busy(counts, STATION_L2), busy(counts, STATION_L2_ATOMICS));
    rates.l2 = fmax(slices, busy(counts, STATION_FABRIC));
    rates.dram = ratio(dram_sectors * SECTOR_BYTES,
                       peak_dram_bytes(profile_gpu(profile)) * (double)counts->cycles);
    // ncu counts the fabric for L2, but not for memory as a whole.
    rates.arrays = fmax(busy(counts, STATION_L1), slices);
    rates.links = fmax(ports, rates.dram);
    rates.memory = fmax(rates.arrays, rates.links);
    return rates;
}

uint64_t launch_block_warps(const ProfileLaunch *launch) {
    return max_u64(divide_up(dim3_volume(launch->shape.block), WARP_LANES), 1);
}

double launch_waves(const Profile *profile, const ProfileLaunch *launch) {
    return ratio((double)dim3_volume(launch->shape.grid),
                 (double)launch->counts.blocks_per_sm * profile->sm_count);
}

BlockLimits launch_block_limits(const Profile *profile, const ProfileLaunch *launch) {
    const Gpu *gpu = profile->parsed;
    if (!gpu) return (BlockLimits){0};
    const LaunchShape *shape = &launch->shape;
    const uint64_t warps = launch_block_warps(launch);
    const Occupancy one = gpu_occupancy(
        gpu, (BlockNeeds){WARP_LANES, min_u32(shape->registers, UINT16_MAX),
                          shape->static_shared_bytes + shape->dynamic_shared_bytes, -1});
    // Each scheduler has its own part of the register file.
    const uint64_t fitting =
        gpu->sm.registers / gpu->sm.schedulers / one.block_registers * (uint64_t)gpu->sm.schedulers;
    BlockLimits limits = {.blocks = {[LIMITER_WARPS] = gpu->sm.max_warps / warps,
                                     [LIMITER_BLOCKS] = gpu->sm.max_blocks,
                                     [LIMITER_REGISTERS] = fitting / warps,
                                     [LIMITER_SHARED] = gpu->sm.max_blocks}};
    if (one.block_shared_bytes)
        limits.blocks[LIMITER_SHARED] = launch->counts.carveout_bytes / one.block_shared_bytes;
    for (Limiter i = 0; i < LIMITER_COUNT; i++)
        if (limits.blocks[i] < limits.blocks[limits.tightest]) limits.tightest = i;
    return limits;
}
