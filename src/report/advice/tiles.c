#include "report/advice/tiles.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "profile/sources.h"

typedef struct Span {
    const char *start;
    size_t length;
} Span;

static bool is_name_letter(char letter) { return isalnum((unsigned char)letter) || letter == '_'; }

// The next name from `*at` on that a bracket follows, or an empty span.
static Span next_array(const char **at) {
    const char *first = *at, *bracket = strchr(first, '[');
    for (; bracket; bracket = strchr(bracket + 1, '[')) {
        const char *start = bracket;
        while (start > first && is_name_letter(start[-1])) start--;
        *at = bracket + 1;
        if (start < bracket) return (Span){start, (size_t)(bracket - start)};
    }
    return (Span){0};
}

static bool has_padding(Span size) {
    char text[80], *end;
    snprintf(text, sizeof text, "%.*s", (int)size.length, size.start);
    const unsigned long number = strtoul(text, &end, 0);
    if (end > text && !*end) return number > 16 ? number % 16 != 0 : number % 2;
    return strchr(text, '+') || strcasestr(text, "pad");
}

// `at` is the first bracket of a declaration in C.
static TileShape shape_of_sizes(const char *at) {
    Span last = {at, 0};
    unsigned dimensions = 0;
    for (; *at == '['; at += last.length + 1 + (last.start[last.length] == ']'), dimensions++)
        last = (Span){at + 1, strcspn(at + 1, "]")};
    if (memchr(last.start, '+', last.length) || (dimensions > 1 && has_padding(last)))
        return TILE_PADDED;
    return dimensions > 1 ? TILE_PLAIN : TILE_UNKNOWN;
}

// As in tile = cuda.shared.array((32, 33), float32).
static TileShape shape_of_tuple(const char *call) {
    const char *open = strchr(call + strcspn(call, "(") + (strchr(call, '(') != NULL), '(');
    const char *close = open ? strchr(open, ')') : NULL;
    const char *comma = close ? memrchr(open, ',', (size_t)(close - open)) : NULL;
    if (!comma) return TILE_UNKNOWN;
    return has_padding((Span){comma + 1, (size_t)(close - comma - 1)}) ? TILE_PADDED : TILE_PLAIN;
}

// False if the line does not declare it.
static bool read_declaration(const char *line, Span name, TileShape *shape) {
    const char *call = strstr(line, "shared.array"), *first = line + strspn(line, " \t");
    if (call) {
        *shape = shape_of_tuple(call);
        return strncmp(first, name.start, name.length) == 0 && !is_name_letter(first[name.length]);
    }
    for (Span declared; (declared = next_array(&line)).length;) {
        if (declared.length != name.length || memcmp(declared.start, name.start, name.length) != 0)
            continue;
        *shape = shape_of_sizes(declared.start + declared.length);
        return true;
    }
    return false;
}

static TileShape shape_in(const SourceFile *file, uint32_t number, const char *use) {
    TileShape found = TILE_UNKNOWN;
    for (Span name; found != TILE_PADDED && (name = next_array(&use)).length;) {
        for (const SourceLine *line = file->lines.items + file->lines.count;
             line-- > file->lines.items;) {
            TileShape shape;
            if (line->number > number || !source_declares_shared(line->text) ||
                !read_declaration(line->text, name, &shape))
                continue;
            if (shape != TILE_UNKNOWN) found = shape;
            break;
        }
    }
    return found;
}

TileShape tile_shape_at(const Profile *profile, const SourcePlace *place) {
    const char *use = profile_source_line(profile, place->file, place->line);
    VEC_FOR_EACH (file, &profile->sources)
        if (use && strcmp(file->path, place->file) == 0) return shape_in(file, place->line, use);
    return TILE_UNKNOWN;
}
