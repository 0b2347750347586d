// Descriptions for tests.
#pragma once

#include "gpu/gpu.h"

// A built-in GPU with overrides, as in test_gpu("rtx4090", "l2.ways=8"). Fails the test on an
// error.
#define test_gpu(...) test_gpu_from((const char *const[]){__VA_ARGS__, NULL})
Gpu *test_gpu_from(const char *const *name_and_overrides);
