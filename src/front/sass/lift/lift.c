// Walks the instructions in the order of the code, and gives each its site and its step.
#include "front/sass/lift/lifter.h"
#include "timing/workload.h"

static void lift_nothing(Lifter *lifter) { (void)lifter; }

// clang-format off
#define ON(opcode, function, pipe) [SASS_##opcode] = {function, PIPE_##pipe}
static const struct {
    Lifting *lift;
    Pipe pipe;
} liftings[SASS_OPCODE_COUNT] = {
    ON(IADD3, lift_iadd3, ALU),                 ON(IMAD, lift_imad, IMAD),
    ON(LEA, lift_lea, ALU),                     ON(ISETP, lift_isetp, ALU),
    ON(IABS, lift_iabs, ALU),                   ON(IMNMX, lift_extreme, ALU),
    ON(VIMNMX, lift_extreme, ALU),              ON(VIMNMX3, lift_extreme, ALU),
    ON(VIADDMNMX, lift_extreme, ALU),           ON(VIADD, lift_viadd, IMAD),
    ON(VABSDIFF, lift_distance, ALU),           ON(VABSDIFF4, lift_distance, ALU),
    ON(IDP, lift_idp, IMAD),

    ON(MOV, lift_mov, ALU),                     ON(SEL, lift_sel, ALU),
    ON(LOP3, lift_lop3, ALU),                   ON(PLOP3, lift_plop3, ALU),
    ON(SHF, lift_shf, ALU),                     ON(PRMT, lift_prmt, ALU),
    ON(SGXT, lift_field, ALU),                  ON(BMSK, lift_field, ALU),
    ON(FLO, lift_bit_count, SPECIAL),           ON(POPC, lift_bit_count, SPECIAL),
    ON(BREV, lift_bit_count, SPECIAL),          ON(P2R, lift_p2r, ALU),
    ON(R2P, lift_r2p, ALU),                     ON(RPCMOV, lift_rpcmov, ALU),

    ON(FADD, lift_add, FMA),                    ON(FMUL, lift_multiply, FMA),
    ON(FFMA, lift_fma, FMA),                    ON(DADD, lift_add, DOUBLE),
    ON(DMUL, lift_multiply, DOUBLE),            ON(DFMA, lift_fma, DOUBLE),
    ON(HADD2, lift_add, HALF),                  ON(HMUL2, lift_multiply, HALF),
    ON(HFMA2, lift_fma, HALF),                  ON(FMNMX, lift_float_extreme, ALU),
    ON(HMNMX2, lift_float_extreme, ALU),        ON(FSEL, lift_fsel, ALU),
    ON(FSET, lift_set, ALU),                    ON(HSET2, lift_set, HALF),
    ON(FSETP, lift_setp, ALU),                  ON(DSETP, lift_setp, DOUBLE),
    ON(HSETP2, lift_hsetp2, HALF),              ON(FCHK, lift_fchk, SPECIAL),
    ON(MUFU, lift_mufu, SPECIAL),

    ON(F2F, lift_f2f, SPECIAL),                 ON(F2I, lift_f2i, SPECIAL),
    ON(I2F, lift_i2f, SPECIAL),                 ON(I2FP, lift_i2f, ALU),
    ON(FRND, lift_frnd, SPECIAL),               ON(F2FP, lift_f2fp, ALU),
    ON(F2IP, lift_f2ip, ALU),                   ON(I2I, lift_i2i, ALU),
    ON(I2IP, lift_i2ip, ALU),

    ON(HMMA, lift_mma, TENSOR),                 ON(IMMA, lift_mma, TENSOR),
    ON(BMMA, lift_mma, TENSOR),                 ON(QMMA, lift_mma, TENSOR),
    ON(DMMA, lift_mma, DOUBLE),                 ON(MOVM, lift_movm, SHUFFLE),
    ON(SHFL, lift_shfl, SHUFFLE),               ON(VOTE, lift_vote, ALU),
    ON(MATCH, lift_match, SHUFFLE),             ON(REDUX, lift_redux, SHUFFLE),
    ON(ELECT, lift_elect, ALU),                 ON(R2UR, lift_r2ur, UNIFORM),
    ON(S2R, lift_special_register, SYSTEM),     ON(CS2R, lift_special_register, ALU),

    // The load/store unit times these, whatever their pipe.
    ON(LD, lift_polling_load, ALU),             ON(LDG, lift_load, ALU),
    ON(LDL, lift_load, ALU),                    ON(LDS, lift_polling_load, ALU),
    ON(LDSM, lift_load, ALU),                   ON(ST, lift_store, ALU),
    ON(STG, lift_store, ALU),                   ON(STL, lift_store, ALU),
    ON(STS, lift_store, ALU),                   ON(STSM, lift_store, ALU),
    ON(ATOM, lift_atomic, ALU),                 ON(ATOMG, lift_atomic, ALU),
    ON(ATOMS, lift_atomic, ALU),                ON(RED, lift_atomic, ALU),
    ON(LDGSTS, lift_ldgsts, ALU),               ON(CCTL, lift_cctl, ALU),
    ON(ARRIVE, lift_arrive, ALU),               ON(ARRIVES, lift_arrives, ALU),
    ON(SYNCS, lift_syncs, ALU),                 ON(SYNCS_SET, lift_syncs_set, ALU),
    ON(PHASECHK, lift_phasechk, ALU),           ON(UBLKCP, lift_bulk_copy, ALU),
    ON(UTMA, lift_tensor_copy, ALU),            ON(TEX, lift_tex, ALU),
    ON(TLD, lift_tld, ALU),                     ON(TLD4, lift_tld4, ALU),
    ON(TXD, lift_txd, ALU),                     ON(SULD, lift_suld, ALU),
    ON(SUST, lift_sust, ALU),                   ON(SURED, lift_sured, ALU),
    ON(STAS, lift_stas, ALU),                   ON(REDAS, lift_redas, ALU),

    ON(GMMA, lift_gmma, UNIFORM),               ON(WARPGROUP_WAIT, lift_warpgroup_wait, UNIFORM),
    ON(USETMAXREG, lift_usetmaxreg, UNIFORM),   ON(UCGABAR, lift_ucgabar, UNIFORM),

    ON(TXQ, lift_txq, SHUFFLE),                 ON(QUAD_MOV, lift_quad_mov, ALU),
    ON(SAVE_ACTIVE, lift_save_active, BRANCH),
    // These two have a meaning only while whole quads run.
    ON(SET_ACTIVE, lift_refuse, BRANCH),        ON(FSWZADD, lift_refuse, FMA),

    ON(LDC, lift_ldc, UNIFORM),                 ON(LDGDEPBAR, lift_ldgdepbar, ALU),
    ON(DEPBAR, lift_depbar, ALU),               ON(QSPC, lift_qspc, SHUFFLE),
    ON(MEMBAR, lift_membar, ALU),               ON(BAR, lift_bar, ALU),
    ON(B2R, lift_b2r, BRANCH),                  ON(NANOSLEEP, lift_nanosleep, BRANCH),
    ON(PREEXIT, lift_preexit, ALU),             ON(ACQBULK, lift_acqbulk, ALU),

    ON(BRA, lift_bra, BRANCH),                  ON(BRX, lift_go_to, BRANCH),
    ON(RET, lift_go_to, BRANCH),                ON(CALL, lift_call, BRANCH),
    ON(EXIT, lift_exit, BRANCH),                ON(BPT, lift_bpt, BRANCH),
    ON(LEPC, lift_lepc, BRANCH),                ON(BSSY, lift_convergence, BRANCH),
    ON(BSYNC, lift_convergence, BRANCH),        ON(BREAK, lift_convergence, BRANCH),
    ON(BMOV, lift_bmov, BRANCH),                ON(WARPSYNC, lift_warpsync, BRANCH),
    ON(ENDCOLLECTIVE, lift_endcollective, BRANCH),ON(YIELD, lift_nothing, BRANCH),
    ON(NOP, lift_nothing, ALU),
};
// clang-format on

