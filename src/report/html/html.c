#include "report/html/html.h"

#include <string.h>

#include "base/bits.h"
#include "base/embedded.h"

#include "report/defects/defects.h"
#include "report/explain/story.h"

enum { DATA_BYTES = 9000000, MOST_KERNELS = 200, MOST_MESSAGES = 20 };

extern const EmbeddedFile page_scripts[], page_styles[];

// The policy forbids the page to load or send anything.
static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
    "<title>Waystation</title>\n";

static const char escaped_bracket[] = "\\u003c";

typedef struct Writer {
    FILE *stream;
    size_t room;  // For data.
    bool failed;
} Writer;

// Takes over the value, and writes it after `prefix` if it fits. Without a "<", no text can end the
// element that holds the data.
static bool put(Writer *writer, const char *prefix, json_t *value) {
    char *text =
        value ? json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6)) : NULL;
    json_decref(value);
    writer->failed |= !text;
    size_t length = strlen(prefix);
    for (const char *at = text; at && *at; at++) length += *at == '<' ? strlen(escaped_bracket) : 1;
    const bool fits = text && length <= writer->room;
    if (fits) {
        writer->room -= length;
        fputs(prefix, writer->stream);
        for (const char *at = text; *at; at++)
            *at == '<' ? fputs(escaped_bracket, writer->stream) : fputc(*at, writer->stream);
    }
    free(text);
    return fits;
}

static json_t *message_json(MessageKind kind, const char *text, uint64_t count) {
    json_t *object = json_with_text(json_object(), "title", message_titles[kind]);
    return json_with_count(json_with(object, "message", section_text(text)), "count", count);
}

static json_t *messages_json(const Profile *profile) {
    json_t *messages = json_array();
    for (MessageKind kind = 0; kind < MESSAGE_KIND_COUNT; kind++) {
        const Messages *list = &profile->messages[kind];
        for (size_t i = 0; i < min_u64(list->count, MOST_MESSAGES); i++)
            messages = json_append(messages,
                                   message_json(kind, list->items[i].text, list->items[i].count));
    }
    const Phrase estimate = skipped_time_note(profile);
    return *estimate.text ? json_append(messages, message_json(MESSAGE_WARNING, estimate.text, 1))
                          : messages;
}

static void put_journeys(Writer *writer, const Profile *profile) {
    json_t *journeys = stories_tell(profile);
    writer->failed |= !journeys;
    size_t written = 0;
    fputs(",\n\"journeys\":[", writer->stream);
    JSON_FOR_EACH (journey, journeys)
        written += put(writer, written ? ",\n" : "\n", json_incref(journey));
    fputs("]", writer->stream);
    json_decref(journeys);
}

typedef struct Ranked {
    uint32_t kernel;
    uint64_t launches, cycles;
} Ranked;

static int compare_ranked(const void *a, const void *b) {
    const Ranked *x = a, *y = b;
    if (x->cycles != y->cycles) return x->cycles > y->cycles ? -1 : 1;
    return (x->kernel > y->kernel) - (x->kernel < y->kernel);
}

// A kernel gets the most detail that leaves the later kernels room for the next level.
static bool put_kernel(Writer *writer, const Profile *profile, uint32_t kernel, bool is_first) {
    static const struct {
        HtmlDetail detail;
        size_t reserve;
    } levels[] = {{{600, .samples = true, .replay = true}, DATA_BYTES / 2},
                  {{200, .samples = true}, DATA_BYTES / 4},
                  {{.lines = 100}, DATA_BYTES / 8},
                  {{.lines = 10}, 0}};
    Summary summary;
    writer->failed |= !summary_build(&summary, profile, kernel);
    bool written = false;
    for (size_t i = 0; !written && !writer->failed && i < COUNT_OF(levels); i++) {
        if (writer->room <= levels[i].reserve) continue;
        writer->room -= levels[i].reserve;
        written = put(writer, is_first ? "\n" : ",\n",
                      json_with_count(html_kernel(&summary, levels[i].detail), "index", kernel));
        writer->room += levels[i].reserve;
    }
    summary_free(&summary);
    return written;
}

static void put_kernels(Writer *writer, const Profile *profile) {
    const size_t count = profile->kernels.count;
    Ranked *ranking = calloc(count + 1, sizeof *ranking);
    writer->failed |= !ranking;
    if (!ranking) return;
    for (uint32_t i = 0; i < count; i++) ranking[i].kernel = i;
    FOR_EACH_LAUNCH (launch, profile) {
        ranking[launch->kernel].launches++;
        ranking[launch->kernel].cycles += launch->counts.cycles;
    }
    qsort(ranking, count, sizeof *ranking, compare_ranked);

    size_t written = 0, omitted = 0;
    fputs(",\n\"kernels\":[", writer->stream);
    for (const Ranked *next = ranking; next < ranking + count; next++) {
        if (next->launches == 0) continue;
        const bool fits = !omitted && written < MOST_KERNELS &&
                          put_kernel(writer, profile, next->kernel, !written);
        ++*(fits ? &written : &omitted);
    }
    fprintf(writer->stream, "],\n\"omitted_kernels\":%zu", omitted);
    free(ranking);
}

static void put_files(const EmbeddedFile *files, FILE *stream) {
    for (; files->name; files++) fwrite(files->bytes, 1, files->size, stream);
}

void html_put_head(FILE *stream) {
    fprintf(stream, "%s<style>\n", head);
    put_files(page_styles, stream);
    fputs("</style>\n", stream);
}

bool report_html(const Profile *profile, const json_t *examples, FILE *stream, Error *error) {
    Writer writer = {.stream = stream, .room = DATA_BYTES};
    html_put_head(stream);
    fputs(
        "<body>\n<noscript>This report needs JavaScript.</noscript>\n"
        "<script id=\"data\" type=\"application/json\">\n",
        stream);
    put(&writer, "{\"command\":", section_text(profile->command));
    put(&writer, ",\"gpu\":", section_text(profile->gpu));
    put(&writer, ",\"clock_mhz\":", json_real(profile->clock_mhz));
    put(&writer, ",\n\"messages\":", messages_json(profile));
    put(&writer, ",\"exit_status\":", json_count(profile->exit_status));
    put(&writer, ",\n\"checks\":", defects_json(profile));
    put(&writer, ",\n\"examples\":", json_deep_copy(examples));
    put(&writer, ",\n\"timeline\":", html_timeline(profile));
    put(&writer, ",\n\"launches\":", html_launches(profile));
    put_journeys(&writer, profile);
    put_kernels(&writer, profile);
    fputs("}\n</script>\n<script>\n\"use strict\";\n", stream);
    put_files(page_scripts, stream);
    fputs("</script>\n</html>\n", stream);
    return !writer.failed || error_no_memory(error);
}
