#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

Regex *regex_compile(const char *text, size_t length, RegexReach reach, Error *error) {
    int code = 0;
    PCRE2_SIZE offset = 0;
    const uint32_t options = reach == REGEX_WHOLE ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0;
    pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)text, length, options, &code, &offset, NULL);
    if (compiled) return (Regex *)compiled;
    PCRE2_UCHAR cause[ERROR_MESSAGE_BYTES / 4];
    pcre2_get_error_message(code, cause, sizeof cause);
    error_format(error, ERROR_INPUT, "'%.*s' is not a regular expression: %s", (int)length, text,
                 (const char *)cause);
    return NULL;
}

void regex_free(Regex *regex) { pcre2_code_free((pcre2_code *)regex); }

bool regex_matches(const Regex *regex, const char *text, size_t length) {
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    const bool matches = match && pcre2_match((const pcre2_code *)regex, (PCRE2_SPTR)text, length,
                                              0, 0, match, NULL) >= 0;
    pcre2_match_data_free(match);
    return matches;
}
