// Turns allocated IR into ops and steps. An instruction may have either without the other: a
// hoisted one only takes time, and one that the machine does not need is only executed.
#include "exec/program.h"

#include <stdlib.h>

#include "base/bits.h"
#include "exec/banks.h"
#include "exec/dependence.h"
#include "exec/warp/actions.h"
#include "ir/addresses.h"
#include "ir/operations/group_product.h"

// An op before its arrays have stopped growing.
typedef struct Draft {
    Op op;
    uint32_t first_step;
    const IrBlock *target;
    const IrBlocks *targets;
} Draft;

typedef struct Builder {
    IrContext *context;
    const IrKernel *kernel;
    Program *program;
    VEC(Entry) entries;
    SimdLevel simd;
    Banks banks;
    VEC(Draft) drafts;
    VEC(Step) steps;
    VEC(uint32_t) step_guards;
    VEC(Op) preambles[LEVEL_VARYING];
    uint32_t first_step;  // Of the next op.
} Builder;

static const struct {
    StepKind step;
    Action *action;
} kinds[IR_KIND_COUNT] = {
    [IR_ACTIVE_MASK] = {STEP_COMPUTE, action_active_mask},
    [IR_WARP_ID] = {STEP_COMPUTE, action_warp_id},
    [IR_CLOCK] = {STEP_CONTROL, action_clock},
    [IR_LOAD] = {STEP_MEMORY, NULL},
    [IR_STORE] = {STEP_MEMORY, NULL},
    [IR_ATOMIC] = {STEP_MEMORY, NULL},
    [IR_PREFETCH] = {STEP_MEMORY, NULL},
    [IR_COPY] = {STEP_ASYNC_COPY, NULL},
    [IR_BULK_COPY] = {STEP_BULK_COPY, action_bulk_copy},
    [IR_TENSOR_COPY] = {STEP_BULK_COPY, action_tensor_copy},
    [IR_PRODUCT] = {STEP_PRODUCT, action_product},
    [IR_PRODUCT_COMMIT] = {STEP_PRODUCT_COMMIT, action_nothing},
    [IR_PRODUCT_WAIT] = {STEP_PRODUCT_WAIT, action_nothing},
    [IR_SET_REGISTERS] = {STEP_BARRIER, action_set_registers},
    [IR_CLUSTER_ARRIVE] = {STEP_BARRIER, action_cluster_arrive},
    [IR_CLUSTER_WAIT] = {STEP_BARRIER, action_cluster_wait},
    [IR_TEXTURE] = {STEP_MEMORY, action_texture},
    [IR_IMAGE] = {STEP_COMPUTE, action_image},
    [IR_COPY_COMMIT] = {STEP_ASYNC_COMMIT, action_nothing},
    [IR_COPY_WAIT] = {STEP_ASYNC_WAIT, action_nothing},
    [IR_MBARRIER_INIT] = {STEP_MEMORY, action_mbarrier_init},
    [IR_MBARRIER_UPDATE] = {STEP_MEMORY, action_mbarrier_update},
    [IR_MBARRIER_TEST] = {STEP_TOKEN_WAIT, action_mbarrier_test},
    [IR_FENCE] = {STEP_FENCE, action_fence},
    [IR_SLEEP] = {STEP_CONTROL, action_sleep},
    [IR_BARRIER] = {STEP_BARRIER, action_barrier},
    [IR_BARRIER_RESULT] = {STEP_COMPUTE, action_barrier_result},
    [IR_WARP_SYNC] = {STEP_COMPUTE, action_collective},
    [IR_ANY_ABSENT] = {STEP_COMPUTE, action_any_absent},
    [IR_CONVERGE_START] = {STEP_COMPUTE, action_converge_start},
    [IR_CONVERGE] = {STEP_CONTROL, action_converge},
    [IR_CONVERGE_LEAVE] = {STEP_COMPUTE, action_converge_leave},
    [IR_CONVERGE_SAVE] = {STEP_COMPUTE, action_converge_save},
    [IR_CONVERGE_RESTORE] = {STEP_COMPUTE, action_converge_restore},
    [IR_GO_TO] = {STEP_CONTROL, action_go_to},
    [IR_BRANCH] = {STEP_CONTROL, action_branch},
    [IR_SWITCH] = {STEP_CONTROL, action_switch},
    [IR_JUMP] = {STEP_CONTROL, action_jump},
    [IR_EXIT] = {STEP_CONTROL, action_exit},
    [IR_TRAP] = {STEP_CONTROL, action_trap},
    [IR_CALL] = {STEP_CONTROL, action_call},
    [IR_RESUME] = {STEP_COMPUTE, action_resume},
    [IR_ENTER] = {STEP_COMPUTE, action_enter},
    [IR_RETURN] = {STEP_CONTROL, action_return},
    [IR_SERVICE] = {STEP_CONTROL, action_service},
};

