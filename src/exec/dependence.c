#include "exec/dependence.h"

// A register's mark. Machine code uses one for many things, so a block that has just set it knows
// better than the rest.
enum { MAY_VARY = 1, IS_FIXED_HERE = 2 };

static bool varies(const IrValue *value) {
    if (!value) return false;
    if (value->kind == IR_BANK_VALUE) return value->bank_place.space != IR_KERNEL_PARAMETER;
    if (value->kind == IR_SPECIAL)
        return value->bits == SPECIAL_GRID_ID || value->bits == SPECIAL_SM_ID;
    return value->kind == IR_REGISTER && value->mark == MAY_VARY;
}

static bool any_varies(const IrInstruction *instruction, unsigned sources) {
    for (unsigned i = 0; i < sources; i++)
        if (varies(instruction->sources[i])) return true;
    return varies(instruction->guard) || varies(instruction->uniform);
}

// How often a warp tests an mbarrier varies, but changes nothing of what it does after.
static bool gives_varying(const IrInstruction *instruction) {
    switch (instruction->kind) {
        case IR_LOAD:
            if (instruction->memory.space == IR_KERNEL_PARAMETER ||
                instruction->memory.space == IR_TABLE)
                break;
            return true;
        case IR_ATOMIC:
        case IR_CLOCK:
        case IR_WARP_ID:
        case IR_PRODUCT:
        case IR_TEXTURE:
        case IR_IMAGE:
        case IR_BARRIER_RESULT:
        case IR_SERVICE: return true;
        default: break;
    }
    return any_varies(instruction, instruction->source_count);
}

static bool is_steered(const IrInstruction *instruction) {
    enum { BARRIER_INDEX_AND_THREADS = 2 };
    switch (instruction->kind) {
        case IR_COMPUTE: return false;
        case IR_PRODUCT: return varies(instruction->guard);
        case IR_BARRIER: return any_varies(instruction, BARRIER_INDEX_AND_THREADS);
        case IR_STORE:
        case IR_ATOMIC:
            return any_varies(instruction, 1) ||
                   (instruction->memory.has_policy &&
                    varies(instruction->sources[instruction->source_count - 1]));
        case IR_TEXTURE:  // A handle may come to name another object.
        case IR_IMAGE: return true;
        default: return any_varies(instruction, instruction->source_count);
    }
}

// These two return whether any register is newly known to vary.
static bool mark_results(const IrInstruction *instruction) {
    const bool is_varying = gives_varying(instruction);
    bool has_spread = false;
    for (unsigned i = 0; i < instruction->destination_count; i++) {
        uint32_t *mark = &instruction->destinations[i]->mark;
        has_spread |= is_varying && !(*mark & MAY_VARY);
        if (is_varying)
            *mark = MAY_VARY;
        else if (!instruction->guard)
            *mark |= IS_FIXED_HERE;
    }
    return has_spread;
}

static bool spread_marks(const IrFunction *function, bool *steered) {
    bool has_spread = false;
    VEC_FOR_EACH (block, &function->blocks) {
        FOR_EACH_INSTRUCTION (instruction, *block) {
            *steered |= is_steered(instruction);
            instruction->is_indirect = ir_is_access(instruction) && varies(instruction->sources[0]);
            has_spread |= mark_results(instruction);
        }
        FOR_EACH_INSTRUCTION (instruction, *block)
            for (unsigned i = 0; i < instruction->destination_count; i++)
                instruction->destinations[i]->mark &= MAY_VARY;
    }
    return has_spread;
}

// Values can be chained backwards through a loop without limit, so it gives up on long chains.
bool dependence_find(const IrKernel *kernel) {
    enum { MOST_ROUNDS = 16 };
    bool steered = false;
    VEC_FOR_EACH (function, &kernel->functions) {
        VEC_FOR_EACH (value, &(*function)->registers) (*value)->mark = 0;
        unsigned rounds = 0;
        while (rounds < MOST_ROUNDS && spread_marks(*function, &steered)) rounds++;
        steered |= rounds == MOST_ROUNDS;
    }
    return steered;
}
