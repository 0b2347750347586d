// filter = "regex:"? (DOMAIN "@")? chain ("," chain)*    Each chain must be among the open ranges.
// chain  = "["? term ("/" term)* ("/" | "]")?            "[" and "]" are the stack's two ends.
// term   = NAME | "*" | "+"                              Any number of ranges, and just one.
//
// Labels keep no domains, and do not say how a range was opened.
#include "device/range_filter.h"

#include <string.h>

#include "base/regex.h"

typedef enum TermKind { TERM_NAME, TERM_ONE, TERM_ANY, TERM_CHAIN_END, TERM_FILTER_END } TermKind;

typedef struct RangeTerm {
    TermKind kind;
    const char *name, *end;  // With its backslashes.
    Regex *regex;
} RangeTerm;

static const char joint[] = " / ";

// The first of these characters that no backslash escapes, or `end`.
static const char *find(const char *at, const char *end, const char *characters) {
    for (; at < end && !strchr(characters, *at); at++) at += *at == '\\' && at + 1 < end;
    return at;
}

// How many more brackets open than close. Those of an expression's classes are in pairs.
static int open_brackets(const char *at, const char *end) {
    int open = 0;
    for (; (at = find(at, end, "[]")) < end; at++) open += *at == '[' ? 1 : -1;
    return open;
}

static bool add(RangeFilters *filters, TermKind kind, Error *error) {
    return vec_push(filters, (RangeTerm){.kind = kind}) || error_no_memory(error);
}

static bool add_term(RangeFilters *filters, const char *at, const char *end, bool is_regex,
                     Error *error) {
    if (end - at == 1 && strchr("*+", *at))
        return add(filters, *at == '*' ? TERM_ANY : TERM_ONE, error);
    if (!vec_push(filters, (RangeTerm){TERM_NAME, at, end, NULL})) return error_no_memory(error);
    return !is_regex ||
           (vec_last(filters).regex = regex_compile(at, (size_t)(end - at), REGEX_WHOLE, error));
}

static bool add_chain(RangeFilters *filters, const char *at, const char *end, bool is_regex,
                      Error *error) {
    const char *next = at < end ? find(at + 1, end, "[]") : end;
    const bool at_bottom = at < end && *at == '[' && (!is_regex || next == end || *next == '[');
    const bool at_top = open_brackets(at + at_bottom, end) < 0 && end[-1] == ']';
    if (!at_bottom && !add(filters, TERM_ANY, error)) return false;
    end -= at_top;
    for (at += at_bottom; at < end; at++) {
        const char *term_end = find(at, end, "/");
        if (!add_term(filters, at, term_end, is_regex, error)) return false;
        at = term_end;
    }
    return (at_top || add(filters, TERM_ANY, error)) && add(filters, TERM_CHAIN_END, error);
}

static bool add_filter(RangeFilters *filters, const char *at, const char *end, Error *error) {
    static const char prefix[] = "regex:";
    const bool is_regex = strncmp(at, prefix, strlen(prefix)) == 0;
    if (is_regex) at += strlen(prefix);
    if (find(at, end, "@") < end) at = find(at, end, "@") + 1;
    for (const char *chain_end; at <= end; at = chain_end + 1) {
        chain_end = find(at, end, ",");
        if (chain_end == at) return error_set(error, ERROR_INPUT, "a range has no name");
        if (!add_chain(filters, at, chain_end, is_regex, error)) return false;
    }
    return add(filters, TERM_FILTER_END, error);
}

bool range_filters_read(RangeFilters *filters, const char *text, Error *error) {
    for (const char *end; text && (end = strchr(text, '\n')); text = end + 1)
        if (!add_filter(filters, text, end, error))
            return error_prefix(error, "NVTX filter '%.*s': ", (int)(end - text), text);
    return true;
}

void range_filters_free(RangeFilters *filters) {
    VEC_FOR_EACH (term, filters) regex_free(term->regex);
    vec_free(filters);
}

static bool is_named(const RangeTerm *term, const char *range, const char *range_end) {
    if (term->regex) return regex_matches(term->regex, range, (size_t)(range_end - range));
    const char *at = term->name;
    for (; at < term->end && range < range_end; at++, range++)
        if (*(at += *at == '\\' && at + 1 < term->end) != *range) return false;
    return at == term->end && range == range_end;
}

// Whether the terms up to their chain's end are all of the path.
static bool spans(const RangeTerm *term, const char *path) {
    if (term->kind == TERM_CHAIN_END) return !*path;
    if (term->kind == TERM_ANY && spans(term + 1, path)) return true;
    if (!*path) return false;
    const char *found = strstr(path, joint), *end = found ? found : path + strlen(path);
    return (term->kind != TERM_NAME || is_named(term, path, end)) &&
           spans(term + (term->kind != TERM_ANY), found ? found + strlen(joint) : end);
}

bool range_filters_match(const RangeFilters *filters, const char *path) {
    bool matches = true;
    const RangeTerm *chain = filters->items;
    VEC_FOR_EACH (term, filters) {
        if (term->kind < TERM_CHAIN_END) continue;
        if (term->kind == TERM_FILTER_END && matches) return true;
        matches = term->kind == TERM_FILTER_END || (matches && spans(chain, path));
        chain = term + 1;
    }
    return false;
}
