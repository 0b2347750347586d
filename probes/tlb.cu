// The SM's TLB: its entries, the pages that they cover, its order of replacement and a miss's cost.
#include "script.cuh"

constexpr unsigned MOST_ENTRIES = 96, NEIGHBOUR_TRIALS = 16;
constexpr double NOTICEABLE_CYCLES = 3;

// The odd line in the stride keeps the lines out of one another's sets.
static Lines pages_at(char *base, size_t count, size_t stride) {
    Lines lines;
    for (size_t i = 0; i < count; i++) lines.push_back(base + i * stride + i % 32 * LINE);
    return lines;
}

// What it adds to a load of each line that `before` came first. Each is compared with an immediate
// repeat, whose translation must hit, so that the distance to its slice drops out.
static double added_cycles(const Lines &before, const Lines &lines, int sm = 0) {
    const unsigned trials = 2 * effort() + 1;
    Script script;
    script.step(LOAD_L2, lines);
    for (unsigned trial = 0; trial < trials; trial++) {
        script.step(LOAD_L2, before);
        for (const char *line : lines) script.time(LOAD_L2, line).time(LOAD_L2, line);
    }
    const Numbers cycles = script.play(sm);
    Numbers added(trials);
    for (size_t i = 0; i < cycles.size(); i += 2)
        added[i / 2 / lines.size()] += (cycles[i] - cycles[i + 1]) / lines.size();
    return median(added);
}

static double cycle_cost(char *base, size_t pages, size_t stride, int sm = 0) {
    const Lines lines = pages_at(base, pages, stride);
    return added_cycles(lines, lines, sm);
}

// The longest cycle that always hits, or MOST_ENTRIES if none misses.
static size_t longest_cycle(char *base, size_t stride, double noticeable) {
    return least_passing(
               1, MOST_ENTRIES,
               [&](size_t pages) { return cycle_cost(base, pages, stride) > noticeable; }) -
           1;
}

// The first warp fills the TLB. If `intrude`, the second then reads another page.
__global__ void time_after_neighbour(uint64_t base, size_t stride, unsigned entries, bool intrude,
                                     unsigned *cycles) {
    unsigned total = 0;
#pragma unroll 1
    for (unsigned trial = 0; trial <= NEIGHBOUR_TRIALS; trial++) {
        if (trial == 1) total = 0;
        if (threadIdx.x == 0)
            for (unsigned page = 0; page < entries; page++)
                await(touch<LOAD_L2>(base + page * stride));
        __syncthreads();
        if (threadIdx.x == WARP && intrude) await(touch<LOAD_L2>(base + entries * stride));
        __syncthreads();
        if (threadIdx.x == 0) total += time_access<LOAD_L2>(base);
    }
    if (threadIdx.x == 0) *cycles = total;
}

static void order_and_sharing(char *base, size_t entries, size_t stride) {
    // A second use saves the first page from a newcomer under LRU, and the second page goes.
    Lines uses = pages_at(base, entries + 1, stride);
    uses.insert(uses.end() - 1, uses[0]);
    report("tlb.reused_page_cycles", added_cycles(uses, {uses[0]}));
    report("tlb.oldest_page_cycles", added_cycles(uses, {uses[1]}));
    Buffer<unsigned> cycles(1);
    const auto first_page_cycles = [&](bool intrude) {
        time_after_neighbour<<<1, 2 * WARP>>>((uint64_t)base, stride, entries, intrude,
                                              cycles.data);
        return cycles.numbers()[0] / NEIGHBOUR_TRIALS;
    };
    report("tlb.other_warp_cycles", first_page_cycles(true) - first_page_cycles(false));
}

// Halves the stride for as long as each line still takes an entry of its own.
static size_t page_bytes(char *base, size_t entries, size_t stride, double miss_cycles) {
    while (stride > 4 * KIB / 2 && cycle_cost(base, entries + 2, stride / 2) > miss_cycles * 0.7)
        stride /= 2;
    return stride;
}

static void device_pages() {
    const size_t stride =
        std::min(128 * MIB, power_of_two_within(free_device_bytes() / (MOST_ENTRIES + 4.0)));
    Buffer<> memory((MOST_ENTRIES + 3) * stride);
    char *base = memory.data + -(uintptr_t)memory.data % stride;
    const size_t entries = longest_cycle(base, stride, NOTICEABLE_CYCLES);
    if (entries == MOST_ENTRIES) return;
    const double miss_cycles = cycle_cost(base, entries + 1, stride);
    report("tlb.entries", entries);
    report("tlb.miss_cycles", miss_cycles);
    report("tlb.last_sm_miss_cycles",
           cycle_cost(base, entries + 1, stride, gpu.multiProcessorCount - 1));
    report("tlb.full_cycle_cycles", cycle_cost(base, entries, stride));
    report("tlb.longest_cycle_cycles", cycle_cost(base, MOST_ENTRIES, stride));
    report("tlb.page_bytes", page_bytes(base, entries, stride, miss_cycles));
    order_and_sharing(base, entries, stride);
    // Translation comes after L1, so that lines which hit there cost the same on any number of
    // pages.
    const Lines lines = pages_at(base, 2 * entries, stride);
    report("tlb.l1_hit_added_cycles",
           median(Script().step(LOAD, lines).time(LOAD, lines).play()) -
               median(Script().step(LOAD, lines[0]).time(LOAD, Lines(8, lines[0])).play()));
}

static void host_pages() {
    constexpr size_t STRIDE = 64 * KIB;
    char *pinned = nullptr;
    CHECK(cudaHostAlloc(&pinned, (MOST_ENTRIES + 3) * STRIDE, cudaHostAllocMapped));
    char *base = pinned + -(uintptr_t)pinned % STRIDE;
    const size_t entries = longest_cycle(base, STRIDE, NOTICEABLE_CYCLES);
    if (entries && entries < MOST_ENTRIES)
        report("tlb.host_page_bytes",
               page_bytes(base, entries, STRIDE, cycle_cost(base, entries + 1, STRIDE)));
    CHECK(cudaFreeHost(pinned));
}

int main(int argc, char **argv) {
    return run_experiments(argc, argv, {{"device", device_pages}, {"host", host_pages}});
}