static const bool needs_block_extras[IR_KIND_COUNT] = {
    [IR_BULK_COPY] = true,       [IR_TENSOR_COPY] = true,    [IR_PRODUCT] = true,
    [IR_SET_REGISTERS] = true,   [IR_CLUSTER_ARRIVE] = true, [IR_CLUSTER_WAIT] = true,
    [IR_MBARRIER_UPDATE] = true, [IR_MBARRIER_TEST] = true,
};

// Memory ops get theirs later.
static Action *action_of(const IrInstruction *instruction) {
    if (instruction->kind == IR_WARP_SYNC && instruction->mode) return action_exclusive_sync;
    if (instruction->kind != IR_COMPUTE) return kinds[instruction->kind].action;
    return instruction->member_mask || instruction->whole_warp ? action_collective : NULL;
}

static StepKind step_kind_of(const IrInstruction *instruction) {
    if (instruction->hoisted || instruction->memory.space == IR_CALL_PARAMETER) return STEP_COMPUTE;
    if (instruction->kind == IR_MBARRIER_UPDATE && instruction->mode & MBARRIER_AFTER_COPIES)
        return STEP_TOKEN_ARRIVE;
    // Where lanes may stop to wait, a run must end for the counts to be exact.
    if (instruction->stall && (instruction->kind == IR_WARP_SYNC || instruction->member_mask))
        return STEP_CONTROL;
    return kinds[instruction->kind].step;
}

static unsigned argument_of(const IrInstruction *instruction) {
    const uint32_t mode = instruction->mode;
    switch (instruction->kind) {
        case IR_FENCE:
        case IR_COPY_WAIT:
        case IR_PRODUCT_WAIT: return mode;
        case IR_PRODUCT:
            return (product_tiles(mode) - 1) | (mode & PRODUCT_A_IN_REGISTERS ? 0 : STEP_READS_A) |
                   (mode & PRODUCT_SPARSE ? STEP_IS_SPARSE : 0) |
                   (mode & PRODUCT_ENDS_GROUP ? STEP_ENDS_GROUP : 0);
        default: return instruction->memory.order;
    }
}

static void add_step(Builder *builder, const IrInstruction *instruction) {
    Step step = {.cost = instruction->cost,
                 .kind = (uint8_t)step_kind_of(instruction),
                 .argument = (uint8_t)argument_of(instruction),
                 .read_count = instruction->timed_reads,
                 .write_count = instruction->timed_writes,
                 .stall = instruction->stall,
                 .stays_in_sm = instruction->memory.space == IR_SHARED ||
                                instruction->memory.space == IR_CONSTANT,
                 .constant = instruction->constant,
                 .pacing = instruction->pacing,
                 .site = instruction->site,
                 .registers = instruction->scoreboard};
    if (step.kind == STEP_COMPUTE && step.cost.issues == 0 && step.write_count == 0) return;
    const bool has_own =
        instruction->guard && !instruction->hoisted && instruction->kind != IR_NOTE;
    ir_push(builder->context, &builder->steps, step);
    ir_push(builder->context, &builder->step_guards,
            has_own ? (uint32_t)builder->drafts.count + 1 : 0);
}

