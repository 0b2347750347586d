// One kernel's data for the page.
#include "base/bits.h"
#include "profile/demangle.h"
#include "report/advice/advice.h"
#include "report/explain/misses.h"
#include "report/explain/stale_reads.h"
#include "report/figure.h"
#include "report/html/html.h"
#include "report/sections.h"

enum { MISS_CAUSES = 3, MOST_STALE_READS = 20, MOST_BUFFERS = 100 };

static json_t *causes_json(const uint64_t *counts) {
    json_t *causes = json_array();
    for (unsigned i = 0; i < MISS_CAUSES; i++) causes = json_append(causes, json_count(counts[i]));
    return causes;
}

json_t *html_traffic(const Charge *charge) {
    const uint64_t *counts = charge->counts;
    const struct {
        const char *key;
        uint64_t value;
    } figures[] = {
        {"instructions", counts[COUNT_INSTRUCTIONS]},
        {"requests", counts_l1_requests(counts)},
        {"sectors", counts_l1_sectors(counts)},
        {"tma_sectors", counts[COUNT_TMA_SECTORS]},
        {"ideal_sectors", counts[COUNT_IDEAL_SECTORS]},
        {"used_bytes", counts[COUNT_USED_BYTES]},
        {"l1_hits", counts_l1_hits(counts)},
        {"l1_read_sectors", counts[COUNT_GLOBAL_LOAD_SECTORS] + counts[COUNT_LOCAL_LOAD_SECTORS] +
                                counts[COUNT_TEXTURE_SECTORS]},
        {"shared_requests", counts_shared_requests(counts)},
        {"wavefronts", counts_shared_wavefronts(counts)},
        {"conflicts", counts_shared_conflicts(counts)},
        {"l2_sectors", counts_l2_sectors(counts)},
        {"l2_hits", counts_l2_hits(counts)},
        {"l2_read_sectors", counts[COUNT_L2_READ_SECTORS]},
        {"l2_write_sectors", counts[COUNT_L2_WRITE_SECTORS] + counts[COUNT_L2_ATOMIC_SECTORS]},
        {"host_sectors", counts[COUNT_HOST_SECTORS]},
        {"dram_read_sectors", counts[COUNT_DRAM_READ_SECTORS]},
        {"dram_write_sectors", counts[COUNT_DRAM_WRITE_SECTORS]},
        {"dram_accesses", counts[COUNT_DRAM_ACCESSES]},
        {"dram_row_hits", counts[COUNT_DRAM_ROW_HITS]},
        {"written_back", charge_written_back(charge)},
    };
    json_t *traffic = json_with(json_object(), "cost", html_number(charge->cost));
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        traffic = json_with_count(traffic, figures[i].key, figures[i].value);
    traffic = json_with(traffic, "l1_misses", causes_json(counts + COUNT_L1_COLD_MISSES));
    return json_with(traffic, "l2_misses", causes_json(counts + COUNT_L2_COLD_MISSES));
}

static json_t *with_limit(json_t *kernel, const Limit *limit) {
    json_t *stations = json_object();
    for (Station i = 0; i < STATION_COUNT; i++) {
        json_t *station = json_with_text(json_object(), "title", station_titles[i]);
        station = json_with(station, "busy", html_number(limit->busy[i]));
        stations = json_with(stations, station_names[i],
                             json_with(station, "busiest", html_number(limit->busiest[i])));
    }
    const bool is_station = limit->kind == LIMIT_STATION || limit->kind == LIMIT_ONE_UNIT;
    json_t *found =
        json_with_text(json_object(), "station", is_station ? station_names[limit->station] : "");
    found = json_with(found, "is_overhead", json_boolean(limit->kind == LIMIT_OVERHEAD));
    return json_with(json_with(kernel, "stations", stations), "limit",
                     json_with_text(found, "text", limit->text));
}

static json_t *finding_json(const char *title, PlaceName place, const char *evidence,
                            const char *remedy) {
    json_t *finding =
        json_with_text(json_with_text(json_object(), "title", title), "remedy", remedy);
    return json_with(json_with(finding, "place", section_text(place.text)), "text",
                     section_text(evidence));
}

static json_t *with_advice(json_t *kernel, const Summary *summary) {
    Advice advice;
    if (!advice_for(summary, &advice)) return json_with(kernel, "advice", NULL);
    json_t *array = json_array();
    for (const Finding *found = advice.findings; found < advice.findings + advice.count; found++) {
        json_t *finding = finding_json(found->title, line_name(summary, found->line),
                                       found->evidence, found->remedy);
        array = json_append(array, json_with(finding, "cost", html_number(found->cost)));
    }
    kernel = json_with(kernel, "verdict", section_text(advice.verdict.text));
    return json_with(json_with(kernel, "is_fast", json_boolean(advice.is_fast)), "advice", array);
}

