#include "report/phrase.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void phrase_add(Phrase *phrase, const char *format, ...) {
    const size_t length = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase->text + length, sizeof phrase->text - length, format, arguments);
    va_end(arguments);
}
