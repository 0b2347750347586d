// What in a kernel can differ between two launches that have the same parameters.
#pragma once

#include "ir/ir.h"

// Returns whether any address or any choice of path may depend on what is read from memory, a clock
// or the chip. Sets each access's `is_indirect`, and overwrites the registers' marks.
bool dependence_find(const IrKernel *kernel);
