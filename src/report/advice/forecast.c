#include "report/advice/forecast.h"

#include <math.h>

#include "base/bits.h"
#include "profile/rates.h"
#include "report/figure.h"

#define COUNTED(NAME) ((double)counts[COUNT_##NAME])

// Fitted to the pairs of bench/advice.py: two equal bounds take a fifth longer than either.
static const double softness = 4;
// Fitted likewise: a station that sets the pace still idles now and then.
static const double most_slack = 1.15;
// For a trace, or a profile that has no traits.
static const double usual_cycles = 3;

void usage_scale_traffic(Usage *usage, double factor) {
    usage->read_requests *= factor;
    usage->read_sectors *= factor;
    usage->write_sectors *= factor;
    usage->partial_sectors *= factor;
    usage->atomics *= factor;
    usage->host *= factor;
}

void usage_scale_dram(Usage *usage, double factor) {
    usage->dram_reads *= factor;
    usage->dram_writes *= factor;
    usage->dram_rows *= factor;
    usage->dram_idle *= factor;
}

void usage_scale_in_sm(Usage *usage, double factor) {
    double *const amounts[] = {&usage->instructions, &usage->units, &usage->cycles,
                               &usage->near,         &usage->far,   &usage->tlb,
                               &usage->batches,      &usage->l1,    &usage->l1_excess};
    for (size_t i = 0; i < COUNT_OF(amounts); i++) *amounts[i] *= factor;
}

void usage_scale(Usage *usage, double factor) {
    usage_scale_in_sm(usage, factor);
    usage_scale_traffic(usage, factor);
    usage_scale_dram(usage, factor);
}

// Each station's work is in a unit of its own, since only ratios of it are used.
void scenario_add(Scenario *scenario, const Usage *usage) {
    double *work = scenario->work;
    const double written = usage->write_sectors + usage->partial_sectors + usage->atomics;
    const double read = fmax(usage->read_requests, usage->read_sectors / 2);
    work[STATION_ISSUE] += usage->instructions;
    work[STATION_L1] += usage->l1 + usage->l1_excess;
    work[STATION_SM_EXIT] += usage->read_requests + written;
    work[STATION_SM_RETURN] += read;
    work[STATION_L2] += read + written;
    work[STATION_L2_ATOMICS] += usage->atomics;
    work[STATION_FABRIC] += usage->read_sectors + written;
    work[STATION_WRITE_BACKLOG] += usage->dram_writes;
    work[STATION_DRAM] += usage->dram_reads + usage->dram_writes + usage->dram_idle;
    work[STATION_DRAM_BANKS] += usage->dram_rows;
    work[STATION_HOST_LINK] += usage->host;
    scenario->pipes[usage->pipe] += usage->units;
    // A warp waits once for a batch of loads, and for as long as the slowest takes.
    if (usage->leads) scenario->slowest = 0;
    const double longer = fmax(usage->far + usage->tlb - scenario->slowest, 0);
    scenario->slowest += longer;
    scenario->path += usage->cycles + usage->near + longer;
}

// A stored sector is read out of L1 again, on its way to L2.
static double cycles_a_sector(const Gpu *gpu, const uint64_t *counts) {
    const bool stores = counts[COUNT_GLOBAL_STORE_REQUESTS] || counts[COUNT_LOCAL_STORE_REQUESTS];
    return stores ? gpu->l1.store_line_interval / LINE_SECTORS : 0;
}

static double least_l1_cycles(const Gpu *gpu, const Traits *traits, const uint64_t *counts) {
    const double wavefronts =
        (double)counts_shared_wavefronts(counts) + COUNTED(PRODUCT_WAVEFRONTS);
    const bool takes_turn = traits->bytes || (traits->pipe == PIPE_SHUFFLE && traits->units);
    const double turns =
        takes_turn ? COUNTED(INSTRUCTIONS)
                   : (double)(counts_l1_requests(counts) + counts_shared_requests(counts));
    return fmax(
        wavefronts + COUNTED(IDEAL_SECTORS) * (1.0 / LINE_SECTORS + cycles_a_sector(gpu, counts)),
        turns * gpu->l1.access_interval);
}

static double excess_l1_cycles(const Gpu *gpu, const uint64_t *counts) {
    const double sectors = (double)counts_l1_sectors(counts), ideal = COUNTED(IDEAL_SECTORS);
    const double ideal_lines = fmax(ideal / LINE_SECTORS, (double)counts_l1_requests(counts));
    const double masks = COUNTED(L1_LINES) * share_of(COUNTED(PARTIAL_STORE_SECTORS), sectors);
    return fmax(COUNTED(L1_LINES) - ideal_lines, 0) +
           (fmax(sectors - ideal, 0) + masks) * cycles_a_sector(gpu, counts);
}

