// A cubin's tables of lines: version 2 of DWARF's, with NVIDIA's extension for inlined calls.
#pragma once

#include "base/vec.h"
#include "binary/bytes.h"

typedef struct LineRow {
    uint64_t address;
    uint32_t sequence;  // Each function has one, with addresses that start at zero.
    uint32_t file, line;
    uint32_t caller;  // For inlined code, the index of an earlier row plus one. Otherwise 0.
} LineRow;

typedef struct LineFile {
    const char *folder, *name;  // The folder may be empty.
} LineFile;

typedef struct LineTable {
    VEC(LineRow) rows;    // By sequence, and then by address.
    VEC(LineFile) files;  // Rows number them from 1. They point into the section.
} LineTable;

// False if it is damaged, in another format, or too large for memory. Free the table either way.
bool line_table_read(LineTable *table, Bytes section);
void line_table_free(LineTable *table);
