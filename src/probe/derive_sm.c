// The rules for the chip, launches, the SM, L1 and the TLB.
#include <math.h>

#include "base/bits.h"
#include "base/warp.h"
#include "probe/derive.h"

// The probe's tensor instruction is two of the description's units.
enum { TENSOR_UNITS = 2 };

typedef struct Copied {
    const char *key, *measurement;
    Tolerance tolerance;
} Copied;

static const Copied copied[] = {
    {"chip.arch", "device.arch", TOLERANCE_EXACT},
    {"chip.clock_mhz", "clock.mhz", TOLERANCE_TIME},
    {"sm.count", "device.sms", TOLERANCE_EXACT},
    {"sm.schedulers", "sm.schedulers", TOLERANCE_EXACT},
    {"sm.max_warps", "device.sm_warps", TOLERANCE_EXACT},
    {"sm.max_blocks", "device.sm_blocks", TOLERANCE_EXACT},
    {"sm.registers", "device.sm_registers", TOLERANCE_EXACT},
    {"shared.reserved_bytes", "device.reserved_shared_bytes", TOLERANCE_EXACT},
    {"shared.latency", "shared.latency", TOLERANCE_TIME},
    {"l1.ways", "l1.ways", TOLERANCE_EXACT},
    {"l1.latency", "l1.latency", TOLERANCE_TIME},
    {"l1.load_interval", "shared.issue_cycles", TOLERANCE_ABOUT},
    {"l1.store_interval", "store.issue_cycles.32_lanes", TOLERANCE_TIME},
    {"l1.replay_interval", "shared.replay_cycles", TOLERANCE_RATE},
    {"tlb.entries", "tlb.entries", TOLERANCE_EXACT},
    {"tlb.entry_bytes", "tlb.page_bytes", TOLERANCE_EXACT},
    {"tlb.miss_latency", "tlb.miss_cycles", TOLERANCE_TIME},
};

static void derive_launch(Derivation *d) {
    const Measurements *m = d->measurements;
    const double ghz = measured(m, "clock.mhz") / 1000;
    derive_number(d, "launch.block_interval", measured(m, "launch.block_ns.32") * ghz,
                  TOLERANCE_RATE);
    // With more warps, the later ones would wait for their schedulers as well.
    enum { RAMP_WARPS = 256 / WARP_LANES };
    derive_number(d, "launch.warp_interval",
                  measured(m, "launch.ramp_cycles.256") / (RAMP_WARPS - 1), TOLERANCE_ABOUT);
    // The model's times are a profiler's, and those are longer than a queued kernel takes.
    static const double profiler_ns = 230;
    const double empty_ns = measured(m, "launch.empty_kernel_ns") + profiler_ns;
    derive_estimate(d, "launch.overhead", (empty_ns - measured(m, "fence.sys.ns")) * ghz,
                    "an empty kernel's measured time, plus what a profiler adds on the H100");
    // Each of the probe's blocks lives while its warps start and take one turn of a loop.
    const double life =
        measured(m, "launch.ramp_cycles.256") + measured(m, "loop.cycles.special_register");
    derive_number(d, "launch.block_latency", measured(m, "launch.turnover_ns.256") * ghz - life,
                  TOLERANCE_ABOUT);
}

static double pipe_measurement(Derivation *d, const char *pipe, const char *what) {
    const char *key = arena_format(&d->arena, "pipe.%s.%s", pipe, what);
    d->failed |= !key;
    return key ? measured(d->measurements, key) : NAN;
}

static void derive_pipe(Derivation *d, const char *pipe, unsigned units) {
    const double schedulers = round(measured(d->measurements, "sm.schedulers"));
    const double latency = pipe_measurement(d, pipe, "latency");
    const double cycles = pipe_measurement(d, pipe, "sm_cycles") * schedulers / units;
    // At an instruction a cycle, it is the scheduler that loses a few.
    const double interval = cycles < WELL_ABOVE ? 1 : nearly_whole(cycles);
    derive_number(d, arena_format(&d->arena, "pipes.%s_interval", pipe), interval, TOLERANCE_RATE);
    // A chain that runs at the pipe's full rate hides its latency.
    if (round(latency) != interval * units)
        derive_number(d, arena_format(&d->arena, "pipes.%s_latency", pipe), latency,
                      TOLERANCE_TIME);
}

