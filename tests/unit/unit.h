// What every unit test includes.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/bits.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                       \
    do {                                                                  \
        if (!strstr(text, part)) fail_msg("'%s' lacks '%s'", text, part); \
    } while (0)

// After `count` more, every malloc, calloc and realloc of ours fails. Negative turns it off.
void fail_allocation_after(long count);
