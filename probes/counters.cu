// Kernels whose results are a profiler's counters. Each measured kernel's name starts with
// `counted`, and the program prints one `launch` line for each of their launches, in order.
#include "page_map.cuh"
#include "traffic.cuh"

static void announce(const Key &label) { printf("launch %s\n", label.text); }

// Accesses the first `lanes * step` bytes of each line.
template <Op OP, unsigned WIDTH>
__device__ __forceinline__ void sweep_line(char *base, unsigned lanes, unsigned step) {
    const size_t thread = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    await(touch<OP, WIDTH>(base + thread / lanes * LINE + thread % lanes * step, 1));
}

template <Op OP, unsigned WIDTH>
__global__ void counted_sweep(char *base, unsigned lanes, unsigned step) {
    sweep_line<OP, WIDTH>(base, lanes, step);
}

template <Op OP, unsigned WIDTH>
static void count_sweep(const Key &label, char *base, size_t bytes, unsigned lanes, unsigned step) {
    announce(label);
    counted_sweep<OP, WIDTH><<<bytes / LINE * lanes / 256, 256>>>(base, lanes, step);
}

// A sweep of 512 MiB, writing every byte and then one in each sector.
static void sweeps() {
    Buffer<> memory(512 * MIB);
    count_sweep<STORE, 16>("all_bytes", memory.data, memory.count, LINE / 16, 16);
    count_sweep<STORE, 1>("byte_per_sector", memory.data, memory.count, LINE / SECTOR, SECTOR);
    finish_kernels();
}

__global__ void counted_add(const float *a, const float *b, float *sum) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    sum[i] = a[i] + b[i];
}

// A vector add whose output is copied to the host, and then a kernel that reads it again.
static void small_add() {
    Buffer<float> a(64 * KIB), b(a.count), sum(a.count);
    announce("add");
    counted_add<<<a.count / 256, 256>>>(a.data, b.data, sum.data);
    sum.read();
    count_sweep<LOAD, 16>("reread", (char *)sum.data, sum.bytes(), LINE / 16, 16);
    finish_kernels();
}

// Reads all of L2's size twice, from a physical address that is a multiple of it.
static void capacity() {
    for (const char *label : {"first_pass", "second_pass"})
        count_sweep<LOAD_L2, 4>({"%s", label}, mapped_memory(), gpu.l2CacheSize, 1, 0);
    finish_kernels();
}

// In constant memory, so that reading it is none of the traffic that is counted.
__constant__ unsigned set_places[1024];

// Stores `stores` whole lines, going round the first `ring`, and then loads the `loads` after them.
__global__ void counted_set(char *base, unsigned ring, unsigned stores, unsigned loads) {
    for (unsigned i = 0; i < stores; i++) {
        touch<STORE>(base + (size_t)set_places[i % ring] * LINE + threadIdx.x * 4);
        __threadfence();
    }
    for (unsigned i = 0; i < loads; i++)
        await(touch<LOAD_L2>(base + (size_t)set_places[ring + i] * LINE));
}

// Each of these needs an empty L2.
static void write_backs() {
    const std::vector<unsigned> places = mapped_places("set");
    CHECK(cudaMemcpyToSymbol(set_places, places.data(), places.size() * sizeof places[0]));
    const auto count = [&](const char *label, unsigned ring, unsigned stores, unsigned loads) {
        announce({"%s", label});
        counted_set<<<1, WARP>>>(mapped_memory(), ring, stores, loads);
    };
    count("16_stores_32_loads", 16, 16, 32);
    count("500_stores", 500, 500, 0);
    count("800_stores_on_8", 8, 800, 0);
    finish_kernels();
}

__global__ void counted_request(char *base, unsigned stride, unsigned lanes) {
    if (threadIdx.x < lanes) await(touch<LOAD>(base + threadIdx.x * stride));
}

// A load of one sector of a line, and then of the whole line.
__global__ void counted_completion(char *line) {
    if (threadIdx.x == 0) await(touch<LOAD>(line));
    __syncwarp();
    await(touch<LOAD>(line + threadIdx.x * 4));
}

