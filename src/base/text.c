#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/bits.h"

enum { LONGEST_COMPARED = 127 };

bool text_to_u64(const char *text, uint64_t *value) {
    if (!isdigit((unsigned char)text[0])) return false;
    const int base = strncasecmp(text, "0x", 2) == 0 ? 16 : 10;
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, base);
    return errno == 0 && *end == '\0';
}

// Returns what follows the number, or NULL. The host program may have set any locale.
static const char *read_double(const char *text, double *value) {
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain) return NULL;
    char *end = NULL;
    *value = strtod_l(text, &end, plain);
    freelocale(plain);
    return end != text && isfinite(*value) ? end : NULL;
}

bool text_to_double(const char *text, double *value) {
    const char *rest = read_double(text, value);
    return rest && *rest == '\0';
}

bool text_to_bytes(const char *text, uint64_t *bytes) {
    static const struct {
        const char *name;
        uint64_t bytes;
    } units[] = {{"", 1}, {"B", 1}, {"KiB", KIB}, {"MiB", MIB}, {"GiB", GIB}};

    double number = 0;
    const char *unit = read_double(text, &number);
    if (!unit || number < 0) return false;
    unit += strspn(unit, " \t");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcasecmp(unit, units[i].name) != 0) continue;
        const double scaled = number * (double)units[i].bytes;
        if (scaled >= 0x1p53 || scaled != floor(scaled)) return false;
        *bytes = (uint64_t)scaled;
        return true;
    }
    return false;
}

size_t text_distance(const char *a, const char *b) {
    const size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= b_length; j++) row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            const bool differ = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]);
            const size_t best = min_u64(diagonal + differ, min_u64(row[j], row[j + 1]) + 1);
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row[b_length];
}

void suggestion_consider(Suggestion *suggestion, const char *candidate) {
    size_t distance = 2 * text_distance(suggestion->typed, candidate);
    // A part of a name, such as "4090", is nearer to it than two slips of the hand are to another.
    if (distance > 3 && strlen(suggestion->typed) > 2 && strcasestr(candidate, suggestion->typed))
        distance = 3;
    if (suggestion->nearest && distance >= suggestion->distance) return;
    suggestion->nearest = candidate;
    suggestion->distance = distance;
}
