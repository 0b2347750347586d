// What the files of this folder share.
//
// A machine instruction becomes operations that take no time, and one note or instruction that has
// its step. The operations ignore its guard, and put their results in new registers. Only writing
// those to the machine's registers is guarded, so each source is read before any result is written.
#pragma once

#include "base/bits.h"
#include "front/sass/lift/lift.h"

// All the machine's registers, of each kind in turn.
enum {
    FIRST_UNIFORM = SASS_RZ + 1,
    FIRST_RETURN_WORD = FIRST_UNIFORM + SASS_URZ + 1,
    FIRST_PREDICATE = FIRST_RETURN_WORD + 2,
    FIRST_UNIFORM_PREDICATE = FIRST_PREDICATE + SASS_PT + 1,
    MACHINE_REGISTERS = FIRST_UNIFORM_PREDICATE + SASS_PT + 1,
};

typedef struct MachineRegister {
    IrValue *value;
    uint32_t version;  // Rises with each write.
    // What a guarded instruction last wrote, which is all that one with the same guard can read.
    IrValue *guarded_value;
    uint32_t guard_key;
    IrInstruction *unread_move;  // That wrote it then, if nothing has read the register since.
} MachineRegister;

typedef struct Lifter {
    IrContext *context;
    const SassSource *source;
    const Flow *flow;
    SassKernel *kernel;
    IrFunction *function;
    IrBlock *block;  // NULL after a jump, until the next instruction.
    MachineRegister registers[MACHINE_REGISTERS];
    uint32_t latest_version;
    IrValue **bank_values[2];           // Of the parameters and the variables, as they are read.
    uint32_t table_starts[SASS_BANKS];  // One more than where each is among the kernel's tables.

    IrValue *members;   // The mask of the collective that is open, or NULL.
    bool has_gathered;  // Whether an instruction in it has waited for them.
    uint8_t reduction;  // The FIELD_COMBINE of the latest barrier.
    struct Quad *quad;  // While whole quads of lanes run, or NULL.
    // The reuse cache: one more than the register that it has for each of the sources A, B and C.
    uint8_t reused[REGISTER_BANKS][3];

    // The instruction in hand.
    const FlowNode *node;
    const uint8_t *fields;
    const SassOperand *operands;
    uint32_t site;
    IrValue *guard;  // NULL if there is none.
    bool negated;
    uint32_t guard_key;    // The same for two guards that are sure to pass the same lanes, or 0.
    IrInstruction *timed;  // That has its step. If it is left NULL, a note does.
    Cost cost;
    uint8_t waits;
    uint16_t constant;  // As in Step.
} Lifter;

typedef void Lifting(Lifter *lifter);

// pacing.c: of the instruction in hand, once it has been lifted.
Pacing pacing_of(Lifter *lifter);

// lift.c
_Noreturn void lift_refuse(Lifter *lifter);
// Appends it to the block.
IrInstruction *emit_unguarded(Lifter *lifter, IrInstruction *instruction);
IrInstruction *emit_guarded(Lifter *lifter, IrInstruction *instruction);
// Guarded, and with the instruction's step. `destination` may be NULL.
IrInstruction *emit_timed(Lifter *lifter, IrKind kind, IrValue *destination,
                          IrValue *const *sources);
// An operation with new registers for its results.
IrInstruction *emit_operation(Lifter *lifter, IrOperation operation, IrValue *const *sources);
IrValue *compute(Lifter *lifter, IrOperation operation, IrValue *const *sources);
#define COMPUTE(opcode, type, ...) compute(lifter, OPERATION(opcode, type), SOURCES(__VA_ARGS__))
// Starts a block that the one in hand falls into.
void continue_in(Lifter *lifter, IrBlock *block);

// registers.c
void start_registers(Lifter *lifter);  // At the start of each block.
void read_guard(Lifter *lifter);
// From here on, only the lanes for which `condition` holds too pass the guard.
void narrow_guard(Lifter *lifter, IrValue *condition);
// Likewise only the first of them, for what a uniform instruction does once for the warp.
void narrow_to_one_lane(Lifter *lifter);
IrValue *guard_value(Lifter *lifter);
IrValue *literal(Lifter *lifter, uint32_t bits);
IrValue *wide_literal(Lifter *lifter, uint64_t bits);
IrValue *truth(Lifter *lifter, bool holds);
static inline bool is_literal(const IrValue *value, uint64_t bits) {
    return ir_is_immediate(value) && value->bits == bits;
}
// These give an operand without its sign. `index` counts words into a pair or a range.
IrValue *read_word(Lifter *lifter, const SassOperand *operand, unsigned index);
IrValue *read_pair(Lifter *lifter, const SassOperand *operand, unsigned index);
IrValue *word_at(Lifter *lifter, SassSlot slot);
// With its sign. One that is absent is true.
IrValue *predicate_at(Lifter *lifter, SassSlot slot);
IrValue *read_register(Lifter *lifter, unsigned number);
void write_register(Lifter *lifter, unsigned number, IrValue *value);
void write_word(Lifter *lifter, const SassOperand *operand, unsigned index, IrValue *value);
// A word or a pair, by its width.
void write_value(Lifter *lifter, const SassOperand *operand, unsigned index, IrValue *value);
void write_result(Lifter *lifter, IrValue *value);
void write_predicate(Lifter *lifter, SassSlot slot, IrValue *value);
static inline bool is_wanted(const Lifter *lifter, SassSlot predicate) {
    return !sass_is_true(&lifter->operands[predicate]);
}
// A word of the result, for a guarded instruction to write itself.
IrValue *result_register(Lifter *lifter, unsigned index);
IrValue *pair_of_words(Lifter *lifter, IrValue *low, IrValue *high);
IrValue *high_word(Lifter *lifter, IrValue *pair);