static const Operand *operands_of(Builder *builder, IrValue *const *first, unsigned first_count,
                                  IrValue *const *second, unsigned second_count) {
    Operand *operands = ir_keep(builder->context, Operand, first_count + second_count);
    for (unsigned i = 0; i < first_count + second_count; i++)
        operands[i] =
            banks_operand(&builder->banks, i < first_count ? first[i] : second[i - first_count]);
    return operands;
}

static const uint32_t *widths_of(Builder *builder, const IrInstruction *instruction) {
    const unsigned results = instruction->destination_count,
                   count = results + instruction->source_count;
    uint32_t *widths = ir_keep(builder->context, uint32_t, count);
    for (unsigned i = 0; i < count; i++)
        widths[i] =
            (i < results ? instruction->destinations[i] : instruction->sources[i - results])->width;
    return widths;
}

// Computing every lane saves blending.
static LaneMask spare_lanes_of(const IrInstruction *instruction) {
    const bool is_spare = ir_is_pure(instruction) && ir_is_cheap(instruction) &&
                          instruction->destination_count == 1 &&
                          instruction->destinations[0]->transient;
    return is_spare ? ALL_LANES : 0;
}

static Operand uniform_of(Builder *builder, const IrInstruction *access) {
    IrValue zero = {.kind = IR_IMMEDIATE, .width = IR_64};
    return banks_operand(&builder->banks, access->uniform ? access->uniform : &zero);
}

static OpHandler *handler_of(Builder *builder, const IrInstruction *instruction) {
    if (instruction->kind != IR_COMPUTE) return NULL;
    OpHandler *handler = op_handler(builder->simd, ir_operation_of(instruction));
    if (!handler)
        ir_unsupported(builder->context, "'%s' is not supported in this form",
                       opcode_name(instruction->opcode));
    return handler;
}

static Op op_of(Builder *builder, const IrInstruction *instruction) {
    Op op = {
        .compute = handler_of(builder, instruction),
        .action = action_of(instruction),
        .operands = operands_of(builder, instruction->destinations, instruction->destination_count,
                                instruction->sources, instruction->source_count),
        .mode = instruction->mode,
        .guard =
            instruction->guard ? banks_operand(&builder->banks, instruction->guard) : (Operand){0},
        .flip = instruction->negated ? ALL_LANES : 0,
        .spare_lanes = spare_lanes_of(instruction),
        .guarded = instruction->guard != NULL,
        .ends_run = step_kind_of(instruction) != STEP_COMPUTE,
        .destination_count = instruction->destination_count,
        .source_count = instruction->source_count,
        .offset = instruction->offset,
        .memory = instruction->memory,
        .site = instruction->site,
        .kind = (uint8_t)instruction->kind,
        .has_member_mask = instruction->member_mask || instruction->kind == IR_WARP_SYNC,
        .message = instruction->message};
    for (unsigned i = 0; i < (unsigned)op.destination_count + op.source_count; i++)
        op.touched |= register_bit(op.operands[i]);
    op.touched |= register_bit(op.guard);
    if (op_is_access(&op)) {
        op.uniform = uniform_of(builder, instruction);
        if (!memory_op_bind(&op, instruction->is_indirect, builder->simd))
            ir_unsupported(builder->context, "the atomic is not supported on this type");
    }
    if (op.compute) op.gang_compute = op_gang_handler(builder->simd, ir_operation_of(instruction));
    op.may_branch_together = op.kind == IR_BRANCH || op.kind == IR_JUMP || op.kind == IR_EXIT;
    op.is_plain = !op.action && !op.guarded;
    op.guarded_ops = !op.action || op_is_access(&op);
    if (op.kind == IR_BARRIER) barrier_bind(&op, instruction);
    // These three hand the registers on to other code.
    if (op.kind == IR_CALL || op.kind == IR_RETURN || op.kind == IR_EXIT) op.touched = UINT64_MAX;
    if (op.kind == IR_GO_TO) op.addresses = instruction->addresses;
    if (op.action == action_collective) op.list = widths_of(builder, instruction);
    if (op.kind == IR_CALL) {
        op.list_count = (uint32_t)instruction->saved.count;
        op.saved = operands_of(builder, instruction->saved.items, op.list_count, NULL, 0);
        op.offset = builder->banks.function->local_bytes;
    }
    return op;
}

