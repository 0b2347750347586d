// What all stations share and none changes during a window: the description, worked out into
// ticks and the legs of a round trip, the page table, and the launches in hand.
#pragma once

#include <stdalign.h>

#include "base/prefetch.h"
#include "gpu/address.h"
#include "path/dram/pages.h"
#include "path/l1/shapes.h"
#include "timing/access_window.h"
#include "timing/event.h"
#include "timing/lookahead.h"
#include "timing/page_watcher.h"
#include "timing/port.h"
#include "timing/request.h"
#include "timing/sm/cue.h"
#include "timing/sm/wheel.h"
#include "timing/tally.h"
#include "timing/workload.h"

// SMs run and send their mail in groups, which are a thread's unit of work.
enum { MAX_SMS = 512, MAX_GROUP_SMS = 12, MAX_GROUPS = 64, MAX_PARTITIONS = 62 };

enum { NEIGHBOUR_LINES = 32, SHARE_BITS = 16 };

enum { MAX_GRIDS = 64, RECENT_PAGES = 256 };

// A launch, as the stations know it.
typedef struct Grid {
    Workload *workload;
    Cues cues;  // Of its code, if that is in one array.
    Passages passages;
    const Step *code;
    uint32_t launch_id, block_warps;
    uint64_t first_block_warps;  // Of an SM, a bit each.
    uint64_t local_frame_bytes;  // Of one warp.
    AccessWindow window;
    PageWatcher watcher;
    bool follows_flush;      // So its code and constants come from DRAM.
    bool is_new;             // Its kernel has not run since then.
    uint32_t sms_with_code;  // The first so many still have it from an earlier launch.
    // FENCE_AWAIT_PREVIOUS waits while it is held, and then until this cycle.
    bool is_held;
    uint64_t let_go;
} Grid;

typedef struct Model {
    const Gpu *gpu;
    Observer *observers;
    uint64_t window_start, window_end;
    Ticks first_exit, exit_end;  // The same window, as the SMs' exit ports have it.

    // A description's latencies are from end to end. These are the legs that add up to them.
    uint32_t l1_out, l1_back, slice_latency, dram_latency, host_latency;
    uint32_t hidden_by_fence;  // Of the last stores' round trip, by the one that ends a kernel.
    uint32_t miss_answer;      // From reaching a slice to being back at the SM, through idle DRAM.
    // No answer can come back sooner than this after its access issued, so SMs can run this far
    // without hearing from anyone.
    uint32_t window_cycles;

    // Copies of the description's values that every request needs.
    uint64_t crossbar_latency, fabric_latency, detour_cycles;
    uint32_t max_misses, read_sectors, merge_limit;
    int64_t l1_backlog_cycles, exit_backlog_cycles;
    uint64_t exit_backlog_requests;
    uint8_t queues[STALL_LONG_SCOREBOARD + 1];  // By the Stall in an access's mark.
    uint64_t latest_booking;  // After a request's arrival at L2: see model_booking.

    // A partition is a controller with its slices or, in a split L2, one of those from each half.
    uint32_t partition_count, controller_slices;
    struct {
        uint8_t partition, slice;
    } routes[512];  // By L2Place.slice.

    uint64_t page_part_mask;  // Addresses that agree under it share a page and a TLB entry.
    uint16_t neighbour_sets[NEIGHBOUR_LINES];  // The L1 sets of the first lines of memory.
    uint64_t first_scheduler_warps;            // Of an SM, a bit each.

    Ticks miss_intervals[2];  // The second is for accesses that go past L1.
    Ticks load_interval, store_interval, word_interval, replay_interval, shared_atomic,
        barrier_interval, crowding;
    Ticks block_interval, warp_interval, fetch_interval, access_interval;
    Ticks store_line;
    uint64_t
        waiting_share;  // A cycle divided by l1.waiting_loads, with SHARE_BITS more than Ticks.
    Ticks constant_interval, constant_replay, constant_miss;
    // By the number of sectors that move.
    Ticks exit_port[LINE_SECTORS + 1], return_port[LINE_SECTORS + 1];
    Ticks slice_array[LINE_SECTORS + 1], slice_entry[LINE_SECTORS + 1];
    Ticks slice_atomic[LINE_SECTORS + 1];
    Ticks float_atomic, mask, slice_mask, fabric_sector, fabric_read_sector;
    Ticks host_sector, host_request;
    Ticks product_tile, least_product, tma_copy, tma_line, network_sector;
    struct {
        Ticks sector, row, activate, turnaround, write_sector, write_batch;
        uint64_t row_cycles, burst_cycles[LINE_SECTORS + 1];  // From a first sector to the last.
        uint64_t refresh, refresh_period, backlog;
        uint64_t clear_cycles;  // Before each refresh, in which a channel works.
        uint32_t refresh_groups, refresh_stagger;
        bool refresh_by_bank;
    } dram;

    Pages pages;
    AddressMap map;
    Grid grids[MAX_GRIDS];
} Model;

