// The steps of recording a GPU's results for the operation tables.
#pragma once

#include "silicon.h"

// Writes a line for each case, at least one for every row of the tables.
void write_cases(FILE *file);

// Writes a kernel `case_N`, whose argument is an array of SiliconVector with one for each block.
void write_kernel(FILE *file, const SiliconCase *instruction, unsigned number);
// Instructions without .sync need an old target, and so a module of their own.
bool needs_old_target(const SiliconCase *instruction);

typedef struct Driver Driver;

// These print what goes wrong.
Driver *driver_open(char *const *cubins, unsigned count);
bool driver_run(Driver *driver, unsigned number, SiliconVector *vectors, unsigned count);
