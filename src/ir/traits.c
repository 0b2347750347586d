#include "ir/traits.h"

#include "ir/operations/group_product.h"
#include "ir/operations/matrix.h"

enum { DEPENDENT_CYCLES = 4 };

typedef struct Deed {
    MixKind kind;
    uint32_t amount;
} Deed;

static MixKind tensor_kind(OpType factors) {
    switch (factors) {
        case TYPE_F16: return MIX_TENSOR_F16;
        case TYPE_BF16: return MIX_TENSOR_BF16;
        case TYPE_TF32: return MIX_TENSOR_TF32;
        case TYPE_F64: return MIX_TENSOR_F64;
        default: return type_is_float(factors) ? MIX_TENSOR_F8 : MIX_TENSOR_INTEGER;
    }
}

static Deed warp_product(uint32_t mode) {
    const MatrixShape shape = matrix_shape(mode);
    return (Deed){tensor_kind(matrix_type(mode, 'A')),
                  2U * shape.m * shape.n * shape.k * matrix_products(mode)};
}

// One warp's part of it.
static Deed group_product(uint32_t mode) {
    const OpType factors = mode_type(mode, 1);
    const unsigned depth =
        PRODUCT_LINE_BYTES * 8 / type_bits(factors) * (mode & PRODUCT_SPARSE ? 2 : 1);
    return (Deed){tensor_kind(factors), 2 * PRODUCT_ROWS / GROUP_WARPS * product_tiles(mode) *
                                            PRODUCT_TILE_COLUMNS * depth};
}

// `single` is the kind that it would be in single precision.
static Deed arithmetic(MixKind single, OpType type) {
    const MixKind first = type == TYPE_F32 ? MIX_FADD : type == TYPE_F64 ? MIX_DADD : MIX_HADD;
    return (Deed){first + (single - MIX_FADD), 1};
}

// Machine code widens a half by adding, and starts a division by converting the divisor, rounded
// up.
static Deed conversion(uint32_t mode, bool is_machine_code) {
    if (mode == MODE_OF(TYPE_F32, TYPE_F16, TYPE_NONE)) return (Deed){MIX_HADD, 1};
    const TypeSet types = 1U << mode_type(mode, 0) | 1U << mode_type(mode, 1);
    if (types == (IS(F32) | IS(F64))) return (Deed){MIX_WIDENING, 1};
    const bool divides = is_machine_code && mode_type(mode, 0) == TYPE_F32 &&
                         !type_is_float(mode_type(mode, 1)) &&
                         (mode & MODE_ROUNDINGS) == MODE_ROUNDING(ROUND_UP);
    return divides ? (Deed){MIX_DIVISION, 1} : (Deed){0};
}

static Deed deed_of(const IrFunction *function, const IrInstruction *instruction) {
    const uint32_t mode = instruction->mode;
    const OpType type = mode_type(mode, 0);
    switch (instruction->kind) {
        case IR_PRODUCT: return group_product(mode);
        case IR_BARRIER: return (Deed){MIX_BARRIER, 1};
        case IR_BRANCH:
        case IR_SWITCH:
        case IR_GO_TO:
        case IR_JUMP: return (Deed){MIX_BRANCH, 1};
        default: break;
    }
    switch (instruction->opcode) {
        case OP_FADD:
        case OP_FSUB: return arithmetic(MIX_FADD, type);
        case OP_FMUL:
        case OP_FMUL_SCALED: return arithmetic(MIX_FMUL, type);
        case OP_FMA: return arithmetic(MIX_FFMA, type);
        case OP_MMA: return warp_product(mode);
        case OP_CONVERT: return conversion(mode, function->is_machine_code);
        case OP_DIV:
        case OP_REM:
            return type_is_float(type) || ir_is_immediate(instruction->sources[1])
                       ? (Deed){0}
                       : (Deed){MIX_DIVISION, 1};
        default: return (Deed){0};
    }
}

static bool has_far_result(const IrInstruction *instruction) {
    const IrSpace space = instruction->memory.space;
    return instruction->kind == IR_TEXTURE ||
           (ir_is_access(instruction) &&
            (space == IR_GLOBAL || space == IR_LOCAL || space == IR_GENERIC));
}

// Machine code counts these on scoreboards, and covers the rest with its stalls.
static bool has_slow_result(const IrInstruction *instruction) {
    const Pipe pipe = instruction->cost.pipe;
    if (instruction->kind == IR_COPY) return true;
    if (!instruction->timed_writes || !instruction->cost.issues) return false;
    return instruction->stall || ir_is_access(instruction) || instruction->kind == IR_TEXTURE ||
           (pipe != PIPE_ALU && pipe != PIPE_FMA && pipe != PIPE_IMAD && pipe != PIPE_UNIFORM);
}

static bool waits_for(const IrInstruction *user, const IrInstruction *source) {
    if (source->kind == IR_COPY) return user->kind == IR_COPY_WAIT;
    const uint16_t *written = source->scoreboard + source->timed_reads;
    for (unsigned i = 0; i < user->timed_reads; i++)
        for (unsigned j = 0; j < source->timed_writes; j++)
            if (user->scoreboard[i] == written[j]) return true;
    return false;
}

// As ncu sees it.
static bool uses_its_pipe(const IrInstruction *step) {
    return step->kind != IR_TEXTURE && step->kind != IR_BARRIER && step->kind != IR_CONVERGE_START;
}

// The instructions before the one in hand, within its block.
typedef struct Recent {
    const IrInstruction *last;
    const IrInstruction *leaders[2];  // Of the near and the far results that are on their way.
} Recent;

static void add_step(const IrInstruction *step, Recent *recent, Traits *traits) {
    const Cost cost = step->cost;
    const bool follows = cost.issues && recent->last && waits_for(step, recent->last);
    traits->issues += cost.issues;
    traits->cycles +=
        step->stall ? step->stall
                    : cost.issues + (DEPENDENT_CYCLES - 1U) * ((unsigned)follows + cost.depth);
    if (ir_is_access(step) && !ir_is_fixed_load(step)) {
        traits->bytes = ir_access_bytes(&step->memory);
    } else if (cost.units && uses_its_pipe(step)) {
        if (!traits->units || step->kind == IR_COMPUTE) traits->pipe = cost.pipe;
        if (traits->pipe == cost.pipe) traits->units += cost.units;
    }
    for (size_t i = 0; i < COUNT_OF(recent->leaders); i++)
        if (recent->leaders[i] && waits_for(step, recent->leaders[i])) recent->leaders[i] = NULL;
    const IrInstruction **leader = &recent->leaders[has_far_result(step)];
    if (!*leader && has_slow_result(step)) {
        *leader = step;
        traits->leads++;
    }
    if (cost.issues) recent->last = step;
}

void ir_find_traits(const IrFunction *function, Site *sites) {
    VEC_FOR_EACH (block, &function->blocks) {
        Recent recent = {0};
        FOR_EACH_INSTRUCTION (instruction, *block) {
            Traits *traits = &sites[instruction->site].traits;
            const Deed deed = deed_of(function, instruction);
            if (deed.kind && !traits->kind) traits->kind = deed.kind;
            if (deed.kind == traits->kind)
                traits->amount = deed.amount + (function->is_machine_code ? 0 : traits->amount);
            if (!instruction->untimed) add_step(instruction, &recent, traits);
        }
    }
}
