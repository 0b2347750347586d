// L2's ways and replacement, from how many fills of its set each line survives.
//
// It needs lines that share a set. A page map's list `set` can give them. Otherwise they are found
// by timing, with hundreds of sweeps of L2.
#include "page_map.cuh"
#include "script.cuh"

constexpr size_t SET_LINES = 96, MOST_WAYS = 32;

static double miss_threshold(const char *line) {
    return 1.5 * Script().step(LOAD_L2, line).step(LOAD_L2, line).time(LOAD_L2, line).play(0)[0];
}

struct KnownLines {
    unsigned count;
    const char *lines[2 * MOST_WAYS];
};

// Reads the others several times, because a policy may shield the victim from a single scan.
__global__ void time_after_sweeps(const char *victim, const __grid_constant__ KnownLines known,
                                  const char *first, unsigned count, unsigned *cycles) {
    constexpr unsigned PASSES = 4;
    if (this_sm() != 0) return;
    await(touch<LOAD_L2>(victim));
    for (unsigned pass = 0; pass < PASSES; pass++) {
        __syncthreads();
        for (size_t line = threadIdx.x; line < count; line += blockDim.x)
            await(touch<LOAD_L2>(first + line * LINE));
        for (unsigned i = 0; i < known.count && threadIdx.x == 0; i++)
            await(touch<LOAD_L2>(known.lines[i]));
    }
    __syncthreads();
    if (threadIdx.x) return;
    await(touch<LOAD_L2>(victim + LINE));  // Brings the translation back.
    *cycles = time_access<LOAD_L2>((uint64_t)victim);
}

class SetSearch {
public:
    explicit SetSearch(const Buffer<> &memory)
        : pool(memory.data + 2 * MIB), pool_lines(memory.count / LINE - 2 * MIB / LINE) {
        // Where L2 is split, keep to lines whose home is near, which have no second copy.
        const Lines candidates = lines_at(memory.data, 256, 4 * KIB);
        const Numbers cycles = atomic_cycles(candidates);
        near_cycles = 1.2 * quantile(cycles, 0.25);
        victim = candidates[std::find(cycles.begin(), cycles.end(), quantile(cycles, 0.25)) -
                            cycles.begin()];
        threshold = miss_threshold(victim);
    }

    Lines run() {
        Lines known = minimal_set(), found;
        report("l2.eviction_set_lines", known.size());
        if (known.empty()) return found;
        known.pop_back();
        const size_t batch = gpu.l2CacheSize / LINE / 64;
        for (size_t first = 2 * (size_t)gpu.l2CacheSize / LINE;
             first + batch < pool_lines && found.size() < SET_LINES; first += batch) {
            if (!evicts(known, first, batch)) continue;
            char *line = pool + (first + decisive_line(known, first, batch)) * LINE;
            if (atomic_cycles({line})[0] < near_cycles && evicts(known, (line - pool) / LINE, 1))
                found.push_back(line);
        }
        return found;
    }

private:
    static Numbers atomic_cycles(const Lines &lines) {
        return Script().step(ATOMIC, lines).time(ATOMIC, lines).play(0);
    }

    bool evicts(const Lines &known, size_t first, size_t count) {
        KnownLines list = {(unsigned)known.size(), {}};
        std::copy(known.begin(), known.end(), list.lines);
        time_after_sweeps<<<gpu.multiProcessorCount, FULL_BLOCK>>>(
            victim, list, pool + first * LINE, count, cycles.data);
        return cycles.numbers()[0] > threshold;
    }

    size_t decisive_line(const Lines &known, size_t first, size_t count) {
        return least_passing(1, count - 1, [&](size_t n) { return evicts(known, first, n); }) - 1;
    }

    Lines minimal_set() {
        Lines known;
        for (size_t count = 2 * (size_t)gpu.l2CacheSize / LINE; !evicts(known, 0, 0);) {
            if (count == 0 || known.size() == 2 * MOST_WAYS) return {};
            count = decisive_line(known, 0, count);
            known.push_back(pool + count * LINE);
        }
        for (size_t i = known.size(); i-- > 0;) {
            Lines fewer = known;
            fewer.erase(fewer.begin() + i);
            if (evicts(fewer, 0, 0) && evicts(fewer, 0, 0)) known = fewer;
        }
        return known;
    }

    char *pool, *victim;
    size_t pool_lines;
    double near_cycles, threshold;
    Buffer<unsigned> cycles{1};
};

static Lines search_for_set() {
    static Buffer<> memory(std::min(free_device_bytes() / 2, 32 * (size_t)gpu.l2CacheSize));
    return SetSearch(memory).run();
}

class Set {
public:
    explicit Set(const Lines &congruent) : lines(congruent) {
        for (char *line : slice(0, 8)) threshold = std::max(threshold, miss_threshold(line));
        ways =
            least_passing(1, lines.size() / 2,
                          [&](size_t count) {
                              return quantile(settled(count).time(LOAD_L2, slice(0, count)).play(0),
                                              1) > threshold;
                          }) -
            1;
    }

    Lines slice(size_t first, size_t count) const {
        return Lines(lines.begin() + first, lines.begin() + first + count);
    }

