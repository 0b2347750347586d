// A command line, put together a word at a time.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

// Zero-initialise one to start it.
typedef struct CommandLine {
    VEC(char *) list;
    Arena arena;
    bool failed;  // Memory ran out.
} CommandLine;

// It copies the word. NULL stands for one for which there was no memory.
void command_add(CommandLine *line, const char *word);
// Splits the value of an option at spaces outside quotes.
bool command_add_words(CommandLine *line, const char *option, const char *text, Error *error);
// Ends the list with NULL, as an argv is.
bool command_end(CommandLine *line, Error *error);
void command_free(CommandLine *line);
