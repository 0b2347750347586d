// Works out once all that can be known of a memory op before it runs.
#include <string.h>

#include "exec/memory/target.h"
#include "exec/warp/actions.h"

const LoadActions *load_actions(SimdLevel simd) {
    static const LoadActions *const all[] = {SIMD_VARIANTS(&load_actions)};
    return all[simd];
}

static const StoreActions *store_actions(SimdLevel simd) {
    static const StoreActions *const all[] = {SIMD_VARIANTS(&store_actions)};
    return all[simd];
}

static const GangActions *gang_actions(SimdLevel simd) {
    static const GangActions *const all[] = {SIMD_VARIANTS(&gang_actions)};
    return all[simd];
}

static AddressForm form_of(const IrMemory *memory) {
    if (memory->matrices || memory->has_policy) return IN_ANY_SPACE;
    if (memory->space == IR_GLOBAL) return memory->index ? IN_GLOBAL_ARRAY : IN_GLOBAL;
    return memory->space == IR_SHARED ? IN_SHARED : IN_ANY_SPACE;
}

static AccessOp deed_of(const Op *op) {
    switch (op->kind) {
        case IR_STORE: return ACCESS_STORE;
        case IR_ATOMIC: return op->destination_count ? ACCESS_ATOMIC : ACCESS_REDUCTION;
        case IR_PREFETCH: return (AccessOp)op->mode;
        default: return ACCESS_LOAD;
    }
}

static Action *action_of(const Op *op, SimdLevel simd) {
    const AddressForm form = form_of(&op->memory);
    if (op->kind == IR_LOAD && op->memory.matrices) return load_actions(simd)->matrices;
    switch (op->kind) {
        case IR_LOAD: return load_actions(simd)->loads[op->moves_word][form];
        case IR_STORE: return store_actions(simd)->stores[op->moves_word][form];
        case IR_ATOMIC: return store_actions(simd)->atomics[op->moves_word][form];
        case IR_PREFETCH: return load_actions(simd)->prefetch;
        default: return load_actions(simd)->copy;
    }
}

static GangAction *gang_action_of(const Op *op, SimdLevel simd) {
    const GangActions *actions = gang_actions(simd);
    const AddressForm form = form_of(&op->memory);
    switch (op->kind) {
        case IR_LOAD:
            return (op->deferred ? actions->deferred_loads : actions->loads)[op->moves_word][form];
        case IR_STORE: return actions->stores[op->moves_word][form];
        case IR_ATOMIC: return op->adds_word ? actions->word_sums[form] : actions->any;
        default: return actions->any;
    }
}

bool memory_op_bind(Op *op, bool is_indirect, SimdLevel simd) {
    const IrMemory *memory = &op->memory;
    op->address = op->operands[op->destination_count];
    op->access = (Access){.space = path_space(memory->space),
                          .op = (uint8_t)deed_of(op),
                          .width = (uint8_t)ir_access_bytes(memory),
                          .policy = memory->policy,
                          .spins = memory->spins,
                          .is_generic = memory->space == IR_GENERIC,
                          .is_parameter = memory->space == IR_KERNEL_PARAMETER};
    for (unsigned i = 0; i < op->destination_count; i++)
        op->written |= register_bit(op->operands[i]);
    op->moves_word = memory->element_bytes == sizeof(uint32_t) && memory->count == 1;
    op->action = action_of(op, simd);
    if (is_indirect && op->kind == IR_LOAD && memory->space == IR_GLOBAL && !memory->strong &&
        op->ends_run)
        op->deferred = op->written;
    op->adds_word = op->kind == IR_ATOMIC && memory->count == 1 &&
                    memory->atomic.kind == ATOMIC_ADD && TYPES_32 >> memory->atomic.type & 1;
    op->gang_access = gang_action_of(op, simd);
    if (op->kind != IR_ATOMIC) return true;
    op->global_atomic = op_atomic(memory->atomic, false);
    op->shared_atomic = op_atomic(memory->atomic, true);
    return op->global_atomic != NULL;
}

// Transient values that are set just before a guarded access serve nothing else.
void memory_op_share_guard(const Op *ops, Op *access) {
    Op *first = access;
    while (first > ops && access - first < UINT8_MAX - 1 && first[-1].is_plain &&
           first[-1].spare_lanes &&
           memcmp(first[-1].operands, &access->guard, sizeof(Operand)) != 0)
        first--;
    first->is_plain = false;
    first->guarded = true;
    first->guard = access->guard;
    first->flip = access->flip;
    first->guarded_ops = (uint8_t)(access - first + 1);
}
