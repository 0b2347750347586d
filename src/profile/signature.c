#include "profile/signature.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/bits.h"

enum { MOST_PARAMETERS = 256 };

static bool in_word(char c) { return isalnum((unsigned char)c) || c == '_'; }

const char *signature_find(const char *start, const char *end, const char *function) {
    const size_t length = strlen(function);
    const char *found = NULL;
    for (const char *at = start; length > 0 && at + length <= end; at++) {
        if (memcmp(at, function, length) != 0 || (at > start && in_word(at[-1]))) continue;
        const char *after = at + length + strspn(at + length, " \t\r\n");
        if (*after == '(') found = after + 1;
    }
    return found;
}

static const char *skip_comment(const char *at) {
    if (*at == '#' || strncmp(at, "//", 2) == 0) return strchrnul(at, '\n');
    const char *end = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
    return end ? end + 2 : at;
}

static bool is_keyword(const char *word, size_t length) {
    static const char *const keywords[] = {"const", "volatile", "__restrict__", "__restrict",
                                           "float", "double",   "int",          "unsigned",
                                           "char",  "short",    "long",         "void"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strlen(keywords[i]) == length && memcmp(keywords[i], word, length) == 0) return true;
    return false;
}

typedef struct Word {
    const char *start;
    size_t length;
} Word;

// A name is the last word outside brackets that comes before any default value or annotation, and
// that no * or & follows. Returns the comma or the bracket that ends the parameter.
static const char *read_parameter(const char *at, Word *name) {
    unsigned depth = 0;
    bool settled = false;
    while (*at && (depth > 0 || !strchr(",)", *at))) {
        const char *next = skip_comment(at);
        if (next > at) {
            at = next;
            continue;
        }
        while (in_word(*next)) next++;
        const Word word = {at, (size_t)(next - at)};
        if (depth == 0 && !settled) {
            if (word.length > 0) *name = is_keyword(at, word.length) ? (Word){0} : word;
            if (strchr("*&<.", *at)) *name = (Word){0};
            settled = *at == '=' || (*at == ':' && at[1] != ':' && at[-1] != ':');
        }
        if (strchr("([{<", *at)) depth++;
        if (strchr(")]}>", *at) && depth > 0) depth--;
        at = word.length > 0 ? next : at + 1;
    }
    return at;
}

const char **signature_names(Arena *arena, const char *list, size_t *count) {
    const char *names[MOST_PARAMETERS];
    *count = 0;
    for (bool more = true; more && *count < MOST_PARAMETERS; list++) {
        Word word = {0};
        list = read_parameter(list, &word);
        names[*count] = word.start ? arena_substring(arena, word.start, word.length) : NULL;
        if (word.start && !names[*count]) return NULL;
        ++*count;
        more = *list == ',';
    }
    return arena_copy(arena, names, *count * sizeof *names);
}