static Usage usage_of(const Gpu *gpu, const Traits *traits, const Charge *charge) {
    const uint64_t *counts = charge->counts;
    const double times = share_of(COUNTED(INSTRUCTIONS), traits->issues);
    const double sectors = (double)counts_l1_sectors(counts);
    const double rows = fmax(COUNTED(DRAM_ACCESSES) - COUNTED(DRAM_ROW_HITS), 0);
    const double burst =
        share_of(COUNTED(DRAM_READ_SECTORS) + COUNTED(DRAM_WRITE_SECTORS), COUNTED(DRAM_ACCESSES));
    return (Usage){
        .instructions = COUNTED(INSTRUCTIONS),
        .pipe = traits_pipe(traits, gpu),
        .units = times * traits->units,
        .cycles = traits->issues ? times * traits->cycles : COUNTED(INSTRUCTIONS) * usual_cycles,
        .l1 = least_l1_cycles(gpu, traits, counts),
        .l1_excess = excess_l1_cycles(gpu, counts),
        .read_requests = COUNTED(L2_READ_REQUESTS),
        .read_sectors = COUNTED(L2_READ_SECTORS),
        .write_sectors = COUNTED(L2_WRITE_SECTORS),
        .partial_sectors =
            COUNTED(L2_WRITE_SECTORS) * share_of(COUNTED(PARTIAL_STORE_SECTORS), sectors),
        .atomics = COUNTED(L2_ATOMIC_SECTORS),
        .dram_reads = COUNTED(DRAM_READ_SECTORS),
        .dram_writes = COUNTED(DRAM_WRITE_SECTORS),
        .dram_rows = rows,
        .dram_idle = rows * fmax(share_of(gpu->dram.activate_ns, gpu->dram.sector_ns) - burst, 0),
        .host = COUNTED(HOST_SECTORS)};
}

// L1's time beyond the least goes to the extra lines, but no line takes more than a cycle.
static void share_out_l1(const Summary *summary, Usage *sites) {
    const Usage *end = sites + summary->kernel->site_count;
    double least = 0, excess = 0;
    for (const Usage *site = sites; site < end; site++) {
        least += site->l1;
        excess += site->l1_excess;
    }
    const double busy = (double)summary->total.counts.stations[STATION_L1].busy_cycles;
    const double each = fmin(share_of(fmax(busy - least, 0), excess), 1);
    const double rest = fmax(share_of(busy - excess * each, least), 1);
    for (Usage *site = sites; site < end; site++) {
        site->l1_excess *= each;
        site->l1 *= rest;
    }
}

double memory_latency(const Gpu *gpu, double past_l1, double past_l2) {
    return gpu->l1.latency * (1 - past_l1) + gpu->l2.latency * (past_l1 - past_l2) +
           gpu->dram.latency * past_l2;
}

static double latency_of(const Gpu *gpu, const uint64_t *counts) {
    const double sectors = (double)counts_l1_sectors(counts);
    const double past_l1 = 1 - share_of((double)counts_l1_hits(counts), sectors);
    const double past_l2 = fmin(share_of(COUNTED(DRAM_READ_SECTORS), sectors), past_l1);
    const double to_host = fmin(share_of(COUNTED(HOST_SECTORS), sectors), past_l1);
    return memory_latency(gpu, past_l1, past_l2) +
           ((double)gpu->host.latency - gpu->l2.latency) * to_host;
}

static bool awaits_memory(const uint64_t *counts) {
    return counts[COUNT_GLOBAL_LOAD_REQUESTS] || counts[COUNT_LOCAL_LOAD_REQUESTS] ||
           counts[COUNT_TEXTURE_REQUESTS] || counts[COUNT_ATOMIC_REQUESTS];
}

// A load's warp waits as often as the one that leads its batch.
static void add_waits(const Summary *summary, Usage *sites) {
    const Gpu *gpu = profile_gpu(summary->profile);
    double batches = 0;
    for (uint32_t i = 0; i < summary->kernel->site_count; i++) {
        const Traits *traits = &summary->kernel->sites[i].traits;
        const uint64_t *counts = summary->sites[i].counts;
        const double taken = fmax(COUNTED(INSTRUCTIONS) - COUNTED(SKIPPED_LANES) / WARP_LANES, 0);
        const double waits = traits->issues ? taken * traits->leads / traits->issues
                                            : (double)counts_l1_requests(counts);
        const double passes = share_of(sites[i].l1, COUNTED(INSTRUCTIONS));
        if (!counts_l1_requests(counts))
            sites[i].near = waits * (traits->bytes ? gpu->shared.latency + passes
                                                   : gpu->pipes[sites[i].pipe].latency);
        if (!awaits_memory(counts)) continue;
        sites[i].leads = traits->leads || !traits->issues;
        if (sites[i].leads) batches = waits;
        sites[i].batches = fmin(batches, taken);
        sites[i].far = sites[i].batches * latency_of(gpu, counts);
        sites[i].tlb =
            fmin(sites[i].batches, COUNTED(TLB_MISSES)) * summary->profile->tlb_miss_cycles;
    }
}