static void coalescing() {
    Buffer<> memory(WARP * LINE);
    for (unsigned stride : {4, 64, 128}) {
        announce({"stride_%u", stride});
        counted_request<<<1, WARP>>>(memory.data, stride, WARP);
    }
    announce("nine_lanes");
    counted_request<<<1, WARP>>>(memory.data, 4, 9);
    announce("completion");
    counted_completion<<<1, WARP>>>(memory.data);
    finish_kernels();
}

// Stores `first` bytes of each sector and then does THEN to the sector at `offset`.
template <Op THEN>
__global__ void counted_partial(char *base, unsigned first, int offset, bool fenced) {
    char *sector = base + ((size_t)blockIdx.x * blockDim.x + threadIdx.x) * SECTOR;
    for (unsigned at = 0; at < first; at += 4) touch<STORE>(sector + at, 1);
    if (fenced) __threadfence();
    if (offset >= 0) await(touch<THEN>(sector + offset, 1));
}

static void partial() {
    Buffer<> memory(4 * MIB);
    const auto count = [&](const char *label, void (*kernel)(char *, unsigned, int, bool),
                           unsigned first, int offset, bool fenced = true) {
        announce({"%s", label});
        kernel<<<memory.count / SECTOR / 256, 256>>>(memory.data, first, offset, fenced);
    };
    count("store_word", counted_partial<STORE>, 4, -1);
    count("store_two_words", counted_partial<STORE>, 4, 4);
    count("store_eight_words", counted_partial<STORE>, SECTOR, -1);
    count("read_stored_word", counted_partial<LOAD_L2>, 4, 0);
    count("read_other_word", counted_partial<LOAD_L2>, 4, 4);
    count("read_after_eight_words", counted_partial<LOAD_L2>, SECTOR, 4);
    count("l1_read_stored_word", counted_partial<LOAD>, 4, 0, false);
    count("l1_read_other_word", counted_partial<LOAD>, 4, 4, false);
    count("atomic", counted_partial<ATOMIC>, 0, 0);
    count("reduce", counted_partial<REDUCE>, 0, 0);
    count_sweep<STORE, 16>("store_line", memory.data, memory.count, 8, 16);
    count_sweep<STORE, 16>("store_one_sector", memory.data, memory.count, 2, 16);
    count_sweep<LOAD, 16>("load_line", memory.data, memory.count, 8, 16);
    count_sweep<LOAD, 16>("load_one_sector", memory.data, memory.count, 2, 16);
    count_sweep<LOAD, 4>("load_sectors_0_2", memory.data, memory.count, 2, 2 * SECTOR);
    finish_kernels();
}

// Each lane has a line of its own. Warps take neighbouring words of it, `stores` each, with a wait
// of `pause` cycles after every one.
__global__ void counted_columns(char *base, unsigned stores, unsigned pause) {
    char *line = base + ((size_t)blockIdx.x * WARP + threadIdx.x % WARP) * LINE;
    await_block();
    for (unsigned i = 0; i < stores; i++) {
        touch<STORE>(line + (threadIdx.x / WARP * stores + i) * 4 % LINE, 1);
        for (const unsigned start = now(); now() - start < pause;) {
        }
    }
}

// Whether stores to one sector merge on their way out of an SM.
static void store_merging() {
    Buffer<> memory(gpu.multiProcessorCount * WARP * LINE);
    for (unsigned warps : {1, 2, 4, 8, 32})
        for (unsigned stores : {1, 8})
            for (unsigned pause : {0, 200}) {
                if (pause && stores == 1) continue;
                announce({"warps_%u.stores_%u.pause_%u", warps, stores, pause});
                counted_columns<<<gpu.multiProcessorCount, warps * WARP>>>(memory.data, stores,
                                                                           pause);
            }
    finish_kernels();
}

// Writes `used` words of local memory `passes` times, and reads them once.
__global__ void counted_local(unsigned used, unsigned passes) {
    volatile unsigned words[512];
    for (unsigned i = 0; i < used * passes; i++) words[i % used] = i;
    for (unsigned i = 0; i < used; i++) await(words[i]);
}

