// Grids and blocks whose shapes leave part of the chip idle.
#include "report/advice/faults.h"

enum { GOOD_BLOCK_THREADS = 256, LEAST_SMALL_LAUNCHES = 4 };

// Below this share of the SMs, or of the last wave, the rest are worth filling.
static const double full_enough = 0.85;

static double grid_blocks(const Summary *summary) {
    return (double)dim3_volume(summary->total.shape.grid);
}
static double block_warps(const Summary *summary) {
    return (double)launch_block_warps(&summary->total);
}
static double waves_of(const Summary *summary) {
    return launch_waves(summary->profile, &summary->total);
}

static double most_warps(const Summary *summary) {
    return (double)summary->total.counts.blocks_per_sm * block_warps(summary);
}

bool has_idle_sms(const Summary *summary) {
    return grid_blocks(summary) < full_enough * summary->profile->sm_count;
}

double room_for_warps(const Summary *summary) {
    const double room = (double)summary->profile->sm_count * summary->profile->sm_warps;
    return waves_of(summary) >= 1 ? 1 : room / (grid_blocks(summary) * block_warps(summary));
}

static bool threads_loop(const Facts *facts) {
    return facts->most_turns >= 2 && !facts->multiplies_matrices;
}

static double few_blocks_loss(const Suspect *site) {
    const Summary *summary = site->summary;
    const bool is_sparse = summary->limit.kind == LIMIT_OTHER_LATENCY &&
                           threads_loop(site->facts) && room_for_warps(summary) >= 2;
    return whole_loss(site, has_idle_sms(summary) || is_sparse);
}

// Smaller blocks share out the same warps. Only threads that loop can become more threads.
static void fill_sms(const Suspect *line, Scenario *scenario) {
    const Summary *summary = line->summary;
    const double turns = share_of(TOTAL(line, GLOBAL_LOAD_REQUESTS), line->facts->warps);
    if (threads_loop(line->facts))
        scenario->warps =
            fmax(fmin(room_for_warps(summary), fmax(line->facts->most_turns, turns / 4)), 1);
    const double used = grid_blocks(summary) / summary->profile->sm_count;
    const double spread = fmin(used * block_warps(summary) * scenario->warps, 1);
    scenario->evened_sms = used < 1 ? (1 - used / spread) / (1 - used) : 1;
}

static void few_blocks_evidence(const Suspect *line, char *text) {
    const Summary *summary = line->summary;
    SAY("The grid has %s of %s for %u SMs, so %s.",
        figure_counted(dim3_volume(summary->total.shape.grid), "block", "blocks").text,
        figure_counted(launch_block_warps(&summary->total), "warp", "warps").text,
        summary->profile->sm_count,
        has_idle_sms(summary) ? "some of them have nothing to do"
                              : "each has too few warps to hide their waits");
}

static Remedy few_blocks_remedy(const Suspect *line) {
    return threads_loop(line->facts) ? REMEDY_MORE_BLOCKS : REMEDY_SPLIT_BLOCKS;
}

// Of the places for blocks, over the turns that the fullest SM takes.
static double fill(double waves) { return share_of(waves, ceil(waves)); }

static double sm_fill(const Summary *summary) {
    return fill(share_of(grid_blocks(summary), summary->profile->sm_count));
}

static double wave_fill(const Summary *summary) {
    return waves_of(summary) > 1 ? fill(waves_of(summary)) : 1;
}

static double last_wave_loss(const Suspect *site) {
    const Summary *summary = site->summary;
    return whole_loss(
        site, !has_idle_sms(summary) && fmin(sm_fill(summary), wave_fill(summary)) < full_enough);
}

static void even_waves(const Suspect *line, Scenario *scenario) {
    scenario->evened_sms = 0.75;
    scenario->warps = 1 / wave_fill(line->summary);
}

