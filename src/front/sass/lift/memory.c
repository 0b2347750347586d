// Loads, stores, copies, cache control and fences.
#include "front/sass/lift/lifter.h"
#include "timing/workload.h"

// Of FIELD_ORDER.
enum { ORDER_CONSTANT = 4, ORDER_BLOCK = 5 };
enum { MATRIX_ROW_BYTES = 16 };

IrSpace space_of_access(const Lifter *lifter) {
    switch (lifter->node->instruction.opcode) {
        case SASS_LDG:
        case SASS_STG:
        case SASS_ATOMG:
        case SASS_RED:
        case SASS_LDGSTS: return IR_GLOBAL;
        case SASS_LDS:
        case SASS_STS:
        case SASS_LDSM:
        case SASS_STSM:
        case SASS_ATOMS: return IR_SHARED;
        case SASS_LDL:
        case SASS_STL: return IR_LOCAL;
        default: return IR_GENERIC;
    }
}

static IrValue *plus(Lifter *lifter, IrValue *a, IrValue *b) {
    if (is_literal(a, 0)) return b;
    return is_literal(b, 0)
               ? a
               : compute(lifter, (IrOperation){OP_ADD, a->width == IR_64 ? TYPE_S64 : TYPE_S32},
                         SOURCES(a, b));
}

MachineAddress address_in(Lifter *lifter, IrSpace space) {
    const SassOperand *operands = lifter->operands;
    const uint8_t *fields = lifter->fields;
    IrValue *base = word_at(lifter, SLOT_A);
    if (space != IR_GLOBAL && space != IR_GENERIC) {
        lifter->cost.units = !sass_is_zero(&operands[SLOT_A]);  // The registers that it reads.
        if (fields[FIELD_SCALE])
            base = COMPUTE(SHL, B32, base, literal(lifter, fields[FIELD_SCALE] + 1U));
        base = plus(lifter, base, word_at(lifter, SLOT_U));
    } else {
        base = fields[FIELD_WIDE] ? read_pair(lifter, &operands[SLOT_A], 0)
                                  : compute(lifter, CONVERSION(U64, U32), SOURCES(base));
        if (!fields[FIELD_DESCRIPTOR])
            base = plus(lifter, base, read_pair(lifter, &operands[SLOT_U], 0));
    }
    return (MachineAddress){space, base, operands[SLOT_OFFSET].value};
}

static IrValue *whole_address(Lifter *lifter, MachineAddress address) {
    return plus(lifter, address.base,
                ir_immediate(lifter->function, address.base->width, (uint64_t)address.offset));
}

IrMemory cache_modifiers(const Lifter *lifter) {
    static const Eviction evictions[] = {EVICT_FIRST, EVICT_NORMAL,    EVICT_LAST,
                                         EVICT_FIRST, EVICT_UNCHANGED, EVICT_NO_ALLOCATE};
    const uint8_t *fields = lifter->fields;
    if (space_of_access(lifter) == IR_SHARED) return (IrMemory){0};
    const Eviction eviction = evictions[fields[FIELD_EVICTION]];
    return (IrMemory){
        .strong = fields[FIELD_ORDER] >= ORDER_BLOCK,
        .read_only = fields[FIELD_ORDER] == ORDER_CONSTANT,
        .has_policy = fields[FIELD_DESCRIPTOR],
        .policy = {
            .bypass_l1 = fields[FIELD_ORDER] > ORDER_BLOCK,
            .l1_eviction = eviction,
            .l2_eviction = eviction == EVICT_FIRST ? EVICT_FIRST : EVICT_NORMAL,
            .l2_prefetch_sectors = fields[FIELD_PREFETCH] ? 1U << fields[FIELD_PREFETCH] : 0}};
}

IrInstruction *new_machine_access(Lifter *lifter, IrKind kind, IrMemory memory,
                                  MachineAddress address, unsigned destination_count,
                                  unsigned value_count) {
    IrInstruction *access =
        ir_access(lifter->function, kind, memory, destination_count, value_count);
    access->memory.space = (uint8_t)address.space;
    access->sources[0] = address.base;
    access->offset = address.offset;
    if (memory.has_policy)
        access->sources[1 + value_count] = read_pair(lifter, &lifter->operands[SLOT_U], 0);
    lifter->timed = access;
    return access;
}

// Anything wider than a word is several.
IrMemory with_size(const Lifter *lifter, IrMemory memory) {
    const SassOpcode opcode = lifter->node->instruction.opcode;
    const unsigned size = lifter->fields[FIELD_SIZE];
    const bool of_matrices = opcode == SASS_LDSM || opcode == SASS_STSM;
    memory.matrices = of_matrices ? (uint8_t)(1U << lifter->fields[FIELD_SHAPE]) : 0;
    memory.element_bytes = of_matrices ? MATRIX_ROW_BYTES : (uint8_t)(1U << min_u32(size / 2, 2));
    memory.count = size > 4 ? (uint8_t)(1U << (size - 4)) : 1;
    memory.is_signed = size < 4 && size % 2;
    return memory;
}

