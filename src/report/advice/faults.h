// The faults that advice looks for: how to tell each, what mending it changes, and what to say.
#pragma once

#include <math.h>
#include <stdio.h>

#include "base/bits.h"
#include "path/l1/coalescer.h"
#include "report/advice/advice.h"
#include "report/advice/facts.h"
#include "report/advice/forecast.h"
#include "report/advice/remedies.h"
#include "report/figure.h"

// What a rule sees of one site or, for its words, of the sites of a line that have the fault.
typedef struct Suspect {
    const Summary *summary;
    const Facts *facts;
    const Forecast *forecast;
    uint32_t site;  // Of a line, the one that loses most.
    const Traits *traits;
    const Charge *charge;
    uint32_t buffer_index;  // Of the one that it touches most,
    const char *buffer;     // and its name, which may be empty.
} Suspect;

#define COUNTED(suspect, NAME) ((double)(suspect)->charge->counts[COUNT_##NAME])
#define TOTAL(suspect, NAME) ((double)(suspect)->summary->total.counts.totals[COUNT_##NAME])
#define MIXED(suspect, NAME) ((double)(suspect)->summary->total.counts.mix.amounts[MIX_##NAME])
#define SAY(...) snprintf(text, EVIDENCE_BYTES, __VA_ARGS__)

// How much a remedy asks of its reader. A larger step may save more, as it takes in smaller ones,
// but those come first unless they save little beside it.
typedef enum Effort {
    EFFORT_EDIT,
    EFFORT_RETUNE,
    EFFORT_REWRITE,
    EFFORT_NEW_PRECISION,
    EFFORT_COUNT
} Effort;

// A table of these ends with a row of zeros.
typedef struct Fault {
    FindingKind kind;
    const char *title;
    // About the share of the kernel's time that the site spends on it, or 0 if it does not have it.
    double (*loss)(const Suspect *site);
    // What the remedy does to a site that has it, to any other, and to the kernel. Any may be NULL.
    void (*mend)(const Suspect *site, Usage *usage);
    void (*mend_others)(const Suspect *site, Usage *usage);
    void (*reshape)(const Suspect *line, Scenario *scenario);
    void (*evidence)(const Suspect *line, char text[EVIDENCE_BYTES]);
    Remedy remedy;
    Remedy (*choose_remedy)(const Suspect *line);  // If set, it takes the place of `remedy`.
    Effort effort;
    bool is_of_launch;  // Its line is only the costliest.
    bool is_waste;      // The counts show it plainly, so it is told even if little would be saved.
} Fault;

extern const Fault access_faults[], contention_faults[], reuse_faults[], arithmetic_faults[],
    launch_faults[];

// Another site of the same kernel.
static inline Suspect suspect_beside(const Suspect *other, uint32_t site) {
    const Summary *summary = other->summary;
    Suspect suspect = *other;
    suspect.site = site;
    suspect.traits = &summary->kernel->sites[site].traits;
    suspect.charge = &summary->sites[site];
    suspect.buffer_index = summary->site_buffers[site];
    suspect.buffer =
        suspect.buffer_index ? summary->kernel->buffers.items[suspect.buffer_index].name : "";
    return suspect;
}

static inline const Gpu *suspect_gpu(const Suspect *suspect) {
    return profile_gpu(suspect->summary->profile);
}

static inline double suspect_requests(const Suspect *suspect) {
    return (double)counts_l1_requests(suspect->charge->counts);
}

static inline double suspect_sectors(const Suspect *suspect) {
    return (double)counts_l1_sectors(suspect->charge->counts);
}

// For a fault of the whole kernel, which its costliest line then stands for.
static inline double whole_loss(const Suspect *site, bool has_fault) {
    return has_fault ? site->charge->cost : 0;
}

// launch_faults.c: whether the grid leaves SMs without a block.
bool has_idle_sms(const Summary *summary);
// How many times more warps the GPU has room for than the longest launch has.
double room_for_warps(const Summary *summary);
