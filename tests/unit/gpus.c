#include "gpus.h"

#include "unit.h"

Gpu *test_gpu_from(const char *const *name_and_overrides) {
    size_t count = 0;
    while (name_and_overrides[count + 1]) count++;
    Error error;
    Gpu *gpu = gpu_load(name_and_overrides[0], name_and_overrides + 1, count, &error);
    if (!gpu) fail_msg("%s", error.message);
    return gpu;
}
