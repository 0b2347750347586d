// Building a .cu file with nvcc.
#pragma once

#include <stdint.h>

#include "base/error.h"

// `flags`, which may be NULL, are split at spaces outside quotes. nvcc's messages go to standard
// error. If nvcc is interrupted, the error is ERROR_STOPPED.
bool compile_cuda(const char *source, const char *flags, uint32_t arch, const char *executable,
                  Error *error);
