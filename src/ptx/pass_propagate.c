// A stable value is the same wherever it is in scope, so a copy of one can give way to it.
#include <stdalign.h>

#include "ptx/passes.h"

enum { MOST_FOLDED_SOURCES = 4, LONGEST_COALESCED_GAP = 64 };

// The machine needs an instruction to read these, so the move stays.
static bool is_read_by_move(const IrValue *value) {
    return value->kind == IR_LANE_TABLE ||
           (value->kind == IR_SPECIAL && value->level != LEVEL_LAUNCH);
}

static IrValue *original_of(IrValue *value) {
    const IrInstruction *origin = ir_origin(value);
    if (!ir_is_move(origin)) return value;
    IrValue *source = origin->sources[0];
    return source->stable && !is_read_by_move(source) ? source : value;
}

static void replace(IrInstruction *old, IrInstruction *instruction) {
    instruction->site = old->site;
    instruction->guard = old->guard;
    instruction->negated = old->negated;
    instruction->overwrites = old->overwrites;
    instruction->destinations[0]->definition = instruction;
    ir_insert(old->block, old, instruction);
    ir_remove(old);
}

static void fold_constant(IrFunction *function, IrInstruction *instruction) {
    if (!ir_is_pure(instruction) || ir_is_move(instruction) ||
        instruction->destination_count != 1 || instruction->source_count > MOST_FOLDED_SOURCES)
        return;
    for (unsigned i = 0; i < instruction->source_count; i++)
        if (!ir_is_immediate(instruction->sources[i])) return;
    alignas(64) uint64_t bank[1 + MOST_FOLDED_SOURCES][WARP_LANES] = {0};
    Operand operands[1 + MOST_FOLDED_SOURCES];
    for (unsigned i = 0; i <= instruction->source_count; i++) {
        operands[i] = i * sizeof bank[0];
        if (i > 0) bank[i][0] = instruction->sources[i - 1]->bits;
    }
    instruction->handler(operands, (char *const[]){(char *)bank}, 1, instruction->mode);
    IrValue *result = instruction->destinations[0];
    replace(instruction, ir_move(function, result, ir_immediate(function, result->width, bank[0][0])));
}

static bool has_address(const IrInstruction *instruction) {
    return instruction->kind >= IR_LOAD && instruction->kind <= IR_COPY;
}

static void add_offset(IrInstruction *access, const IrValue *constant) {
    const uint64_t sum = (uint64_t)access->offset + constant->bits;
    access->offset = constant->width == IR_64 ? (int64_t)sum : (int32_t)sum;
}

static void fold_offset(IrFunction *function, IrInstruction *access) {
    IrValue **base = &access->sources[0];
    for (const IrInstruction *sum; (sum = ir_origin(*base));) {
        if (!ir_is(sum, "add.s64") && !ir_is(sum, "add.u64") && !ir_is(sum, "add.s32") &&
            !ir_is(sum, "add.u32"))
            return;
        const unsigned constant = ir_is_immediate(sum->sources[1]);
        if (sum->source_count != 2 || !ir_is_immediate(sum->sources[constant]) ||
            !sum->sources[!constant]->stable)
            return;
        add_offset(access, sum->sources[constant]);
        *base = sum->sources[!constant];
    }
    if (!ir_is_immediate(*base) || (*base)->bits == 0) return;
    add_offset(access, *base);
    *base = ir_immediate(function, (*base)->width, 0);
}

static bool mentions(IrInstruction *instruction, const IrValue *value) {
    for (unsigned i = 0; i < ir_input_count(instruction); i++)
        if (*ir_input(instruction, i) == value) return true;
    return ir_writes(instruction, value);
}

// "t = a + b; x = t" becomes "x = a + b".
static void coalesce(IrInstruction *move) {
    IrValue *to = move->destinations[0], *from = move->sources[0];
    IrInstruction *origin = ir_origin(from);
    if (move->guard || !origin || from->uses != 1 || origin->block != move->block ||
        origin->kind != IR_COMPUTE || origin->destination_count != 1)
        return;
    IrInstruction *at = move->previous;
    for (int gap = 0; at != origin; at = at->previous, gap++)
        if (!at || gap == LONGEST_COALESCED_GAP || mentions(at, to)) return;
    origin->destinations[0] = to;
    if (to->definition == move) to->definition = origin;
    ir_remove(move);
}

// Outside loops, the lanes that skip a value's only definition can read nothing meaningful.
static void mark_overwrites(IrFunction *function) {
    VEC_FOR_EACH(block, &function->blocks) {
        if (ir_in_loop(*block)) continue;
        FOR_EACH_INSTRUCTION(instruction, *block) {
            bool only = true;
            for (unsigned i = 0; i < instruction->destination_count; i++)
                only &= instruction->destinations[i]->definitions == 1;
            instruction->overwrites |= only;
        }
    }
}

void pass_propagate(IrFunction *function) {
    ir_analyze(function);
    mark_overwrites(function);
    VEC_FOR_EACH(block, &function->blocks) {
        FOR_EACH_INSTRUCTION(instruction, *block) {
            for (unsigned i = 0; i < ir_input_count(instruction); i++)
                *ir_input(instruction, i) = original_of(*ir_input(instruction, i));
            if (has_address(instruction)) fold_offset(function, instruction);
            fold_constant(function, instruction);
        }
    }
    pass_remove_dead_code(function);
    VEC_FOR_EACH(block, &function->blocks) {
        FOR_EACH_INSTRUCTION(instruction, *block) {
            if (ir_is_move(instruction)) coalesce(instruction);
        }
    }
}
