// Arithmetic that takes a slower pipe than it need, or too few of a warp's lanes.
#include "report/advice/faults.h"

// A warp counts as divergent with fewer than this share of its lanes at work.
static const double most_lane_share = 0.75;

static bool is_double(const Suspect *site) {
    return site->traits->kind == MIX_WIDENING ||
           (site->traits->pipe == PIPE_DOUBLE && site->traits->units &&
            site->traits->kind != MIX_TENSOR_F64);
}

static double double_instructions(const Suspect *site) {
    return MIXED(site, DADD) / WARP_LANES + MIXED(site, DMUL) / WARP_LANES +
           MIXED(site, DFMA) / WARP_LANES;
}

// The kernel's data are floats, which it keeps converting.
static bool doubles_are_stray(const Suspect *site) {
    const double widenings = MIXED(site, WIDENING);
    return widenings > 0 && (site->facts->widest_global_load < 2 * WORD_BYTES ||
                             8 * widenings >= double_instructions(site));
}

// Prices go by instructions, and these cost more than most.
static double double_loss(const Suspect *site) {
    const Usage *usage = &site->forecast->sites[site->site];
    const double cycles = usage->units * suspect_gpu(site)->pipes[usage->pipe].interval;
    return is_double(site) ? share_of(cycles, TOTAL(site, INSTRUCTIONS)) : 0;
}

static double stray_double_loss(const Suspect *site) {
    return doubles_are_stray(site) ? double_loss(site) : 0;
}

static double meant_double_loss(const Suspect *site) {
    return doubles_are_stray(site) ? 0 : double_loss(site);
}

static void make_single(const Suspect *site, Usage *usage) {
    if (site->traits->kind == MIX_WIDENING) usage_scale(usage, 0);
    usage->pipe = PIPE_FMA;
    usage->near = 0;
    usage->cycles =
        fmin(usage->cycles, usage->instructions * suspect_gpu(site)->pipes[PIPE_FMA].latency);
}

static Figure double_slowness(const Suspect *line) {
    const Gpu *gpu = suspect_gpu(line);
    return figure_ratio(gpu->pipes[PIPE_DOUBLE].interval, gpu->pipes[PIPE_FMA].interval);
}

static void stray_double_evidence(const Suspect *line, char *text) {
    SAY("Floats are converted to double precision and back, in %s of the kernel's instructions. "
        "This GPU computes doubles at 1/%s of the rate of floats.",
        figure_percent(share_of(MIXED(line, WIDENING), TOTAL(line, INSTRUCTIONS))).text,
        double_slowness(line).text);
}

static void double_evidence(const Suspect *line, char *text) {
    SAY("%s of the kernel's instructions are in double precision, which this GPU computes at 1/%s "
        "of the rate of floats.",
        figure_percent(share_of(double_instructions(line), TOTAL(line, INSTRUCTIONS))).text,
        double_slowness(line).text);
}

// Of the lanes that the block has, over the times that any of them ran it.
static double lane_share(const Summary *summary, const uint64_t *counts) {
    const double threads = (double)dim3_volume(summary->total.shape.block);
    const double full = threads / (double)launch_block_warps(&summary->total);
    const double skips =
        share_of((double)counts[COUNT_SKIPPED_LANES] * (double)counts[COUNT_INSTRUCTIONS],
                 (double)counts_active_lanes(counts));
    const double runs = (double)counts[COUNT_INSTRUCTIONS] - skips;
    return runs >= 1 ? fmin((double)counts_enabled_lanes(counts) / (runs * full), 1) : 1;
}

// Packing the lanes cannot take a block below one warp. A branch's guard only chooses its way.
static double packed_share(const Summary *summary, const Facts *facts, uint32_t site) {
    const uint64_t *counts = summary->sites[site].counts;
    const double active =
        share_of((double)counts_active_lanes(counts), (double)counts[COUNT_INSTRUCTIONS]);
    const bool branches = summary->kernel->sites[site].traits.kind == MIX_BRANCH;
    const double share = branches ? active / WARP_LANES : lane_share(summary, counts);
    const double least = fmax(share_of(facts->blocks, (double)counts[COUNT_INSTRUCTIONS]),
                              1.0 / (double)launch_block_warps(&summary->total));
    return counts[COUNT_INSTRUCTIONS] && share < most_lane_share ? fmin(fmax(share, least), 1) : 1;
}

