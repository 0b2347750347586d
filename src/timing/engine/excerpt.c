#include "timing/engine/excerpt.h"

#include "gpu/occupancy.h"
#include "timing/engine/launch.h"

enum {
    MOST_WAVES = 32,
    LEAST_BLOCKS = 16,  // Or the one that runs by itself is too large a part.
    // The stretch starts after so many instructions of each warp, or this part of all. That is cut
    // down to a part of the first wave, as far as the least allows.
    WANTED_INSTRUCTIONS = 2000,
    SETTLING_PART = 250,
    MOST_SETTLING_PART = 16,
    LEAST_INSTRUCTIONS = 64,
    STRETCH_FACTOR = 3,  // It is so many times as long.
    LATEST_START_PART = 3,
    SETTLING_FILLS = 2,
};

// Above this share of DRAM's rate, what L2 holds may decide the time.
static const double busy_dram = 0.6;

bool excerpt_suits(Excerpt *excerpt, const Gpu *gpu, const Workload *workload) {
    const Occupancy occupancy =
        gpu_occupancy(gpu, (BlockNeeds){workload->block_threads, workload->thread_registers,
                                        workload->shared_bytes, workload->carveout_percent});
    const uint64_t room = (uint64_t)occupancy.blocks * gpu->sm.count;
    *excerpt = (Excerpt){.gpu = gpu,
                         .block_count = workload->block_count,
                         .wave_blocks = min_u64(room, workload->block_count),
                         .block_warps = divide_up(workload->block_threads, WARP_LANES),
                         .cluster_blocks = workload->cluster_blocks};
    return workload->block_count >= (uint64_t)LEAST_BLOCKS * workload->cluster_blocks &&
           workload->block_count <= MOST_WAVES * room;
}

static uint64_t wave_instructions(const Excerpt *excerpt) {
    return excerpt->expected_instructions / excerpt->block_count * excerpt->wave_blocks;
}

static uint64_t settling_instructions(const Excerpt *excerpt) {
    const uint64_t warps = excerpt->wave_blocks * excerpt->block_warps;
    const uint64_t wanted =
        max_u64(warps * WANTED_INSTRUCTIONS, excerpt->expected_instructions / SETTLING_PART);
    return max_u64(min_u64(wanted, wave_instructions(excerpt) / MOST_SETTLING_PART),
                   warps * LEAST_INSTRUCTIONS);
}

// The stretch must lie in the first half of the first wave.
bool excerpt_is_worth_it(Excerpt *excerpt, uint64_t block_instructions) {
    excerpt->expected_instructions = block_instructions * excerpt->block_count;
    return settling_instructions(excerpt) * (1 + STRETCH_FACTOR) < wave_instructions(excerpt) / 2;
}

static double dram_sectors_per_cycle(const Gpu *gpu) {
    return gpu->dram.controllers * gpu->dram.channels / gpu_cycles_of_ns(gpu, gpu->dram.sector_ns);
}

static uint64_t sectors_at_dram(const uint64_t *totals) {
    return totals[COUNT_DRAM_READ_SECTORS] + totals[COUNT_DRAM_WRITE_SECTORS];
}

static uint64_t sectors_at_l2(const uint64_t *totals) {
    return totals[COUNT_L2_READ_SECTORS] + totals[COUNT_L2_WRITE_SECTORS];
}

// Any of its traffic may come from DRAM later, once what earlier work left in L2 has run out.
static bool needs_settled_l2(const TimedLaunch *launch, const SampleMark *now) {
    const Gpu *gpu = launch->engine->model.gpu;
    const double sectors = (double)sectors_at_l2(now->totals);
    return sectors >
           busy_dram * dram_sectors_per_cycle(gpu) * (double)(now->cycle - launch->first_cycle);
}

static void mark(const TimedLaunch *launch, Excerpt *excerpt, const SampleMark *now) {
    const Engine *engine = launch->engine;
    double sum = 0, count = 0;
    excerpt->sm_blocks = 0;
    for (unsigned i = 0; i < launch->sm_count; i++)
        excerpt->sm_blocks = max_u32(excerpt->sm_blocks, bit_count(launch->places[i]));
    for (unsigned i = 0; i < launch->sm_count; i++) {
        if (bit_count(launch->places[i]) != excerpt->sm_blocks) continue;
        sum += (double)sm_instructions(&engine->sms[i]);
        count++;
    }
    excerpt->sm_instructions[excerpt->stretch.mark_count] = sum / count;
    excerpt->stretch.marks[excerpt->stretch.mark_count++] = *now;
}

