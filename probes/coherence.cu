// What fills L1, what goes past it, what it is tagged by, and what it does not hear of.
#include <cuda.h>
#include <dlfcn.h>

#include "script.cuh"

static void policy() {
    Buffer<> memory(2 * LINE);
    memory.clear();
    const char *line = memory.data, *other = line + LINE;
    const Script warm = Script().step(LOAD, other).step(LOAD_L2, other).step(LOAD_STRONG, other);
    const auto hits = [&](const char *name, std::initializer_list<Op> before, Op last,
                          unsigned offset = 0) {
        Script script = warm;
        for (Op op : before) script.step(op, line);
        report({"l1.hits.%s", name}, !misses_l1(script.time(last, line + offset)));
    };
    hits("same_sector", {LOAD}, LOAD, SECTOR - 4);
    hits("in_next_kernel", {}, LOAD);
    hits("other_sector", {LOAD}, LOAD, SECTOR);
    hits("after_store", {STORE}, LOAD);
    hits("after_update", {LOAD, STORE}, LOAD);
    hits("after_atomic", {LOAD, ATOMIC}, LOAD);
    hits("after_cg", {LOAD_L2}, LOAD);
    hits("cg", {LOAD}, LOAD_L2);
    hits("gpu_scope", {LOAD}, LOAD_STRONG);
}

enum Result { SAW_STORE, READER_CYCLES, RESULTS };

// Block 0 caches a word. Block 1, on another SM, stores to it and to the next line, with no fence
// until block 0 has seen that in L2. After the fence, block 0 times a load of its old copy.
__global__ void pass_message(char *word, char *ready, char *fenced, unsigned zero,
                             unsigned *results) {
    constexpr unsigned POLLS = 2000;
    const auto comes = [](char *flag) {
        for (unsigned poll = 0; poll < POLLS; poll++)
            if (touch<LOAD_STRONG>(flag)) return true;
        return false;
    };
    if (blockIdx.x == 0) {
        await(touch<LOAD>(word));
        touch<REDUCE>(ready, 2);
        results[SAW_STORE] = comes(word + LINE);
        touch<REDUCE>(ready + 4, 2);
        comes(fenced);
        results[READER_CYCLES] = time_access<LOAD>((uint64_t)word + zero);
    } else if (comes(ready)) {
        touch<STORE>(word, 2);
        touch<STORE>(word + LINE, 2);
        while (!comes(ready + 4)) {
        }
        __threadfence();
        touch<REDUCE>(fenced, 2);
    }
}

static void other_sm() {
    Buffer<> memory(4 * LINE);
    Buffer<unsigned> results(RESULTS);
    for (int run = 0; run < 2; run++) {
        memory.clear();
        pass_message<<<2, 1>>>(memory.data, memory.data + 2 * LINE, memory.data + 3 * LINE, 0,
                               results.data);
    }
    const Numbers values = results.numbers();
    report("l1.writes_through", values[SAW_STORE]);
    report("l1.hits.after_remote_store", values[READER_CYCLES] < l1_threshold());
}

// The driver's library is opened by name, so that building needs only the runtime's.
#define DRIVER(function, ...)                                                        \
    do {                                                                             \
        const auto entry = (decltype(&function))dlsym(driver, #function);            \
        if (!entry || entry(__VA_ARGS__) != CUDA_SUCCESS) fail(#function, "failed"); \
    } while (0)

// Two virtual addresses of the same physical memory, which lasts as long as the program.
static Lines map_twice() {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) fail("libcuda.so.1", dlerror());
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, (int)setting("device", 0)};
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t bytes = 0;
    CUmemGenericAllocationHandle memory = 0;
    CUdeviceptr base = 0;
    DRIVER(cuMemGetAllocationGranularity, &bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    DRIVER(cuMemCreate, &memory, bytes, &properties, 0);
    DRIVER(cuMemAddressReserve, &base, 2 * bytes, 0, 0, 0);
    DRIVER(cuMemMap, base, bytes, 0, memory, 0);
    DRIVER(cuMemMap, base + bytes, bytes, 0, memory, 0);
    DRIVER(cuMemSetAccess, base, 2 * bytes, &access, 1);
    return lines_at((char *)base, 2, bytes);
}

static void aliases() {
    const Lines names = map_twice();
    const Script first = Script().step(LOAD, names[1] + LINE).step(LOAD, names[0]);
    flush_l2();
    const Numbers cycles = Script(first)
                               .time(LOAD, names[1])
                               .time(LOAD, names[1] + 4 * LINE)
                               .time(LOAD_L2, names[1])
                               .play(0);
    report("alias.hits_l1", cycles[0] < l1_threshold());
    report("alias.hits_l2", cycles[0] < (cycles[1] + cycles[2]) / 2);
    report("alias.both_stay_in_l1",
           !misses_l1(Script(first).step(LOAD, names[1]).time(LOAD, names[0])));
}

int main(int argc, char **argv) {
    return run_experiments(argc, argv,
                           {{"policy", policy}, {"other_sm", other_sm}, {"aliases", aliases}});
}
