// The sweep's standard input, of which each point gets the whole.
//
// A pipe may never end, or hold what is meant for a later command, as in a shell's `while read`. So
// it is only peeked at, and is used up no further than some point has read.
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef enum InputKind {
    INPUT_NONE,
    INPUT_DEVICE,  // Such as /dev/null, which they share.
    INPUT_FILE,
    INPUT_PIPE,
    INPUT_SOCKET,
    // Prompts go to the logs, so nobody could answer. Points get one empty line, which shows
    // whether they read.
    INPUT_TERMINAL,
} InputKind;

// The part of the input that has been seen.
typedef struct InputMark {
    uint64_t length, hash;
    uint64_t ended;  // 1 if that is all of it.
} InputMark;

typedef struct Input {
    InputKind kind;
    int store;       // The file itself, or a copy of what the pipe or socket has given.
    uint64_t start;  // In the store.
    struct InputProgress *progress;
    uint64_t hashed_length, hash;  // The last that was worked out.
    unsigned silent_polls;
} Input;

bool input_open(Input *input, const char *scratch, Error *error);
void input_close(Input *input);
// A new descriptor that reads from the start, or -1. It may start a child, which ends by itself.
int input_reader(const Input *input);
// For points on other hosts. It waits for the end of a stream, unless that gives nothing for a
// while.
bool input_save(Input *input, const char *path, Error *error);
// False if the points were given only a part, for lack of space.
bool input_is_whole(const Input *input);
// Whether some point tried to read from a terminal.
bool input_was_missed(const Input *input);

InputMark input_mark(Input *input);
// Whether it starts with what an earlier sweep saw, and ends if that did.
bool input_matches(Input *input, InputMark mark);
