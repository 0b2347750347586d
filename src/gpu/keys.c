#include "gpu/keys.h"

#include <strings.h>

#include "base/bits.h"
#include "base/text.h"
#include "l2_policies.h"

#define POLICY_NAME(name) #name,
static const char *const policies[] = {L2_POLICIES(POLICY_NAME) NULL};
static const char *const switches[] = {"no", "yes", NULL};
static const char *const placements[] = {"contiguous", "scattered", NULL};
static const char *const functions[] = {"ad102", "hashed", NULL};

const char *const provenance_names[ASSUMED + 1] = {"published", "measured", "fitted", "assumed"};

#define LONGEST 1e6  // Cycles or nanoseconds.
#define ADDED(type, field, least, most, initial, meaning) \
    { #field, KEY_##type, offsetof(Gpu, field), least, most, NULL, meaning, initial }
#define KEY(type, field, least, most, meaning) ADDED(type, field, least, most, NULL, meaning)
#define CHOICE(type, field, choices, meaning) \
    { #field, KEY_##type, offsetof(Gpu, field), 0, 0, choices, meaning, NULL }
#define ADDED_SWITCH(field, initial, meaning) \
    { #field, KEY_CHOICE, offsetof(Gpu, field), 0, 0, switches, meaning, initial }
// clang-format off
#define PIPE_KEYS(NAME, name)                                                                     \
    {"pipes." #name "_latency", KEY_COUNT, offsetof(Gpu, pipes[PIPE_##NAME].latency), 1, 1000,    \
     NULL, "Cycles from issue to result", NULL},                                                  \
    {"pipes." #name "_interval", KEY_REAL, offsetof(Gpu, pipes[PIPE_##NAME].interval), 0.01, 1000,\
     NULL, "Cycles for which one unit of work holds a scheduler's pipe", NULL},

const GpuKey gpu_keys[] = {
    KEY(TEXT, chip.name, 0, 0, "The short name"),
    KEY(TEXT, chip.product, 0, 0, "The name that programs see"),
    KEY(COUNT, chip.arch, 70, 999, "Compute capability times ten"),
    KEY(REAL, chip.clock_mhz, 10, 100000, "The SM clock, whose cycles the other times count"),

    KEY(COUNT, launch.overhead, 0, LONGEST, "Cycles before the first block starts"),
    KEY(REAL, launch.block_interval, 0, LONGEST, "Cycles between block starts, chip-wide"),
    KEY(REAL, launch.warp_interval, 0, LONGEST, "Cycles between warp starts in one SM"),
    KEY(COUNT, launch.block_latency, 0, LONGEST, "Cycles from a block's end to its successor"),
    ADDED(COUNT, launch.first_fetch, 0, LONGEST, "0", "Of the overhead, warps' wait for their code"),

    KEY(COUNT, sm.count, 1, 512, "SMs"),
    KEY(COUNT, sm.schedulers, 1, 8, "Sub-partitions, each issuing one instruction a cycle"),
    KEY(COUNT, sm.max_warps, 32, 64, "Resident warps"),
    KEY(COUNT, sm.max_blocks, 1, 32, "Resident blocks"),
    KEY(COUNT, sm.registers, 8192, 1 << 20, "32-bit registers"),
    KEY(COUNT, sm.clusters, 1, 64, "GPCs, which take pairs of SMs in turn"),
    KEY(COUNT, sm.barrier_latency, 1, LONGEST, "Cycles from the last arrival to going on"),
    KEY(REAL, sm.barrier_interval, 0, 1000, "Cycles between the warps that a barrier lets go"),
    KEY(REAL, sm.fetch_interval, 0, 1000, "Cycles for each instruction that is new to the SM"),
    KEY(COUNT, sm.fair_turn, 1, 1000, "Of so many turns at a busy L1, one ignores warps' ages"),
    ADDED(COUNT, sm.burst, 1, 255, "1", "The most such turns that one warp has in a row"),
    ADDED(COUNT, sm.fetch_ahead, 0, LONGEST, "96", "Cycles by which fetching leads the first warp"),
    ADDED(COUNT, sm.run_ahead, 0, 1000, "48", "Cycles by which a warp may lead its SM's clock"),
    ADDED(REAL, sm.bank_interval, 0, 16, "0", "Cycles for which an operand holds its register bank"),
    ADDED(REAL, sm.crowding, 0, 64, "0", "The scale of waits behind other warps' bursts"),

    ADDED(COUNT, branch.taken, 0, 200, "5", "Cycles that a jump adds to its stall count"),
    ADDED(COUNT, branch.diverge, 0, 200, "0", "And that a branch adds if lanes part there"),
    ADDED(COUNT, branch.converge, 0, 200, "8", "The same for an instruction that gathers them"),
    ADDED(COUNT, branch.indirect, 0, 200, "30", "And more for a jump to a register, as in a return"),

    ADDED(BYTES, code.bytes, 0, GIB, "0", "The longest loop that the SM keeps, or 0 for any"),
    ADDED(REAL, code.interval, 0, 16, "0", "Cycles for each instruction of a longer one"),
    ADDED(BYTES, code.outer_bytes, 0, GIB, "0", "The same for the cache behind it"),
    ADDED(REAL, code.outer_interval, 0, 16, "0", "And for a loop that is longer than that"),
    ADDED(COUNT, code.latency, 0, LONGEST, "0", "Cycles for a jump to code that is new to the SM"),
    ADDED(BYTES, code.prefetch_bytes, 0, GIB, "0", "Code after so much comes from memory; 0 if none"),

    PIPES(PIPE_KEYS)

    ADDED(REAL, tensor.f16, 0, 1e6, "0", "An SM's peak multiply-adds a cycle, or 0 to go by pipes"),
    ADDED(REAL, tensor.tf32, 0, 1e6, "0", "The same for TF32"),
    ADDED(REAL, tensor.f64, 0, 1e6, "0", "The same for double precision"),
    ADDED(REAL, tensor.f8, 0, 1e6, "0", "The same for FP8"),
    ADDED(REAL, tensor.i8, 0, 1e6, "0", "The same for int8"),

    ADDED(COUNT, wgmma.latency, 0, LONGEST, "36", "Cycles from a product's end to its results"),
    ADDED(COUNT, wgmma.queue, 1, 16, "6", "Unfinished products with which a warp can go on"),
    ADDED(REAL, wgmma.least_interval, 0, 1000, "12", "Cycles that the narrowest product takes"),

    ADDED(COUNT, tma.latency, 0, LONGEST, "50", "Cycles before a copy's first request"),
    ADDED(COUNT, tma.store_latency, 0, LONGEST, "40", "From a store's last request to its end"),
    ADDED(REAL, tma.copy_interval, 0, 1000, "30", "The fewest cycles between copies"),
    ADDED(REAL, tma.line_interval, 0.01, 1000, "1", "Cycles for each line that a row touches"),
    ADDED(COUNT, tma.max_reads, 1, 8192, "512", "Lines in flight if copies go past L1"),

    ADDED(COUNT, network.latency, 1, LONGEST, "170", "Cycles for a load from another SM"),
    ADDED(REAL, network.sector_interval, 0, 1000, "2.75", "Cycles that a sector takes at an SM"),

    KEY(SIZES, shared.carveouts, 0, 16 * MIB, "The sizes that shared memory can take from L1"),
    KEY(BYTES, shared.reserved_bytes, 0, MIB, "Shared memory that the system takes per block"),
    KEY(BYTES, shared.least_carveout, 0, 16 * MIB, "For a kernel that states no preference"),
    KEY(BYTES, shared.generous_carveout, 0, 16 * MIB, "Up to this, room for twice the blocks"),
    KEY(COUNT, shared.latency, 1, LONGEST, "Cycles for a load with no conflict"),
    KEY(REAL, shared.atomic_interval, 0, 1000, "Cycles for each wavefront of an atomic"),
    KEY(COUNT, shared.constant_latency, 1, LONGEST, "Cycles for an indexed constant load"),
    ADDED(COUNT, shared.queue, 0, 255, "0", "As l1.queue, for accesses to shared memory"),

    ADDED(COUNT, constant.sets, 0, 16, "0", "Of four 64-byte lines, or 0 if nothing ever misses"),
    ADDED(COUNT, constant.miss_latency, 0, LONGEST, "79", "Cycles to the larger cache behind it"),
    ADDED(COUNT, constant.first_latency, 0, LONGEST, "0", "More for an SM's first, in a new kernel"),
    ADDED(REAL, constant.miss_interval, 0, 1000, "20", "The fewest cycles between an SM's misses"),
    ADDED(BYTES, constant.fetch_bytes, 64, 64 * KIB, "512", "What that cache reads of L2 at once"),
    ADDED(REAL, constant.replay_interval, 0, 1000, "0", "Cycles between the addresses of a load"),

    KEY(COUNT, l1.sets, 1, 65536, "Sets of tags"),
    KEY(COUNT, l1.ways, 1, 32, "128-byte lines in a set"),
    KEY(MASKS, l1.set_masks, 128, 0x1p48, "Bit i of the set is the parity under mask i; or none"),
    KEY(COUNT, l1.latency, 2, LONGEST, "Cycles for a load that hits"),
    KEY(BYTES, l1.reserved_bytes, 0, MIB, "Beside the carve-out, what holds no lines"),
    KEY(COUNT, l1.lines_per_cycle, 1, 32, "Tags looked up in a cycle"),
    ADDED(REAL, l1.access_interval, 0, 1000, "0", "The fewest cycles between any warps' accesses"),
    KEY(REAL, l1.load_interval, 0, 1000, "Cycles between one warp's loads"),
    KEY(REAL, l1.store_interval, 0, 1000, "Cycles between one warp's stores"),
    KEY(REAL, l1.miss_interval, 0, 1000, "The fewest cycles between loads that miss"),
    ADDED(REAL, l1.bypass_interval, 0, 1000, "0", "And between those that go past L1, if not 0"),
    KEY(REAL, l1.read_share, 0.001, 1, "The share of its lines that reads in flight can take"),
    KEY(COUNT, l1.max_writes, 1, 8192, "Line writes that can await acknowledgement"),
    KEY(COUNT, l1.merge_requests, 0, 64, "Latest requests that one for the same line can join"),
    KEY(COUNT, l1.merge_cycles, 0, 512, "For which one that could leave stays open"),
    ADDED(COUNT, l1.backlog_cycles, 0, 1000, "32", "Its queued work beyond which warps must wait"),
    ADDED(COUNT, l1.queue, 0, 255, "0", "Accesses that can be queued on top of that"),
    ADDED(COUNT, l1.waiting_loads, 0, 65535, "0", "Loads that can await their data, or 0 for any"),
    ADDED(REAL, l1.replay_interval, 0, 1000, "1", "Cycles between the wavefronts of one access"),
    ADDED(REAL, l1.store_line_interval, 0, 1000, "0", "Cycles for which a stored line holds it"),

    KEY(COUNT, tlb.entries, 1, 1024, "Entries of each SM's fully associative LRU TLB"),
    KEY(BYTES, tlb.entry_bytes, 4 * KIB, GIB, "Device memory that one entry covers"),
    KEY(COUNT, tlb.miss_latency, 0, LONGEST, "Cycles that a miss adds"),

    KEY(BYTES, pages.device_bytes, 64 * KIB, 2 * MIB, "The page size of device memory"),
    KEY(BYTES, pages.host_bytes, 4 * KIB, 2 * MIB, "The page size of pinned host memory"),
    CHOICE(CHOICE, pages.placement, placements, "Lowest free physical page, or a random one"),
    KEY(COUNT, pages.seed, 0, UINT32_MAX, "For scattered placement"),

    KEY(COUNT, crossbar.latency, 8, LONGEST, "Cycles one way: a part of l2.latency"),
    KEY(REAL, crossbar.requests_per_cycle, 0.01, 256, "Line requests out of an SM"),
    KEY(REAL, crossbar.replies_per_cycle, 0.01, 256, "Replies with data into an SM"),
    KEY(REAL, crossbar.store_bytes_per_cycle, 1, 8192, "Out of an SM"),
    KEY(REAL, crossbar.load_bytes_per_cycle, 1, 8192, "Into an SM"),
    KEY(COUNT, crossbar.mask_bytes, 0, 128, "What a store of a partial sector sends extra"),
    KEY(COUNT, crossbar.merge_limit, 1, 255, "A cluster's reads that can share one L2 access"),
    ADDED(COUNT, crossbar.backlog_cycles, 0, 1000, "128", "An SM's backlog that makes warps wait"),
    ADDED(COUNT, crossbar.backlog_requests, 0, 1000, "32", "The same in requests yet to leave"),

    KEY(COUNT, l2.slices, 1, 512, "Slices, over all partitions"),
    KEY(COUNT, l2.sets, 1, 65536, "Sets in a slice"),
    KEY(COUNT, l2.ways, 1, 32, "128-byte lines in a set"),
    CHOICE(CHOICE, l2.slice_function, functions, "The AD102's published one, or an even spread"),
    CHOICE(CHOICE, l2.set_function, functions, "The AD102's published one, or an even spread"),
    KEY(BYTES, l2.interleave_bytes, 128, 4 * KIB, "Adjacent bytes in one slice, if hashed"),
    KEY(BYTES, l2.fetch_bytes, 32, 128, "The aligned unit that a miss reads"),
    KEY(COUNT, l2.latency, 32, LONGEST, "Cycles for a load that misses L1 and hits here"),
    KEY(COUNT, l2.latency_spread, 0, LONGEST, "Cycles between the nearest and farthest slice"),
    KEY(REAL, l2.interval, 0.01, 1000, "SM cycles in one cycle of a slice"),
    KEY(COUNT, l2.read_sectors, 1, 4, "Sectors of a line that its array moves in a cycle"),
    KEY(COUNT, l2.write_sectors, 1, 4, "Sectors that it takes from the crossbar in a cycle"),
    KEY(REAL, l2.atomic_interval, 0, 1000, "Cycles for which an atomic request holds it"),
    KEY(REAL, l2.atomic_sector_interval, 0.01, 1000, "And for each of its sectors"),
    KEY(REAL, l2.float_atomic_interval, 0, 1000, "The fewest between float sums to one line"),
    KEY(COUNT, l2.atomic_latency, 0, LONGEST, "Cycles that an atomic takes beyond a load"),
    KEY(COUNT, l2.max_misses, 1, 32768, "Fetches that a slice can have in flight"),
    ADDED(COUNT, l2.added_wait, 0, LONGEST, "128", "Cycles of a wait here that add to one at DRAM"),
    CHOICE(TEXT, l2.policy, policies, "Replacement"),
    CHOICE(CHOICE, l2.store_hit_promotes, switches, "Whether a store that hits resets the RRPV"),
    KEY(COUNT, l2.fifo_fills, 0, 255, "Fills between drops from the write-back FIFO; 0 for none"),
    KEY(COUNT, l2.dirty_limit, 0, 255, "Dirty lines at which a store cleans one; 0 for none"),
    CHOICE(CHOICE, l2.rewrite_cleans, switches, "Whether a store to a dirty line does so too"),
    KEY(COUNT, l2.partial_limit, 0, 255, "Partly written lines a set can hold; 0 for any"),
    KEY(COUNT, l2.kept_ways, 0, 255, "Lines of a set that evict_last keeps from being evicted"),

    KEY(COUNT, fabric.partitions, 1, 2, "With 2, each half of L2 keeps copies of the other's"),
    KEY(BYTES, fabric.home_bytes, 128, 2 * MIB, "Adjacent bytes with one home partition"),
    KEY(COUNT, fabric.latency, 0, LONGEST, "Cycles to the other partition and back"),
    KEY(REAL, fabric.gb_per_s, 1, 1e6, "Of stores, each way, over all slices"),
    KEY(REAL, fabric.read_gb_per_s, 1, 1e6, "The same for data that is read"),

    KEY(BYTES, dram.bytes, 64 * MIB, 256 * GIB, "Capacity"),
    KEY(COUNT, dram.bus_bits, 1, 65536, "The bus width that programs see"),
    KEY(REAL, dram.clock_mhz, 1, 100000, "The memory clock that programs see"),
    KEY(COUNT, dram.controllers, 1, 60, "Each serves an equal share of the slices"),
    KEY(COUNT, dram.channels, 1, 16, "Of a controller"),
    KEY(COUNT, dram.banks, 1, 256, "Of a channel"),
    KEY(MASKS, dram.row_masks, 32, 0x1p30, "Addresses that differ by XORs of these share a row"),
    KEY(COUNT, dram.latency, 32, LONGEST, "Cycles for a load that misses everywhere"),
    KEY(REAL, dram.sector_ns, 0.001, 1000, "For which a sector holds its channel"),
    KEY(REAL, dram.row_ns, 0, LONGEST, "For which opening a row holds its bank"),
    KEY(REAL, dram.activate_ns, 0, LONGEST, "Between row openings in a channel"),
    KEY(REAL, dram.turnaround_ns, 0, LONGEST, "Lost in going from reads to writes and back"),
    KEY(BYTES, dram.write_batch_bytes, 0, MIB, "Writes that a channel gathers before it turns"),
    KEY(REAL, dram.refresh_ns, 0, LONGEST, "For which a refresh stops a channel or a bank"),
    KEY(REAL, dram.refresh_period_ns, 100, 1e9, "Between its refreshes"),
    CHOICE(CHOICE, dram.refresh_by_bank, switches, "If not, a refresh stops the whole channel"),
    ADDED(COUNT, dram.refresh_groups, 0, 64, "0", "If not 0, banks take their turns in so many groups"),
    KEY(REAL, dram.write_gb_per_s, 0.1, 1e6, "Write-back that one controller sustains"),
    KEY(BYTES, dram.backlog_bytes, 128, 64 * MIB, "Write-back that it queues before stalling L2"),
    CHOICE(CHOICE, dram.masks_writes, switches, "If not, a partial sector is read and merged"),

    KEY(REAL, fence.block, 0, LONGEST, "Cycles for membar.cta"),
    KEY(COUNT, fence.gpu, 0, LONGEST, "The fewest cycles for membar.gl"),
    KEY(COUNT, fence.system, 0, LONGEST, "The fewest for membar.sys, which also ends a kernel"),
    KEY(COUNT, fence.after_stores, 0, LONGEST, "The fewest from the last store's acknowledgement"),
    ADDED_SWITCH(fence.in_rounds, "no", "Whether membar.sys waits for one that its SM has begun"),

    KEY(COUNT, host.latency, 32, LONGEST, "Cycles for a load from pinned host memory"),
    KEY(REAL, host.gb_per_s, 0.1, 1e6, "Each way"),
    CHOICE(CHOICE, host.writes_through, switches, "Whether a copy from the host leaves L2 clean"),
    CHOICE(CHOICE, host.evicts_first, switches, "Whether the lines of its copies go first"),
    KEY(BYTES, host.context_bytes, 0, GIB, "What the driver leaves in L2 when a program starts"),
    ADDED(BYTES, host.request_bytes, 0, KIB, "0", "What a kernel's read sends over the link"),
    ADDED(REAL, host.pageable_gb_per_s, 0.1, 1e6, "12.5", "For a copy of memory that is not pinned"),

    ADDED(REAL, calls.launch_ns, 0, LONGEST, "3650", "The host's time to launch a kernel"),
    ADDED(REAL, calls.copy_ns, 0, LONGEST, "1300", "To queue a copy, graph or host function"),
    ADDED(REAL, calls.event_ns, 0, LONGEST, "890", "To queue a memset or an event with a time"),
    ADDED(REAL, calls.wake_ns, 0, LONGEST, "3900", "From the end of work to the end of a wait"),
    ADDED(REAL, calls.module_ns, 0, LONGEST, "125000", "To load a module, at its first use"),
    ADDED(REAL, calls.kernel_ns, 0, LONGEST, "16000", "To load a kernel, likewise"),
    ADDED(REAL, calls.node_ns, 0, LONGEST, "1150", "To load each node of a graph, likewise"),
    ADDED(REAL, calls.child_ns, 0, LONGEST, "5700", "A kernel's own time to launch another"),

    ADDED(REAL, queue.stream_saving_ns, 0, LONGEST, "225", "What a launch saves with no profiler"),
    ADDED(REAL, queue.graph_saving_ns, 0, LONGEST, "1440", "The same for a node of a graph"),
    ADDED(REAL, queue.dependent_saving_ns, 0, LONGEST, "1610", "For a programmatic dependent launch"),
    ADDED(REAL, queue.graph_ns, 0, LONGEST, "640", "The device's time to start a graph"),
    ADDED(REAL, queue.event_ns, 0, LONGEST, "1250", "To record an event's time"),
    ADDED(REAL, queue.copy_ns, 0, LONGEST, "1900", "For a copy, beside its bytes"),
    ADDED(REAL, queue.fill_ns, 0, LONGEST, "800", "For a memset, beside its bytes"),
    ADDED(REAL, queue.signal_ns, 0, LONGEST, "210", "For one stream to learn of another's work"),
    ADDED(REAL, queue.host_function_ns, 0, LONGEST, "13500", "For a host function to be called"),
    ADDED(REAL, queue.child_ns, 0, LONGEST, "2500", "Added to the start of a launch by a kernel"),

    ADDED(REAL, managed.latency_ns, 0, LONGEST, "105000", "For a launch's faults, or a prefetch"),
    ADDED(REAL, managed.gb_per_s, 0.1, 1e6, "5.9", "At which faults bring pages from the host"),
    ADDED(REAL, managed.fresh_gb_per_s, 0.1, 1e6, "9.3", "At which they fill untouched pages"),
};
// clang-format on

const size_t gpu_key_count = COUNT_OF(gpu_keys);

const GpuKey *gpu_key_find(const char *name, Error *error) {
    for (size_t i = 0; i < gpu_key_count; i++)
        if ((name[0] | ' ') == gpu_keys[i].name[0] && strcasecmp(name, gpu_keys[i].name) == 0)
            return &gpu_keys[i];

    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < gpu_key_count; i++) suggestion_consider(&suggestion, gpu_keys[i].name);
    error_format(error, ERROR_INPUT, "unknown key '%s'; did you mean '%s'?", name,
                 suggestion.nearest);
    return NULL;
}
