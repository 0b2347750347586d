// What moved between two runs, as text or Markdown, and the gate that fails on a regression.
#pragma once

#include "report/diff/compare.h"

enum { GATE_LAUNCHES = MOST_METRICS };

typedef struct Gate {
    size_t metric;  // Or GATE_LAUNCHES, for their number.
    double percent;
    bool on_fall;  // Else on a rise.
} Gate;

typedef struct Breach {
    const Gate *gate;
    const char *kernel;  // NULL for all kernels together.
    double old, new;
    const LaunchReading *launch;  // The worst of the new run, if the kernel has several.
    size_t launches;              // Like it, that passed the limit.
} Breach;

typedef VEC(Breach) Breaches;

// Tests launch against launch, by kernel and shape. If a kernel or a shape came or went, it tests
// the sum over all too. It is an error if a side lacks the metric or comes from a run that failed,
// or if the new one leaves launches out, as the gate could then pass by mistake.
bool gate_check(const Comparison *comparison, const Gate *gate, Breaches *breaches, Error *error);

typedef struct DiffLayout {
    MetricList list;
    bool only_changes;
    bool markdown, html;  // The second wins.
    size_t gate_count;
    bool gates_launches;  // Their number has a limit.
    Breaches breaches;
} DiffLayout;

// False when memory runs out.
bool diff_print(const Comparison *comparison, const DiffLayout *layout, FILE *stream);
