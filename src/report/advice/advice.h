// What to fix in a kernel: few findings, ranked by cost, each with its line, evidence and remedy.
#pragma once

#include "report/summary.h"

// The second name is the finding's key, for scripts and pages.
#define FINDING_KINDS(X)                    \
    X(UNCOALESCED, uncoalesced)             \
    X(MISALIGNED, misaligned)               \
    X(BANK_CONFLICTS, bank_conflicts)       \
    X(PARTIAL_WRITES, partial_writes)       \
    X(SET_CONFLICTS, set_conflicts)         \
    X(CAMPING, camping)                     \
    X(TLB_THRASHING, tlb_thrashing)         \
    X(CONTENDED_ATOMICS, contended_atomics) \
    X(FEW_LOADS, few_loads)                 \
    X(LOCAL_MEMORY, local_memory)           \
    X(INHERITED_WRITES, inherited_writes)   \
    X(REREADS, rereads)                     \
    X(REWRITES, rewrites)                   \
    X(SHARED_REREADS, shared_rereads)       \
    X(NARROW_ACCESSES, narrow_accesses)     \
    X(DOUBLES, doubles)                     \
    X(DIVERGENCE, divergence)               \
    X(DIVISION, division)                   \
    X(IDLE_TENSOR_CORES, idle_tensor_cores) \
    X(THIN_THREADS, thin_threads)           \
    X(FEW_BLOCKS, few_blocks)               \
    X(LAST_WAVE, last_wave)                 \
    X(SMALL_BLOCKS, small_blocks)           \
    X(OCCUPANCY, occupancy)                 \
    X(SMALL_LAUNCHES, small_launches)

#define FINDING_ENUMERATOR(NAME, name) FINDING_##NAME,
typedef enum FindingKind { FINDING_KINDS(FINDING_ENUMERATOR) FINDING_KIND_COUNT } FindingKind;

extern const char *const finding_keys[FINDING_KIND_COUNT];

enum { EVIDENCE_BYTES = 600, MOST_FINDINGS = 4 };

typedef struct Finding {
    FindingKind kind;
    const char *title;              // As in "Uncoalesced stores".
    const LineCharge *line;         // The one that loses most, in the Summary.
    uint32_t other_lines;           // With the same fault.
    double cost;                    // The share of the kernel's time that its remedy would save.
    double rank;                    // The same, but less if the remedy is a larger step.
    char evidence[EVIDENCE_BYTES];  // Whole sentences, as is the remedy.
    const char *remedy;
} Finding;

typedef struct Advice {
    Finding findings[MOST_FINDINGS];  // By rank.
    size_t count;
    Phrase verdict;  // If none saves much, what to make of that.
    bool is_fast;    // It is near the roofline.
} Advice;

// False when memory runs out.
bool advice_for(const Summary *summary, Advice *advice);
