// The rules for the crossbar, L2, the fabric, DRAM, fences and the host link.
#include <math.h>

#include "base/bits.h"
#include "base/warp.h"
#include "gpu/keys.h"
#include "probe/derive.h"

// What a program cannot count, and so takes from the nearest GPU in proportion.
typedef struct Shape {
    double slices, controllers, channels;
} Shape;

static double known_or(double value, double otherwise) {
    return isfinite(value) ? value : otherwise;
}

static void assume_count(Derivation *d, const char *key, double count) {
    derive_assumed(d, key, arena_format(&d->arena, "%.0f", count),
                   "scaled to the bus width and L2's size");
}

// As on the nearest GPU, or a few more if that makes the number of sets whole.
static double slices_of_controller(const Gpu *nearest, double controller_sets) {
    const double usual = (double)nearest->l2.slices / nearest->dram.controllers;
    for (unsigned more = 0; more <= 2; more++)
        if (fmod(controller_sets, usual + more) == 0) return usual + more;
    return usual;
}

static Shape derive_shape(Derivation *d) {
    const Measurements *m = d->measurements;
    const Gpu *nearest = d->nearest;
    const double bytes = known_or(measured(m, "device.l2_bytes"), (double)gpu_l2_bytes(nearest));
    const double ways = known_or(measured(m, "l2.ways"), nearest->l2.ways);
    const double partitions = known_or(measured(m, "l2.partitions"), nearest->fabric.partitions);
    Error error;
    const double scale = known_or(measured(m, "device.bus_bits") / nearest->dram.bus_bits,
                                  bytes / (double)gpu_l2_bytes(nearest));
    const double controllers =
        fmin(nearest->dram.controllers * scale, gpu_key_find("dram.controllers", &error)->most);
    Shape shape = {.controllers = fmax(round(controllers / partitions), 1) * partitions};
    shape.slices = shape.controllers *
                   slices_of_controller(nearest, bytes / (shape.controllers * ways * LINE_BYTES));
    shape.channels = shape.controllers * nearest->dram.channels;
    const double sets = round(bytes / (shape.slices * ways * LINE_BYTES));
    if (shape.slices == nearest->l2.slices && shape.controllers == nearest->dram.controllers &&
        sets == nearest->l2.sets && partitions == nearest->fabric.partitions)
        return shape;

    assume_count(d, "l2.slices", shape.slices);
    assume_count(d, "l2.sets", sets);
    assume_count(d, "dram.controllers", shape.controllers);
    derive_assumed(d, "l2.slice_function", "hashed", "a program cannot see physical addresses");
    derive_assumed(d, "l2.set_function", "hashed", "a program cannot see physical addresses");
    return shape;
}

static void derive_crossbar(Derivation *d) {
    const Measurements *m = d->measurements;
    const double line = measured(m, "port.load_line_cycles"),
                 word = measured(m, "port.load_word_cycles");
    derive_number(d, "crossbar.store_bytes_per_cycle",
                  LINE_BYTES / nearly_whole(measured(m, "port.store_line_cycles")), TOLERANCE_RATE);
    derive_number(d, "crossbar.load_bytes_per_cycle", LINE_BYTES / nearly_whole(line),
                  TOLERANCE_RATE);
    derive_number(d, "crossbar.requests_per_cycle",
                  nearly_whole(1 / measured(m, "port.prefetch_word_cycles")), TOLERANCE_RATE);
    const double partial_sectors = LINE_SECTORS * measured(m, "port.store_word_cycles") /
                                   measured(m, "port.store_line_cycles");
    derive_number(d, "crossbar.mask_bytes", (round(partial_sectors) - 1) * SECTOR_BYTES,
                  TOLERANCE_EXACT);
    // A limit on replies shows only if a lone sector takes well over its share of a line's time.
    if (word > 1.5 * line / LINE_SECTORS)
        derive_number(d, "crossbar.replies_per_cycle", 1 / nearly_whole(word), TOLERANCE_RATE);
}

static double value_at(const Measurements *m, const char *key, size_t index) {
    const Measurement list = measurements_find(m, key);
    return index < list.count ? list.values[index] : NAN;
}

// The sectors that came with the first are those that then load as quickly as a hit.
static double fetch_bytes(const Measurements *m) {
    const double threshold = (measured(m, "near.hit_cycles") + measured(m, "near.cold_cycles")) / 2;
    size_t sectors = 0;
    while (value_at(m, "near.sector_after_first_cycles", sectors) < threshold) sectors++;
    return sectors ? (double)sectors * SECTOR_BYTES : NAN;
}

