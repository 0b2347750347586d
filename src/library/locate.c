// Where an address lives.
#include <inttypes.h>

#include "library/simulator.h"

static WsLocation location_of(const WsSimulator *simulator, uint64_t address, uint64_t physical) {
    const AddressMap *map = &simulator->map;
    const Gpu *gpu = simulator->gpu;
    const L2Place l2 = address_l2(map, physical);
    const DramPlace dram = address_dram(map, physical);
    const uint32_t slice = l2.home * map->partition_slices + l2.slice;
    return (WsLocation){.physical = physical,
                        .l1_set = address_l1_set(map, address),
                        .slice = slice,
                        .l2_set = l2.set,
                        .controller = slice / (gpu->l2.slices / gpu->dram.controllers),
                        .channel = dram.channel,
                        .bank = dram.bank,
                        .row = address_dram_row(map, dram)};
}

bool ws_locate(WsSimulator *simulator, uint64_t address, WsLocation *location, WsError *error) {
    Error cause;
    uint64_t physical = 0;
    if (!recorder_map(&simulator->recorder, address, 1, &cause)) return library_fail(&cause, error);
    engine_physical(simulator->engine, address, &physical);
    *location = location_of(simulator, address, physical);
    return true;
}

bool ws_locate_physical(const WsSimulator *simulator, uint64_t physical, WsLocation *location,
                        WsError *error) {
    if (physical < simulator->gpu->dram.bytes) {
        *location = location_of(simulator, physical, physical);
        return true;
    }
    Error cause;
    error_format(&cause, ERROR_INPUT, "0x%" PRIx64 " is past the end of the %s's memory", physical,
                 simulator->gpu->chip.name);
    return library_fail(&cause, error);
}
