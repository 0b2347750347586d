// The structure of L1, from timing alone: capacity, ways, set function and replacement.
#include "script.cuh"

// Reads `lines` lines in a cycle, and counts the misses of the third time round.
__global__ void count_misses(uint64_t base, unsigned lines, unsigned threshold, unsigned *count) {
    unsigned slow = 0;
#pragma unroll 1
    for (unsigned i = 0, line = 0; i < 3 * lines; i++, line = line + 1 < lines ? line + 1 : 0) {
        if (line == 0) slow = 0;
        slow += time_access<LOAD>(base + line * LINE) > threshold;
    }
    *count = slow;
}

static double miss_fraction(char *base, size_t bytes, size_t shared_bytes) {
    static Buffer<unsigned> count(1);
    const unsigned threshold = l1_threshold();
    if (shared_bytes) prefer_l1(count_misses);
    count_misses<<<1, 1, shared_bytes>>>((uint64_t)base, bytes / LINE, threshold, count.data);
    return count.numbers()[0] / (bytes / LINE);
}

static bool fits(size_t bytes, size_t shared_bytes) {
    static Buffer<> memory(4 * MIB);
    return miss_fraction(memory.data + -(uintptr_t)memory.data % (2 * MIB), bytes, shared_bytes) <
           0.01;
}

static size_t capacity_bytes(size_t shared_bytes) {
    constexpr size_t MOST_KIB = 1024;
    return (least_passing(1, MOST_KIB, [&](size_t kib) { return !fits(kib * KIB, shared_bytes); }) -
            1) *
           KIB;
}

// What a kernel gets that has no shared memory and states no preference.
static void capacity() { report("l1.bytes", capacity_bytes(0)); }

// L1 shrinks in steps as a block asks for more shared memory, and each step is a carve-out.
static void carveouts() {
    const size_t reserved = gpu.reservedSharedMemPerBlock;
    Numbers sizes, capacities;
    for (size_t total = 4 * KIB; total <= gpu.sharedMemPerBlockOptin + reserved; total += 4 * KIB) {
        if (!sizes.empty() && fits(capacities.back() - 2 * KIB, total - reserved)) {
            sizes.back() = total;
            continue;
        }
        const size_t bytes = capacity_bytes(total - reserved);
        sizes.push_back(total);
        capacities.push_back(bytes);
    }
    report("carveout.bytes", sizes);
    report("carveout.l1_bytes", capacities);
}

// The fraction of a cycle that misses as it outgrows L1, which tells sets from a single pool.
static void overflow() {
    const size_t shared_bytes = setting("shared", 0);
    const size_t whole = setting("bytes", capacity_bytes(shared_bytes));
    Buffer<> memory(2 * MIB);
    Numbers fractions;
    for (unsigned sixteenths = 15; sixteenths <= 24; sixteenths++)
        fractions.push_back(miss_fraction(memory.data, whole * sixteenths / 16, shared_bytes));
    report("l1.overflow_from_15_16ths", fractions);
}

// Random lines of an aligned range of virtual addresses, as wide as memory allows.
struct Window {
    size_t bytes = power_of_two_within(
        std::min<double>(free_device_bytes() / 2.2, setting("window", 32 * GIB)));
    Buffer<> memory{2 * bytes};
    char *base = memory.data + -(uintptr_t)memory.data % bytes;
    Random random;

    Lines pick(size_t count) {
        Lines lines(count);
        for (char *&line : lines) line = base + random.below(bytes / LINE) * LINE;
        return lines;
    }
};

struct Conflicts {
    Window window;
    size_t shared_bytes = setting("shared", 0);
    size_t batch = capacity_bytes(shared_bytes) / LINE / 4;  // Too few lines to fill L1.
    char *victim = window.pick(1)[0];

    bool evicts(const Lines &known, const Lines &others = {}) const {
        return misses_l1(
            Script().step(LOAD, victim).step(LOAD, known).step(LOAD, others).time(LOAD, victim),
            shared_bytes);
    }

    // The line of `others` at which they and `known` first evict the victim. It drops the later
    // ones.
    char *decisive_line(const Lines &known, Lines &others) const {
        const size_t count = least_passing(1, others.size() - 1, [&](size_t n) {
            return evicts(known, Lines(others.begin(), others.begin() + n));
        });
        char *line = others[count - 1];
        others.resize(count - 1);
        return line;
    }

