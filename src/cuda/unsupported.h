// What an entry point that we lack does.
#pragma once

#include "cuda/status.h"

Status unsupported_call(const char *name);
