#include "cli/command_line.h"

#include <ctype.h>
#include <string.h>

void command_add(CommandLine *line, const char *word) {
    char *copy = word ? arena_string(&line->arena, word) : NULL;
    line->failed |= !copy || !vec_push(&line->list, copy);
}

bool command_add_words(CommandLine *line, const char *option, const char *text, Error *error) {
    char *word = arena_string(&line->arena, text);
    if (!word) return error_no_memory(error);
    for (const char *at = text + strspn(text, " \t\r\n"); *at; at += strspn(at, " \t\r\n")) {
        size_t length = 0;
        char quote = 0;
        for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
            if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else
                word[length++] = *at;
        }
        if (quote) return error_set(error, ERROR_INPUT, "%s has an unclosed %c", option, quote);
        word[length] = '\0';
        command_add(line, word);
    }
    return true;
}

bool command_end(CommandLine *line, Error *error) {
    return (!line->failed && vec_push(&line->list, NULL)) || error_no_memory(error);
}

void command_free(CommandLine *line) {
    vec_free(&line->list);
    arena_free(&line->arena);
}