static json_t *stale_reads_json(const Summary *summary) {
    StaleReadList list = {0};
    json_t *array =
        stale_reads_find(summary->profile, summary->kernel, &list) ? json_array() : NULL;
    for (size_t i = 0; i < min_u64(list.count, MOST_STALE_READS); i++) {
        const StaleReads *reads = &list.items[i];
        json_t *finding = finding_json(stale_reads_title(reads), site_name(reads->reader),
                                       stale_reads_evidence(reads).text, stale_reads_remedy(reads));
        array = json_append(array, json_with(finding, "hangs", json_boolean(reads->hung_warps)));
    }
    vec_free(&list);
    return array;
}

static json_t *buffers_json(const Summary *summary) {
    json_t *array = json_array();
    for (size_t i = 1; i < min_u64(summary->kernel->buffers.count, MOST_BUFFERS + 1); i++) {
        const Buffer *buffer = &summary->kernel->buffers.items[i];
        json_t *object = json_with_count(
            json_with(json_object(), "name", section_text(buffer->name)), "bytes", buffer->bytes);
        array =
            json_append(array, json_with(object, "traffic", html_traffic(&summary->buffers[i])));
    }
    return array;
}

static json_t *evictions_json(const Summary *summary) {
    EvictedList list = {0};
    json_t *array = evictions_find(summary, &list) ? json_array() : NULL;
    VEC_FOR_EACH (pair, &list) {
        json_t *object = json_with_text(json_object(), "cache", pair->level == 1 ? "L1" : "L2");
        object = json_with(json_with(object, "by", section_text(pair->by.text)), "victim",
                           section_text(pair->victim.text));
        array = json_append(array, json_with_count(object, "lines", pair->lines));
    }
    vec_free(&list);
    return array;
}

static Phrase shape_of(const Summary *summary) {
    const ProfileLaunch *total = &summary->total;
    const uint64_t shared =
        (uint64_t)total->shape.static_shared_bytes + total->shape.dynamic_shared_bytes;
    Phrase text = {0};
    phrase_add(&text, "%s%s with a grid of %s and blocks of %s, %u registers",
               figure_counted(summary->launches, "launch", "launches").text,
               summary->shapes_differ ? ", the longest" : "", figure_dim3(total->shape.grid).text,
               figure_dim3(total->shape.block).text, total->shape.registers);
    if (shared) phrase_add(&text, ", %s of shared memory", figure_binary_bytes(shared).text);
    const Phrase code = code_note(summary->kernel);
    if (*code.text) phrase_add(&text, ". It ran as %s", code.text);
    if (total->sampled_blocks) phrase_add(&text, ". The figures are estimates, from a sample");
    if (total->reused)
        phrase_add(&text, ". Of its launches, %s reused the counts of earlier ones",
                   figure_count(total->reused).text);
    if (total->status != LAUNCH_COMPLETE) phrase_add(&text, ". A launch did not reach its end");
    return text;
}

// Of a kernel's launches that have recordings, the last is the longest.
static const ProfileLaunch *recorded_launch(const Summary *summary, ProfileLaunch *recorded) {
    *recorded = (ProfileLaunch){0};
    FOR_EACH_LAUNCH_OF (launch, summary->profile, summary->kernel)
        if (launch_section(launch, "samples")) *recorded = *launch;
    return recorded->sections ? recorded : NULL;
}

static json_t *with_section(json_t *kernel, const ProfileLaunch *launch, const char *name) {
    json_t *section = section_load(launch, name);
    return section ? json_with(kernel, name, section) : kernel;
}

static json_t *with_source_and_recordings(json_t *kernel, const Summary *summary,
                                          HtmlDetail detail) {
    ProfileLaunch recorded;
    const ProfileLaunch *launch = recorded_launch(summary, &recorded);
    kernel = json_with(kernel, "files",
                       html_source(summary, detail.lines, detail.samples ? launch : NULL));
    if (!launch) return kernel;
    kernel = json_with_count(kernel, "recorded_launch", launch->id);
    if (!detail.replay) return json_with(kernel, "trimmed", json_true());
    return with_section(with_section(kernel, launch, "replay"), launch, "l2_set");
}

json_t *html_kernel(const Summary *summary, HtmlDetail detail) {
    Arena arena = {0};
    const char *name = demangle(&arena, summary->kernel->symbol, NAME_SHORT);
    json_t *kernel = json_with(json_object(), "name", name ? section_text(name) : NULL);
    arena_free(&arena);

    const LaunchCounts *counts = &summary->total.counts;
    Charge total = {.cost = 1};
    for (Counter i = 0; i < COUNTER_COUNT; i++) total.counts[i] = counts->totals[i];
    kernel = json_with_text(kernel, "shape", shape_of(summary).text);
    kernel = json_with_count(json_with_count(kernel, "launches", summary->launches), "cycles",
                             counts->cycles);
    kernel = json_with_count(kernel, "dirty_bytes_after", counts->dirty_bytes_after);
    kernel = with_limit(json_with(kernel, "traffic", html_traffic(&total)), &summary->limit);
    kernel = json_with(with_advice(kernel, summary), "stale_reads", stale_reads_json(summary));
    kernel = json_with(json_with(kernel, "buffers", buffers_json(summary)), "evictions",
                       evictions_json(summary));
    kernel = json_with(kernel, "compute", html_compute(summary));
    return with_source_and_recordings(kernel, summary, detail);
}