    // Leaves the first `count` lines clean and recently hit, in order, and as little else as can
    // be.
    Script settled(size_t count) const {
        Script script;
        for (char *line : lines) script.step(LOAD_L2, line).step(LOAD_L2, line);
        for (int pass = 0; pass < 6; pass++) script.step(LOAD_L2, slice(0, count));
        return script;
    }

    // For each of `watched`, which fill after `start` evicts it. Fills use the last lines of all.
    Numbers survival(const Script &start, const Lines &watched) const {
        const size_t most = lines.size() - 2 * ways;
        Numbers fills;
        for (char *line : watched)
            fills.push_back(least_passing(0, most, [&](size_t count) {
                const Script trial =
                    Script(start).step(LOAD_L2, slice(2 * ways, count)).time(LOAD_L2, line);
                Numbers cycles;
                for (unsigned run = 0; run < std::min(effort(), 3U); run++)
                    cycles.push_back(trial.play(0)[0]);
                return median(cycles) > threshold;
            }));
        return fills;
    }

    size_t ways;

private:
    Lines lines;
    double threshold = 0;
};

static void clean_lines(const Set &set) {
    const Lines old = set.slice(0, set.ways), young = set.slice(set.ways, set.ways);
    const Lines reversed(old.rbegin(), old.rend());
    const Script full = set.settled(set.ways);
    report("l2.survival.in_order", set.survival(full, old));
    report("l2.survival.reversed", set.survival(Script(full).step(LOAD_L2, reversed), old));
    report("l2.survival.inserted", set.survival(Script(full).step(LOAD_L2, young), young));
    // One fill ages the whole set. Then a line is hit, and has the longest life that there is.
    const Script aged = Script(full).step(LOAD_L2, young[0]);
    report("l2.survival.new_line", set.survival(aged, {young[0]}));
    report("l2.survival.hit_line", set.survival(Script(aged).step(LOAD_L2, old[1]), {old[1]}));
    report("l2.survival.hit_twice",
           set.survival(Script(aged).step(LOAD_L2, old[1]).step(LOAD_L2, old[1]), {old[1]}));
    report("l2.survival.store_hit", set.survival(Script(aged).step(STORE, old[1]), {old[1]}));
    report("l2.survival.store_miss", set.survival(Script(full).step(STORE, young[0]), {young[0]}));
}

// The oldest `count` lines are stored to, and then all are read in order. A clean line goes at its
// turn in that order, and a dirty one later if it waits in a write-back FIFO.
static void dirty_lines(const Set &set) {
    const Lines old = set.slice(0, set.ways);
    Numbers delays;
    size_t stay_dirty = 0;
    for (size_t count = 1; count <= set.ways; count++) {
        if (count > set.ways / 2 && count % 4) continue;
        const Script start =
            set.settled(set.ways).step(STORE, set.slice(0, count)).step(LOAD_L2, old);
        const Numbers fills = set.survival(start, set.slice(0, std::min(count + 1, set.ways)));
        report({"l2.survival.dirty_%zu", count}, fills);
        if (count == set.ways) break;
        size_t cleaned = 0;
        while (cleaned < count && fills[cleaned] == cleaned + 1) cleaned++;
        stay_dirty = count - cleaned;
        if (count <= set.ways / 2) delays.push_back(fills[count - 1] - fills[count]);
    }
    report("l2.fifo_delays", delays);
    if (!stay_dirty) return;
    report("l2.stay_dirty", stay_dirty);
    // Whether a store to a line that is dirty already cleans another.
    const Lines dirty = set.slice(0, stay_dirty);
    const Script again = set.settled(set.ways).step(STORE, dirty).step(STORE, dirty.back());
    report("l2.survival.stored_again", set.survival(Script(again).step(LOAD_L2, old), dirty));
}

static Lines one_set() { return has_page_map() ? mapped_lines("set") : search_for_set(); }

// Stores a word from each thread, `step` bytes apart, to each of the lines in turn.
__global__ void counted_ring(const __grid_constant__ KnownLines ring, unsigned stores,
                             unsigned step) {
    for (unsigned i = 0; i < stores; i++) {
        touch<STORE>(ring.lines[i % ring.count] + threadIdx.x * step);
        __threadfence();
    }
}

// For a profiler's counters: how many lines of a set can be stored to again and again before DRAM
// hears of it, when the stores are whole and when they are partial.
static void rings() {
    constexpr unsigned STORES = 10000;
    const Lines lines = one_set();
    for (unsigned step : {4U, SECTOR})
        for (unsigned count : {1, 2, 3, 4, 6, 7, 8, 9, 12, 16, 17}) {
            if (count > lines.size()) break;
            KnownLines ring = {count, {}};
            std::copy_n(lines.begin(), count, ring.lines);
            printf("launch %s.lines_%u\n", step == SECTOR ? "partial" : "whole", count);
            counted_ring<<<1, LINE / step>>>(ring, STORES, step);
        }
    finish_kernels();
}

static void replacement() {
    Lines lines = one_set();
    lines.resize(std::min(lines.size(), SET_LINES));
    report("l2.set_lines", lines.size());
    if (lines.size() < SET_LINES / 2) return;
    const Set set(lines);
    report("l2.ways", set.ways);
    if (set.ways < 2 || 3 * set.ways > lines.size()) return;
    clean_lines(set);
    dirty_lines(set);
}

int main(int argc, char **argv) {
    return run_experiments(argc, argv, {{"replacement", replacement}, {"rings", rings}});
}