static void local_memory() {
    for (unsigned waves : {1, 16})
        for (unsigned used : {16, 128})
            for (unsigned passes : {1, 8}) {
                announce({"waves_%u.words_%u.passes_%u", waves, used, passes});
                counted_local<<<waves * gpu.multiProcessorCount, 256>>>(used, passes);
            }
    finish_kernels();
}

template <unsigned REGISTERS>
__global__ void counted_registers(unsigned rounds) {
    unsigned live[REGISTERS];
    for (unsigned i = 0; i < REGISTERS; i++) live[i] = threadIdx.x + i;
    for (unsigned round = 0; round < rounds; round++)
        for (unsigned i = 0; i < REGISTERS; i++)
            live[i] = live[i] * live[(i + 1) % REGISTERS] + round;
    for (unsigned value : live) await(value);
}

// Which carve-out the driver picks when the kernel states no preference.
static void carveout() {
    for (auto kernel : {counted_registers<4>, counted_registers<48>, counted_registers<110>}) {
        cudaFuncAttributes attributes;
        CHECK(cudaFuncGetAttributes(&attributes, kernel));
        CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   (int)gpu.sharedMemPerBlockOptin));
        for (int threads : {32, 128, 256, 384, 512, 768, 1024})
            for (unsigned kib : {0, 1, 4, 12, 40}) {
                if (threads > attributes.maxThreadsPerBlock) continue;
                announce({"threads_%d.shared_%u", threads, kib});
                kernel<<<4096, threads, kib * KIB>>>(0);
            }
    }
    finish_kernels();
}

constexpr unsigned MERGE_LINES = 512;

// The crew's warps read the same lines, one every `period` cycles, each `lag` after the one before.
__global__ void counted_merge(char *base, const __grid_constant__ Crew crew, unsigned period,
                              unsigned lag, unsigned split) {
    constexpr uint64_t RENDEZVOUS_NS = 65536;
    const unsigned rank = crew.rank[this_sm() % MOST_SMS];
    if (!rank) return;
    // SMs start within a few microseconds, so nearly always they all pick the same moment.
    const uint64_t start_ns = (now_ns() / RENDEZVOUS_NS + 2) * RENDEZVOUS_NS;
    const unsigned reader = ((rank - 1) * blockDim.x + threadIdx.x) / WARP;
    const unsigned offset =
        split ? reader % 2 * 2 * SECTOR + threadIdx.x % 16 * 4 : threadIdx.x % WARP * 4;
    while (now_ns() < start_ns) {
    }
    const unsigned start = now();
    for (unsigned line = 0; line < MERGE_LINES; line++) {
        while (now() - start < line * period + reader * lag) {
        }
        await(touch<LOAD_L2>(base + line * LINE + offset));
    }
}

static void merging() {
    constexpr unsigned PERIOD = 2000;
    Buffer<> memory(MERGE_LINES * LINE);
    const auto count = [&](const Key &label, const Crew &crew, unsigned warps, unsigned lag,
                           bool split = false) {
        announce(label);
        counted_merge<<<gpu.multiProcessorCount, warps * WARP>>>(memory.data, crew, PERIOD, lag,
                                                                 split);
    };
    count("all_sms", Crew::all(), 1, 0);
    count("all_sms", Crew::all(), 1, 0);
    count("one_sm_two_warps", Crew::first(1), 2, 0);
    count("one_sm_eight_warps", Crew::first(1), 8, 0);
    for (unsigned sm : {1, 2, 8, 16, 18, 32}) count({"sms_0_%u", sm}, Crew({0, (double)sm}), 1, 0);
    for (unsigned sm : {1, 16})
        for (unsigned lag : {25, 50, 100, 200, 400, 800})
            count({"sms_0_%u.lag_%u", sm, lag}, Crew({0, (double)sm}), 1, lag);
    count("sms_0_1.other_sectors", Crew({0, 1}), 1, 0, true);
    finish_kernels();
}

int main(int argc, char **argv) {
    return run_experiments(argc, argv,
                           {{"sweeps", sweeps},
                            {"small_add", small_add},
                            {"coalescing", coalescing},
                            {"capacity", capacity},
                            {"write_backs", write_backs},
                            {"partial", partial},
                            {"store_merging", store_merging},
                            {"local", local_memory},
                            {"carveout", carveout},
                            {"merging", merging}});
}
