#include "device/selection.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "profile/demangle.h"
#include "profile/profile.h"

// It does nothing if there is no text.
static bool compile(Regex **regex, const char *option, const char *text, RegexReach reach,
                    Error *error) {
    return !text || (*regex = regex_compile(text, strlen(text), reach, error)) ||
           error_prefix(error, "%s: ", option);
}

bool selection_start(Selection *selection, const Settings *settings, Error *error) {
    static const char prefix[] = "regex:";
    const char *filter = settings->kernel_filter;
    const bool is_pattern = filter && strncmp(filter, prefix, strlen(prefix)) == 0;
    *selection = (Selection){
        .name = is_pattern ? NULL : filter,
        .name_base = (NameBase)settings->name_base,
        .to_pass = settings->skip_before_match,
        .to_skip = settings->launch_skip,
        .to_take = settings->launch_count ? settings->launch_count : UINT64_MAX,
    };
    if (settings->launch_count == NO_LAUNCHES) selection->to_take = 0;
    if (range_filters_read(&selection->includes, settings->range_includes, error) &&
        range_filters_read(&selection->excludes, settings->range_excludes, error) &&
        compile(&selection->pattern, "--kernel-name", is_pattern ? filter + strlen(prefix) : NULL,
                REGEX_ANYWHERE, error) &&
        compile(&selection->invocations, "--kernel-id", settings->invocations, REGEX_WHOLE,
                error) &&
        compile(&selection->streams, "--kernel-id", settings->streams, REGEX_WHOLE, error))
        return true;
    selection_free(selection);
    return false;
}

void selection_free(Selection *selection) {
    regex_free(selection->pattern);
    regex_free(selection->invocations);
    regex_free(selection->streams);
    range_filters_free(&selection->includes);
    range_filters_free(&selection->excludes);
    *selection = (Selection){0};
}

bool selection_has_begun(Selection *selection) {
    if (!selection->to_pass) return true;
    selection->to_pass--;
    return false;
}

// With no memory for its name, a kernel is timed.
bool selection_matches(const Selection *selection, const char *symbol) {
    if (!selection->name && !selection->pattern) return true;
    Arena arena = {0};
    const NameStyle style = selection->name_base == NAME_BASE_FUNCTION ? NAME_FUNCTION : NAME_FULL;
    const char *name =
        selection->name_base == NAME_BASE_MANGLED ? symbol : demangle(&arena, symbol, style);
    const bool matches =
        !name || (selection->name ? strcmp(selection->name, name) == 0
                                  : regex_matches(selection->pattern, name, strlen(name)));
    arena_free(&arena);
    return matches;
}

static bool allows(const Regex *regex, uint64_t number) {
    char text[sizeof "18446744073709551615"];
    return !regex ||
           regex_matches(regex, text, (size_t)snprintf(text, sizeof text, "%" PRIu64, number));
}

bool selection_admits(const Selection *selection, uint64_t invocation, uint64_t stream,
                      const Label *label) {
    const char *range = label ? label->range : "";
    return allows(selection->invocations, invocation) &&
           allows(selection->streams, stream_number_in_ncu(stream)) &&
           (!selection->includes.count || range_filters_match(&selection->includes, range)) &&
           !range_filters_match(&selection->excludes, range);
}

bool selection_has_launch_filters(const Selection *selection) {
    return selection->to_pass || selection->invocations || selection->streams ||
           selection->includes.count || selection->excludes.count;
}

bool selection_take(Selection *selection) {
    if (selection->to_skip) {
        selection->to_skip--;
        return false;
    }
    if (!selection->to_take) return false;
    selection->to_take--;
    return true;
}

bool selection_exhausted(const Selection *selection) { return selection->to_take == 0; }
