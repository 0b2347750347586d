#include "front/sass/compile.h"

#include "exec/ops/op.h"
#include "front/sass/lift/lift.h"
#include "front/sass/waiting_calls.h"
#include "ir/passes/passes.h"
#include "ir/ptxas_like/costs.h"
#include "ir/traits.h"

// How many of the instructions before a block, or before the end, are of each kind.
typedef struct Tally {
    uint32_t yields, calls;
} Tally;

static Tally *tally_blocks(const IrFunction *function, const Flow *flow) {
    Tally *before = ir_new(function->context, Tally, function->blocks.count + 1);
    const bool *is_waiting_call = sass_find_waiting_calls(function->context, flow);
    VEC_FOR_EACH (block, &function->blocks) {
        Tally *tally = &before[(*block)->index + 1];
        *tally = tally[-1];
        FOR_EACH_INSTRUCTION (instruction, *block) {
            const SassOpcode opcode = flow->nodes.items[instruction->site]->instruction.opcode;
            tally->yields +=
                opcode == SASS_YIELD || opcode == SASS_NANOSLEEP || opcode == SASS_PHASECHK;
            tally->yields += is_waiting_call[instruction->site];
            tally->calls += opcode == SASS_CALL;
        }
    }
    return before;
}

// Whether the block is a loop by itself, and reads the same address each time round.
static bool rereads(const IrBlock *block, const IrInstruction *load) {
    enum { LONGEST_SPIN = 8 };  // In machine instructions.
    if (block->targets.count != 1 || block->targets.items[0] != block ||
        block->last->site - block->first->site >= LONGEST_SPIN)
        return false;
    FOR_EACH_INSTRUCTION (instruction, block)
        if (ir_writes(instruction, load->sources[0])) return false;
    return true;
}

// Machine code does not say which loads of shared memory are volatile. But the compiler puts YIELD
// or a sleep in each loop that may wait for another lane. `depths` is how many such loops start at
// each block, less those that ended just before.
static void mark_shared_polls(IrFunction *function, const int32_t *depths) {
    int32_t depth = 0;
    VEC_FOR_EACH (block, &function->blocks) {
        depth += depths[(*block)->index];
        FOR_EACH_INSTRUCTION (load, *block)
            if (load->kind == IR_LOAD && load->memory.space == IR_SHARED)
                load->memory.strong |= depth > 0 || rereads(*block, load);
    }
}

// A loop is the code from a branch's target back up to the branch. A call in it may hide a poll.
static void find_loops(IrFunction *function, const Flow *flow) {
    const Tally *before = tally_blocks(function, flow);
    int32_t *depths = ir_new(function->context, int32_t, function->blocks.count + 1);
    VEC_FOR_EACH (item, &function->blocks) {
        IrBlock *latch = *item;
        for (size_t i = 0; i < ir_successor_count(latch); i++) {
            IrBlock *header = *ir_successor(latch, i);
            if (header->index > latch->index) continue;
            header->impatience = max_u32(header->impatience, ORDINARY_LOOP);
            if (latch->last && latch->last->kind == IR_GO_TO) continue;
            const Tally first = before[header->index], last = before[latch->index + 1];
            const bool yields = last.yields > first.yields;
            if (yields && last.calls > first.calls) header->impatience = WAITING_LOOP;
            header->is_header = header->impatience == ORDINARY_LOOP;
            header->loop_size = latch->index + 1 - header->index;
            depths[header->index] += yields;
            depths[latch->index + 1] -= yields;
        }
    }
    mark_shared_polls(function, depths);
}

// Nearly every access names the driver's policy, which asks for nothing.
static void drop_usual_policies(IrFunction *function) {
    VEC_FOR_EACH (block, &function->blocks) {
        FOR_EACH_INSTRUCTION (access, *block) {
            if (!access->memory.has_policy) continue;
            const IrValue *policy = access->sources[access->source_count - 1];
            if (!ir_is_immediate(policy) || policy->bits >> 32 != SASS_USUAL_POLICY) continue;
            access->memory.has_policy = false;
            access->source_count--;
        }
    }
}

// A cubin does not say if a kernel's own subroutines recurse, or if it uses alloca. But otherwise
// it need only set the stack pointer and lower it once.
static void bound_stack(IrKernel *kernel, const Flow *flow) {
    enum { STACK_POINTER = 1, PROLOGUE_WRITES = 2 };
    uint64_t frames = 0, writes = 0;
    VEC_FOR_EACH (node, &flow->nodes) {
        const SassOperand *operands = (*node)->instruction.operands, *step = &operands[SLOT_B];
        if (operands[SLOT_D].kind != SASS_REGISTER || operands[SLOT_D].number != STACK_POINTER)
            continue;
        const bool lowers = step->kind == SASS_IMMEDIATE && (int32_t)step->value < 0;
        frames += lowers ? -(uint32_t)step->value : 0;
        kernel->unbounded |= ++writes > (lowers ? PROLOGUE_WRITES : 1);
    }
    if (kernel->unbounded)
        kernel->stack_bytes = (uint32_t)min_u64(max_u64(kernel->stack_bytes, frames), GIB);
}

// None of these changes a step, so none changes a count or a time.
static void run_passes(IrFunction *function) {
    HoistBudget budget = hoist_budget(0, 0);
    RUN_PASS(pass_split_webs, function);
    RUN_PASS(pass_propagate, function);
    RUN_PASS(drop_usual_policies, function);
    RUN_PASS(pass_join_pairs, function);
    RUN_PASS(pass_propagate, function);
    RUN_PASS(pass_hoist_invariants, function, &budget);
    RUN_PASS(pass_find_spin_loops, function);
    RUN_PASS(pass_fold_addresses, function);
    RUN_PASS(pass_shorten_lives, function);
    RUN_PASS(pass_allocate_registers, function);
}

SassKernel *sass_compile(IrContext *context, const SassSource *source,
                         void (*after_pass)(IrFunction *function, const char *pass)) {
    SassKernel *kernel = ir_new(context, SassKernel, 1);
    IrFunction *function = ir_new(context, IrFunction, 1);
    *kernel =
        (SassKernel){.ir = {.stack_bytes = source->stack_bytes, .unbounded = source->unbounded},
                     .hooks = {ptxas_cost, op_evaluate, after_pass}};
    *function = (IrFunction){.context = context,
                             .hooks = &kernel->hooks,
                             .name = source->sections->name,
                             .arch = source->arch,
                             .is_kernel = true,
                             .is_machine_code = true};
    ir_push(context, &kernel->ir.functions, function);
    const Flow flow = sass_find_flow(context, source);
    RUN_PASS(sass_lift, function, source, &flow, kernel);
    ir_find_traits(function, kernel->sites.items);
    bound_stack(&kernel->ir, &flow);
    find_loops(function, &flow);
    run_passes(function);
    return kernel;
}
