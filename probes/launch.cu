// How kernels and blocks start: rates, placement, and the gap between a block and its successor.
#include "access.cuh"

__global__ void do_nothing() {}

static double launch_ns(unsigned blocks, unsigned threads, size_t shared_bytes = 0) {
    return nanoseconds([&] { do_nothing<<<blocks, threads, shared_bytes>>>(); });
}

// Holds the stream up, so that what follows is all queued before it starts.
__global__ void linger(unsigned duration_ns) {
    const uint64_t start = now_ns();
    while (now_ns() - start < duration_ns) __nanosleep(1000);
}

static void empty_kernel() {
    const auto queued_ns = [](unsigned launches) {
        return nanoseconds([&] {
            linger<<<1, 1>>>(1000000);
            for (unsigned i = 0; i < launches; i++) do_nothing<<<1, WARP>>>();
        });
    };
    constexpr unsigned LAUNCHES = 50;
    queued_ns(1);
    report("launch.empty_kernel_ns", (queued_ns(2 * LAUNCHES) - queued_ns(LAUNCHES)) / LAUNCHES);
}

static void block_rate() {
    launch_ns(1, 1);
    const unsigned blocks = gpu.multiProcessorCount * 32 * effort() * effort();
    for (unsigned threads = WARP; threads <= FULL_BLOCK; threads *= 2)
        report({"launch.block_ns.%u", threads},
               (launch_ns(2 * blocks, threads) - launch_ns(blocks, threads)) / blocks);
}

struct Life {
    unsigned sm, start, end;
};

// Records the life of each warp, which lasts `cycles`.
__global__ void live(unsigned cycles, Life *lives) {
    const unsigned start = now(), sm = this_sm();
    Life *life = lives + (blockIdx.x * blockDim.x + threadIdx.x) / WARP;
    if (cycles > 20000) __nanosleep(cycles / 4);
    unsigned end;
    while ((end = now()) - start < cycles) __nanosleep(20);
    if (threadIdx.x % WARP == 0) *life = {sm, start, end};
}

static std::vector<Life> lives_of(unsigned blocks, unsigned threads, unsigned cycles,
                                  size_t shared_bytes = 0) {
    Buffer<Life> lives(blocks * threads / WARP);
    prefer_l1(live);
    for (int run = 0; run < 2; run++) live<<<blocks, threads, shared_bytes>>>(cycles, lives.data);
    return lives.read();
}

static void placement() {
    Numbers sms;
    for (const Life &life : lives_of(3 * gpu.multiProcessorCount, WARP, 30000))
        sms.push_back(life.sm);
    report("launch.sm_of_block", sms);
}

// With room for one block on each SM, the time from a block's last instruction to the next's first.
static void gaps() {
    for (unsigned threads : {32, 256, 1024}) {
        const unsigned warps = threads / WARP;
        const std::vector<Life> lives =
            lives_of(4 * gpu.multiProcessorCount, threads, 4000, gpu.sharedMemPerBlockOptin);
        std::vector<Life> previous(gpu.multiProcessorCount);
        Numbers gaps, ramps;
        for (auto first = lives.begin(); first != lives.end(); first += warps) {
            Life block = *first;
            unsigned last_start = block.start;
            for (auto warp = first; warp != first + warps; ++warp) {
                if (int(warp->start - block.start) < 0) block.start = warp->start;
                if (int(warp->start - last_start) > 0) last_start = warp->start;
                if (int(warp->end - block.end) > 0) block.end = warp->end;
            }
            ramps.push_back(last_start - block.start);
            Life &before = previous[block.sm % previous.size()];
            if (before.end) gaps.push_back(int(block.start - before.end));
            before = block;
        }
        report({"launch.gap_cycles.%u", threads}, median(gaps));
        report({"launch.ramp_cycles.%u", threads}, median(ramps));
    }
}

// The same gap for blocks that end with no store to wait for, from the time that many of them take.
__global__ void spin(unsigned cycles) {
    const unsigned start = now();
    while (now() - start < cycles) {
    }
}

static void turnover() {
    constexpr unsigned CYCLES = 500;
    prefer_l1(spin);
    for (unsigned threads : {32, 256, 1024}) {
        const auto waves_ns = [&](unsigned waves) {
            return nanoseconds([&] {
                spin<<<waves * gpu.multiProcessorCount, threads, gpu.sharedMemPerBlockOptin>>>(
                    threads > WARP ? 0 : CYCLES);
            });
        };
        const unsigned waves = 8 * effort();
        report({"launch.turnover_ns.%u", threads}, (waves_ns(2 * waves) - waves_ns(waves)) / waves);
    }
}

__global__ void note_sm(unsigned *sms) {
    __nanosleep(2000 + blockIdx.x / 8 * 977 % 3000);
    sms[blockIdx.x] = this_sm();
}

// The blocks of a cluster share a GPC. Each SM is labelled with the lowest SM of its GPC.
static void gpcs() {
    if (!gpu.clusterLaunch) return;
    Numbers lowest(gpu.multiProcessorCount);
    for (size_t sm = 0; sm < lowest.size(); sm++) lowest[sm] = sm;
    for (unsigned cluster : {8, 6, 4, 3}) {
        Buffer<unsigned> sms(cluster * 1024);
        cudaLaunchAttribute attribute = {};
        attribute.id = cudaLaunchAttributeClusterDimension;
        attribute.val.clusterDim = {cluster, 1, 1};
        const cudaLaunchConfig_t config = {dim3(sms.count), dim3(1), 0, nullptr, &attribute, 1};
        CHECK(cudaLaunchKernelEx(&config, note_sm, sms.data));
        const std::vector<unsigned> sm_of = sms.read();
        for (size_t block = 0; block < sm_of.size(); block++) {
            const double one = lowest[sm_of[block]], other = lowest[sm_of[block - block % cluster]];
            std::replace(lowest.begin(), lowest.end(), std::max(one, other), std::min(one, other));
        }
    }
    report("launch.gpc_of_sm", lowest);
}

int main(int argc, char **argv) {
    return run_experiments(argc, argv,
                           {{"empty", empty_kernel},
                            {"rate", block_rate},
                            {"placement", placement},
                            {"gaps", gaps},
                            {"turnover", turnover},
                            {"gpcs", gpcs}});
}