// constants.c
IrValue *read_constant(Lifter *lifter, unsigned bank, uint32_t offset, unsigned bytes,
                       bool is_signed);
// The space that holds a bank, and what to add to an offset in it.
IrSpace locate_bank(Lifter *lifter, unsigned bank, int64_t *offset);
Lifting lift_special_register;

// integer.c
Lifting lift_iadd3, lift_imad, lift_lea, lift_isetp, lift_iabs, lift_extreme, lift_viadd,
    lift_distance, lift_idp;
// The lesser where predicate P holds, and else the greater.
IrValue *extreme_of(Lifter *lifter, uint32_t mode, IrValue *a, IrValue *b);

// bits.c
IrValue *negation(Lifter *lifter, IrValue *predicate);
IrValue *combination(Lifter *lifter, Combine combine, IrValue *a, IrValue *b);
// Sets PU from the outcome of a comparison and PV from its opposite, each combined with P.
void write_comparison(Lifter *lifter, IrValue *outcome);
IrValue *selection(Lifter *lifter, IrValue *a, IrValue *b);  // By P.
Lifting lift_mov, lift_sel, lift_lop3, lift_plop3, lift_shf, lift_prmt, lift_field, lift_bit_count,
    lift_p2r, lift_r2p, lift_rpcmov;

// float.c
// A pair, of which a literal is the upper word.
IrValue *read_wide(Lifter *lifter, const SassOperand *operand);
// With the operand's sign and absolute value, which leave a NaN's sign as it is.
IrValue *signed_double(Lifter *lifter, const SassOperand *operand, IrValue *value);
// With its sign, its absolute value and its choice of halves.
IrValue *read_float(Lifter *lifter, const SassOperand *operand, OpType type);
IrValue *float_at(Lifter *lifter, SassSlot slot, OpType type);
// From the fields for rounding, flushing and clamping.
uint32_t float_modifiers(const Lifter *lifter);
Lifting lift_add, lift_multiply, lift_fma, lift_float_extreme, lift_fsel, lift_set, lift_setp,
    lift_hsetp2, lift_fchk, lift_mufu;

// convert.c
Lifting lift_f2f, lift_f2i, lift_i2f, lift_frnd, lift_f2fp, lift_f2ip, lift_i2i, lift_i2ip;

// warp.c
// For what works across the running lanes.
IrInstruction *emit_across(Lifter *lifter, IrOperation operation, IrValue *const *sources);
Lifting lift_shfl, lift_vote, lift_match, lift_redux, lift_elect, lift_r2ur, lift_mma, lift_movm;

// memory.c
typedef struct MachineAddress {
    IrSpace space;
    IrValue *base;
    int64_t offset;
} MachineAddress;

// From slots A, U and OFFSET.
MachineAddress address_in(Lifter *lifter, IrSpace space);
// From the opcode.
IrSpace space_of_access(const Lifter *lifter);
// From the fields for order, eviction and prefetching.
IrMemory cache_modifiers(const Lifter *lifter);
// From the field for size.
IrMemory with_size(const Lifter *lifter, IrMemory memory);
// Not yet emitted. The caller fills in its destinations, and the values that follow its address.
IrInstruction *new_machine_access(Lifter *lifter, IrKind kind, IrMemory memory,
                                  MachineAddress address, unsigned destination_count,
                                  unsigned value_count);
IrValue *is_in_space(Lifter *lifter, MachineAddress address, IrSpace space);
Lifting lift_load, lift_store, lift_ldc, lift_ldgsts, lift_ldgdepbar, lift_depbar, lift_cctl,
    lift_qspc, lift_membar, lift_preexit, lift_acqbulk;

// atomic.c
Lifting lift_atomic;

// mbarrier.c
Lifting lift_arrive, lift_arrives, lift_syncs, lift_syncs_set, lift_phasechk, lift_polling_load,
    lift_stas, lift_redas;

// bulk_copy.c
Lifting lift_bulk_copy, lift_tensor_copy;

// warpgroup.c
Lifting lift_gmma, lift_warpgroup_wait, lift_usetmaxreg;

// texture.c
void emit_gradient_routine(Lifter *lifter, unsigned routine);
Lifting lift_tex, lift_tld, lift_tld4, lift_txd, lift_txq;

// surface.c
Lifting lift_suld, lift_sust, lift_sured;

// quad.c
// In place of an instruction's own lifting, while there is a `quad`.
void lift_in_quad(Lifter *lifter, Lifting *lift);
Lifting lift_save_active, lift_quad_mov;

// control.c
// For what a warp does as a whole or not at all: skips what follows unless some lane passes the
// guard. Gives the block to continue in afterwards, or NULL.
IrBlock *skip_if_none(Lifter *lifter);
// An instruction with no operands, in that way.
void emit_for_warp(Lifter *lifter, IrKind kind, uint32_t mode);
Lifting lift_bra, lift_go_to, lift_call, lift_exit, lift_bpt, lift_lepc, lift_convergence,
    lift_bmov, lift_warpsync, lift_endcollective, lift_nanosleep, lift_bar, lift_b2r, lift_ucgabar;