ExcerptState engine_follow_excerpt(const TimedLaunch *launch, Excerpt *excerpt, double undo_used) {
    static const double undo_nearly_full = 0.9;
    SampleMark now = {.blocks = launch->blocks_done, .cycle = launch->engine->model.window_end};
    launch_total(launch, now.totals);
    const uint64_t done = now.totals[COUNT_INSTRUCTIONS], settling = settling_instructions(excerpt);
    // Its first block was not typical, or the chip has begun to empty.
    if (launch->blocks_done > 0 && launch->blocks_placed == launch->block_count)
        return EXCERPT_GIVEN_UP;
    if (excerpt->stretch.mark_count == 0) {
        if (done > excerpt->expected_instructions / LATEST_START_PART) return EXCERPT_GIVEN_UP;
        if ((done >= settling || undo_used * (1 + STRETCH_FACTOR) >= undo_nearly_full) &&
            (!needs_settled_l2(launch, &now) || engine_l2_fills(launch->engine) >= SETTLING_FILLS))
            mark(launch, excerpt, &now);
        return EXCERPT_GOES_ON;
    }
    const uint64_t start = excerpt->stretch.marks[0].totals[COUNT_INSTRUCTIONS];
    if (done < start + start / 2 ||
        (done < start + STRETCH_FACTOR * settling && undo_used < undo_nearly_full))
        return EXCERPT_GOES_ON;
    mark(launch, excerpt, &now);
    excerpt->stretch.timed_blocks = launch->blocks_placed;
    return EXCERPT_ENDED;
}

unsigned excerpt_lone_blocks(const Excerpt *excerpt) {
    return (unsigned)(excerpt->cluster_blocks > 1
                          ? excerpt->cluster_blocks
                          : divide_up(excerpt->block_count, excerpt->gpu->sm.count));
}

// The larger of the parts of their time for which the stretch kept DRAM and L2 busy.
static double memory_load(const Excerpt *excerpt) {
    const Gpu *gpu = excerpt->gpu;
    const SampleMark *start = &excerpt->stretch.marks[0], *end = &excerpt->stretch.marks[1];
    const double dram = (double)(sectors_at_dram(end->totals) - sectors_at_dram(start->totals)) /
                        dram_sectors_per_cycle(gpu);
    const double l2 =
        (double)(sectors_at_l2(end->totals) - sectors_at_l2(start->totals)) / gpu->l2.slices;
    return fmax(dram, l2) / (double)(end->cycle - start->cycle);
}

// Where memory sets the pace, all goes at the stretch's rate. Otherwise the fullest SM decides. Its
// first wave starts in step and goes as the stretch did, but later blocks overlap one another's
// waits, as the lone SM's do. The last wave's blocks make their late traffic all at once.
static double working_cycles(const Excerpt *excerpt, double timed, double instructions,
                             double late_sectors) {
    static const double heavy_load = 0.7;
    const SampleMark *start = &excerpt->stretch.marks[0], *end = &excerpt->stretch.marks[1];
    const double cycles = (double)(end->cycle - start->cycle),
                 done = (double)end->totals[COUNT_INSTRUCTIONS];
    const double late = late_sectors / dram_sectors_per_cycle(excerpt->gpu);
    const double at_rate =
        timed + late +
        (instructions - done) * cycles / (done - (double)start->totals[COUNT_INSTRUCTIONS]);
    const double blocks = (double)divide_up(excerpt->block_count, excerpt->gpu->sm.count);
    const double own = blocks * instructions / (double)excerpt->block_count;
    const double in_step = timed + (own - excerpt->sm_instructions[1]) * cycles /
                                       (excerpt->sm_instructions[1] - excerpt->sm_instructions[0]);
    const double alone = (double)(excerpt->lone.cycles - excerpt->lone.overhead_cycles) * own /
                         (double)excerpt->lone.totals[COUNT_INSTRUCTIONS];
    if (memory_load(excerpt) > heavy_load) return at_rate;
    const double first_wave =
        excerpt->cluster_blocks > 1 ? 1 : fmin(excerpt->sm_blocks / blocks, 1);
    return first_wave * in_step + (1 - first_wave) * alone +
           late * (double)excerpt->wave_blocks / (double)excerpt->block_count;
}

// Each site runs as often as it would if all blocks were like the lone one. `factors` gets by how
// much that exceeds the start's count, or 0 for a site that the start did not reach.
static void find_site_factors(const Excerpt *excerpt, double blocks, const LaunchCounts *counts,
                              double *factors) {
    VEC_FOR_EACH (row, &counts->rows)
        if (row->counts[COUNT_INSTRUCTIONS]) factors[row->site] = 1;
    VEC_FOR_EACH (row, &excerpt->lone.rows)
        if (row->counts[COUNT_INSTRUCTIONS] && factors[row->site])
            factors[row->site] = -blocks * (double)row->counts[COUNT_INSTRUCTIONS];
    VEC_FOR_EACH (row, &counts->rows)
        if (row->counts[COUNT_INSTRUCTIONS] && factors[row->site] < 0)
            factors[row->site] /= -(double)row->counts[COUNT_INSTRUCTIONS];
}

