// Whether L2 is split, which side each SM and address is on, and what it costs to cross over.
#include "script.cuh"
#include "traffic.cuh"

// Atomics go to a line's home, whatever copies there are, so their latency tells where that is.
static Numbers atomic_cycles(const Lines &lines, int sm = 0) {
    Numbers all;
    for (size_t first = 0; first < lines.size(); first += SCRIPT_STEPS / 4) {
        const Lines some(lines.begin() + first,
                         lines.begin() + std::min(lines.size(), first + SCRIPT_STEPS / 4));
        const Numbers cycles =
            Script().step(ATOMIC, some).time(ATOMIC, some).time(ATOMIC, some).play(sm);
        for (size_t i = 0; i < some.size(); i++)
            all.push_back(std::min(cycles[i], cycles[some.size() + i]));
    }
    return all;
}

// A latency that parts near from far, or 0 if there is only one group.
static double far_threshold(const Numbers &cycles) {
    const double near = quantile(cycles, 0.25), far = quantile(cycles, 0.75);
    return far > 1.2 * near ? (near + far) / 2 : 0;
}

// The largest aligned power of two within which the home never changes.
static size_t home_bytes(char *base, double threshold) {
    const Numbers cycles = atomic_cycles(lines_at(base, 2000, LINE));
    size_t changes = 0;
    for (size_t line = 1; line < cycles.size(); line++)
        if ((cycles[line] > threshold) != (cycles[line - 1] > threshold)) changes |= line;
    return (changes & -changes) * LINE;
}

struct Sides {
    Buffer<> memory{2 * resident_bytes()};
    size_t unit_bytes = 0;
    Lines units[2];  // Those homed on SM 0's side, and the others.
    Numbers sms[2], side_of_sm;

    Sides() {
        const double threshold = far_threshold(
            atomic_cycles(lines_at(memory.data, 1000, memory.count / 1000 / LINE * LINE)));
        if (!threshold) return;
        unit_bytes = home_bytes(memory.data, threshold);
        const Lines all =
            lines_at(memory.data, std::min<size_t>(memory.count / unit_bytes, 8192), unit_bytes);
        const Numbers cycles = atomic_cycles(all);
        for (size_t i = 0; i < all.size(); i++) units[cycles[i] > threshold].push_back(all[i]);
        for (int sm = 0; sm < gpu.multiProcessorCount; sm++) {
            side_of_sm.push_back(mean(atomic_cycles(sample(0, 16), sm)) >
                                 mean(atomic_cycles(sample(1, 16), sm)));
            sms[(int)side_of_sm.back()].push_back(sm);
        }
    }

    // Lines from many units, at every offset within them.
    Lines sample(int side, size_t count) const {
        Lines lines(units[side].begin(), units[side].begin() + std::min(count, units[side].size()));
        for (size_t i = 0; i < lines.size(); i++) lines[i] += i * LINE % unit_bytes;
        return lines;
    }
};

static void report_latencies(const char *name, const Lines &lines, int other_sm) {
    const auto typical = [&](Op op) { return median(Script().time(op, lines).play(0)); };
    flush_l2();
    report({"%s.cold_cycles", name}, typical(LOAD_L2));
    const Numbers hits = Script().time(LOAD_L2, lines).play(0);
    report({"%s.hit_cycles", name}, median(hits));
    report({"%s.hit_cycles_range", name}, {quantile(hits, 0.02), quantile(hits, 0.98)});
    report({"%s.strong_cycles", name}, typical(LOAD_STRONG));
    report({"%s.atomic_cycles", name}, typical(ATOMIC));
    report({"%s.after_atomic_cycles", name}, typical(LOAD_L2));
    for (Op first : {LOAD_L2, STORE})
        for (int sm : {0, other_sm}) {
            if (first == LOAD_L2 && sm == 0) continue;
            flush_l2();
            Script().step(first, lines).play(sm);
            report({"%s.after_%s_%s_cycles", name, sm ? "other" : "own",
                    first == STORE ? "store" : "load"},
                   typical(LOAD_L2));
        }
}

// Which other sectors a miss on the first brings with it.
static void report_fetch(const char *name, Lines lines) {
    Numbers cycles;
    for (unsigned sector = 0; sector < LINE / SECTOR; sector++) {
        flush_l2();
        Script script;
        for (char *line : lines) script.step(LOAD_L2, line).time(LOAD_L2, line + sector * SECTOR);
        cycles.push_back(median(script.play(0)));
    }
    report({"%s.sector_after_first_cycles", name}, cycles);
}

// The SMs of one side work on memory whose home is on side `home`.
static void report_rates(const Sides &sides, int home) {
    const char *name = home ? "far" : "near";
    std::vector<unsigned> places;
    const size_t unit_bytes = std::min<size_t>(sides.unit_bytes, 16 * WARP);
    for (char *unit : sides.units[home])
        for (size_t at = 0; at < sides.unit_bytes; at += unit_bytes)
            places.push_back((unit + at - sides.memory.data) / unit_bytes);
    places.resize(power_of_two_within(places.size()));
    const Buffer<unsigned> table(places);
    const Layout layout = {sides.memory.data,
                           (unsigned)places.size(),
                           (unsigned)unit_bytes,
                           (unsigned)unit_bytes / 16,
                           16,
                           table.data};
    const Stream reads = {stream<LOAD_L2, 16, LISTED>, layout, Crew(sides.sms[0])},
                 writes = {stream<STORE, 16, LISTED>, layout, reads.crew};
    report({"%s.write_gbps", name}, unit_bytes / writes.per_unit(places.size() * 2).ns);
    report({"%s.reread_gbps", name}, unit_bytes / reads.per_unit(places.size() * 2).ns);
    // Only a first read crosses the fabric, so each follows a store from the home side.
    Stream refill = writes, first_reads = reads;
    refill.crew = Crew(sides.sms[home]);
    first_reads.threads = FULL_BLOCK / 2;
    const unsigned rounds = places.size() / first_reads.units_per_round();
    const auto read_once = [&](unsigned count) {
        flush_l2();
        refill.run(places.size() / refill.units_per_round() + 1);
        return first_reads.run(count).ns;
    };
    Numbers ns;
    for (unsigned trial = 0; trial < effort() && rounds > 1; trial++)
        ns.push_back((read_once(rounds) - read_once(1)) / (rounds - 1));
    if (!ns.empty())
        report({"%s.first_read_gbps", name},
               first_reads.units_per_round() * unit_bytes / median(ns));
}

static void partitions() {
    const Sides sides;
    const Lines anywhere = lines_at(sides.memory.data, 256, 33 * LINE);
    report("script.l1_hit_cycles",
           median(Script().step(LOAD, anywhere[0]).time(LOAD, Lines(8, anywhere[0])).play(0)));
    report("l2.partitions", sides.sms[1].empty() ? 1 : 2);
    if (sides.sms[1].empty()) {
        report_latencies("near", anywhere, gpu.multiProcessorCount - 1);
        report_fetch("near", anywhere);
        return;
    }
    report("l2.home_bytes", sides.unit_bytes);
    report("l2.side_of_sm", sides.side_of_sm);
    for (int home : {0, 1}) {
        report_latencies(home ? "far" : "near", sides.sample(home, 256), sides.sms[1][0]);
        report_fetch(home ? "far" : "near", sides.sample(home, 256));
        report_rates(sides, home);
    }
}

int main(int argc, char **argv) {
    return run_experiments(argc, argv, {{"partitions", partitions}});
}
