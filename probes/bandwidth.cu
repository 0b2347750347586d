// Bandwidth of an SM's ports, L2 and the host link, and the throughput of global atomics.
#include "traffic.cuh"

// Cycles for each unit, on one SM unless `sms` names others.
static void report_port(const char *name, Stream stream, bool cold = false) {
    const Numbers sms = settings("sms");
    stream.crew = sms.empty() ? Crew::first(1) : Crew(sms);
    const double units = (cold ? 4096 : 16384) * stream.crew.size * std::min(effort(), 2U);
    if (!cold) {
        const Stream warm_up =
            on_sms(line_stream<LOAD_L2>(stream.layout.base, resident_bytes()), stream.crew);
        warm_up.run(warm_up.layout.units / warm_up.units_per_round() + 1);
    }
    report({"port.%s_cycles", name}, stream.per_unit(units, cold).cycles);
}

static void ports() {
    Buffer<> memory(resident_bytes());
    report_port("load_line", line_stream<LOAD>(memory.data, memory.count));
    report_port("load_line_by_words", line_stream<LOAD, 4>(memory.data, memory.count));
    report_port("load_line_by_pairs", line_stream<LOAD, 8>(memory.data, memory.count));
    report_port("load_line_past_l1", line_stream<LOAD_L2>(memory.data, memory.count));
    report_port("load_pair", scattered_stream<LOAD>(memory.data, memory.count, 2 * SECTOR));
    report_port("load_word", word_stream<LOAD>(memory.data, memory.count));
    report_port("load_word_past_l1", word_stream<LOAD_L2>(memory.data, memory.count));
    report_port("prefetch_word", word_stream<PREFETCH>(memory.data, memory.count));
    report_port("store_line", line_stream<STORE>(memory.data, memory.count));
    report_port("store_pair", scattered_stream<STORE>(memory.data, memory.count, 2 * SECTOR));
    report_port("store_sector", scattered_stream<STORE>(memory.data, memory.count, SECTOR));
    report_port("store_word", word_stream<STORE>(memory.data, memory.count));
    report_port("reduce_line", line_stream<REDUCE, 4>(memory.data, memory.count));
    report_port("reduce_word", word_stream<REDUCE>(memory.data, memory.count));
    report_port("atomic_line", line_stream<ATOMIC, 4>(memory.data, memory.count));
    report_port("atomic_word", word_stream<ATOMIC>(memory.data, memory.count));
}

// By Little's law, what is in flight is the rate times the latency. DRAM's latency is long enough
// for a limit on it to show.
static void in_flight() {
    Buffer<> memory(power_of_two_within(gpu.l2CacheSize));
    report_port("cold_line", line_stream<LOAD>(memory.data, memory.count), true);
    report_port("cold_line_by_words", line_stream<LOAD, 4>(memory.data, memory.count), true);
    report_port("cold_line_by_pairs", line_stream<LOAD, 8>(memory.data, memory.count), true);
    report_port("cold_word", word_stream<LOAD>(memory.data, memory.count), true);
    Stream small_l1 = word_stream<LOAD>(memory.data, memory.count);
    small_l1.shared_bytes = gpu.sharedMemPerBlockOptin;
    report_port("cold_word_least_l1", small_l1, true);
}

static void report_rate(const Key &key, const Stream &stream, double units, double unit_bytes) {
    report(key, unit_bytes / stream.per_unit(units).ns);
}

static void l2() {
    Buffer<> memory(resident_bytes());
    const double units = 250e3 * effort();
    report_rate("l2.read_gbps", line_stream<LOAD_L2>(memory.data, memory.count), units, LINE);
    for (unsigned bytes : {SECTOR, 2 * SECTOR, LINE})
        report_rate({"l2.random_read_gbps.%u", bytes},
                    scattered_stream<LOAD_L2>(memory.data, memory.count, bytes), units, bytes);
    report_rate("l2.write_gbps", line_stream<STORE>(memory.data, memory.count), units, LINE);
    for (unsigned bytes : {SECTOR, 2 * SECTOR, LINE})
        report_rate({"l2.random_write_gbps.%u", bytes},
                    scattered_stream<STORE>(memory.data, memory.count, bytes), units, bytes);
    report_rate("l2.word_writes_per_ns", word_stream<STORE>(memory.data, memory.count), units, 1);
}