    // Lines that evict the victim, and that would not without any one of them.
    Lines minimal_set() {
        constexpr size_t MOST_WAYS = 64, ATTEMPTS = 200;
        for (size_t attempt = 0; attempt < ATTEMPTS; attempt++) {
            // Small samples first: a large one can evict by filling L1, which teaches nothing of
            // sets.
            Lines found, others = window.pick(batch * (2 + attempt / 25));
            if (!evicts(others)) continue;
            while (!others.empty() && found.size() < MOST_WAYS && !evicts(found))
                found.push_back(decisive_line(found, others));
            if (evicts(found)) return found;
        }
        return {};
    }

    // More lines of the victim's set: each completes a set that is one short.
    Lines congruent_lines(Lines one_short, size_t count) {
        Lines found;
        for (size_t attempt = 0; found.size() < count && attempt < 100 * count; attempt++) {
            Lines others = window.pick(batch);
            if (!evicts(one_short, others)) continue;
            char *line = decisive_line(one_short, others);
            if (evicts(one_short, {line})) found.push_back(line);
        }
        return found;
    }
};

// The masks over address bits `bits` whose parity is even for every one of `differences`.
static Numbers even_masks(const std::vector<uint64_t> &differences, uint64_t bits) {
    std::vector<uint64_t> masks;
    for (; bits; bits &= bits - 1) masks.push_back(bits & -bits);
    for (uint64_t difference : differences) {
        const auto odd = [&](uint64_t mask) { return __builtin_parityll(mask & difference); };
        const auto first = std::find_if(masks.begin(), masks.end(), odd);
        if (first == masks.end()) continue;
        const uint64_t pivot = *first;
        masks.erase(first);
        for (uint64_t &mask : masks)
            if (odd(mask)) mask ^= pivot;
    }
    return Numbers(masks.begin(), masks.end());
}

// `set` has one line more than there are ways.
static void replacement(const Lines &set, size_t shared_bytes) {
    const Lines fitting(set.begin(), set.end() - 1);
    for (const Lines &cycle : {fitting, set}) {
        double missed = 0;
        for (size_t i = 0; i < cycle.size(); i++)
            missed += misses_l1(Script()
                                    .step(LOAD, cycle)
                                    .step(LOAD, cycle)
                                    .step(LOAD, Lines(cycle.begin(), cycle.begin() + i))
                                    .time(LOAD, cycle[i]),
                                shared_bytes);
        report({"l1.cycle_misses.%s", cycle.size() < set.size() ? "fitting" : "one_more"},
               missed / cycle.size());
    }
    // Under strict LRU, whatever the order of the last uses, the earliest goes and no other.
    constexpr unsigned ORDERS = 12;
    Random random;
    double agreed = 0;
    for (unsigned trial = 0; trial < ORDERS; trial++) {
        Lines order = fitting;
        for (size_t i = order.size(); i > 1; i--) std::swap(order[i - 1], order[random.below(i)]);
        const Script filled = Script().step(LOAD, fitting).step(LOAD, order).step(LOAD, set.back());
        agreed += misses_l1(Script(filled).time(LOAD, order[0]), shared_bytes);
    }
    report("l1.lru_fraction", agreed / ORDERS);
}

static void sets() {
    constexpr size_t SAMPLES = 48;
    Conflicts conflicts;
    Lines set = conflicts.minimal_set();
    if (set.empty()) return;
    report("l1.ways", set.size());
    std::vector<uint64_t> differences;
    for (char *line : conflicts.congruent_lines(Lines(set.begin() + 1, set.end()), SAMPLES))
        differences.push_back((uintptr_t)line ^ (uintptr_t)conflicts.victim);
    report("l1.set_window_bytes", conflicts.window.bytes);
    report("l1.set_differences", Numbers(differences.begin(), differences.end()));
    const Numbers masks = even_masks(differences, conflicts.window.bytes - LINE);
    report("l1.set_masks", masks);
    report("l1.lines", set.size() << masks.size());
    set.push_back(conflicts.victim);
    replacement(set, conflicts.shared_bytes);
}

int main(int argc, char **argv) {
    return run_experiments(
        argc, argv,
        {{"capacity", capacity}, {"carveouts", carveouts}, {"overflow", overflow}, {"sets", sets}});
}