static void last_wave_evidence(const Suspect *line, char *text) {
    const Summary *summary = line->summary;
    const bool of_waves = waves_of(summary) > 1;
    const double at_once = (double)summary->profile->sm_count *
                           (of_waves ? (double)summary->total.counts.blocks_per_sm : 1);
    SAY("The grid's %s blocks make %.2f %s of %s, so much of the GPU idles while the last %s "
        "finish.",
        figure_grouped(grid_blocks(summary), 0).text, share_of(grid_blocks(summary), at_once),
        of_waves ? "waves" : "rounds of the SMs,", figure_grouped(at_once, 0).text,
        figure_grouped(fmod(grid_blocks(summary) - 1, fmax(at_once, 1)) + 1, 0).text);
}

static double block_threads(const Summary *summary) {
    return (double)dim3_volume(summary->total.shape.block);
}

static double lane_fill(const Summary *summary) {
    return block_threads(summary) / (block_warps(summary) * WARP_LANES);
}

static double small_blocks_loss(const Suspect *site) {
    const Summary *summary = site->summary;
    const bool are_many = waves_of(summary) > 1 &&
                          2 * block_threads(summary) < GOOD_BLOCK_THREADS &&
                          site->facts->limits.tightest <= LIMITER_BLOCKS;
    return whole_loss(site, are_many || lane_fill(summary) < full_enough);
}

static void fill_warps(const Suspect *site, Usage *usage) {
    const double share = lane_fill(site->summary);
    usage_scale_in_sm(usage, share);
    usage->read_requests *= share;
}

static void join_blocks(const Suspect *line, Scenario *scenario) {
    const Summary *summary = line->summary;
    scenario->blocks = fmin(block_threads(summary) / GOOD_BLOCK_THREADS, 1);
    scenario->warps = lane_fill(summary);
    if (waves_of(summary) <= 1) return;
    const double all = line->facts->warps / (double)summary->launches * lane_fill(summary);
    const double by_registers =
        (double)line->facts->limits.blocks[LIMITER_REGISTERS] * block_warps(summary);
    const double resident =
        fmin(fmin(all / summary->profile->sm_count, by_registers), summary->profile->sm_warps);
    scenario->warps = fmax(share_of(0.8 * resident, summary->limit.warps_per_sm), scenario->warps);
}

static void small_blocks_evidence(const Suspect *line, char *text) {
    const Summary *summary = line->summary;
    SAY("A block has only %s, which fill %s of its warps' lanes. Starting blocks takes %s of the "
        "time, and an SM has %s of %u warps.",
        figure_counted(dim3_volume(summary->total.shape.block), "thread", "threads").text,
        figure_percent(lane_fill(summary)).text,
        figure_percent(summary->limit.busy[STATION_BLOCK_START]).text,
        figure_ratio(summary->limit.warps_per_sm, 1).text, summary->profile->sm_warps);
}

// If the kernel leaves its shared memory unused, what would stop it next. Else twice as many.
static double more_blocks(const Suspect *line) {
    const BlockLimits *limits = &line->facts->limits;
    const double now = (double)limits->blocks[limits->tightest];
    double most = ceil(grid_blocks(line->summary) / line->summary->profile->sm_count);
    for (Limiter i = 0; i < LIMITER_COUNT; i++)
        if (i != limits->tightest && (i != LIMITER_SHARED || line->facts->shared_load_bytes > 0))
            most = fmin(most, (double)limits->blocks[i]);
    const bool is_unused =
        limits->tightest == LIMITER_SHARED && line->facts->shared_load_bytes == 0 &&
        TOTAL(line, PRODUCT_WAVEFRONTS) + TOTAL(line, SHARED_ATOMIC_REQUESTS) == 0;
    return is_unused ? most : fmin(most, 2 * now);
}

static double occupancy_loss(const Suspect *site) {
    const Summary *summary = site->summary;
    return whole_loss(site, site->facts->limits.tightest >= LIMITER_REGISTERS &&
                                waves_of(summary) > 1 &&
                                3 * most_warps(summary) <= 2.0 * summary->profile->sm_warps &&
                                more_blocks(site) > (double)summary->total.counts.blocks_per_sm);
}