// In nanoseconds for each warp instruction, with every SM at work.
template <Op OP>
static void report_atomics(const char *name, const Buffer<> &memory) {
    const auto measure = [&](const char *pattern, Layout layout, unsigned threads,
                             double instructions) {
        const Stream atomics = {stream<OP, 4, SHUFFLED>, layout, Crew::all(), threads};
        const double units = WARP / layout.lanes;
        report({"%s.warp_ns.%s", name, pattern}, atomics.per_unit(instructions * units).ns * units);
    };
    const unsigned lines = memory.count / LINE;
    measure("one_address", {memory.data, 1, LINE, WARP, 0}, 4 * WARP, 1);
    measure("one_line", {memory.data, 1, LINE, WARP, 4}, 4 * WARP, 1);
    measure("four_sectors", {memory.data, 1, LINE, 4, SECTOR}, 4 * WARP, 1);
    measure("random_in_1k", {memory.data, 256, 4, 1, 0}, 4 * WARP, 1);
    measure("address_per_warp", {memory.data, lines, LINE, WARP, 0}, FULL_BLOCK, 50e3);
    measure("line_per_warp", {memory.data, lines, LINE, WARP, 4}, FULL_BLOCK, 100e3);
    measure("random", {memory.data, lines * (LINE / SECTOR), SECTOR, 1, 0}, FULL_BLOCK, 1);
}

__global__ void add_from_one_lane(char *word, unsigned rounds) {
    for (unsigned round = 0; round < rounds; round++) touch<REDUCE>(word + threadIdx.x, 2);
}

static void atomics() {
    Buffer<> memory(resident_bytes());
    memory.clear();
    report_atomics<ATOMIC>("atomic", memory);
    report_atomics<REDUCE>("reduce", memory);
    report_atomics<REDUCE_FLOAT>("reduce_float", memory);
    constexpr unsigned ROUNDS = 256;
    const auto add = [&](unsigned rounds) {
        return nanoseconds(
            [&] { add_from_one_lane<<<gpu.multiProcessorCount, 1>>>(memory.data, rounds); });
    };
    report("reduce.warp_ns.one_lane",
           (add(3 * ROUNDS) - add(ROUNDS)) / (2 * ROUNDS * gpu.multiProcessorCount));
}

static void host_link() {
    const size_t bytes = 16 * MIB;
    char *pinned = nullptr;
    CHECK(cudaHostAlloc(&pinned, bytes, cudaHostAllocMapped));
    const auto rate = [&](const char *name, const Stream &stream) {
        const unsigned rounds = bytes / LINE / stream.units_per_round() + 1;
        flush_l2();
        report({"host.%s_gbps", name},
               rounds * stream.units_per_round() * LINE / stream.run(rounds).ns);
    };
    rate("read", on_sms(line_stream<LOAD_L2>(pinned, bytes), Crew::first(16)));
    rate("write", on_sms(line_stream<STORE>(pinned, bytes), Crew::first(16)));
    Buffer<> memory(bytes);
    report("host.copy_gbps",
           bytes / nanoseconds([&] {
               CHECK(cudaMemcpyAsync(memory.data, pinned, bytes, cudaMemcpyHostToDevice));
           }));
    CHECK(cudaFreeHost(pinned));
}

int main(int argc, char **argv) {
    return run_experiments(argc, argv,
                           {{"ports", ports},
                            {"in_flight", in_flight},
                            {"l2", l2},
                            {"atomics", atomics},
                            {"host", host_link}});
}
