// A GPU's description. One that is accepted must survive being written, and map any address.
#include "fuzz.h"
#include "gpu/address.h"
#include "gpu/occupancy.h"

enum { ADDRESSES = 8 };

static char *describe(const Gpu *gpu) {
    Sink sink;
    gpu_write(gpu, sink_open(&sink));
    return sink_close(&sink);
}

static void write_and_read(const Gpu *gpu) {
    Error error;
    char *text = describe(gpu);
    Gpu *again = gpu_parse(text, "written", NULL, 0, &error);
    require(again, error.message);
    gpu_free(again);
    free(text);
}

static void map_addresses(const Gpu *gpu) {
    AddressMap map;
    address_map_init(&map, gpu);
    uint64_t random = 0;
    for (unsigned i = 0; i < ADDRESSES; i++) {
        const uint64_t address = random_next(&random) % gpu->dram.bytes;
        const L2Place place = address_l2(&map, address);
        const DramPlace dram = address_dram(&map, address);
        require(address_l1_set(&map, address) < gpu->l1.sets, "the L1 set exists");
        require(place.slice < map.partition_slices, "the slice exists");
        require(place.set < gpu->l2.sets, "the L2 set exists");
        require(dram.channel < gpu->dram.channels && dram.bank < gpu->dram.banks,
                "the bank exists");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error error = {0};
    char *text = text_of(data, size);
    Gpu *gpu = gpu_parse(text, "input", NULL, 0, &error);
    if (explained(gpu, &error)) {
        write_and_read(gpu);
        map_addresses(gpu);
        gpu_occupancy(gpu,
                      (BlockNeeds){.threads = 256, .thread_registers = 32, .carveout_percent = -1});
        gpu_free(gpu);
    }
    free(text);
    return 0;
}