static void derive_l2_policy(Derivation *d) {
    const Measurements *m = d->measurements;
    const double reward = measured(m, "l2.survival.hit_line") - measured(m, "l2.survival.new_line");
    derive_number(d, "l2.ways", measured(m, "l2.ways"), TOLERANCE_EXACT);
    if (isfinite(reward)) derive_text(d, "l2.policy", reward > 0 ? "rrpv" : "lru");
    const double delay = value_at(m, "l2.fifo_delays", 1) - value_at(m, "l2.fifo_delays", 0);
    derive_number(d, "l2.fifo_fills", delay, TOLERANCE_EXACT);
    derive_number(d, "l2.dirty_limit", measured(m, "l2.stay_dirty"), TOLERANCE_EXACT);
    // A clean line goes at the first fill, and a dirty one later.
    const double oldest = measured(m, "l2.survival.stored_again");
    if (isfinite(oldest) && delay > 0)
        derive_text(d, "l2.rewrite_cleans", oldest == 1 ? "yes" : "no");
}

static void derive_l2(Derivation *d, Shape shape) {
    const Measurements *m = d->measurements;
    const double ghz = measured(m, "clock.mhz") / 1000,
                 sector_gbps = measured(m, "l2.random_read_gbps.32");
    derive_number(d, "l2.fetch_bytes", fetch_bytes(m), TOLERANCE_EXACT);
    derive_number(d, "l2.latency", measured(m, "l2.latency"), TOLERANCE_TIME);
    derive_number(d, "l2.latency_spread",
                  value_at(m, "near.hit_cycles_range", 1) - value_at(m, "near.hit_cycles_range", 0),
                  TOLERANCE_ABOUT);
    derive_number(d, "l2.interval", shape.slices * SECTOR_BYTES / sector_gbps * ghz,
                  TOLERANCE_RATE);
    derive_number(d, "l2.read_sectors", measured(m, "l2.read_gbps") / sector_gbps, TOLERANCE_EXACT);
    derive_number(d, "l2.write_sectors", measured(m, "l2.write_gbps") / sector_gbps,
                  TOLERANCE_EXACT);
}

static void derive_atomics(Derivation *d) {
    const Measurements *m = d->measurements;
    const double ghz = measured(m, "clock.mhz") / 1000;
    // One address takes a request of one sector for each lane, and one line a request of four.
    const double one_sector = measured(m, "reduce.warp_ns.one_address") / WARP_LANES * ghz;
    const double each_sector =
        (measured(m, "reduce.warp_ns.one_line") * ghz - one_sector) / (LINE_SECTORS - 1);
    derive_number(d, "l2.atomic_interval", each_sector > one_sector ? 0 : one_sector - each_sector,
                  TOLERANCE_ABOUT);
    derive_number(d, "l2.atomic_sector_interval", each_sector, TOLERANCE_RATE);
    // The compiler moves a load's address once the clock has been read, but not an atomic's.
    enum { MOVE_CYCLES = 3 };
    derive_number(d, "l2.atomic_latency",
                  measured(m, "near.atomic_cycles") - measured(m, "near.hit_cycles") + MOVE_CYCLES,
                  TOLERANCE_ABOUT);
    const double one_float = measured(m, "reduce_float.warp_ns.one_address") / WARP_LANES * ghz;
    if (isfinite(one_float))
        derive_number(d, "l2.float_atomic_interval",
                      one_float > WELL_ABOVE * one_sector ? one_float : 0, TOLERANCE_RATE);
}

static void derive_fabric(Derivation *d) {
    const Measurements *m = d->measurements;
    derive_number(d, "fabric.partitions", measured(m, "l2.partitions"), TOLERANCE_EXACT);
    derive_number(d, "fabric.home_bytes", measured(m, "l2.home_bytes"), TOLERANCE_EXACT);
    derive_number(d, "fabric.latency",
                  measured(m, "far.cold_cycles") - measured(m, "near.cold_cycles"), TOLERANCE_RATE);
    derive_number(d, "fabric.gb_per_s", measured(m, "far.write_gbps"), TOLERANCE_RATE);
    derive_number(d, "fabric.read_gb_per_s", measured(m, "far.first_read_gbps"), TOLERANCE_RATE);
}

