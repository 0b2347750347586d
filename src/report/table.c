#include "report/table.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "base/bits.h"
#include "base/csv.h"
#include "base/printable.h"
#include "report/prose.h"

enum { COLUMN_GAP = 2, LONGEST_CELL = 1024, LEAST_KEPT = 24 };

static const char ellipsis[] = "...";

void table_cells(Table *table, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *cell = printable_string(&table->arena, texts[i]);
        table->failed |= !cell || !vec_push(&table->cells, cell);
    }
}

void table_cell(Table *table, const char *format, ...) {
    char text[LONGEST_CELL];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    table_add(table, text);
}

static bool is_right(const Table *table, size_t column) {
    return tolower((unsigned char)table->align[column]) == 'r';
}

// A column that is left out has no width.
static void measure(const Table *table, size_t columns, size_t *widths) {
    for (size_t i = columns; i < table->cells.count; i++)
        widths[i % columns] = max_u64(widths[i % columns], printable_width(table->cells.items[i]));
    for (size_t i = 0; i < columns && i < table->cells.count; i++)
        if (widths[i] > 0 || islower((unsigned char)table->align[i]))
            widths[i] = max_u64(widths[i], printable_width(table->cells.items[i]));
}

static void print_last_cell(const Table *table, const char *cell, size_t start, FILE *stream) {
    const size_t room = table->width > start + LEAST_KEPT ? table->width - start : LEAST_KEPT;
    if (table->width == 0 || printable_width(cell) <= room)
        fputs(cell, stream);
    else
        fprintf(stream, "%.*s%s", (int)printable_prefix(cell, room - strlen(ellipsis)), cell,
                ellipsis);
}

static void print_row(const Table *table, const char *const *cells, const size_t *widths,
                      size_t columns, FILE *stream) {
    size_t start = table->indent, written = 0;
    for (size_t i = 0; i < columns; i++) {
        if (widths[i] == 0) continue;
        const size_t width = printable_width(cells[i]);
        if (width > 0) {
            const size_t place = start + (is_right(table, i) ? widths[i] - width : 0);
            fprintf(stream, "%*s", (int)(place - written), "");
            if (i + 1 == columns && !is_right(table, i))
                print_last_cell(table, cells[i], start, stream);
            else
                fputs(cells[i], stream);
            written = place + width;
        }
        start += widths[i] + COLUMN_GAP;
    }
}

void table_free(Table *table) {
    vec_free(&table->cells);
    arena_free(&table->arena);
}

static bool finish(Table *table) {
    table_free(table);
    return !table->failed;
}

bool table_print(Table *table, FILE *stream) {
    const size_t columns = strnlen(table->align, MOST_COLUMNS);
    size_t widths[MOST_COLUMNS] = {0};
    measure(table, columns, widths);
    for (size_t i = 0; !table->failed && i + columns <= table->cells.count; i += columns) {
        const bool bold = table->bold && i == 0;
        if (bold) fputs(TERMINAL_BOLD, stream);
        print_row(table, &table->cells.items[i], widths, columns, stream);
        fputs(bold ? TERMINAL_PLAIN "\n" : "\n", stream);
    }
    return finish(table);
}

bool table_print_csv(Table *table, FILE *stream) {
    const size_t columns = strlen(table->align);
    for (size_t i = 0; !table->failed && i < table->cells.count; i++) {
        csv_put(table->cells.items[i], stream);
        fputs((i + 1) % columns ? "," : "\n", stream);
    }
    return finish(table);
}

void markdown_put(const char *text, FILE *stream) {
    for (const char *at = text; *at; at++) {
        // An underscore between letters starts no emphasis, and names are full of them.
        const size_t before = strspn(at, "_");
        const bool inside_word = before > 0 && at > text && isalnum((unsigned char)at[-1]) &&
                                 isalnum((unsigned char)at[before]);
        if (inside_word) {
            fwrite(at, 1, before, stream);
            at += before - 1;
        } else if (strchr("<>&@", *at)) {
            fprintf(stream, "&#%d;", *at);
        } else {
            fprintf(stream, "%s%c", strchr("\\`*_[]|#~$", *at) ? "\\" : "", *at);
        }
    }
}

bool table_print_markdown(Table *table, FILE *stream) {
    const size_t columns = strnlen(table->align, MOST_COLUMNS);
    size_t widths[MOST_COLUMNS] = {0};
    measure(table, columns, widths);
    for (size_t row = 0; !table->failed && row + columns <= table->cells.count; row += columns) {
        for (size_t i = 0; i < columns; i++) {
            if (widths[i] == 0) continue;
            fputs("| ", stream);
            markdown_put(table->cells.items[row + i], stream);
            fputs(" ", stream);
        }
        fputs("|\n", stream);
        if (row > 0) continue;
        for (size_t i = 0; i < columns; i++)
            if (widths[i] > 0) fputs(is_right(table, i) ? "|--:" : "|---", stream);
        fputs("|\n", stream);
    }
    return finish(table);
}

void html_put(const char *text, FILE *stream) {
    for (const char *at = text; *at; at++)
        strchr("<>&\"'", *at) ? fprintf(stream, "&#%d;", *at) : fputc(*at, stream);
}

static void put_html_cell(const char *tag, const char *text, bool is_number, FILE *stream) {
    const char *trend = !is_number ? "" : *text == '+' ? " rose" : *text == '-' ? " fell" : "";
    fprintf(stream, "<%s class=\"%s%s\">", tag, is_number ? "number" : "", trend);
    html_put(text, stream);
    fprintf(stream, "</%s>", tag);
}

bool table_print_html(Table *table, FILE *stream) {
    const size_t columns = strnlen(table->align, MOST_COLUMNS);
    size_t widths[MOST_COLUMNS] = {0};
    measure(table, columns, widths);
    fputs("<div class=\"card scroll\"><table>", stream);
    for (size_t row = 0; !table->failed && row + columns <= table->cells.count; row += columns) {
        fputs("\n<tr>", stream);
        for (size_t i = 0; i < columns; i++)
            if (widths[i] > 0)
                put_html_cell(row ? "td" : "th", table->cells.items[row + i], is_right(table, i),
                              stream);
    }
    fputs("\n</table></div>\n", stream);
    return finish(table);
}
