// Parsing a subcommand's options from tables, which also give its --help.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "profile/metrics.h"

typedef enum OptionKind {
    OPTION_FLAG,      // Sets a bool.
    OPTION_TEXT,      // A const char *.
    OPTION_NUMBER,    // A uint64_t.
    OPTION_POSITIVE,  // The same, but not 0, which so means that it was not given.
    OPTION_LIMIT,     // The same, but 0 is allowed, and becomes UINT64_MAX.
    OPTION_CHOICE,    // An unsigned: the place of the word in `value`, from 1, or 0 if not given.
    OPTION_LIST,      // Adds to a TextList each time that it is given.
} OptionKind;

enum { LONGEST_LIST = 128 };

typedef struct TextList {
    const char *items[LONGEST_LIST];
    size_t count;
} TextList;

// A table of these ends with a row of zeros.
typedef struct Option {
    const char *name;  // Without its dashes.
    char letter;       // Or 0.
    OptionKind kind;
    size_t offset;      // Of what it sets, in the group's target.
    const char *value;  // For the help, as in "FILE". For a choice, as in "all|none".
    const char *help;   // Or NULL, to leave it out there.
} Option;

typedef struct OptionGroup {
    const char *title;
    const Option *options;
    void *target;
} OptionGroup;

typedef struct Syntax {
    const char *usage;  // What follows "waystation ".
    const char *about;  // Lines for the help, each with its newline.
    const OptionGroup *groups;
    size_t group_count;
    bool ends_at_operand;  // The rest belongs to a program.
} Syntax;

// `argv[0]` is the subcommand. Moves the operands to the front of `argv`, ends them with NULL and
// returns their number. After --help or a mistake, which it prints, it returns -1 and sets
// `status`.
int options_parse(const Syntax *syntax, int argc, char **argv, int *status);

// The metrics that the values of --metrics name or, if there are none, `usual` does. That is NULL
// if they only add to something else.
bool options_choose_metrics(const TextList *given, const char *usual, MetricList *list,
                            Error *error);
