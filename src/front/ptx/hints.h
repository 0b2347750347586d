// Hints for the checks, from the text of one function.
#pragma once

#include "check/sanitizer/hints.h"
#include "front/ptx/parse/syntax.h"

// One for each statement, in the scratch arena. The arrays that they name are put in `hints`. Those
// `for_machine_code` allow for what ptxas drops.
SiteHint *ptx_hints(IrContext *context, const PtxBody *body, bool for_machine_code, Hints *hints);

// Whether it is a load, a store, an atomic or a cp.async.
bool ptx_is_access(const PtxStatement *statement);
