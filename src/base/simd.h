// The SIMD back ends. Every file named *.simd.c is compiled once for each, with SIMD_SUFFIX set.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum SimdLevel { SIMD_BASELINE, SIMD_AVX2, SIMD_AVX512, SIMD_LEVEL_COUNT } SimdLevel;

bool simd_supported(SimdLevel level);
const char *simd_name(SimdLevel level);
// The widest that the host supports, unless WAYSTATION_SIMD names a narrower one.
SimdLevel simd_choose(void);

// In a *.simd.c file, SIMD_NAME(table) is table_baseline, table_avx2 or table_avx512.
#define SIMD_JOIN(name, suffix) name##_##suffix
#define SIMD_EXPAND(name, suffix) SIMD_JOIN(name, suffix)
#define SIMD_NAME(name) SIMD_EXPAND(name, SIMD_SUFFIX)

// SIMD_VARIANTS(table) lists them by SimdLevel, for a declaration or an array's initialiser.
#if defined(__x86_64__)
#define SIMD_VARIANTS(name) name##_baseline, name##_avx2, name##_avx512
#else
#define SIMD_VARIANTS(name) name##_baseline
#endif

// Every AVX-512 comparison's mask becomes a wider integer through this. GCC 12 can otherwise spill
// the widened value with a 16-bit store, and read 32 bits back.
static inline uint32_t simd_widen_mask(uint16_t mask) {
    __asm__("" : "+r"(mask));
    return mask;
}
