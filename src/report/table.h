// Tables whose columns fit their cells, as plain text, Markdown or CSV.
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/vec.h"

enum { MOST_COLUMNS = 400 };

// Start one as `Table table = {.align = "lrr"};`, and add the cells row by row, headings first.
typedef struct Table {
    const char
        *align;  // For each column, l or r. A capital leaves it out if it has only a heading.
    unsigned indent;
    unsigned width;  // If not 0, lines are cut to this many characters.
    bool bold;       // Whether to show the headings so, with a terminal's codes.
    VEC(const char *) cells;
    Arena arena;
    bool failed;
} Table;

void table_cell(Table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
void table_cells(Table *table, const char *const *texts, size_t count);
#define table_add(table, ...)                              \
    table_cells(table, (const char *const[]){__VA_ARGS__}, \
                sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))

// These free the table. They are false if memory ran out.
bool table_print(Table *table, FILE *stream);
bool table_print_markdown(Table *table, FILE *stream);
// A cell that starts with a sign gets the class "rose" or "fell".
bool table_print_html(Table *table, FILE *stream);
bool table_print_csv(Table *table, FILE *stream);
void table_free(Table *table);

// Writes text so that Markdown shows it as it is, in a table too.
void markdown_put(const char *text, FILE *stream);
void html_put(const char *text, FILE *stream);  // Likewise.
