// DRAM's bandwidth for streams and for random accesses, what limits it, and its latency under load.
#include "traffic.cuh"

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
    const auto move_ns = [&](size_t first, size_t bytes) {
        return nanoseconds([&] {
            move_tiles<READS, WRITES>
                <<<bytes / BLOCK_BYTES, THREADS>>>(memory.data + first, array_bytes);
        });
    };
    move_ns(0, BLOCK_BYTES);
    const double launch_ns = move_ns(0, BLOCK_BYTES);
    // So that L2 holds as much dirty data at the start as at the end.
    if (WRITES) move_ns(array_bytes / 2, array_bytes / 2);
    report({"dram.%s_gbps", name},
           array_bytes * (READS + WRITES) / (move_ns(0, array_bytes) - launch_ns));
}

static void reads() { report_mix<1, 0>("read", Buffer<>(streaming_bytes())); }

static void mixes() {
    Buffer<> memory(streaming_bytes());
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
static void random_access() {
    Buffer<> memory(streaming_bytes());
    for (unsigned bytes : {SECTOR, 2 * SECTOR, LINE, 2 * LINE, 4 * LINE}) {
        const double units = memory.count / std::max(bytes, LINE) / 4;
        report({"dram.random_reads_per_ns.%u", bytes},
               1 / scattered_stream<LOAD_L2>(memory.data, memory.count, bytes)
                       .per_unit(units / 2, true)
                       .ns);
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
static void limits() {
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
static void reach() {
    Buffer<> memory(power_of_two_within(std::min(free_device_bytes() / 2, 16 * GIB)));
    for (size_t bytes = 64 * MIB; bytes <= memory.count; bytes *= 4)
        report({"dram.random_reads_per_ns.in_%zu_mib", bytes / MIB},
               cold_rate(scattered_stream<LOAD_L2>(memory.data, bytes, 2 * SECTOR),
                         16 * MIB / SECTOR));
}

// Each warp waits for one load of 512 bytes before it makes the next.
static void under_load() {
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
static void partial() {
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

int main(int argc, char **argv) {
    return run_experiments(argc, argv,
                           {{"reads", reads},
                            {"mixes", mixes},
                            {"random", random_access},
                            {"limits", limits},
                            {"reach", reach},
                            {"under_load", under_load},
                            {"partial", partial}});
}