static void derive_pipes(Derivation *d) {
    static const char *const pipes[] = {"alu",    "fma",     "imad",   "half",
                                        "double", "special", "shuffle"};
    for (size_t i = 0; i < COUNT_OF(pipes); i++) derive_pipe(d, pipes[i], 1);
    derive_pipe(d, "tensor", TENSOR_UNITS);

    // A turn of the probe's loop is an add, a compare and a taken branch.
    const Measurements *m = d->measurements;
    const double branch = measured(m, "loop.cycles.1_warps") - 2 * measured(m, "pipe.alu.latency");
    derive_number(d, "pipes.branch_latency", branch, TOLERANCE_ABOUT);
    // In machine code, that turn's stall counts come to this.
    enum { LOOP_STALLS = 24 };
    derive_number(d, "branch.taken", measured(m, "loop.cycles.1_warps") - LOOP_STALLS,
                  TOLERANCE_ABOUT);
    const double long_loop = measured(m, "loop.cycles.64_kib");
    if (long_loop > WELL_ABOVE) derive_number(d, "code.interval", long_loop, TOLERANCE_RATE);
    const double two_reads =
        measured(m, "pipe.three_sources.sm_cycles") * measured(m, "sm.schedulers");
    if (two_reads > WELL_ABOVE)
        derive_number(d, "sm.bank_interval", nearly_whole(two_reads / 2), TOLERANCE_RATE);
    const double barrier = measured(m, "barrier.cycles.16_warps");
    const double each_warp = nearly_whole((measured(m, "barrier.cycles.32_warps") - barrier) / 16);
    derive_number(d, "sm.barrier_interval", each_warp, TOLERANCE_RATE);
    derive_number(d, "sm.barrier_latency", barrier - 16 * each_warp, TOLERANCE_TIME);
    derive_number(d, "shared.constant_latency", measured(m, "pipe.constant.latency"),
                  TOLERANCE_ABOUT);
    const double replays =
        measured(m, "pipe.constant_spread.latency") - measured(m, "pipe.constant.latency");
    derive_number(d, "constant.replay_interval", replays / (WARP_LANES - 1), TOLERANCE_RATE);
}

static void derive_l1(Derivation *d) {
    const Measurements *m = d->measurements;
    derive_list(d, "shared.carveouts", "0", measurements_find(m, "carveout.bytes"),
                TOLERANCE_EXACT);
    // Lanes a sector apart take so many wavefronts that the next key has no part in their time.
    enum { SECTOR_WAVEFRONTS = 8 };
    derive_number(d, "shared.atomic_interval",
                  nearly_whole(measured(m, "shared.atomic_cycles.4.sectors") / SECTOR_WAVEFRONTS),
                  TOLERANCE_RATE);
    derive_number(d, "l1.access_interval", nearly_whole(measured(m, "l1.load_cycles.4.dense")),
                  TOLERANCE_RATE);
    derive_number(d, "l1.lines_per_cycle", WARP_LANES / measured(m, "l1.load_cycles.4.skewed_32"),
                  TOLERANCE_EXACT);

    const double usable = measured(m, "carveout.bytes") + measured(m, "carveout.l1_bytes");
    derive_number(d, "shared.least_carveout", usable - measured(m, "l1.bytes"), TOLERANCE_EXACT);

    // A set function that is no XOR of address bits leaves too few masks to hold what L1 holds.
    const Measurement masks = measurements_find(m, "l1.set_masks");
    const double sets = exp2((double)masks.count);
    const double held = sets * measured(m, "l1.ways") * LINE_BYTES / measured(m, "l1.bytes");
    if (!(held >= 1 && held < 2)) return;
    derive_number(d, "l1.sets", sets, TOLERANCE_EXACT);
    derive_list(d, "l1.set_masks", "", masks, TOLERANCE_SPAN);
    derive_number(d, "l1.reserved_bytes", measured(m, "l1.lines") * LINE_BYTES - usable,
                  TOLERANCE_EXACT);
}

// This limit shows only where it is well below the one that the return port sets.
static void derive_misses(Derivation *d) {
    const Measurements *m = d->measurements;
    const Measurement capacities = measurements_find(m, "carveout.l1_bytes");
    const double interval = measured(m, "port.cold_word_least_l1_cycles");
    if (capacities.count == 0 || !(interval > WELL_ABOVE * measured(m, "port.cold_word_cycles")))
        return;
    const double least_bytes = measured(m, "carveout.bytes") + capacities.values[0] -
                               measured(m, "device.sm_shared_bytes");
    // Half of the reads go to the far side of a split L2.
    const double far = measured(m, "far.cold_cycles") - measured(m, "near.cold_cycles");
    const double latency = measured(m, "dram.latency") + (isfinite(far) ? far / 2 : 0);
    derive_number(d, "l1.read_share", latency / interval / (least_bytes / LINE_BYTES),
                  TOLERANCE_ABOUT);
}

// A GPC has at least two pairs of SMs. The SMs that no cluster used count as GPCs of one.
static void derive_clusters(Derivation *d) {
    enum { LEAST_SMS = 4 };
    const Measurement lowest = measurements_find(d->measurements, "launch.gpc_of_sm");
    unsigned clusters = 0;
    for (size_t sm = 0; sm < lowest.count && sm < MOST_MEASUREMENTS; sm++) {
        unsigned members = 0;
        for (size_t other = 0; other < lowest.count; other++)
            members += lowest.values[other] == (double)sm;
        clusters += members >= LEAST_SMS;
    }
    if (clusters) derive_number(d, "sm.clusters", clusters, TOLERANCE_EXACT);
}

void derive_sm(Derivation *d) {
    derive_text(d, "chip.product", measurements_find(d->measurements, "device.product").text);
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        derive_number(d, copied[i].key, measured(d->measurements, copied[i].measurement),
                      copied[i].tolerance);
    derive_launch(d);
    derive_pipes(d);
    derive_l1(d);
    derive_misses(d);
    derive_clusters(d);
}
