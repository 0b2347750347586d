// Tells whether a warp is going round a loop that gets nowhere.
#pragma once

#include "path/access.h"

enum { POLLING_SITES = 16 };

// One warp's latest accesses to global memory, at most one for each site. Zeros are a new warp.
typedef struct Polling {
    uint32_t count;
    struct {
        uint32_t site, digest;
    } accesses[POLLING_SITES];
} Polling;

// True if the warp has made this very access before, and no site has changed its addresses since.
bool polling_repeats(Polling *polling, uint32_t site, const Access *access);
