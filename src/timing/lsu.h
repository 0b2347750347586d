// What the two files of the load/store unit share.
#pragma once

#include "timing/sm.h"

// One instruction, while its accesses are being issued.
typedef struct Issue {
    Sm *sm;
    Warp *warp;
    const Step *step;
    const Access *access;
    uint64_t *counts;
    uint64_t arrival, start;
    uint64_t leaves;  // When its requests are ready to, once one has been made.
    Load load;        // Its `ready` is of the parts whose time is known already.
    bool missed;      // It waits for a read that has been answered.
} Issue;

// Returns the cycle of the last wavefront.
static inline uint64_t lsu_take_l1(Issue *issue, Ticks service) {
    issue->start = port_take(&issue->sm->l1_port, issue->arrival, service);
    return max_u64(issue->start + 1, port_free_cycle(&issue->sm->l1_port)) - 1;
}

Event lsu_event(EventKind kind, const Issue *issue, uint64_t start, uint64_t done);
// For global and local memory.
void lsu_through_l1(Issue *issue);
