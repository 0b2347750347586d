// What each operation computes, for a whole warp. The executor finds a handler once, and then
// only calls it.
#pragma once

#include "base/simd.h"
#include "base/warp.h"
#include "ir/operations/operation.h"

// A value of up to 32 bits is WARP_LANES uint32_t, and a narrower one's upper bits mean nothing.
// A 64-bit value is WARP_LANES uint64_t. Both are aligned to 64 bytes. A predicate is one LaneMask.
// The executor chooses what the banks hold; immediates are vectors in one of them.
typedef struct Operand {
    uint32_t offset, bank;  // The offset is in bytes.
} Operand;

static inline void *operand_at(char *const *banks, Operand operand) {
    return banks[operand.bank] + operand.offset;
}

// Changes only `lanes` of each destination. A destination may be the very register that a source
// of its width is, but overlaps no source in any other way.
typedef void OpHandler(const Operand *operands, char *const *banks, LaneMask lanes, uint32_t mode);

// Warps that execute one op together, each with its banks and its lanes.
enum { MOST_GANG_WARPS = 8 };
typedef struct Gang {
    char *const *banks[MOST_GANG_WARPS];
    LaneMask lanes[MOST_GANG_WARPS];
    unsigned count;
} Gang;

// As an OpHandler for each of them, with `spare` lanes added to its own.
typedef void GangHandler(const Operand *operands, const Gang *gang, LaneMask spare, uint32_t mode);

// NULL if there is none for that mode. Only the commonest operations have one for gangs.
OpHandler *op_handler(SimdLevel level, IrOperation operation);
GangHandler *op_gang_handler(SimdLevel level, IrOperation operation);

// One lane of an operation with one result. False if it has no handler, or too many sources.
bool op_evaluate(IrOperation operation, const uint64_t *sources, unsigned count, uint64_t *result);

// Applies an atomic to one lane's value in memory. `old` gets what was there.
typedef void AtomicOp(void *memory, const void *operand, const void *second_operand, void *old);

// For one element of a vector. Global and shared memory differ in flushing. NULL if there is none.
AtomicOp *op_atomic(IrAtomic atomic, bool shared);
