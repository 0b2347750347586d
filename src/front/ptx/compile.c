#include "front/ptx/compile.h"

#include "base/bits.h"
#include "front/ptx/fold.h"
#include "ir/addresses.h"
#include "ir/ptxas_like/costs.h"
#include "ir/ptxas_like/passes.h"
#include "ir/traits.h"

enum {
    MAX_PARAMETER_BYTES = 32764,
    MAX_SHARED_BYTES = 1 << 20,
    MAX_FRAME_BYTES = 512 << 10,
    MAX_CALL_DEPTH = 100,  // Deeper chains are taken for recursion.
    SYSTEM_REGISTERS = 6,  // For the stack pointer, alignment and addresses in passing.
    FEWEST_REGISTERS = 16,
    MOST_REGISTERS = 255,
    SM_REGISTERS = 1 << 16,
};

typedef struct Member {
    const PtxFunction *source;
    const PtxBody *body;
    IrFunction *function;
    bool optional;  // Only a function pointer leads to it, so a refusal waits until it is called.
    const Error *refusal;
    uint32_t stack_bytes;
} Member;

typedef struct Compiler {
    IrContext *context;
    const PtxModule *module;
    const PtxFunction *source;
    const PtxOptions *options;
    PtxKernel *kernel;
    PtxEnvironment environment;
    HoistBudget budget;
    VEC(Member *) members;  // The kernel first.
    Map by_index;           // From a function's index in the module to its member.
    Member *current;
} Compiler;

static void add_member(Compiler *compiler, const PtxFunction *source, bool optional) {
    uint64_t *entry = ir_need(compiler->context, map_insert(&compiler->by_index, source->index));
    if (*entry) return;
    Member *member = ir_new(compiler->context, Member, 1);
    *member = (Member){.source = source, .optional = optional};
    *entry = (uintptr_t)member;
    ir_push(compiler->context, &compiler->members, member);
}

static const Member *member_of(const Compiler *compiler, const PtxFunction *source) {
    return (const Member *)(uintptr_t)*map_find(&compiler->by_index, source->index);
}

static const PtxFunction *callable(const PtxSymbol *symbol) {
    const PtxFunction *function = symbol->function;
    return function && function->is_defined && !function->is_kernel ? function : NULL;
}

// Runs a stage on a member. An optional one that is refused goes no further.
static void run_stage(Compiler *compiler, Member *member, void (*stage)(void *)) {
    IrContext *context = compiler->context;
    compiler->current = member;
    if (member->refusal || ir_try(context, stage, compiler)) return;
    if (!member->optional || context->error->code == ERROR_NO_MEMORY) longjmp(*context->escape, 1);
    member->refusal = ir_need(context, arena_copy(context->lasting, context->error, sizeof(Error)));
}

static void parse_member(void *argument) {
    Compiler *compiler = argument;
    Member *member = compiler->current;
    member->body = ptx_parse_body(compiler->context, compiler->module, member->source);
    uint64_t *widest = &compiler->environment.widest_argument;
    VEC_FOR_EACH (symbol, &member->body->variables) {
        if (callable(*symbol)) add_member(compiler, (*symbol)->function, member->optional);
        if ((*symbol)->space == PTX_CALL_PARAMETER) *widest = max_u64(*widest, (*symbol)->bytes);
    }
}

// A pointer may lead to any function with as many results and parameters as the call has.
static void add_possible_callees(Compiler *compiler, const PtxStatement *call) {
    const PtxOperand *next = call->operands, *end = next + call->operand_count;
    const uint32_t results = next < end && next->kind == PTX_LIST ? next++->count : 0;
    if (next == end || next->kind != PTX_SYMBOL || next->symbol->space != PTX_REGISTER) return;
    const uint32_t arguments = ++next < end && next->kind == PTX_LIST ? next->count : 0;
    compiler->kernel->ir.unbounded = true;
    VEC_FOR_EACH (symbol, &compiler->module->functions) {
        const PtxFunction *function = callable(*symbol);
        if (function && function->results.count == results &&
            function->parameters.count == arguments)
            add_member(compiler, function, true);
    }
}

static void parse_members(Compiler *compiler) {
    for (size_t parsed = 0, searched = 0; searched < compiler->members.count; searched++) {
        while (parsed < compiler->members.count)
            run_stage(compiler, compiler->members.items[parsed++], parse_member);
        const PtxBody *body = compiler->members.items[searched]->body;
        if (!body) continue;
        VEC_FOR_EACH (statement, &body->statements) {
            if (statement->mnemonic && ptx_mnemonic_is(statement->mnemonic, "call"))
                add_possible_callees(compiler, statement);
        }
    }
}

