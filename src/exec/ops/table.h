// The operation tables. Each family has one, and the first row that matches wins.
#pragma once

#include "exec/ops/op.h"

// A row matches a mode that has exactly the modifiers `with`, and any of `may`.
typedef struct OpRow {
    Opcode opcode;        // OP_NONE ends a table.
    TypeSet types, from;  // For the mode's first and second types.
    uint32_t with, may;
    OpHandler *handler;
    GangHandler *gang_handler;
} OpRow;

#define ROW(name, function, ...) \
    { .opcode = OP_##name, .handler = function, __VA_ARGS__ }
// For a function that has been given to GANGED.
#define GANG_ROW(name, function, ...) \
    ROW(name, function, .gang_handler = function##_gang, __VA_ARGS__)
#define END_OF_ROWS ROW(NONE, NULL)
#define ANY_MODIFIERS .may = MODE_MODIFIERS
// Whole numbers that a word holds.
#define NARROW (TYPES_16 | TYPES_32)

// The tables in the order in which they are searched, and NULL after the last.
const OpRow *op_table(SimdLevel level, unsigned index);
// NULL if none matches.
const OpRow *op_row(SimdLevel level, IrOperation operation);