// Returns the share of the time for which a channel works.
static double derive_refresh(Derivation *d) {
    const Measurements *m = d->measurements;
    const Gpu *nearest = d->nearest;
    const double stall_ns = measured(m, "refresh.stall_ns");
    const double stalled = measured(m, "refresh.percent") / 100;
    derive_number(d, "dram.refresh_ns", stall_ns, TOLERANCE_ABOUT);
    derive_number(d, "dram.refresh_period_ns", stall_ns / stalled, TOLERANCE_ABOUT);
    if (nearest->dram.refresh_by_bank) return 1;
    return 1 - known_or(stalled, nearest->dram.refresh_ns / nearest->dram.refresh_period_ns);
}

static void derive_dram(Derivation *d, Shape shape) {
    const Measurements *m = d->measurements;
    derive_number(d, "dram.bytes", ceil(measured(m, "device.memory_bytes") / GIB) * GIB,
                  TOLERANCE_EXACT);
    derive_number(d, "dram.bus_bits", measured(m, "device.bus_bits"), TOLERANCE_EXACT);
    derive_number(d, "dram.clock_mhz", measured(m, "device.memory_mhz"), TOLERANCE_EXACT);
    derive_number(d, "dram.latency",
                  measured(m, "l2.latency") + measured(m, "near.cold_cycles") -
                      measured(m, "near.hit_cycles"),
                  TOLERANCE_TIME);

    const double channels = shape.channels * derive_refresh(d);
    const double sector_ns = SECTOR_BYTES * channels / measured(m, "dram.read_gbps");
    derive_number(d, "dram.sector_ns", sector_ns, TOLERANCE_RATE);
    const double write_gbps = measured(m, "dram.write_gbps");
    if (WELL_ABOVE * write_gbps < measured(m, "dram.read_gbps"))
        derive_number(d, "dram.write_gb_per_s", write_gbps / shape.controllers, TOLERANCE_RATE);
    else
        derive_estimate(d, "dram.write_gb_per_s", ceil(write_gbps / shape.controllers),
                        "the least that it can be, since the pins set the limit");
    // Opening rows shows as a limit only if random reads leave the pins and the banks time to
    // spare.
    const double access_ns = channels / measured(m, "dram.random_reads_per_ns.64");
    if (access_ns >
        WELL_ABOVE * fmax(2 * sector_ns, d->nearest->dram.row_ns / d->nearest->dram.banks))
        derive_number(d, "dram.activate_ns", access_ns, TOLERANCE_ABOUT);

    // Reading each sector back to merge it about doubles the traffic.
    const double partial =
        measured(m, "dram.line_ns.write_byte_per_sector") / measured(m, "dram.line_ns.write_all");
    if (isfinite(partial)) derive_text(d, "dram.masks_writes", partial < 1.5 ? "yes" : "no");
}

static void derive_fences(Derivation *d) {
    const Measurements *m = d->measurements;
    const double ghz = measured(m, "clock.mhz") / 1000;
    derive_number(d, "fence.block", measured(m, "fence.cta.ns") * ghz, TOLERANCE_ABOUT);
    derive_number(d, "fence.system", measured(m, "fence.sys.ns") * ghz, TOLERANCE_TIME);
    const double idle = measured(m, "fence.gl.idle_cycles"),
                 busy = measured(m, "fence.gl.ns") * ghz;
    derive_number(d, "fence.gpu", idle, TOLERANCE_TIME);
    // An acknowledgement skips a load's way back through L1. With two partitions, every second one
    // comes from the far side.
    const double far = measured(m, "far.cold_cycles") - measured(m, "near.cold_cycles");
    const double acknowledged = measured(m, "l2.latency") - measured(m, "l1.latency") / 2 +
                                (measured(m, "l2.partitions") > 1 ? far / 2 : 0);
    if (busy > WELL_ABOVE * idle && isfinite(measured(m, "l2.partitions")))
        derive_number(d, "fence.after_stores", busy - acknowledged, TOLERANCE_ABOUT);
}

void derive_memory(Derivation *d) {
    const Measurements *m = d->measurements;
    const Shape shape = derive_shape(d);
    derive_crossbar(d);
    derive_l2_policy(d);
    derive_l2(d, shape);
    derive_atomics(d);
    derive_fabric(d);
    derive_dram(d, shape);
    derive_fences(d);
    derive_number(d, "host.latency", measured(m, "host.latency"), TOLERANCE_TIME);
    derive_number(d, "host.gb_per_s", measured(m, "host.write_gbps"), TOLERANCE_ABOUT);
}
