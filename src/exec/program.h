// A kernel as warps execute it, and as timing sees it.
//
// Operands lie in five banks. Four are numbered by IrLevel: one for the launch, one for each warp
// index of a block, one for each resident block, and each warp's own registers. The fifth is a
// host thread's, for transient values.
#pragma once

#include "exec/memory/memory.h"
#include "exec/ops/op.h"
#include "ir/ir.h"
#include "timing/workload.h"

enum { NAMED_BARRIERS = 16, CONVERGENCE_BARRIERS = 16, VECTOR_ALIGNMENT = 64 };
enum { BANK_TRANSIENT = LEVEL_COUNT, BANK_COUNT };

struct Desk;
typedef struct ExecWarp ExecWarp;
typedef struct Op Op;

// False if it has set the warp's next op itself, which ends the run. `lanes` may be none,
// unless the op has `guarded_ops`.
typedef bool Action(ExecWarp *warp, const Op *op, LaneMask lanes);

// A memory op for warps that each have some lanes, in a launch with no clock. False on a fault.
typedef bool GangAction(const Op *op, const Gang *gang);

// What is worth prefetching, as prefetch.c numbers it.
typedef uint64_t Footprint;

// The operands of an op are its IR instruction's destinations and then its sources.
//
// What every op needs comes first, and then what a run that starts here does.
struct Op {
    OpHandler *compute;
    union {
        GangHandler *gang_compute;  // Or NULL.
        GangAction *gang_access;
    };
    Action *action;  // NULL if `compute` is all that there is to do.
    const Operand *operands;
    uint32_t mode;
    LaneMask spare_lanes;  // Idle ones that it may as well write.
    Operand guard;
    LaneMask flip;  // Of the guard.
    bool is_plain;  // It has neither an action nor a guard.
    bool guarded, ends_run;
    bool may_branch_together;  // It is a branch, a jump or a guarded exit.
    uint8_t kind;              // IrKind.
    uint8_t guarded_ops;  // From this one on, that have nothing to do if no lane passes its guard.
    uint32_t number;      // Its place among the program's.

    const Step *first_step;
    uint64_t touched;  // The register_bit of each register that the run uses.
    Footprint leg;
    Footprint results;  // Of a load just before, which are yet to be written.
    uint32_t run_issues;
    uint32_t impatience;  // If a loop starts here.
    const Op *target;

    uint64_t deferred;  // The register_bit of each result that `gang_access` leaves for later.

    // Of a memory op. A global one adds the first lane of `uniform` to its addresses.
    Operand address, uniform;
    int64_t offset;
    uint64_t written;  // The register_bit of each destination.
    Access access;     // But for its lanes and where they are.
    bool moves_word;   // One for each lane.
    bool adds_word;    // It is the commonest atomic.
    uint16_t destination_count, source_count;
    uint32_t site;
    IrMemory memory;
    AtomicOp *global_atomic, *shared_atomic;

    const Step *last_step;  // Of the run.
    bool has_member_mask;
    uint32_t list_count;
    union {
        const uint32_t *list;  // A switch's targets, or the widths of a collective's operands.
        const Operand *saved;  // By a call.
    };
    union {
        const Error *message;
        const uint64_t *addresses;  // Of those targets.
    };
};

static inline bool op_is_access(const Op *op) { return op->kind >= IR_LOAD && op->kind <= IR_COPY; }

// A value that is in a shared bank before any op has run.
typedef struct Input {
    Operand operand;
    IrValueKind kind;  // IR_REGISTER for a load from `space`, at `bits`.
    IrWidth width;
    uint8_t space, bytes;
    bool is_signed;
    uint64_t bits;
    const uint32_t *lanes;
} Input;

// What fills a shared bank.
typedef struct Preamble {
    const Input *inputs;
    const Op *ops;
    uint32_t input_count, op_count;
} Preamble;

// Where a function that a kernel may call starts.
typedef struct Entry {
    uint32_t function;  // Its index in the module.
    uint32_t op;
} Entry;

typedef struct Program {
    const char *title;  // The kernel's name, for messages.
    uint64_t id;        // No other in the process has it.
    const Op *ops;
    uint32_t op_count, step_count;
    const uint32_t *step_guards;  // For each step, 1 + the number of an op with its guard, or 0.
    Preamble preambles[LEVEL_VARYING];
    uint32_t bank_bytes[BANK_COUNT];
    uint32_t register_part_bytes, block_part_bytes;  // For a bit of a Footprint.
    // In a warp's bank, the 64-bit registers come first, then the 32-bit ones, then predicates.
    uint32_t words_offset, predicates_offset;
    uint32_t scoreboard_count;
    const Entry *entries;  // In order of function.
    uint32_t entry_count;
    uint32_t stack_bytes;
    uint32_t barrier_count;  // It uses none from this index on.
    uint32_t shared_start;   // The address of the first of the kernel's own bytes.
    bool unbounded_stack, uses_heap, counts_votes, is_machine_code;
    bool may_poll, signals_next;
    bool is_steered;  // Its paths or addresses may depend on more than its parameters.
    bool
        draws_lots;  // It uses the result of a global atomic, which depends on the order of blocks.
    bool has_effects;  // As kernel_has_effects says.
    bool copies_past_l1, uses_cluster_barrier, needs_block_extras;
    const char *tables;
    uint32_t table_bytes;
    const Allocation *constants;
    void (*finish_oldest_load)(struct Desk *desk);
    uint64_t (*digest_addresses)(const Access *access);  // A hash of a scattered one's.
    SimdLevel simd;
} Program;

// It lives in the context's lasting arena.
Program *program_build(IrContext *context, const IrKernel *kernel, SimdLevel simd);
// For qsort and bsearch.
int entries_compare(const void *left, const void *right);

// prefetch.c: sets each op's footprints.
void program_find_footprints(Program *program, Op *ops);

static inline uint64_t register_bit(Operand operand) {
    return operand.bank == LEVEL_VARYING
               ? 1ULL << (operand.offset / (WARP_LANES * sizeof(uint32_t)) % 64)
               : 0;
}
