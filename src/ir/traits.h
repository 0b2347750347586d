// Tells each site what its instructions do and cost, for reports.
#pragma once

#include "ir/ir.h"
#include "profile/site.h"

// Machine code's must be found before the passes, and PTX's after them.
void ir_find_traits(const IrFunction *function, Site *sites);