static unsigned words_of(IrMemory memory) {
    return memory.matrices ? memory.matrices : memory.count;
}

static IrValue *transposed(Lifter *lifter, IrValue *tile) {
    return emit_across(lifter, OPERATION(TRANSPOSE, B16), SOURCES(tile))->destinations[0];
}

static void emit_load(Lifter *lifter, IrMemory memory, MachineAddress address) {
    const unsigned words = words_of(memory);
    const bool transposes = lifter->fields[FIELD_TRANSPOSE];
    IrInstruction *load = new_machine_access(lifter, IR_LOAD, memory, address, words, 0);
    // Where its second predicate is false it reads nothing, and gives zero.
    if (!sass_is_true(&lifter->operands[SLOT_P])) {
        for (unsigned i = 0; i < words; i++)
            write_word(lifter, &lifter->operands[SLOT_D], i, literal(lifter, 0));
        narrow_guard(lifter, predicate_at(lifter, SLOT_P));
    }
    for (unsigned i = 0; i < words; i++)
        load->destinations[i] =
            transposes ? ir_register(lifter->function, IR_32) : result_register(lifter, i);
    emit_guarded(lifter, load);
    for (unsigned i = 0; transposes && i < words; i++)
        write_word(lifter, &lifter->operands[SLOT_D], i, transposed(lifter, load->destinations[i]));
}

void lift_load(Lifter *lifter) {
    emit_load(lifter, with_size(lifter, cache_modifiers(lifter)),
              address_in(lifter, space_of_access(lifter)));
}

void lift_store(Lifter *lifter) {
    const IrMemory memory = with_size(lifter, cache_modifiers(lifter));
    IrInstruction *store = new_machine_access(
        lifter, IR_STORE, memory, address_in(lifter, space_of_access(lifter)), 0, words_of(memory));
    for (unsigned i = 0; i < words_of(memory); i++) {
        IrValue *word = read_word(lifter, &lifter->operands[SLOT_B], i);
        store->sources[1 + i] = lifter->fields[FIELD_TRANSPOSE] ? transposed(lifter, word) : word;
    }
    emit_guarded(lifter, store);
}

// The literal that it is, or that it was given just before. Code built with -G reads the driver's
// words in that way, and they are in no memory.
static const IrValue *literal_in(const Lifter *lifter, const IrValue *value) {
    const IrInstruction *move = value->kind == IR_REGISTER ? value->definition : NULL;
    if (ir_is_move(move) && !move->guard && move->block == lifter->block) value = move->sources[0];
    return ir_is_immediate(value) ? value : NULL;
}

void lift_ldc(Lifter *lifter) {
    // In latencies of the ALU. Published: Huerta et al. give 26 to 29 cycles.
    enum { LOAD_DEPTH = 6 };
    // Measured on an H200: an SM's four schedulers share one unit for these.
    enum { LOAD_UNITS = 4 };
    const SassOperand *constant = &lifter->operands[SLOT_B];
    const IrMemory memory = with_size(lifter, (IrMemory){0});
    const IrValue *index = literal_in(lifter, word_at(lifter, SLOT_A));
    if (!index) {
        MachineAddress address = {.base = word_at(lifter, SLOT_A),
                                  .offset = (int16_t)constant->value};
        address.space = locate_bank(lifter, constant->number, &address.offset);
        emit_load(lifter, memory, address);
        return;
    }
    lifter->cost.depth = LOAD_DEPTH;
    lifter->cost.units = lifter->node->instruction.is_uniform ? 0 : LOAD_UNITS;
    const unsigned bytes = min_u32(ir_access_bytes(&memory), sizeof(uint64_t));
    for (unsigned at = 0; at < ir_access_bytes(&memory); at += bytes)
        write_value(
            lifter, &lifter->operands[SLOT_D], at / 4,
            read_constant(lifter, constant->number, (uint16_t)(constant->value + index->bits) + at,
                          bytes, memory.is_signed));
}

// With .ZFILL, the lowest bits of the source's address say how many of the bytes are zeros.
void lift_ldgsts(Lifter *lifter) {
    IrMemory memory = with_size(lifter, cache_modifiers(lifter));
    const unsigned bytes = ir_access_bytes(&memory);
    memory.element_bytes = (uint8_t)bytes;
    memory.count = 1;
    memory.policy.bypass_l1 = !lifter->fields[FIELD_KIND];
    MachineAddress source = address_in(lifter, IR_GLOBAL);
    IrValue *read = literal(lifter, bytes);
    if (lifter->fields[FIELD_SATURATE]) {
        IrValue *marked = whole_address(lifter, source);
        IrValue *zeros = COMPUTE(AND, B32, compute(lifter, CONVERSION(U32, U64), SOURCES(marked)),
                                 literal(lifter, bytes - 1));
        read = COMPUTE(SUB, S32, read, zeros);
        source = (MachineAddress){
            IR_GLOBAL, COMPUTE(AND, B64, marked, wide_literal(lifter, -(uint64_t)bytes)), 0};
    }
    IrInstruction *copy = new_machine_access(lifter, IR_COPY, memory, source, 0, 2);
    copy->sources[1] = plus(lifter, plus(lifter, word_at(lifter, SLOT_C), word_at(lifter, SLOT_E)),
                            word_at(lifter, SLOT_I));
    copy->sources[2] = selection(lifter, read, literal(lifter, 0));
    emit_guarded(lifter, copy);
}