void lift_refuse(Lifter *lifter) {
    const char *text = lifter->kernel->sites.items[lifter->site].text;
    const char *cause = arena_format(lifter->context->scratch, "'%s' is not supported", text);
    flow_refuse(lifter->context, lifter->node, ir_need(lifter->context, (char *)cause));
}

IrInstruction *emit_unguarded(Lifter *lifter, IrInstruction *instruction) {
    instruction->site = lifter->site;
    if (instruction->kind != IR_COMPUTE) instruction->cost = (Cost){0};
    for (unsigned i = 0; i < instruction->source_count; i++) instruction->sources[i]->uses++;
    for (unsigned i = 0; i < instruction->destination_count; i++)
        instruction->destinations[i]->definition = instruction;
    ir_insert(lifter->block, NULL, instruction);
    return instruction;
}

IrInstruction *emit_guarded(Lifter *lifter, IrInstruction *instruction) {
    instruction->guard = lifter->guard;
    instruction->negated = lifter->guard && lifter->negated;
    instruction->overwrites = instruction->destination_count > 0;
    for (unsigned i = 0; i < instruction->destination_count; i++)
        instruction->overwrites &= instruction->destinations[i]->number >= MACHINE_REGISTERS;
    return emit_unguarded(lifter, instruction);
}

IrInstruction *emit_timed(Lifter *lifter, IrKind kind, IrValue *destination,
                          IrValue *const *sources) {
    IrInstruction *instruction =
        emit_guarded(lifter, ir_simple(lifter->function, kind, destination, sources));
    if (!lifter->timed) lifter->timed = instruction;
    return instruction;
}