static void hold_more_blocks(const Suspect *line, Scenario *scenario) {
    scenario->warps =
        share_of(more_blocks(line), (double)line->summary->total.counts.blocks_per_sm);
    scenario->evened_sms = most_warps(line->summary) < suspect_gpu(line)->sm.schedulers;
}

static void occupancy_evidence(const Suspect *line, char *text) {
    const Summary *summary = line->summary;
    const LaunchShape *shape = &summary->total.shape;
    const bool by_shared = line->facts->limits.tightest == LIMITER_SHARED;
    SAY("With %s %s, an SM holds %s, or %s of %u warps: too few to hide their waits. The saving is "
        "for %s blocks.",
        by_shared ? figure_binary_bytes((uint64_t)shape->static_shared_bytes +
                                        shape->dynamic_shared_bytes)
                        .text
                  : figure_count(shape->registers).text,
        by_shared ? "of shared memory a block" : "registers a thread",
        figure_counted(summary->total.counts.blocks_per_sm, "block", "blocks").text,
        figure_grouped(most_warps(summary), 0).text, summary->profile->sm_warps,
        figure_grouped(more_blocks(line), 0).text);
}

static Remedy occupancy_remedy(const Suspect *line) {
    return line->facts->limits.tightest == LIMITER_SHARED ? REMEDY_LESS_SHARED
                                                          : REMEDY_FEWER_REGISTERS;
}

static double small_launches_loss(const Suspect *site) {
    return whole_loss(site, site->summary->limit.kind == LIMIT_OVERHEAD &&
                                site->summary->launches >= LEAST_SMALL_LAUNCHES);
}

static void launch_once(const Suspect *line, Scenario *scenario) {
    const Summary *summary = line->summary;
    const double together = fmax(fmin((double)summary->launches, room_for_warps(summary)), 1);
    scenario->launches = 1 / (double)summary->launches;
    scenario->warps = together;
    scenario->evened_sms = scenario->evened_l2 = 1 - 1 / together;
}

static void small_launches_evidence(const Suspect *line, char *text) {
    const Summary *summary = line->summary;
    const double each = (double)summary->total.counts.cycles / (double)summary->launches;
    SAY("Each of %s launches takes %s, of which %s is the overhead of launching. The saving is for "
        "one launch that does all their work.",
        figure_count(summary->launches).text, figure_time(each, summary->profile->clock_mhz).text,
        figure_percent(1 - summary->limit.running).text);
}

const Fault launch_faults[] = {
    {FINDING_FEW_BLOCKS, "Too few blocks", few_blocks_loss, .reshape = fill_sms,
     .evidence = few_blocks_evidence, .choose_remedy = few_blocks_remedy, .effort = EFFORT_RETUNE,
     .is_of_launch = true},
    {FINDING_LAST_WAVE, "A short last wave", last_wave_loss, .reshape = even_waves,
     .evidence = last_wave_evidence, .remedy = REMEDY_WHOLE_WAVES, .effort = EFFORT_RETUNE,
     .is_of_launch = true},
    {FINDING_SMALL_BLOCKS, "Small blocks", small_blocks_loss, fill_warps, fill_warps, join_blocks,
     small_blocks_evidence, .remedy = REMEDY_LARGER_BLOCKS, .is_of_launch = true},
    {FINDING_OCCUPANCY, "Low occupancy", occupancy_loss, .reshape = hold_more_blocks,
     .evidence = occupancy_evidence, .choose_remedy = occupancy_remedy, .effort = EFFORT_RETUNE,
     .is_of_launch = true},
    {FINDING_SMALL_LAUNCHES, "Launches too small to pay", small_launches_loss,
     .reshape = launch_once, .evidence = small_launches_evidence, .remedy = REMEDY_FUSE,
     .effort = EFFORT_RETUNE, .is_of_launch = true},
    {0},
};
