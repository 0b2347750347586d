// A few sentences, put together piece by piece. Zero-initialise one. What does not fit is cut off.
#pragma once

typedef struct Phrase {
    char text[1024];
} Phrase;

void phrase_add(Phrase *phrase, const char *format, ...) __attribute__((format(printf, 2, 3)));
