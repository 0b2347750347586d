// Regular expressions as Perl has them, which is also how ncu reads them.
#pragma once

#include <stddef.h>

#include "base/error.h"

typedef struct Regex Regex;

typedef enum RegexReach { REGEX_ANYWHERE, REGEX_WHOLE } RegexReach;

// NULL on an error, which quotes the text.
Regex *regex_compile(const char *text, size_t length, RegexReach reach, Error *error);
// It takes NULL too.
void regex_free(Regex *regex);
// False too if memory runs out.
bool regex_matches(const Regex *regex, const char *text, size_t length);