static Draft *add_draft(Builder *builder, Op op) {
    ir_push(builder->context, &builder->drafts,
            (Draft){.op = op, .first_step = builder->first_step});
    builder->first_step = (uint32_t)builder->steps.count;
    return &vec_last(&builder->drafts);
}

static void add_hoisted(Builder *builder, const IrInstruction *instruction) {
    if (instruction->kind == IR_LOAD) {
        banks_add_load(&builder->banks, instruction);
    } else if (ir_is_move(instruction)) {
        banks_operand(&builder->banks, instruction->destinations[0]);
    } else {
        const Op op = op_of(builder, instruction);
        ir_push(builder->context, &builder->preambles[instruction->destinations[0]->level], op);
    }
}

static uint32_t barriers_reached(const IrInstruction *barrier) {
    const IrValue *index = barrier->sources[0];
    return ir_is_immediate(index) && index->bits < NAMED_BARRIERS ? (uint32_t)index->bits + 1
                                                                  : NAMED_BARRIERS;
}

static bool has_effects(const IrInstruction *instruction) {
    for (unsigned i = 0; i < instruction->source_count; i++)
        if (instruction->sources[i]->kind == IR_SPECIAL &&
            instruction->sources[i]->bits == SPECIAL_SM_ID)
            return true;
    return instruction->kind == IR_CLOCK || instruction->kind == IR_WARP_ID ||
           (instruction->kind == IR_SERVICE && instruction->mode != SERVICE_ASSERT);
}

// NULL if warps do not execute it.
static Draft *add_instruction(Builder *builder, IrInstruction *instruction) {
    Program *program = builder->program;
    if (instruction->kind == IR_BARRIER)
        program->barrier_count = max_u32(program->barrier_count, barriers_reached(instruction));
    program->counts_votes |= instruction->kind == IR_BARRIER_RESULT;
    program->signals_next |= instruction->kind == IR_FENCE && instruction->mode & FENCE_SIGNAL_NEXT;
    program->needs_block_extras |= needs_block_extras[instruction->kind];
    program->copies_past_l1 |=
        kinds[instruction->kind].step == STEP_BULK_COPY ||
        (instruction->kind == IR_COPY && instruction->memory.policy.bypass_l1);
    program->uses_cluster_barrier |= instruction->kind == IR_CLUSTER_ARRIVE;
    program->draws_lots |= instruction->kind == IR_ATOMIC && instruction->destination_count &&
                           instruction->memory.space != IR_SHARED;
    program->has_effects |= has_effects(instruction);
    program->uses_heap |=
        instruction->kind == IR_SERVICE &&
        (instruction->mode == SERVICE_MALLOC || instruction->mode == SERVICE_ALIGNED_MALLOC);
    if (!instruction->untimed) add_step(builder, instruction);
    if (instruction->hoisted) add_hoisted(builder, instruction);
    if (instruction->hoisted || instruction->kind == IR_NOTE) return NULL;
    return add_draft(builder, op_of(builder, instruction));
}

// Machine code says itself where lanes meet.
static bool is_join(const IrFunction *function, const IrBlock *block) {
    if (function->is_machine_code) return false;
    size_t ways_in = 0;
    VEC_FOR_EACH (from, &block->predecessors) ways_in += (*from)->index < block->index;
    return ways_in > 1;
}