// A remainder that picks the lanes for the next few instructions goes when they are packed.
static bool picks_lanes(const Suspect *site) {
    enum { NEAR = 6 };
    const Summary *summary = site->summary;
    const bool *divides = site->facts->divides;
    if (!divides[site->site]) return false;
    for (uint32_t i = site->site + 1, since = 0; i < summary->kernel->site_count && since < NEAR;
         i++) {
        since = divides[i] ? 0 : since + 1;
        if (summary->sites[i].counts[COUNT_MASKED_LANES] &&
            lane_share(summary, summary->sites[i].counts) <= 0.5)
            return true;
    }
    return false;
}

static double divergence_loss(const Suspect *site) {
    if (picks_lanes(site)) return site->charge->cost;
    return site->charge->cost * (1 - packed_share(site->summary, site->facts, site->site));
}

// A warp with no lane to run a guarded instruction still issues it.
static void pack_lanes(const Suspect *site, Usage *usage) {
    if (picks_lanes(site)) {
        usage_scale(usage, 0.1);
        return;
    }
    const double share = packed_share(site->summary, site->facts, site->site);
    usage->near *= share;
    if (COUNTED(site, ABSENT_LANES) < COUNTED(site, MASKED_LANES)) return;
    // A block's first warps lie on the first schedulers, so under a warp each saves no more time.
    const double schedulers = share_of(suspect_gpu(site)->sm.schedulers,
                                       (double)launch_block_warps(&site->summary->total));
    const double issued = share < 0.2 ? fmax(share, fmin(schedulers, 0.5)) : share;
    usage->instructions *= issued;
    usage->units *= issued;
    usage->cycles *= share;
    usage->far *= share;
    if (suspect_requests(site) == 0) usage->l1 *= share;
}

// The lanes that take the longest of the divergent paths must still go all along it.
static void keep_longest_path(const Suspect *line, Scenario *scenario) {
    double longest = 0, length = 0, packed = 0, last_share = 1;
    for (uint32_t i = 0; i < line->summary->kernel->site_count; i++) {
        const Usage *usage = &line->forecast->sites[i];
        const double share = packed_share(line->summary, line->facts, i);
        const double path = usage->cycles + usage->near + (usage->leads ? usage->far : 0);
        if (usage->instructions == 0 || share == 1 ||
            !line->summary->sites[i].counts[COUNT_ABSENT_LANES]) {
            length = 0;
            continue;
        }
        const bool joins = fabs(share - last_share) < 0.1 * share;
        length = path + (joins ? length : 0);
        longest = fmax(longest, length);
        packed += path * share;
        last_share = share;
        if (line->summary->kernel->sites[i].traits.kind == MIX_BRANCH) length = 0;
    }
    scenario->path += fmax(longest - packed, 0);
}

static void divergence_evidence(const Suspect *line, char *text) {
    if (picks_lanes(line))
        SAY("A remainder, which takes about 20 instructions, picks scattered lanes of each warp, "
            "and the rest idle while they work.");
    else
        SAY("Only %s of a warp's 32 lanes work here on average. The rest idle, or wait for their "
            "turn on another path.",
            figure_ratio(WARP_LANES * lane_share(line->summary, line->charge->counts), 1).text);
}

static double division_loss(const Suspect *site) {
    return whole_loss(site, site->facts->divides[site->site] && !picks_lanes(site));
}

static void shift_instead(const Suspect *site, Usage *usage) {
    usage_scale(usage, site->traits->pipe == PIPE_SPECIAL && site->traits->issues == 1 ? 0 : 0.15);
    usage->pipe = PIPE_ALU;
}

static void division_evidence(const Suspect *line, char *text) {
    SAY("A GPU has no instruction to divide integers, so each / or %% by a variable takes about "
        "20. "
        "A warp makes %s of them.",
        figure_ratio(MIXED(line, DIVISION), line->facts->warps).text);
}

static bool has_halves(const Suspect *site) {
    return MIXED(site, HFMA) > MIXED(site, FFMA) || site->facts->widest_global_load < WORD_BYTES;
}

