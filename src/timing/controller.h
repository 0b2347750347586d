// A memory controller: its write backlog, and the channels and banks behind it.
//
// A request books a bank, an activation and the data bus as it arrives, each in its own queue, and
// is done when the last of them is. So a busy bank holds up nothing else, as in a controller that
// reorders, and a request's completion is known at once.
#pragma once

#include "path/dram.h"
#include "timing/model.h"

typedef struct Bank {
    DramRows rows;
    uint64_t opens;     // When the latest row does.
    uint64_t openings;  // In this launch.
} Bank;

typedef struct Channel {
    Port bus, activations;
    Ticks held_writes;      // What the batch that it is gathering will take.
    uint64_t next_refresh;  // After its latest request.
    bool has_read;          // Since the last batch.
} Channel;

typedef struct Controller {
    const Model *model;
    uint32_t number;
    Port writes;
    uint64_t sectors, sectors_at_prefetch;
    Channel *channels;
    Bank *banks;
} Controller;

bool controller_init(Controller *controller, const Model *model, uint32_t number);
void controller_free(Controller *controller);

// Reads sectors of the line at `physical` on behalf of `cause`. Returns when the data is at L2.
uint64_t controller_read(Controller *controller, const Request *cause, uint64_t *counts,
                         uint64_t physical, unsigned sectors, uint64_t cycle);
// Queues a write-back. Returns when the backlog had room for it, which is usually at once.
uint64_t controller_write(Controller *controller, const Request *cause, uint64_t *counts,
                          const WriteBack *write_back, uint64_t cycle);

// Asks the host for all of the banks, unless DRAM has been idle since the last call.
void controller_prefetch(Controller *controller);
void controller_collect(Controller *controller, LaunchCounts *counts);
