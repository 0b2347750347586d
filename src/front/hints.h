// Reads a kernel's PTX again for the checks, so that a run without them pays nothing.
#pragma once

#include "base/arena.h"
#include "check/sanitizer/hints.h"
#include "front/module.h"

// Machine code has few unless its cubin leads to lines of PTX, as -lineinfo makes it.
const Hints *module_kernel_hints(const Module *module, const Kernel *kernel, Arena *arena,
                                 Error *error);