static void place_parameters(Compiler *compiler, const PtxBody *body) {
    uint64_t used = 0;
    VEC_FOR_EACH (parameter, &body->parameters) {
        (*parameter)->address = round_up(used, (*parameter)->alignment);
        used = (*parameter)->address + (*parameter)->bytes;
        if (used > MAX_PARAMETER_BYTES)
            ir_invalid(compiler->context, "the parameters take more than %d bytes",
                       MAX_PARAMETER_BYTES);
    }
    compiler->kernel->parameters = body->parameters;
    compiler->kernel->parameter_bytes = (uint32_t)used;
}

// Every .extern variable starts where the static ones end.
static void place_shared_variables(Compiler *compiler) {
    PtxSymbols variables = {0};
    VEC_FOR_EACH (member, &compiler->members) {
        if (!(*member)->body) continue;
        VEC_FOR_EACH (symbol, &(*member)->body->variables) {
            if ((*symbol)->space != PTX_SHARED) continue;
            (*symbol)->placed_for = NULL;
            ir_push(compiler->context, &variables, *symbol);
        }
    }
    uint64_t used = 0, dynamic_alignment = 1;
    VEC_FOR_EACH (item, &variables) {
        PtxSymbol *symbol = *item;
        if (symbol->linkage == LINKAGE_EXTERN)
            dynamic_alignment = max_u64(dynamic_alignment, symbol->alignment);
        if (symbol->linkage == LINKAGE_EXTERN || symbol->placed_for) continue;
        symbol->placed_for = compiler->kernel;
        symbol->address = round_up(FIRST_SHARED_ADDRESS + used, symbol->alignment);
        used = symbol->address + symbol->bytes - FIRST_SHARED_ADDRESS;
        if (used > MAX_SHARED_BYTES)
            ir_fail(compiler->context, ERROR_RESOURCES, "'%s' does not fit in shared memory",
                    symbol->name);
    }
    // The machine aligns the dynamic part for any vector, whatever its declaration says.
    if (dynamic_alignment > 1) used = round_up(used, max_u64(dynamic_alignment, 16));
    VEC_FOR_EACH (item, &variables) {
        if ((*item)->linkage == LINKAGE_EXTERN) (*item)->address = FIRST_SHARED_ADDRESS + used;
    }
    compiler->kernel->shared_bytes = (uint32_t)used;
}

// A frame that calls use holds more than spills, and the cubin does not tell them apart.
static uint32_t spilled_bytes(const Compiler *compiler, const IrFunction *function) {
    const uint32_t frame = min_u32(compiler->options->frame_bytes, MAX_FRAME_BYTES) & ~3U;
    const uint32_t variables = (uint32_t)round_up(function->local_bytes, sizeof(uint64_t));
    const bool calls =
        compiler->members.count > 1 || function->outgoing_bytes || function->grows_stack;
    return frame > variables && !calls ? frame - variables : 0;
}

static void follow_ptxas(Compiler *compiler, IrFunction *function) {
    function->register_limit = compiler->options->registers;
    RUN_PASS(pass_propagate, function);
    RUN_PASS(pass_select_instructions, function);
    const bool unrolled = pass_unroll_loops(function);
    ir_after_pass(function, "pass_unroll_loops");
    if (unrolled) RUN_PASS(pass_propagate, function);
    RUN_PASS(pass_vectorize, function);
    RUN_PASS(pass_place_constants, function);
    RUN_PASS(pass_merge_atomics, function);
    RUN_PASS(pass_predicate, function);
    RUN_PASS(pass_add_overheads, function);
    const uint32_t spilled = spilled_bytes(compiler, function);
    if (spilled) RUN_PASS(pass_spill, function, spilled);
    RUN_PASS(pass_balance_pipes, function);
    RUN_PASS(pass_hoist_invariants, function, &compiler->budget);
    RUN_PASS(pass_schedule, function);
}

static void run_passes(Compiler *compiler, IrFunction *function) {
    RUN_PASS(pass_order_blocks, function);
    if (compiler->options->as_written)
        RUN_PASS(pass_remove_dead_code, function);
    else
        follow_ptxas(compiler, function);
    RUN_PASS(pass_find_spin_loops, function);
    RUN_PASS(pass_allocate_scoreboard, function);
    if (!compiler->options->as_written) {
        RUN_PASS(pass_fold_addresses, function);
        RUN_PASS(pass_shorten_lives, function);
    }
    RUN_PASS(pass_allocate_registers, function);
}

static void lower_member(void *argument) {
    Compiler *compiler = argument;
    Member *member = compiler->current;
    member->function = ptx_translate(compiler->context, &compiler->environment, member->body);
    ir_after_pass(member->function, "ptx_translate");
    run_passes(compiler, member->function);
}

