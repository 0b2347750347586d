#include "cli/options.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "cli/cli.h"
#include "report/prose.h"

enum { HELP_COLUMN = 32, LONGEST_NAME = 64 };

typedef struct Match {
    const Option *option;
    void *target;
} Match;

#define FOR_EACH_OPTION(syntax, group, option)                          \
    for (const OptionGroup *group = (syntax)->groups;                   \
         (group) < (syntax)->groups + (syntax)->group_count; (group)++) \
        for (const Option *option = (group)->options; (option)->name; (option)++)

static void print_option(const Page *page, const Option *option) {
    char letter[] = {'-', option->letter, ',', '\0'}, label[2 * LONGEST_NAME];
    const int length = snprintf(label, sizeof label, "  %3s --%s %s", option->letter ? letter : "",
                                option->name, option->value ? option->value : "");
    if (length >= HELP_COLUMN) {
        puts(label);
        label[0] = '\0';
    }
    char padded[sizeof label];
    snprintf(padded, sizeof padded, "%-*s", HELP_COLUMN, label);
    page_paragraph(page, padded, "%s", option->help);
}

static void print_help(const Syntax *syntax) {
    const Page page = page_for(stdout);
    printf("Usage: waystation %s\n\n%s", syntax->usage, syntax->about);
    FOR_EACH_OPTION (syntax, group, option) {
        if (option == group->options && group->title) printf("\n%s:\n", group->title);
        print_option(&page, option);
    }
}

static bool find_long(const Syntax *syntax, const char *name, Match *match, Error *error) {
    Suggestion suggestion = {.typed = name};
    suggestion_consider(&suggestion, "help");
    FOR_EACH_OPTION (syntax, group, option) {
        *match = (Match){option, (char *)group->target + option->offset};
        if (strcmp(option->name, name) == 0) return true;
        suggestion_consider(&suggestion, option->name);
    }
    return error_set(error, ERROR_INPUT, "unknown option '--%s'; did you mean '--%s'?", name,
                     suggestion.nearest);
}

static bool find_short(const Syntax *syntax, const char *word, Match *match, Error *error) {
    FOR_EACH_OPTION (syntax, group, option) {
        if (strcmp(option->name, word + 1) == 0)
            return error_set(error, ERROR_INPUT, "unknown option '%s'; did you mean '-%s'?", word,
                             word);
    }
    FOR_EACH_OPTION (syntax, group, option) {
        *match = (Match){option, (char *)group->target + option->offset};
        if (option->letter == word[1]) return true;
    }
    return error_set(error, ERROR_INPUT, "unknown option '%s'", word);
}

static bool set_choice(const Option *option, const char *value, unsigned *choice, Error *error) {
    const char *word = option->value;
    for (*choice = 1; *word; ++*choice) {
        const size_t length = strcspn(word, "|");
        if (strlen(value) == length && strncasecmp(word, value, length) == 0) return true;
        word += length + (word[length] == '|');
    }
    return error_set(error, ERROR_INPUT, "--%s takes %s, not '%s'", option->name, option->value,
                     value);
}

static bool set_value(Match match, const char *value, Error *error) {
    const Option *option = match.option;
    uint64_t *number = match.target;
    TextList *list = match.target;
    switch (option->kind) {
        case OPTION_FLAG: return error_set(error, ERROR_INPUT, "--%s takes no value", option->name);
        case OPTION_TEXT: *(const char **)match.target = value; return true;
        case OPTION_CHOICE: return set_choice(option, value, match.target, error);
        case OPTION_LIST:
            if (list->count == LONGEST_LIST)
                return error_set(error, ERROR_INPUT, "--%s is given more than %d times",
                                 option->name, LONGEST_LIST);
            list->items[list->count++] = value;
            return true;
        default:
            if (text_to_u64(value, number) && (*number > 0 || option->kind == OPTION_NUMBER))
                return true;
            return error_set(error, ERROR_INPUT, "--%s takes a whole number%s, not '%s'",
                             option->name, option->kind == OPTION_NUMBER ? "" : " above 0", value);
    }
}

// Reads the option at `*next`, and its value, which may be attached or be the next word.
static bool read_option(const Syntax *syntax, char ***next, Error *error) {
    const char *word = *(*next)++, *value = NULL;
    Match match;
    if (word[1] == '-') {
        char name[LONGEST_NAME];
        const size_t length = strcspn(word + 2, "=");
        snprintf(name, sizeof name, "%.*s", (int)length, word + 2);
        if (!find_long(syntax, name, &match, error)) return false;
        if (word[2 + length]) value = word + 2 + length + 1;
    } else {
        if (!find_short(syntax, word, &match, error)) return false;
        if (word[2]) value = word + 2;
    }
    if (match.option->kind == OPTION_FLAG && !value) {
        *(bool *)match.target = true;
        return true;
    }
    if (!value && **next) value = *(*next)++;
    if (!value || !*value)
        return error_set(error, ERROR_INPUT, "--%s needs a value: %s", match.option->name,
                         match.option->value ? match.option->value : "none");
    return set_value(match, value, error);
}

// A negative number is an operand.
static bool is_option(const char *word) {
    return word[0] == '-' && word[1] && word[1] != '.' && !isdigit((unsigned char)word[1]);
}

int options_parse(const Syntax *syntax, int argc, char **argv, int *status) {
    const char *command = argv[0];
    int operands = 0;
    bool ended = false;
    for (char **next = argv + 1; next < argv + argc;) {
        Error error;
        if (ended || !is_option(*next)) {
            argv[operands++] = *next++;
            ended |= syntax->ends_at_operand;
        } else if (strcmp(*next, "--") == 0) {
            ended = true;
            next++;
        } else if (strcmp(*next, "--help") == 0 || strcmp(*next, "-h") == 0) {
            print_help(syntax);
            *status = STATUS_OK;
            return -1;
        } else if (!read_option(syntax, &next, &error)) {
            *status = cli_misuse(command, "%s", error.message);
            return -1;
        }
    }
    argv[operands] = NULL;
    return operands;
}

bool options_choose_metrics(const TextList *given, const char *usual, MetricList *list,
                            Error *error) {
    for (size_t i = 0; i < given->count; i++)
        if (!metrics_choose(list, given->items[i], error)) return false;
    return given->count > 0 || metrics_choose(list, usual, error);
}
