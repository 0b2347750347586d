// What a kernel's time would be if its instructions asked less of the chip, or it had another
// shape.
//
// Four things bound that time: the SM's issue and pipes, L1, the busiest station beyond L1, and the
// waits that a warp would have with no queues, shared among the warps that are resident. The time
// is a start-up and a soft maximum of the four, scaled so that the kernel as it is gets its
// simulated time.
#pragma once

#include "report/summary.h"

// What one site asks for, summed over its warps.
typedef struct Usage {
    double instructions;
    Pipe pipe;
    double units;
    double cycles;          // For which it holds its warps, apart from their waits.
    double near, far, tlb;  // Cycles of waiting for results: within the SM, of memory, of misses.
    bool leads;             // It starts a batch of loads.
    double batches;         // The times that it waits for memory.
    double l1, l1_excess;   // The least cycles that its requests take, and the rest.
    double read_requests, read_sectors, write_sectors, partial_sectors, atomics;
    double dram_reads, dram_writes, dram_rows, host;
    double dram_idle;  // The sectors for which a channel waits while it opens rows.
} Usage;

void usage_scale(Usage *usage, double factor);
void usage_scale_in_sm(Usage *usage, double factor);
void usage_scale_traffic(Usage *usage, double factor);  // Between L1 and L2.
void usage_scale_dram(Usage *usage, double factor);

// Of a load, given the shares of its sectors that get past each cache.
double memory_latency(const Gpu *gpu, double past_l1, double past_l2);

// The kernel with a fault mended: the sum of its sites' usages, and how they are spread.
typedef struct Scenario {
    double work[STATION_COUNT], pipes[PIPE_COUNT];
    double path;                     // Of all warps, in cycles.
    double slowest;                  // The wait for the latest batch, which `path` includes.
    double evened_sms, evened_l2;    // The share of their imbalance that has gone.
    double warps, blocks, launches;  // As multiples of those that were resident, or started.
} Scenario;

#define EMPTY_SCENARIO ((Scenario){.warps = 1, .blocks = 1, .launches = 1})

// In the order of the sites.
void scenario_add(Scenario *scenario, const Usage *usage);

typedef struct Forecast {
    const Summary *summary;
    Usage *sites;
    Scenario actual;
    double lives;  // The cycles of warps that the path is a share of.
} Forecast;

// False when memory runs out.
bool forecast_start(Forecast *forecast, const Summary *summary, Arena *arena);
// The share of the kernel's time that would go.
double forecast_saving(const Forecast *forecast, const Scenario *scenario);