static IrFunction *refusing_function(Compiler *compiler, const Member *member) {
    IrFunction *function =
        ptx_empty_function(compiler->context, &compiler->environment, member->source);
    IrInstruction *trap = ir_instruction(function, IR_TRAP, 0, 0);
    trap->message = member->refusal;
    ir_insert(ir_block(function), NULL, trap);
    return function;
}

static bool deepen_stack(Compiler *compiler, Member *member) {
    const uint32_t before = member->stack_bytes;
    uint32_t deepest = member->function->outgoing_bytes;
    if (member->refusal) return false;
    VEC_FOR_EACH (symbol, &member->body->variables) {
        if (callable(*symbol))
            deepest = max_u32(deepest, member_of(compiler, (*symbol)->function)->stack_bytes);
    }
    member->stack_bytes = (uint32_t)min_u64((uint64_t)member->function->frame_bytes + deepest, GIB);
    return member->stack_bytes != before;
}

static void size_stack(Compiler *compiler, const Member *root) {
    PtxKernel *kernel = compiler->kernel;
    bool deeper = true;
    for (int depth = 0; deeper && depth < MAX_CALL_DEPTH; depth++) {
        deeper = false;
        for (size_t i = compiler->members.count; i-- > 0;)
            deeper |= deepen_stack(compiler, compiler->members.items[i]);
    }
    uint64_t every_frame = 0;
    kernel->ir.unbounded |= deeper;
    VEC_FOR_EACH (function, &kernel->ir.functions) {
        every_frame += (*function)->frame_bytes + (*function)->outgoing_bytes;
        kernel->ir.unbounded |= (*function)->grows_stack;
    }
    kernel->ir.stack_bytes =
        kernel->ir.unbounded ? (uint32_t)min_u64(every_frame, GIB) : root->stack_bytes;
}

static uint32_t estimate_registers(const PtxKernel *kernel, const PtxFunction *source) {
    uint64_t needed = FEWEST_REGISTERS, most = MOST_REGISTERS;
    VEC_FOR_EACH (function, &kernel->ir.functions) {
        needed = max_u64(needed, (*function)->machine_registers + SYSTEM_REGISTERS);
    }
    const uint64_t threads =
        max_u64(dim3_volume(source->max_block), dim3_volume(source->required_block));
    if (threads > 0) {
        const uint64_t resident = round_up(threads, WARP_LANES) * max_u32(source->min_blocks, 1);
        most = min_u64(most, SM_REGISTERS / resident & ~7U);
    }
    if (source->max_registers) most = min_u64(most, source->max_registers);
    return (uint32_t)max_u64(min_u64(needed, most), FEWEST_REGISTERS);
}

static void compile(void *argument) {
    Compiler *compiler = argument;
    PtxKernel *kernel = compiler->kernel;
    add_member(compiler, compiler->source, false);
    parse_members(compiler);
    const Member *root = compiler->members.items[0];
    place_parameters(compiler, root->body);
    place_shared_variables(compiler);
    compiler->budget = hoist_budget(kernel->parameter_bytes, compiler->options->constant_bytes);
    VEC_FOR_EACH (member, &compiler->members) {
        run_stage(compiler, *member, lower_member);
        if ((*member)->refusal) (*member)->function = refusing_function(compiler, *member);
        ir_push(compiler->context, &kernel->ir.functions, (*member)->function);
    }
    size_stack(compiler, root);
    kernel->sites = compiler->environment.sites;
    VEC_FOR_EACH (member, &compiler->members)
        if (!(*member)->refusal && kernel->sites.count)
            ir_find_traits((*member)->function, kernel->sites.items);
    kernel->registers = estimate_registers(kernel, compiler->source);
}

PtxKernel *ptx_compile(IrContext *context, const PtxModule *module, const PtxFunction *source,
                       const PtxOptions *options) {
    context->source = source->symbol->unit->name;
    context->line = source->symbol->line;
    if (source->cluster.counts_clusters)
        ir_unsupported(context, ".blocksareclusters is not supported");
    PtxKernel *kernel = ir_new(context, PtxKernel, 1);
    kernel->hooks = (IrHooks){ptxas_cost, ptx_fold, options->after_pass};
    Compiler compiler = {
        .context = context,
        .module = module,
        .source = source,
        .options = options,
        .kernel = kernel,
        .environment = {.hooks = &kernel->hooks, .constant_base = options->constant_base}};
    const bool compiled = ir_try(context, compile, &compiler);
    map_free(&compiler.by_index);
    if (!compiled) longjmp(*context->escape, 1);
    return kernel;
}