IrInstruction *emit_operation(Lifter *lifter, IrOperation operation, IrValue *const *sources) {
    Signature signature;
    IrInstruction *instruction = ir_operation(lifter->function, operation, &signature);
    for (unsigned i = 0; i < signature.destination_count; i++)
        instruction->destinations[i] =
            ir_register(lifter->function, ir_width_of(signature.types[i]));
    for (unsigned i = 0; i < signature.source_count; i++) instruction->sources[i] = sources[i];
    return emit_unguarded(lifter, instruction);
}

IrValue *compute(Lifter *lifter, IrOperation operation, IrValue *const *sources) {
    return emit_operation(lifter, operation, sources)->destinations[0];
}

void continue_in(Lifter *lifter, IrBlock *block) {
    if (lifter->block) lifter->block->next = block;
    block->index = (uint32_t)lifter->function->blocks.count;
    ir_push(lifter->context, &lifter->function->blocks, block);
    lifter->block = block;
    start_registers(lifter);
}

static void add_site(Lifter *lifter, const FlowNode *node) {
    char text[SASS_TEXT_BYTES];
    const size_t length = sass_print(&node->instruction, node->offset, text);
    const SourcePlace *const *places = node->section->places;
    const Site site = {
        .text = ir_need(lifter->context, arena_substring(lifter->context->lasting, text, length)),
        .place = places ? places[node->offset / SASS_INSTRUCTION_BYTES] : NULL,
        .function = node->section == lifter->source->sections ? NULL : node->section->name,
        .is_machine = true,
        .offset = node->offset};
    lifter->site = (uint32_t)lifter->kernel->sites.count;
    ir_push(lifter->context, &lifter->kernel->sites, site);
}

static void give_step(Lifter *lifter, IrInstruction *timed, SassControl control) {
    const bool counts = control.scoreboard < SCOREBOARDS && timed->kind != IR_COPY_COMMIT;
    uint16_t *boards = ir_keep(lifter->context, uint16_t, bit_count(lifter->waits) + counts);
    FOR_EACH_BIT (board, lifter->waits) boards[timed->timed_reads++] = (uint16_t)board;
    if (counts) boards[timed->timed_reads] = control.scoreboard;
    timed->timed_writes = counts;
    timed->scoreboard = boards;
    timed->stall = (uint8_t)max_u32(control.stall, 1U + control.yields);
    timed->pacing = pacing_of(lifter);
    timed->constant = lifter->constant;
    timed->cost = lifter->cost;
    timed->untimed = false;
}

static void lift_instruction(Lifter *lifter, const FlowNode *node) {
    const SassInstruction *instruction = &node->instruction;
    const Pipe pipe = liftings[instruction->opcode].pipe;
    if (node->block || !lifter->block)
        continue_in(lifter, node->block ? node->block : ir_new(lifter->context, IrBlock, 1));
    add_site(lifter, node);
    lifter->node = node;
    lifter->fields = instruction->fields;
    lifter->operands = instruction->operands;
    lifter->timed = NULL;
    lifter->constant = NO_CONSTANT;
    lifter->waits = instruction->control.waits;
    lifter->cost = (Cost){instruction->is_uniform && pipe != PIPE_SYSTEM ? PIPE_UNIFORM : pipe, 1,
                          instruction->opcode != SASS_NOP, 0};
    read_guard(lifter);
    if (lifter->quad)
        lift_in_quad(lifter, liftings[instruction->opcode].lift);
    else
        liftings[instruction->opcode].lift(lifter);
    if (!lifter->timed)
        lifter->timed = emit_unguarded(lifter, ir_instruction(lifter->function, IR_NOTE, 0, 0));
    give_step(lifter, lifter->timed, instruction->control);
    ir_push(lifter->context, &lifter->kernel->ir.guard_keys, lifter->guard_key);
    if (node->next || !lifter->block) return;
    // The code ends here, and lanes may not.
    emit_unguarded(lifter, ir_instruction(lifter->function, IR_TRAP, 0, 0));
    lifter->block = NULL;
}

void sass_lift(IrFunction *function, const SassSource *source, const Flow *flow,
               SassKernel *kernel) {
    Lifter *lifter = ir_new(function->context, Lifter, 1);
    *lifter = (Lifter){.context = function->context,
                       .source = source,
                       .flow = flow,
                       .kernel = kernel,
                       .function = function};
    for (unsigned i = 0; i < MACHINE_REGISTERS; i++)
        lifter->registers[i].value =
            ir_register(function, i < FIRST_PREDICATE ? IR_32 : IR_PREDICATE);
    VEC_FOR_EACH (node, &flow->nodes) lift_instruction(lifter, *node);
    function->scoreboard_count = SCOREBOARD_REGISTERS;
    ir_number_blocks(function);
}
