#include "report/prose.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/printable.h"

enum { USUAL_WIDTH = 120, LEAST_WIDTH = 60, WIDEST_PROSE = 100, LONGEST_PARAGRAPH = 4096 };

Page page_for(FILE *stream) {
    Page page = {.stream = stream, .width = USUAL_WIDTH};
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) return page;
    if (size.ws_col >= LEAST_WIDTH) page.width = size.ws_col;
    const char *terminal = getenv("TERM"), *plain = getenv("NO_COLOR");
    page.bold = terminal && strcmp(terminal, "dumb") != 0 && !(plain && *plain);
    return page;
}

void page_heading(const Page *page, const char *text) {
    fprintf(page->stream, page->bold ? TERMINAL_BOLD "%s" TERMINAL_PLAIN "\n" : "%s\n", text);
}

// The bytes up to the last space that fits or, if a word is too long, to its end.
static size_t line_length(const char *text, size_t room) {
    size_t length = printable_prefix(text, room);
    if (!text[length]) return length;
    while (length > 0 && text[length] != ' ') length--;
    return length > 0 ? length : strcspn(text, " ");
}

void page_paragraph(const Page *page, const char *label, const char *format, ...) {
    char text[LONGEST_PARAGRAPH];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const int indent = (int)strlen(label);
    const size_t room = (page->width < WIDEST_PROSE ? page->width : WIDEST_PROSE) - (size_t)indent;
    for (const char *at = text; *at; label = "") {
        const size_t length = line_length(at, room);
        fprintf(page->stream, "%-*s%.*s\n", indent, label, (int)length, at);
        at += length + strspn(at + length, " ");
    }
}