static void scale_row(CountRow *row, double factor, const double *trends) {
    for (Counter i = 0; i < COUNTER_COUNT; i++)
        row->counts[i] =
            (uint64_t)llround((double)row->counts[i] * factor * (trends ? trends[i] : 1));
}

// What L2 cannot hold of a late site's stores goes on to DRAM.
static bool add_late_rows(const Excerpt *excerpt, double blocks, const double *factors,
                          LaunchCounts *counts) {
    const Gpu *gpu = excerpt->gpu;
    const size_t first = counts->rows.count;
    double stored = 0;
    VEC_FOR_EACH (row, &excerpt->lone.rows) {
        if (factors[row->site]) continue;
        if (!vec_push(&counts->rows, *row)) return false;
        scale_row(&vec_last(&counts->rows), blocks, NULL);
        stored += (double)vec_last(&counts->rows).counts[COUNT_L2_WRITE_SECTORS];
    }
    const double held = fmin((double)gpu_l2_bytes(gpu) / SECTOR_BYTES / 2,
                             stored * (double)excerpt->wave_blocks / (double)excerpt->block_count);
    for (CountRow *row = counts->rows.items + first;
         stored > 0 && row < counts->rows.items + counts->rows.count; row++)
        row->counts[COUNT_DRAM_WRITE_SECTORS] =
            (uint64_t)((double)row->counts[COUNT_L2_WRITE_SECTORS] * (1 - held / stored));
    return true;
}

static int compare_rows(const void *left, const void *right) {
    const CountRow *a = left, *b = right;
    if (a->site != b->site) return a->site < b->site ? -1 : 1;
    return (a->allocation > b->allocation) - (a->allocation < b->allocation);
}

static bool extrapolate_rows(const Excerpt *excerpt, uint64_t instructions, LaunchCounts *counts,
                             double *late_sectors) {
    const uint64_t timed = counts->totals[COUNT_INSTRUCTIONS];
    const double blocks = (double)instructions / (double)excerpt->lone.totals[COUNT_INSTRUCTIONS];
    double *factors =
        calloc(max_u32(vec_last(&counts->rows).site, vec_last(&excerpt->lone.rows).site) + 1ULL,
               sizeof *factors);
    if (!factors) return false;
    double trends[COUNTER_COUNT];
    sample_find_factors(&excerpt->stretch, instructions - min_u64(instructions, timed), counts,
                        trends);
    const double work = trends[COUNT_INSTRUCTIONS];
    // Up to L1 a site's counts follow its instructions. Beyond, the start is not typical.
    for (Counter i = 0; i < COUNTER_COUNT; i++)
        trends[i] = i >= COUNT_TLB_LOOKUPS && i <= COUNT_DRAM_ROW_HITS ? trends[i] / work : 1;
    find_site_factors(excerpt, blocks, counts, factors);
    VEC_FOR_EACH (row, &counts->rows)
        scale_row(row, factors[row->site] ? factors[row->site] : 1, trends);
    const size_t early_rows = counts->rows.count;
    const bool added = add_late_rows(excerpt, blocks, factors, counts);
    for (size_t i = early_rows; i < counts->rows.count; i++)
        *late_sectors += (double)(counts->rows.items[i].counts[COUNT_L2_WRITE_SECTORS] +
                                  counts->rows.items[i].counts[COUNT_DRAM_READ_SECTORS]);
    free(factors);
    qsort(counts->rows.items, counts->rows.count, sizeof(CountRow), compare_rows);
    return added;
}

bool excerpt_extrapolate(const Excerpt *excerpt, uint64_t instructions, uint32_t launch_id,
                         LaunchCounts *counts) {
    const uint64_t written = counts->totals[COUNT_DRAM_WRITE_SECTORS];
    const double work = (double)instructions / (double)counts->totals[COUNT_INSTRUCTIONS];
    const double timed = (double)(counts->cycles - counts->overhead_cycles);
    double late_sectors = 0;
    if (!extrapolate_rows(excerpt, instructions, counts, &late_sectors)) return false;
    const double cycles = working_cycles(excerpt, timed, (double)instructions, late_sectors);
    sample_finish(counts, launch_id, written, fmax(cycles / timed, 1), work);
    return true;
}
