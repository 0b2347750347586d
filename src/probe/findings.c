#include "probe/findings.h"

#include <math.h>

#include "base/bits.h"
#include "base/warp.h"

typedef struct Finding {
    const char *key;
    double value;
} Finding;

bool findings_add(Measurements *measurements) {
    const Measurements *m = measurements;
    const double ghz = measured(m, "clock.mhz") / 1000;
    const double store = measured(m, "fence.none.store_cycles");
    const double pin_gbps =
        measured(m, "device.bus_bits") / 8 * 2 * measured(m, "device.memory_mhz") / 1000;
    const Finding findings[] = {
        {"sm.issues_per_scheduler",
         1 / (measured(m, "pipe.fma.sm_cycles") * round(measured(m, "sm.schedulers")))},
        {"port.load_bytes_per_cycle", LINE_BYTES / measured(m, "port.load_line_cycles")},
        {"port.store_bytes_per_cycle", LINE_BYTES / measured(m, "port.store_line_cycles")},
        {"port.requests_per_cycle", 1 / measured(m, "port.prefetch_word_cycles")},
        {"port.store_gbps", LINE_BYTES / measured(m, "port.store_line_cycles") * ghz},
        {"l1.latency_ns", measured(m, "l1.latency") / ghz},
        {"l2.latency_ns", measured(m, "l2.latency") / ghz},
        {"dram.latency_ns", measured(m, "dram.latency") / ghz},
        {"dram.pin_gbps", pin_gbps},
        {"dram.read_percent", 100 * measured(m, "dram.read_gbps") / pin_gbps},
        {"rows.same_row_ns", measured(m, "rows.same_row_cycles") / ghz},
        {"refresh.stall_ns", measured(m, "refresh.stall_cycles") / ghz},
        {"sweeps.byte_over_whole", measured(m, "sweeps.byte_per_sector.dram_write_bytes") /
                                       measured(m, "sweeps.all_bytes.dram_write_bytes")},
        {"fence.cta.ns", (measured(m, "fence.cta.store_cycles") - store) / ghz},
        {"fence.gl.ns", (measured(m, "fence.gl.store_cycles") - store) / ghz},
        {"fence.sys.ns", (measured(m, "fence.sys.store_cycles") - store) / ghz},
    };
    for (size_t i = 0; i < COUNT_OF(findings); i++)
        if (isfinite(findings[i].value) &&
            !measurements_put(measurements, findings[i].key, &findings[i].value, 1))
            return false;
    return true;
}
