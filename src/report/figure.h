// Numbers as people read them. A Figure is returned by value, so it can be an argument of printf.
#pragma once

#include "base/warp.h"

typedef struct Figure {
    char text[64];
} Figure;

// 0 if there is no whole.
static inline double share_of(double part, double whole) { return whole > 0 ? part / whole : 0; }

Figure figure_count(uint64_t count);                  // 1,048,576
Figure figure_grouped(double value, int decimals);    // 1,048,576.50
Figure figure_bytes(double bytes);                    // 16.8 MB, in powers of ten as ncu's are.
Figure figure_flops(double operations);               // 82.6 TFLOP
Figure figure_binary_bytes(uint64_t bytes);           // 72 MiB, for capacities.
Figure figure_time(double cycles, double clock_mhz);  // 35.33 us
Figure figure_percent(double share);                  // 7%
Figure figure_rate(uint64_t part, uint64_t whole);    // 33.3%, or nothing if there is no whole.
Figure figure_ratio(double part, double whole);       // 4 or 4.3
Figure figure_dim3(Dim3 size);                        // 256 or 32x8
Figure figure_counted(uint64_t count, const char *one, const char *many);  // 3 launches

// For the cells of tables, these are empty for 0.
Figure figure_unless_zero(uint64_t count);
Figure figure_sectors(uint64_t sectors);  // As bytes.
