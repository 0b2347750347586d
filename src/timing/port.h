// A resource that serves one request at a time, in the order asked.
#pragma once

#include <math.h>

#include "base/bits.h"
#include "profile/counts.h"

// Rates need fractions of a cycle. Everything else is in whole cycles.
typedef uint64_t Ticks;
enum { TICKS_PER_CYCLE = 1024 };
#define NEVER UINT64_MAX

static inline Ticks ticks_of(double cycles) { return (Ticks)llround(cycles * TICKS_PER_CYCLE); }

typedef struct Port {
    Ticks free, busy;
} Port;

static inline uint64_t port_free_cycle(const Port *port) { return port->free / TICKS_PER_CYCLE; }

// Returns the cycle at which service starts.
static inline uint64_t port_take_at(Port *port, Ticks arrival, Ticks service) {
    const Ticks start = max_u64(port->free, arrival);
    port->free = start + service;
    port->busy += service;
    return start / TICKS_PER_CYCLE;
}

static inline uint64_t port_take(Port *port, uint64_t cycle, Ticks service) {
    return port_take_at(port, cycle * TICKS_PER_CYCLE, service);
}

// Holds the port up without counting that as work.
static inline void port_stall(Port *port, uint64_t until) {
    port->free = max_u64(port->free, until * TICKS_PER_CYCLE);
}

// Moves one unit's busy time into a launch's counts.
static inline void station_collect(StationLoad *station, Ticks *busy) {
    const uint64_t cycles = *busy / TICKS_PER_CYCLE;
    station->busy_cycles += cycles;
    station->busiest_cycles = max_u64(station->busiest_cycles, cycles);
    *busy = 0;
}