// Lanes that fall into a join look there for others, by a jump that the machine does not make.
static void add_ending(Builder *builder, IrFunction *function, const IrBlock *block) {
    if (block->last && block->last->kind == IR_JUMP) return;
    const bool adjacent = block->next && block->next->index == block->index + 1;
    const bool has_ops = builder->drafts.count > block->mark;
    if (block->next &&
        (!adjacent || (is_join(function, block->next) && block->targets.count == 0))) {
        IrInstruction *jump = ir_instruction(function, IR_JUMP, 0, 0);
        jump->cost = (Cost){PIPE_BRANCH, !adjacent, !adjacent, 0};
        jump->site = block->jump_site       ? block->jump_site
                     : builder->steps.count ? vec_last(&builder->steps).site
                                            : 0;
        add_instruction(builder, jump)->target = block->next;
    } else if (!has_ops || (builder->first_step < builder->steps.count &&
                            vec_last(&builder->drafts).op.ends_run)) {
        // Steps are found through ops, so these need one.
        add_draft(builder, (Op){.action = action_nothing, .kind = IR_NOTE});
    }
}

// A block's mark is its first op.
static void add_block(Builder *builder, IrFunction *function, IrBlock *block) {
    block->mark = (uint32_t)builder->drafts.count;
    builder->first_step = (uint32_t)builder->steps.count;
    if (block->last && block->last->kind == IR_BRANCH &&
        block->targets.items[0]->index == block->index + 1) {
        IrBlock *fallen_into = block->targets.items[0];
        block->targets.items[0] = block->next;
        block->next = fallen_into;
        block->last->negated = !block->last->negated;
    }
    FOR_EACH_INSTRUCTION (instruction, block) {
        Draft *draft = add_instruction(builder, instruction);
        if (instruction->kind == IR_BRANCH) draft->target = block->targets.items[0];
        if (instruction->kind == IR_JUMP) draft->target = block->next;
        if (instruction->kind == IR_SWITCH || instruction->kind == IR_GO_TO)
            draft->targets = &block->targets;
    }
    add_ending(builder, function, block);
    builder->drafts.items[block->mark].op.impatience = block->impatience;
    builder->program->may_poll |= block->impatience > 1;
}

static void link_targets(Builder *builder, const Draft *draft, Op *ops, Op *op) {
    if (draft->target) op->target = ops + draft->target->mark;
    if (!draft->targets) return;
    uint32_t *list = ir_keep(builder->context, uint32_t, draft->targets->count);
    for (size_t i = 0; i < draft->targets->count; i++) list[i] = draft->targets->items[i]->mark;
    op->list = list;
    op->list_count = (uint32_t)draft->targets->count;
}

// Works backwards, since a run that starts at one op is that op and the run from the next.
static Op *finish_ops(Builder *builder) {
    const Step *steps = ir_keep_list(builder->context, &builder->steps);
    Op *ops = ir_keep(builder->context, Op, builder->drafts.count);
    const Step *step = steps + builder->steps.count, *last_step = NULL;
    uint32_t issues = 0;
    uint64_t touched = 0;
    for (size_t i = builder->drafts.count; i-- > 0;) {
        const Draft *draft = &builder->drafts.items[i];
        Op *op = &ops[i];
        *op = draft->op;
        op->number = (uint32_t)i;
        op->first_step = steps + draft->first_step;
        while (step > op->first_step) {
            if ((--step)->kind != STEP_COMPUTE) last_step = step;
            issues = step->cost.issues + (step == last_step ? 0 : issues);
        }
        op->touched = touched = op->touched | (op->ends_run ? 0 : touched);
        op->run_issues = issues;
        op->last_step = last_step;
        link_targets(builder, draft, ops, op);
    }
    return ops;
}

