#include "cli/checks.h"

#include <string.h>

#include "base/bits.h"
#include "profile/defect.h"

// Visibility is one more bit of a set of Checks. It needs the model, so "all" has it only if
// launches are timed.
enum { VISIBILITY = 1 << CHECK_COUNT, SANITIZERS = (1 << CHECK_LEAKS) - 1 };

static bool is_word(const char *text, size_t length, const char *word) {
    return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

static uint32_t check_named(const char *name, size_t length, uint32_t all) {
    FOR_EACH_BIT (check, SANITIZERS)
        if (is_word(name, length, check_names[check])) return 1U << check;
    if (is_word(name, length, "visibility")) return VISIBILITY;
    return is_word(name, length, "all") ? all : 0;
}

static bool add_names(const char *list, uint32_t all, uint32_t *checks, Error *error) {
    for (const char *name = list;; name++) {
        const size_t length = strcspn(name, ",");
        const uint32_t check = check_named(name, length, all);
        if (!check)
            return error_set(error, ERROR_INPUT,
                             "--check takes memcheck, racecheck, initcheck, synccheck, visibility "
                             "or all, not '%.*s'",
                             (int)length, name);
        *checks |= check;
        name += length;
        if (!*name) return true;
    }
}

bool checks_choose(const SessionOptions *options, Settings *settings, Error *error) {
    const bool is_timed = settings->launch_count != NO_LAUNCHES;
    const uint32_t all = SANITIZERS | (is_timed ? VISIBILITY : 0);
    uint32_t checks = 0;
    for (size_t i = 0; i < options->checks.count; i++)
        if (!add_names(options->checks.items[i], all, &checks, error)) return false;
    if (options->leak_check == LEAK_CHECK_FULL) checks |= 1U << CHECK_LEAKS | 1U << CHECK_MEMORY;
    settings->checks = checks & low_mask(CHECK_COUNT);
    settings->observe.check_visibility = checks & VISIBILITY;
    if (settings->checks && options->is_replay)
        return error_set(error, ERROR_INPUT, "%s needs a program to run, and a trace has none",
                         check_names[lowest_bit(settings->checks)]);
    if (options->needs_checks && !settings->checks)
        return error_set(error, ERROR_INPUT,
                         "--sarif needs --check memcheck, racecheck, initcheck or synccheck");
    if (!is_timed && (!settings->checks || checks & VISIBILITY))
        return error_set(error, ERROR_INPUT,
                         "--launch-count takes a number above 0, unless memcheck, racecheck, "
                         "initcheck or synccheck are the only checks");
    return true;
}
