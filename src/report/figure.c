#include "report/figure.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/bits.h"

enum { GROUP_DIGITS = 3 };

__attribute__((format(printf, 1, 2))) static Figure figure(const char *format, ...) {
    Figure result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static Figure group_digits(Figure plain) {
    Figure result = {0};
    const size_t whole = strcspn(plain.text, ".");
    for (size_t from = 0, to = 0; plain.text[from] && to + 2 < sizeof result.text; from++) {
        const bool after_digit = from > 0 && isdigit((unsigned char)plain.text[from - 1]);
        if (after_digit && from < whole && (whole - from) % GROUP_DIGITS == 0)
            result.text[to++] = ',';
        result.text[to++] = plain.text[from];
    }
    return result;
}

Figure figure_count(uint64_t count) {
    return group_digits(figure("%llu", (unsigned long long)count));
}

Figure figure_grouped(double value, int decimals) {
    return group_digits(figure("%.*f", decimals, value));
}

static Figure in_thousands(double amount, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    size_t step = 0;
    for (; amount >= 999.95 && step + 1 < COUNT_OF(prefixes); step++) amount /= 1000;
    return figure("%.*f %s%s", step > 0, amount, prefixes[step], unit);
}

Figure figure_bytes(double bytes) { return in_thousands(bytes, "B"); }

Figure figure_flops(double operations) { return in_thousands(operations, "FLOP"); }

Figure figure_binary_bytes(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    double scaled = (double)bytes;
    size_t unit = 0;
    for (; scaled >= KIB && unit + 1 < COUNT_OF(units); unit++) scaled /= KIB;
    return figure("%s %s", figure_ratio(scaled, 1).text, units[unit]);
}

Figure figure_time(double cycles, double clock_mhz) {
    static const char *const units[] = {"us", "ms", "s"};
    double time = share_of(cycles, clock_mhz);
    size_t unit = 0;
    for (; time >= 999.995 && unit + 1 < COUNT_OF(units); unit++) time /= 1000;
    return figure("%.2f %s", time, units[unit]);
}

Figure figure_percent(double share) {
    return share > 0 && share < 0.005 ? figure("<1%%") : figure("%.0f%%", 100 * share);
}

Figure figure_rate(uint64_t part, uint64_t whole) {
    return whole ? figure("%.1f%%", 100 * share_of((double)part, (double)whole)) : (Figure){0};
}

Figure figure_ratio(double part, double whole) {
    const double ratio = share_of(part, whole);
    return figure_grouped(ratio, ratio < 100 && fabs(ratio - round(ratio)) >= 0.05);
}

Figure figure_dim3(Dim3 size) {
    if (size.z > 1) return figure("%ux%ux%u", size.x, size.y, size.z);
    return size.y > 1 ? figure("%ux%u", size.x, size.y) : figure("%u", size.x);
}

Figure figure_counted(uint64_t count, const char *one, const char *many) {
    return figure("%s %s", figure_count(count).text, count == 1 ? one : many);
}

Figure figure_unless_zero(uint64_t count) { return count ? figure_count(count) : (Figure){0}; }

Figure figure_sectors(uint64_t sectors) {
    return sectors ? figure_bytes((double)sectors * SECTOR_BYTES) : (Figure){0};
}