// Most steps of machine code have no op of their own. Any with the same guard can count for them.
static void lend_guards(Builder *builder) {
    if (builder->kernel->guard_keys.count == 0) return;
    const uint32_t *keys = builder->kernel->guard_keys.items;
    uint32_t last_key = 0;
    VEC_FOR_EACH (key, &builder->kernel->guard_keys) last_key = max_u32(last_key, *key);
    uint32_t *lenders = ir_new(builder->context, uint32_t, last_key + 1);
    for (size_t i = builder->drafts.count; i-- > 0;) {
        const Op *op = &builder->drafts.items[i].op;
        if (op->guarded && op->kind != IR_BRANCH && keys[op->site])
            lenders[keys[op->site]] = (uint32_t)i + 1;
    }
    for (size_t i = 0; i < builder->steps.count; i++)
        if (!builder->step_guards.items[i])
            builder->step_guards.items[i] = lenders[keys[builder->steps.items[i].site]];
}

int entries_compare(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    return (a->function > b->function) - (a->function < b->function);
}

static void finish_entries(Builder *builder) {
    Entry *entries = ir_keep_list(builder->context, &builder->entries);
    qsort(entries, builder->entries.count, sizeof *entries, entries_compare);
    builder->program->entries = entries;
    builder->program->entry_count = (uint32_t)builder->entries.count;
}

static void build(void *argument) {
    Builder *builder = argument;
    Program *program = builder->program;
    static _Atomic uint64_t built;
    program->id = ++built;
    program->is_steered = dependence_find(builder->kernel);
    banks_start(&builder->banks, builder->kernel);
    VEC_FOR_EACH (item, &builder->kernel->functions) {
        IrFunction *function = *item;
        builder->banks.function = function;
        if (!function->is_kernel)
            ir_push(builder->context, &builder->entries,
                    (Entry){function->index, (uint32_t)builder->drafts.count});
        VEC_FOR_EACH (block, &function->blocks) add_block(builder, function, *block);
    }
    finish_entries(builder);
    lend_guards(builder);
    program->step_guards = ir_keep_list(builder->context, &builder->step_guards);
    Op *ops = finish_ops(builder);
    program->ops = ops;
    program->op_count = (uint32_t)builder->drafts.count;
    program->step_count = (uint32_t)builder->steps.count;
    for (Op *op = ops; op < ops + program->op_count; op++)
        if (op_is_access(op) && op->guarded && op->ends_run) memory_op_share_guard(ops, op);
    program_find_footprints(program, ops);
    for (unsigned level = 0; level < LEVEL_VARYING; level++)
        program->preambles[level] =
            (Preamble){ir_keep_list(builder->context, &builder->banks.inputs[level]),
                       ir_keep_list(builder->context, &builder->preambles[level]),
                       (uint32_t)builder->banks.inputs[level].count,
                       (uint32_t)builder->preambles[level].count};
}

Program *program_build(IrContext *context, const IrKernel *kernel, SimdLevel simd) {
    const IrFunction *root = kernel->functions.items[0];
    Program *program = ir_keep(context, Program, 1);
    Builder builder = {.context = context,
                       .kernel = kernel,
                       .program = program,
                       .simd = simd,
                       .banks = {.context = context, .program = program}};
    *program = (Program){
        .stack_bytes = kernel->stack_bytes,
        .unbounded_stack = kernel->unbounded,
        .is_machine_code = root->is_machine_code,
        .shared_start = root->is_machine_code && root->arch < FIRST_ARCH_WITH_SHARED_PREFIX
                            ? 0
                            : FIRST_SHARED_ADDRESS,
        .simd = simd,
        .tables = kernel->tables,
        .table_bytes = kernel->table_bytes,
        .finish_oldest_load = load_actions(simd)->finish_oldest_load,
        .digest_addresses = load_actions(simd)->digest_addresses};
    const bool built = ir_try(context, build, &builder);
    banks_free(&builder.banks);
    if (!built) longjmp(*context->escape, 1);
    return program;
}
