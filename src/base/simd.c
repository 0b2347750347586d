#include "base/simd.h"

#include <stdlib.h>
#include <string.h>

bool simd_supported(SimdLevel level) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi2");
    if (level == SIMD_AVX2) return avx2;
    if (level == SIMD_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
#endif
    return level == SIMD_BASELINE;
}

const char *simd_name(SimdLevel level) {
    static const char *const names[SIMD_LEVEL_COUNT] = {"baseline", "avx2", "avx512"};
    return names[level];
}

SimdLevel simd_choose(void) {
    const char *wanted = getenv("WAYSTATION_SIMD");
    SimdLevel chosen = SIMD_BASELINE;
    for (SimdLevel level = SIMD_BASELINE; level < SIMD_LEVEL_COUNT; level++) {
        if (simd_supported(level)) chosen = level;
        if (wanted && strcmp(wanted, simd_name(level)) == 0) break;
    }
    return chosen;
}