static Precision tensor_precision(const Suspect *site) {
    return has_halves(site) ? PRECISION_TENSOR_F16 : PRECISION_TENSOR_TF32;
}

static double idle_tensor_loss(const Suspect *site) {
    const LaunchMix *mix = &site->summary->total.counts.mix;
    return whole_loss(site, (site->traits->kind == MIX_FFMA || site->traits->kind == MIX_HFMA) &&
                                site->facts->multiplies_matrices &&
                                !mix->pipe_instructions[PIPE_TENSOR] &&
                                !TOTAL(site, PRODUCT_WAVEFRONTS) &&
                                peak_operations(suspect_gpu(site), tensor_precision(site)) > 0);
}

// A warp makes a patch of 32 x 32 sums, so it loads a word for 16 multiply-adds.
static void use_tensor_cores(const Suspect *site, Usage *usage) {
    enum { UNIT_MULTIPLY_ADDS = 1024, FOR_A_WORD = 16 };
    const double halves = has_halves(site) ? 1 : 2;
    const double warps = usage->instructions * (site->traits->kind == MIX_HFMA ? 2 : 1);
    const double products = warps * WARP_LANES / UNIT_MULTIPLY_ADDS * halves / 2;
    const double loads = warps / FOR_A_WORD * halves / 2;
    *usage =
        (Usage){.instructions = products + loads,
                .pipe = PIPE_TENSOR,
                .units = 2 * products,
                .cycles = 2 * products * suspect_gpu(site)->pipes[PIPE_TENSOR].interval + 4 * loads,
                .l1 = loads * fmax(suspect_gpu(site)->l1.access_interval, 1)};
}

// What is left is to copy tiles of 64 x 64, as vectors, and to wait for each.
static void only_copy_tiles(const Suspect *site, Usage *usage) {
    enum { FOR_A_BYTE = 8 };
    const Facts *facts = site->facts;
    const double copied = fmin(share_of(facts->multiply_adds / FOR_A_BYTE, facts->global_bytes), 1);
    const double sectors = usage->instructions * site->traits->bytes * copied;
    const double far = usage->far * copied;
    if (COUNTED(site, GLOBAL_STORE_REQUESTS) > 0) return;
    usage_scale_in_sm(usage, COUNTED(site, SHARED_LOAD_REQUESTS) > 0 ? 0 : copied / 2);
    usage->far = far;
    usage_scale_traffic(usage, fmin(share_of(sectors, usage->read_sectors), 1));
}

static void idle_tensor_evidence(const Suspect *line, char *text) {
    const Gpu *gpu = suspect_gpu(line);
    const double hertz = line->summary->profile->clock_mhz * 1e6;
    SAY("The kernel does little but multiply and add values that it reads many times, as a matrix "
        "product does, and uses no tensor core. They reach %s/s in TF32 and %s/s in FP16.",
        figure_flops(peak_operations(gpu, PRECISION_TENSOR_TF32) * hertz).text,
        figure_flops(peak_operations(gpu, PRECISION_TENSOR_F16) * hertz).text);
}

const Fault arithmetic_faults[] = {
    {FINDING_DOUBLES, "A stray double", stray_double_loss, make_single,
     .evidence = stray_double_evidence, .remedy = REMEDY_FLOAT_LITERALS},
    {FINDING_DOUBLES, "Double-precision arithmetic", meant_double_loss, make_single,
     .evidence = double_evidence, .remedy = REMEDY_SINGLE_PRECISION, .effort = EFFORT_REWRITE},
    {FINDING_DIVERGENCE, "Divergent warps", divergence_loss, pack_lanes,
     .reshape = keep_longest_path, .evidence = divergence_evidence, .remedy = REMEDY_PACK_LANES},
    {FINDING_DIVISION, "Integer division", division_loss, shift_instead,
     .evidence = division_evidence, .remedy = REMEDY_CONSTANT_DIVISOR},
    {FINDING_IDLE_TENSOR_CORES, "Idle tensor cores", idle_tensor_loss, use_tensor_cores,
     only_copy_tiles, .evidence = idle_tensor_evidence, .remedy = REMEDY_TENSOR_CORES,
     .effort = EFFORT_NEW_PRECISION},
    {0},
};