// Warps may end long before their stores do. Their places would then have been free for others.
static double lives_of(const Summary *summary) {
    static const double usual_fill = 0.7;
    double places = 0;
    FOR_EACH_LAUNCH_OF (launch, summary->profile, summary->kernel) {
        const double warps =
            (double)dim3_volume(launch->shape.grid) * (double)launch_block_warps(launch);
        const double running =
            (double)launch->counts.cycles - (double)launch->counts.overhead_cycles;
        places += running * share_of(warps, ceil(launch_waves(summary->profile, launch)));
    }
    return fmax((double)summary->total.counts.warp_cycles, usual_fill * places);
}

bool forecast_start(Forecast *forecast, const Summary *summary, Arena *arena) {
    const ProfileKernel *kernel = summary->kernel;
    *forecast = (Forecast){summary, arena_new(arena, Usage, kernel->site_count), EMPTY_SCENARIO,
                           lives_of(summary)};
    if (!forecast->sites) return false;
    for (uint32_t i = 0; i < kernel->site_count; i++)
        forecast->sites[i] =
            usage_of(profile_gpu(summary->profile), &kernel->sites[i].traits, &summary->sites[i]);
    share_out_l1(summary, forecast->sites);
    add_waits(summary, forecast->sites);
    for (uint32_t i = 0; i < kernel->site_count; i++)
        scenario_add(&forecast->actual, &forecast->sites[i]);
    return true;
}

static double busiest_pipe(const Gpu *gpu, const Scenario *scenario) {
    double most = 0;
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        most = fmax(most, scenario->pipes[pipe] * gpu->pipes[pipe].interval);
    return most;
}

// As a multiple of the actual one.
static double work_at(const Forecast *forecast, const Scenario *scenario, Station station) {
    const Gpu *gpu = profile_gpu(forecast->summary->profile);
    const bool of_pipes = station == STATION_PIPES;
    const double actual =
        of_pipes ? busiest_pipe(gpu, &forecast->actual) : forecast->actual.work[station];
    if (station == STATION_BLOCK_START) return scenario->blocks;
    if (actual <= 0) return 1;
    return (of_pipes ? busiest_pipe(gpu, scenario) : scenario->work[station]) / actual;
}

// These are shares of the time for which warps actually ran.
static double load_at(const Forecast *forecast, const Scenario *scenario, Station station) {
    const Limit *limit = &forecast->summary->limit;
    const double evened = station <= STATION_SM_RETURN ? scenario->evened_sms : scenario->evened_l2;
    return (limit->busiest[station] - evened * (limit->busiest[station] - limit->busy[station])) *
           work_at(forecast, scenario, station);
}

static double waiting(const Forecast *forecast, const Scenario *scenario) {
    return share_of(scenario->path, fmax(forecast->lives, forecast->actual.path)) / scenario->warps;
}

typedef struct Bound {
    double hard, soft;
} Bound;

static Bound running_time(const Forecast *forecast, const Scenario *scenario) {
    enum { BY_SM, BY_L1, BY_MEMORY, BY_WAITS, BOUNDS };
    double bounds[BOUNDS] = {[BY_WAITS] = waiting(forecast, scenario)}, most = 0, sum = 0;
    for (Station i = 0; i < STATION_COUNT; i++) {
        double *bound = &bounds[i < STATION_L1 ? BY_SM : i == STATION_L1 ? BY_L1 : BY_MEMORY];
        *bound = fmax(*bound, load_at(forecast, scenario, i));
        most = fmax(most, *bound);
    }
    for (unsigned i = 0; i < BOUNDS; i++) sum += pow(bounds[i], softness);
    return (Bound){most, pow(sum, 1 / softness)};
}

// A launch's first warps wait for their code and their data, whatever is mended.
static double starting_share(const Summary *summary) {
    const Gpu *gpu = profile_gpu(summary->profile);
    const double cycles =
        (double)summary->launches * (gpu->launch.block_latency + gpu->dram.latency);
    return fmin(share_of(cycles, summary->limit.running * (double)summary->total.counts.cycles),
                0.5);
}

double forecast_saving(const Forecast *forecast, const Scenario *scenario) {
    const double running = forecast->summary->limit.running;
    const Bound actual = running_time(forecast, &forecast->actual),
                mended = running_time(forecast, scenario);
    if (!(actual.soft > 0)) return 0;
    // Other work may hide half of the start, but no station can work during it.
    const double start = starting_share(forecast->summary);
    const double fixed = fmin(fmax(1 - actual.soft, start / 2), start);
    const double least = fmin(start, 1 - actual.hard) * scenario->launches +
                         mended.hard * fmin(most_slack, fmax((1 - start) / actual.hard, 1));
    const double left =
        fmax(fixed * scenario->launches + (1 - fixed) * mended.soft / actual.soft, least);
    return fmax(running * (1 - left) + (1 - running) * (1 - scenario->launches), 0);
}
