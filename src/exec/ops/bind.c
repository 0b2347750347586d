// Finds an operation's row in the tables.
#include <stdalign.h>

#include "base/bits.h"
#include "exec/ops/table.h"

// In the order of search: the vectorised forms of an operation come before its general one.
// clang-format off
#define FAMILIES(SIMD, PLAIN)                                                                 \
    SIMD(integer) SIMD(logic) SIMD(single) SIMD(compare) SIMD(convert) SIMD(double)           \
    SIMD(half) SIMD(warp) SIMD(pack) SIMD(machine) PLAIN(rare) PLAIN(convert_any)             \
    PLAIN(video) SIMD(special) SIMD(matrix_halves) PLAIN(matrix_rare) SIMD(matrix)
// clang-format on

typedef OpRow Rows[];
#define DECLARE_SIMD(family) extern const Rows SIMD_VARIANTS(family##_rows);
#define DECLARE_PLAIN(family) extern const Rows family##_rows;
FAMILIES(DECLARE_SIMD, DECLARE_PLAIN)

#define LIST_SIMD(family) {SIMD_VARIANTS(family##_rows)},
#define LIST_PLAIN(family) {family##_rows, family##_rows, family##_rows},

const OpRow *op_table(SimdLevel level, unsigned index) {
    static const OpRow *const families[][SIMD_LEVEL_COUNT] = {FAMILIES(LIST_SIMD, LIST_PLAIN)};
    return index < COUNT_OF(families) ? families[index][level] : NULL;
}

const OpRow *op_row(SimdLevel level, IrOperation operation) {
    const uint32_t mode = operation.mode;
    const OpRow *row;
    for (unsigned index = 0; (row = op_table(level, index)); index++)
        for (; row->opcode != OP_NONE; row++)
            if (row->opcode == operation.opcode && mode_has_types(mode, row->types, row->from) &&
                (mode & MODE_MODIFIERS & ~row->may) == row->with)
                return row;
    return NULL;
}

OpHandler *op_handler(SimdLevel level, IrOperation operation) {
    const OpRow *row = op_row(level, operation);
    return row ? row->handler : NULL;
}

GangHandler *op_gang_handler(SimdLevel level, IrOperation operation) {
    const OpRow *row = op_row(level, operation);
    return row ? row->gang_handler : NULL;
}

bool op_evaluate(IrOperation operation, const uint64_t *sources, unsigned count, uint64_t *result) {
    enum { MOST_SOURCES = 4 };
    OpHandler *handler = count <= MOST_SOURCES ? op_handler(SIMD_BASELINE, operation) : NULL;
    if (!handler) return false;
    alignas(64) uint64_t bank[1 + MOST_SOURCES][WARP_LANES] = {0};
    Operand operands[1 + MOST_SOURCES];
    for (unsigned i = 0; i <= count; i++) {
        operands[i] = (Operand){.offset = i * sizeof bank[0]};
        if (i > 0) bank[i][0] = sources[i - 1];
    }
    handler(operands, (char *const[]){(char *)bank}, 1, operation.mode);
    *result = bank[0][0];
    return true;
}
