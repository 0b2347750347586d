// Where a text report goes, and sentences wrapped to fit there.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "report/table.h"

#define TERMINAL_BOLD "\033[1m"
#define TERMINAL_PLAIN "\033[0m"

typedef struct Page {
    FILE *stream;
    unsigned width;
    bool bold;
} Page;

// Fits a terminal. Anywhere else, the text does not depend on who reads it.
Page page_for(FILE *stream);

static inline Table page_table(const Page *page, const char *align) {
    return (Table){.align = align, .indent = 2, .width = page->width, .bold = page->bold};
}

void page_heading(const Page *page, const char *text);
// The first line starts with `label`, and the others with as many spaces.
void page_paragraph(const Page *page, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