void lift_ldgdepbar(Lifter *lifter) { emit_for_warp(lifter, IR_COPY_COMMIT, 0); }

// It waits until a scoreboard counts no more than I. Only groups of copies are counted one by one
// here, so on any other scoreboard it waits for all.
void lift_depbar(Lifter *lifter) {
    const SassOperand *operands = lifter->operands;
    const uint32_t board = operands[SLOT_A].kind == SASS_ABSENT ? 0 : 1U << operands[SLOT_A].value;
    lifter->waits |= (uint8_t)(board | (uint32_t)operands[SLOT_J].value);
    if (board & lifter->flow->copy_scoreboards)
        emit_for_warp(lifter, IR_COPY_WAIT, (uint32_t)operands[SLOT_I].value);
}

// The machine's fence only releases. What acquires is the invalidation of L1 that follows it.
void lift_membar(Lifter *lifter) {
    static const Scope scopes[] = {SCOPE_BLOCK,  SCOPE_BLOCK, SCOPE_GPU,
                                   SCOPE_SYSTEM, SCOPE_GPU,   SCOPE_GPU};
    const Scope scope = scopes[lifter->fields[FIELD_ORDER]];
    emit_for_warp(lifter, IR_FENCE,
                  scope | FENCE_RELEASE | (scope == SCOPE_BLOCK ? FENCE_ACQUIRE : 0));
}

void lift_preexit(Lifter *lifter) { emit_for_warp(lifter, IR_FENCE, FENCE_SIGNAL_NEXT); }

void lift_acqbulk(Lifter *lifter) { emit_for_warp(lifter, IR_FENCE, FENCE_AWAIT_PREVIOUS); }

void lift_cctl(Lifter *lifter) {
    enum { PREFETCH_L1 = 0, INVALIDATE_ALL = 4, KEEP_IN_L2 = 9, DEMOTE_IN_L2, DISCARD };
    const unsigned kind = lifter->fields[FIELD_KIND];
    if (kind == INVALIDATE_ALL) {
        emit_for_warp(lifter, IR_FENCE, SCOPE_GPU | FENCE_ACQUIRE);
        return;
    }
    const Eviction eviction = kind == KEEP_IN_L2     ? EVICT_LAST
                              : kind == DEMOTE_IN_L2 ? EVICT_DEMOTE
                                                     : EVICT_NORMAL;
    const IrMemory memory = {.element_bytes = 1,
                             .count = 1,
                             .policy = {.bypass_l1 = kind != PREFETCH_L1, .l2_eviction = eviction}};
    IrInstruction *control =
        new_machine_access(lifter, IR_PREFETCH, memory, address_in(lifter, IR_GENERIC), 0, 0);
    emit_guarded(lifter, control)->mode = kind == DISCARD ? ACCESS_DISCARD : ACCESS_PREFETCH;
}

// Global is whatever is neither shared nor local, and those two windows are adjacent.
IrValue *is_in_space(Lifter *lifter, MachineAddress address, IrSpace space) {
    const uint64_t start = space == IR_LOCAL ? LOCAL_WINDOW : SHARED_WINDOW;
    IrValue *window = COMPUTE(SUB, S32, high_word(lifter, whole_address(lifter, address)),
                              literal(lifter, start >> 32));
    return compute(lifter,
                   space == IR_GLOBAL ? COMPARISON(IS_GREATER, U32) : COMPARISON(IS_LESS, U32),
                   SOURCES(window, literal(lifter, 1)));
}

// .S is the block's own shared memory, and .D the whole cluster's.
void lift_qspc(Lifter *lifter) {
    enum { OWN_SHARED = 2 };
    static const IrSpace spaces[] = {IR_GLOBAL, IR_LOCAL, IR_SHARED, IR_SHARED};
    const unsigned kind = lifter->fields[FIELD_KIND];
    const MachineAddress address = address_in(lifter, IR_GENERIC);
    IrValue *holds = is_in_space(lifter, address, spaces[kind]);
    if (kind == OWN_SHARED && lifter->source->arch >= FIRST_ARCH_WITH_CLUSTERS) {
        IrValue *low =
            compute(lifter, CONVERSION(U32, U64), SOURCES(whole_address(lifter, address)));
        IrValue *rank = COMPUTE(SHR, U32, low, literal(lifter, SHARED_RANK_SHIFT));
        IrValue *own = ir_special(lifter->function, SPECIAL_RANK_IN_CLUSTER);
        holds = COMPUTE(AND, PRED, holds,
                        compute(lifter, COMPARISON(IS_EQUAL, U32), SOURCES(rank, own)));
    }
    write_predicate(lifter, SLOT_PU, holds);
}
