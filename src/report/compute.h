// The compute half of a report: how a launch used the SMs, in a few labelled sentences.
#pragma once

#include "profile/rates.h"
#include "report/phrase.h"

typedef struct Gauge {
    const char *title;
    double share;
} Gauge;

enum { MOST_GAUGES = 24 };

// The greatest first. None is 0.
typedef struct Gauges {
    Gauge items[MOST_GAUGES];
    size_t count;
} Gauges;

void gauges_add(Gauges *gauges, const char *title, double share);
// As in "FMA 25%, ALU 5%": at most `most` of them, and none under half a percent.
Phrase gauges_note(const Gauges *gauges, size_t most);

// These two are shares of the cycles for which an SM is active, and of all of them.
Gauges pipe_gauges(const Rates *rates);
Gauges memory_gauges(const Rates *rates);

// Of a launch, a site or a line: the cycles that warps waited there to issue, whatever the reason.
uint64_t counts_stalled(const uint64_t *counts);
// The same by reason, as shares of `whole`.
Gauges stall_gauges(const uint64_t *counts, double whole);

#define COMPUTE_NOTES(X)                \
    X(SPEED_OF_LIGHT, "Speed of Light") \
    X(ROOFLINE, "Roofline")             \
    X(ARITHMETIC, "Arithmetic")         \
    X(PIPES, "Pipes")                   \
    X(OCCUPANCY, "Occupancy")           \
    X(DIVERGENCE, "Divergence")         \
    X(STALLS, "Stalls")

#define COMPUTE_NOTE_ENUMERATOR(NAME, title) NOTE_##NAME,
typedef enum ComputeNote { COMPUTE_NOTES(COMPUTE_NOTE_ENUMERATOR) COMPUTE_NOTE_COUNT } ComputeNote;
extern const char *const compute_titles[COMPUTE_NOTE_COUNT];

// A stand-in's warps are not those of the library's kernel.
static inline bool compute_note_applies(const ProfileKernel *kernel, ComputeNote note) {
    return kernel->code.kind != RAN_STAND_IN || note < NOTE_PIPES;
}

// Empty if there is nothing to say. The launch may be a sum of launches.
Phrase compute_note(const Profile *profile, const ProfileLaunch *launch, ComputeNote note);
