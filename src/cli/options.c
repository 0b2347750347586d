#include "cli/options.h"

#include <assert.h>
#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "cli/cli.h"
#include "report/prose.h"

enum { HELP_COLUMN = 32, LONGEST_NAME = 64, MOST_OPTIONS = 128 };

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
        if (option->help) print_option(&page, option);
    }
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

static bool set_number(const Option *option, const char *value, uint64_t *number, Error *error) {
    const bool is_positive = option->kind == OPTION_POSITIVE;
    if (!text_to_u64(value, number) || (is_positive && *number == 0))
        return error_set(error, ERROR_INPUT, "--%s takes a whole number%s, not '%s'", option->name,
                         is_positive ? " above 0" : "", value);
    if (option->kind == OPTION_LIMIT)
        *number = *number ? *number - (*number == UINT64_MAX) : UINT64_MAX;
    return true;
}

static bool needs_value(const Option *option, Error *error) {
    return error_set(error, ERROR_INPUT, "--%s needs a value: %s", option->name, option->value);
}

static bool set_value(Match match, const char *value, Error *error) {
    const Option *option = match.option;
    TextList *list = match.target;
    if (option->kind != OPTION_FLAG && !*value) return needs_value(option, error);
    switch (option->kind) {
        case OPTION_FLAG: *(bool *)match.target = true; return true;
        case OPTION_TEXT: *(const char **)match.target = value; return true;
        case OPTION_CHOICE: return set_choice(option, value, match.target, error);
        case OPTION_LIST:
            if (list->count == LONGEST_LIST)
                return error_set(error, ERROR_INPUT, "--%s is given more than %d times",
                                 option->name, LONGEST_LIST);
            list->items[list->count++] = value;
            return true;
        default: return set_number(option, value, match.target, error);
    }
}

// A syntax as getopt_long takes it. An option's code is its letter, or a number above all letters.
typedef struct Parser {
    struct option names[MOST_OPTIONS + 1];
    Match matches[MOST_OPTIONS];
    char letters[2 * MOST_OPTIONS + sizeof "+:"];
    size_t count;
} Parser;

static void add_option(Parser *parser, const Option *option, void *target) {
    assert(parser->count < MOST_OPTIONS);
    const bool flag = option->kind == OPTION_FLAG;
    const int code = option->letter ? option->letter : UCHAR_MAX + 1 + (int)parser->count;
    parser->names[parser->count] =
        (struct option){option->name, flag ? no_argument : required_argument, NULL, code};
    parser->matches[parser->count++] = (Match){option, (char *)target + option->offset};
    if (option->letter) strncat(parser->letters, (char[]){option->letter, ':'}, flag ? 1 : 2);
}

// getopt_long would take the start of a name, which stops working when a new option shares it, and
// would read -csv as -c sv.
static bool check_spelling(const Parser *parser, const char *word, Error *error) {
    const bool is_long = word[1] == '-';
    const char *start = word + 1 + is_long;
    char name[LONGEST_NAME];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
    Suggestion suggestion = {.typed = name};
    bool known = false;
    for (size_t i = 0; i < parser->count; i++) {
        known |= strcmp(name, parser->names[i].name) == 0;
        suggestion_consider(&suggestion, parser->names[i].name);
    }
    return is_long == known ||
           error_set(error, ERROR_INPUT, "unknown option '%s%s'; did you mean '--%s'?",
                     is_long ? "--" : "-", name, suggestion.nearest);
}

static bool read_option(const Parser *parser, int argc, char **argv, Error *error) {
    const char *word = argv[optind];
    if (!check_spelling(parser, word, error)) return false;
    const int code = getopt_long(argc, argv, parser->letters, parser->names, NULL);
    const int wanted = code == '?' || code == ':' ? optopt : code;
    for (size_t i = 0; i < parser->count; i++) {
        if (parser->names[i].val != wanted) continue;
        const Match match = parser->matches[i];
        if (code == ':') return needs_value(match.option, error);
        if (code != '?') return set_value(match, optarg, error);
        return error_set(error, ERROR_INPUT, "--%s takes no value", match.option->name);
    }
    return error_set(error, ERROR_INPUT, "unknown option '%s'", word);
}

// A negative number is an operand.
static bool is_option(const char *word) {
    return word[0] == '-' && word[1] && word[1] != '.' && !isdigit((unsigned char)word[1]);
}

int options_parse(const Syntax *syntax, int argc, char **argv, int *status) {
    static const Option help = {"help", 'h', OPTION_FLAG, 0, NULL, NULL};
    bool wants_help = false, ended = false;
    Parser parser = {.letters = "+:"};
    add_option(&parser, &help, &wants_help);
    FOR_EACH_OPTION (syntax, group, option) add_option(&parser, option, group->target);

    const char *command = argv[0];
    int operands = 0;
    while (optind < argc && !wants_help) {
        Error error;
        if (ended || !is_option(argv[optind])) {
            argv[operands++] = argv[optind++];
            ended |= syntax->ends_at_operand;
        } else if (strcmp(argv[optind], "--") == 0) {
            ended = true;
            optind++;
        } else if (!read_option(&parser, argc, argv, &error)) {
            *status = cli_misuse(command, "%s", error.message);
            return -1;
        }
    }
    argv[operands] = NULL;
    if (!wants_help) return operands;
    print_help(syntax);
    *status = STATUS_OK;
    return -1;
}

// A name with no value is a mistake, unless there is something else to show.
static bool note_unknown_metrics(const MetricList *list, bool is_alone, Error *error) {
    size_t unknown = 0;
    for (size_t i = 0; i < list->derived_count; i++)
        unknown += list->derived[i].source == metric_count;
    for (size_t i = 0; i < list->derived_count; i++) {
        if (list->derived[i].source < metric_count) continue;
        metric_refuse(list->derived[i].name, error);
        if (is_alone && unknown == list->count) return false;
        cli_note("warning: n/a is shown for %s", error->message);
    }
    return true;
}

bool options_choose_metrics(const TextList *given, const char *usual, MetricList *list,
                            Error *error) {
    for (size_t i = 0; i < given->count; i++)
        if (!metrics_choose(list, given->items[i], error)) return false;
    return given->count ? note_unknown_metrics(list, usual != NULL, error)
                        : metrics_choose(list, usual, error);
}
