// Bandwidth of an SM's ports, L2, DRAM and the host link, and the throughput of global atomics.
#include "traffic.cuh"

static Stream on_sms(Stream stream, const Crew &crew) {
    stream.crew = crew;
    return stream;
}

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

// Each block moves one tile and ends, as most streaming kernels do.
template <unsigned READS, unsigned WRITES>
__global__ void move_tiles(char *base, size_t array_bytes) {
    constexpr unsigned TILES = READS > 1 ? 2 : 4;
    char *at = base + ((size_t)blockIdx.x * TILES * blockDim.x + threadIdx.x) * 16;
    unsigned sums[TILES];
    for (unsigned &sum : sums) sum = (uintptr_t)at * 0x9e3779b1U;
#pragma unroll
    for (int i = 0; i < int(TILES * READS); i++)
        sums[i / max(READS, 1U)] ^= touch<LOAD, 16>(at + i % max(READS, 1U) * array_bytes +
                                                    i / max(READS, 1U) * blockDim.x * 16);
#pragma unroll
    for (unsigned tile = 0; tile < TILES; tile++) {
        if (WRITES)
            touch<STORE, 16>(at + READS * array_bytes + tile * blockDim.x * 16, sums[tile]);
        else
            await(sums[tile]);
    }
}

template <unsigned READS, unsigned WRITES>
static void report_mix(const char *name, const Buffer<> &memory) {
    constexpr unsigned THREADS = 256, BLOCK_BYTES = (READS > 1 ? 2 : 4) * THREADS * 16;
    const size_t array_bytes = memory.count / (READS + WRITES) / MIB * MIB;
    const auto move = [&] {
        move_tiles<READS, WRITES><<<array_bytes / BLOCK_BYTES, THREADS>>>(memory.data, array_bytes);
    };
    move();  // So that L2 holds as much dirty data at the start as at the end.
    report({"dram.%s_gbps", name}, array_bytes * (READS + WRITES) / nanoseconds(move));
}

static void dram() {
    Buffer<> memory(streaming_bytes());
    report_mix<1, 0>("read", memory);
    report_mix<0, 1>("write", memory);
    report_mix<1, 1>("copy", memory);
    report_mix<2, 1>("add", memory);
}

// Units a nanosecond, for a stream that starts with nothing of its own in L2.
static double cold_rate(const Stream &stream, double units) {
    const unsigned rounds = units / stream.units_per_round() + 1;
    flush_l2();
    return rounds * stream.units_per_round() / stream.run(rounds).ns;
}

// So few of these hit that L2 hardly matters.
static void dram_random() {
    Buffer<> memory(streaming_bytes());
    for (unsigned bytes : {SECTOR, 2 * SECTOR, LINE, 2 * LINE, 4 * LINE}) {
        const double units = memory.count / std::max(bytes, LINE) / 4;
        report({"dram.random_reads_per_ns.%u", bytes},
               cold_rate(scattered_stream<LOAD_L2>(memory.data, memory.count, bytes), units));
        report({"dram.random_writes_per_ns.%u", bytes},
               cold_rate(scattered_stream<STORE>(memory.data, memory.count, bytes), units));
    }
}

// Neighbouring lanes read two places that differ by the bits of `flip`, at a random address.
__global__ void read_partners(Layout layout, unsigned flip) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x,
                   pairs = gridDim.x * blockDim.x / 2;
    unsigned sum = 0;
#pragma unroll
    for (unsigned i = 0; i < 4; i++)
        sum ^= touch<LOAD_L2>(
            layout.base + (layout.offset<SHUFFLED>(thread / 2 + i * pairs) ^ thread % 2 * flip));
    await(sum);
}

// What limits small random reads. If it is the opening of rows, partners in one row come cheaper.
// If it is the SMs, the rate follows their number.
static void dram_limits() {
    constexpr unsigned THREADS = 256;
    Buffer<> memory(streaming_bytes());
    const Stream reads = scattered_stream<LOAD_L2>(memory.data, memory.count, 2 * SECTOR);
    const unsigned count = reads.layout.units / 16;
    Numbers rates;
    for (unsigned flip = 2 * SECTOR; flip <= MIB; flip *= 2) {
        const auto read = [&](unsigned total) {
            flush_l2();
            return nanoseconds(
                [&] { read_partners<<<total / 4 / THREADS, THREADS>>>(reads.layout, flip); }, 1);
        };
        read(count / 8);
        rates.push_back(count / (read(2 * count) - read(count)));
    }
    report("dram.partner_reads_per_ns_from_64", rates);
    for (unsigned share : {2, 4, 8})
        report({"dram.random_reads_per_ns.one_sm_in_%u", share},
               cold_rate(on_sms(reads, Crew::first(gpu.multiProcessorCount / share)), count));
}

// The same number of random reads over ever more memory, which would show a limit of translation.
static void dram_reach() {
    Buffer<> memory(power_of_two_within(std::min(free_device_bytes() / 2, 16 * GIB)));
    for (size_t bytes = 64 * MIB; bytes <= memory.count; bytes *= 4)
        report({"dram.random_reads_per_ns.in_%zu_mib", bytes / MIB},
               cold_rate(scattered_stream<LOAD_L2>(memory.data, bytes, 2 * SECTOR),
                         16 * MIB / SECTOR));
}

// Each warp waits for one load of 512 bytes before it makes the next.
static void dram_under_load() {
    constexpr unsigned ROUNDS = 16;
    Buffer<> memory(streaming_bytes());
    Stream chains = line_stream<LOAD_L2>(memory.data, memory.count);
    chains.kernel = stream<LOAD_L2, 16, IN_ORDER, 1>, chains.depth = 1;
    for (unsigned warps : {1, 2, 4, 8, 12, 16, 24, 32}) {
        chains.threads = warps * WARP;
        const Elapsed line = chains.per_unit(ROUNDS * chains.units_per_round(), true);
        report({"dram.loaded.%u_warps.cycles", warps}, line.cycles * chains.units_per_round());
        report({"dram.loaded.%u_warps.gbps", warps}, LINE / line.ns);
    }
}

// Sweeps that use only part of each sector or line, in nanoseconds for each line.
static void dram_partial() {
    Buffer<> memory(streaming_bytes());
    const unsigned lines = memory.count / LINE;
    const auto sweep = [&](const char *name, const Stream &stream) {
        const unsigned rounds = lines / stream.units_per_round();
        stream.run(rounds);
        report({"dram.line_ns.%s", name},
               stream.run(rounds).ns / (rounds * stream.units_per_round()));
    };
    sweep("write_all", line_stream<STORE>(memory.data, memory.count));
    sweep("write_byte_per_sector",
          {stream<STORE, 1>, {memory.data, lines, LINE, LINE / SECTOR, SECTOR}});
    sweep("write_one_sector", {stream<STORE, 16>, {memory.data, lines, LINE, 2, 16}});
    sweep("write_two_sectors", {stream<STORE, 16>, {memory.data, lines, LINE, 4, 16}});
    sweep("read_all", line_stream<LOAD_L2>(memory.data, memory.count));
    sweep("read_one_sector", {stream<LOAD_L2, 16>, {memory.data, lines, LINE, 2, 16}});
    sweep("read_two_sectors", {stream<LOAD_L2, 16>, {memory.data, lines, LINE, 4, 16}});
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
                            {"dram", dram},
                            {"dram_random", dram_random},
                            {"dram_limits", dram_limits},
                            {"dram_reach", dram_reach},
                            {"dram_under_load", dram_under_load},
                            {"dram_partial", dram_partial},
                            {"atomics", atomics},
                            {"host", host_link}});
}
