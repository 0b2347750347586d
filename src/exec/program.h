// A kernel as warps execute it, and as timing sees it.
//
// Operands lie in four banks, numbered by IrLevel: one for the launch, one for each warp index of a
// block, one for each resident block, and each warp's own registers.
#pragma once

#include "exec/memory.h"
#include "ptx/compile.h"
#include "timing/workload.h"

typedef struct ExecWarp ExecWarp;
typedef struct Op Op;

// False if it has set the warp's next op itself, which ends the run. `lanes` may be none.
typedef bool Action(ExecWarp *warp, const Op *op, LaneMask lanes);

// The operands of an op are its IR instruction's destinations and then its sources.
struct Op {
    OpHandler *compute;
    Action *action;  // NULL if `compute` is all that there is to do.
    const Operand *operands;
    uint32_t mode;
    Operand guard;
    LaneMask flip;  // Of the guard.
    bool guarded, ends_run;
    uint8_t destination_count, source_count;
    int64_t offset;
    const Op *target;

    // Of the run that starts here.
    const Step *first_step;
    uint32_t run_issues;
    uint32_t impatience;  // If a loop starts here.
    uint64_t touched;     // The register_bit of each register that it uses.
    const Step *last_step;

    IrMemory memory;
    uint32_t site;
    uint8_t kind;  // IrKind.
    bool has_member_mask;
    uint32_t list_count;
    // A switch's targets, the operands that a call saves, or the widths of a collective's operands.
    const uint32_t *list;
    const Error *message;
};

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

typedef struct Program {
    const char *title;  // The kernel's name, for messages.
    const Op *ops;
    uint32_t op_count;
    Preamble preambles[LEVEL_VARYING];
    uint32_t bank_bytes[LEVEL_COUNT];
    // In a warp's bank, the 64-bit registers come first, then the 32-bit ones, then predicates.
    uint32_t words_offset, predicates_offset;
    uint32_t scoreboard_count;
    const uint32_t *entries;  // The first op of each of the module's functions, or 0.
    uint32_t entry_count;
    uint32_t stack_bytes;
    bool unbounded_stack, uses_heap, uses_barriers;
    const Allocation *constants;
} Program;

// It lives in the context's lasting arena.
Program *program_build(PtxContext *context, const PtxKernel *kernel, SimdLevel simd,
                       size_t function_count);

static inline uint32_t operand_offset(Operand operand) {
    return operand & ((1U << OPERAND_OFFSET_BITS) - 1);
}

static inline uint64_t register_bit(Operand operand) {
    return operand >> OPERAND_OFFSET_BITS == LEVEL_VARYING
               ? 1ULL << (operand_offset(operand) / (WARP_LANES * sizeof(uint32_t)) % 64)
               : 0;
}