// Of code and constants that no cache of an SM or of its cluster has.
static inline uint32_t fetch_far_latency(const Gpu *gpu, const Grid *grid) {
    const uint32_t detour = gpu->fabric.partitions > 1 ? gpu->fabric.latency / 2 : 0;
    return grid->follows_flush ? gpu->dram.latency + detour : gpu->l2.latency;
}

bool model_init(Model *model, const Gpu *gpu, Error *error);
void model_free(Model *model);
COLD void model_tell(const Model *model, const Event *event);

// No request of this window reaches its slice sooner.
static inline uint64_t model_first_arrival(const Model *model) {
    return model->window_start + model->l1_out + model->gpu->crossbar.latency;
}

// When a request that reaches DRAM at `cycle` books it. Requests are served in the order of their
// arrival at L2, so one that has waited long must not book for that late: it would hold up all
// after it. So short waits add up along the way, and long ones overlap, as behind a single
// bottleneck.
static inline uint64_t model_booking(const Model *model, const Request *request, uint64_t cycle) {
    return min_u64(cycle, request->cycle + model->latest_booking);
}

// Fills in where a request for device memory goes, from `side`.
static inline void model_route(const Model *model, Request *request, unsigned side) {
    const L2Place place = address_l2(&model->map, request->physical);
    const unsigned slice = model->routes[place.slice].slice;
    request->partition = model->routes[place.slice].partition;
    request->slice = (uint8_t)(slice + side * model->controller_slices);
    request->home = (uint8_t)(slice + place.home * model->controller_slices);
    request->set = place.set;
}

// The number that users see for a slice of a partition.
static inline uint32_t model_slice_number(const Model *model, unsigned partition, unsigned slice) {
    const unsigned side = slice / model->controller_slices;
    return side * model->map.partition_slices + partition * model->controller_slices +
           slice % model->controller_slices;
}

// What a line that the request dirties will know its store by.
static inline uint64_t model_writer(const Model *model, const Request *request) {
    return writer_of(model->grids[request->grid].launch_id, request->site);
}

// The start of an event about a request.
static inline Event event_of(EventKind kind, const Request *request, uint64_t arrival,
                             uint64_t start, uint64_t done) {
    return (Event){.kind = kind,
                   .id = request->id,
                   .grid = request->grid,
                   .site = request->site,
                   .allocation = request->allocation,
                   .sm = request->sm,
                   .op = request->op,
                   .arrival = arrival,
                   .start = start,
                   .done = done,
                   .physical = request->physical,
                   .evicted = NO_LINE,
                   .sectors = request->sectors};
}

// What one thread needs for itself.
typedef struct Worker {
    alignas(HOST_CACHE_LINE) Wheel wheel;
    VEC(Request *) arrivals;  // Requests, by partition and then in order of time.
    unsigned index;
    bool out_of_memory;
    uint64_t work;  // Events so far, to judge whether a window is worth sharing out.
    L1Line *l1_sets[MAX_ACCESS_LINES];  // Of the access in hand.
    Lookahead lookahead;
    Shapes shapes;
    uint64_t recent_pages[RECENT_PAGES];  // Hashes of those that a watcher has been told of.
    Tally tallies[MAX_GRIDS];
} Worker;

// Allocations that fail in the middle of a window are noticed at its end.
static inline bool worker_check(Worker *worker, bool allocated) {
    if (UNLIKELY(!allocated)) worker->out_of_memory = true;
    return allocated;
}
