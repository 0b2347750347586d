#include "profile/profile.h"

#include <string.h>

#include "base/bits.h"
#include "base/printable.h"

enum { MOST_MESSAGES = 1000 };  // Of one kind.

#define COUNTER_NAME(NAME, name) #name,
#define STATION_NAME(NAME, name, title) #name,

const char *const counter_names[] = {COUNTERS(COUNTER_NAME)};
const char *const station_names[] = {STATIONS(STATION_NAME)};
const char *const launch_status_names[] = {"complete", "faulted", "stopped"};
const char *const message_titles[] = {"Failed", "Rejected", "Left out", "Warning"};

void kernel_free(ProfileKernel *kernel) {
    vec_free(&kernel->buffers);
    vec_free(&kernel->rows);
    vec_free(&kernel->slice_sectors);
    vec_free(&kernel->controller_sectors);
}

void profile_free(Profile *profile) {
    VEC_FOR_EACH (kernel, &profile->kernels) kernel_free(kernel);
    VEC_FOR_EACH (source, &profile->sources) vec_free(&source->lines);
    vec_free(&profile->kernels);
    vec_free(&profile->launches);
    vec_free(&profile->activities);
    map_free(&profile->series);
    vec_free(&profile->labels);
    vec_free(&profile->processes);
    vec_free(&profile->defects);
    vec_free(&profile->sources);
    for (MessageKind i = 0; i < MESSAGE_KIND_COUNT; i++) vec_free(&profile->messages[i]);
    gpu_free(profile->parsed);
    arena_free(&profile->arena);
    *profile = (Profile){0};
}

const Gpu *profile_gpu(const Profile *profile) {
    static const Gpu unknown;
    return profile->parsed ? profile->parsed : &unknown;
}

static bool add_message(Messages *list, Message message, Arena *arena) {
    VEC_FOR_EACH (known, list) {
        if (strcmp(known->text, message.text) != 0) continue;
        known->count++;
        known->shown |= message.shown;
        return true;
    }
    return (message.text = arena_string(arena, message.text)) && vec_push(list, message);
}

bool profile_tell(Profile *profile, MessageKind kind, const char *text, bool shown) {
    if (profile->messages[kind].count == MOST_MESSAGES) return true;
    Arena scratch = {0};
    const Message message = {printable_lines(&scratch, text, ' '), 1, shown};
    const bool stored =
        message.text && add_message(&profile->messages[kind], message, &profile->arena);
    arena_free(&scratch);
    return stored;
}

bool profile_flaw(const Profile *profile, Error *why) {
    for (MessageKind kind = 0; kind < MESSAGE_WARNING; kind++) {
        if (profile->messages[kind].count == 0) continue;
        error_format(why, ERROR_INPUT, "%s", profile->messages[kind].items[0].text);
        return true;
    }
    FOR_EACH_LAUNCH (launch, profile) {
        if (launch->status == LAUNCH_COMPLETE) continue;
        error_format(why, ERROR_INPUT, "a launch of %s did not reach its end",
                     profile->kernels.items[launch->kernel].name);
        return true;
    }
    if (profile->exit_status == 0) return false;
    error_format(why, ERROR_INPUT, "the program exited with status %u", profile->exit_status);
    return true;
}

const Label *profile_label(const Profile *profile, uint32_t number) {
    static const Label none = {"", "", "", "", "", 0, false};
    return number ? &profile->labels.items[number - 1] : &none;
}

Interval profile_launch_span(const Profile *profile) {
    Interval span = {0};
    FOR_EACH_LAUNCH (launch, profile) {
        if (launch->id == 0 || launch->when.start < span.start) span.start = launch->when.start;
        if (launch->when.end > span.end) span.end = launch->when.end;
    }
    return span;
}

uint64_t profile_skipped_cycles(const Profile *profile) {
    uint64_t cycles = 0;
    VEC_FOR_EACH (kernel, &profile->kernels) cycles += kernel->skipped_cycles;
    return cycles;
}

// The kernel's own code comes before that of the functions that it calls.
const SourcePlace *kernel_first_place(const ProfileKernel *kernel) {
    for (uint32_t i = 0; i < kernel->site_count; i++) {
        const SourcePlace *place = kernel->sites[i].place;
        while (place && place->inlined_at) place = place->inlined_at;
        if (place && place->line) return place;
    }
    return NULL;
}

const char *launch_section(const ProfileLaunch *launch, const char *name) {
    for (const Section *section = launch->sections; section; section = section->next)
        if (strcmp(section->name, name) == 0) return section->json;
    return NULL;
}

static int compare_lines(const void *a, const void *b) {
    const uint32_t x = ((const SourceLine *)a)->number, y = ((const SourceLine *)b)->number;
    return (x > y) - (x < y);
}

const char *profile_source_line(const Profile *profile, const char *path, uint32_t line) {
    const SourceLine key = {.number = line};
    VEC_FOR_EACH (source, &profile->sources) {
        if (source->lines.count == 0 || strcmp(source->path, path) != 0) continue;
        const SourceLine *found =
            bsearch(&key, source->lines.items, source->lines.count, sizeof key, compare_lines);
        return found ? found->text : NULL;
    }
    return NULL;
}

#define COMBINE_SUM(sum, value) (sum) += (value);
#define COMBINE_LAST(sum, value) (sum) = (value);
#define COMBINE_FIRST(sum, value) (sum) = first ? (value) : (sum);
#define COMBINE(name, HOW) COMBINE_##HOW(sum->counts.name, launch->counts.name)

void launch_accumulate(ProfileLaunch *sum, const ProfileLaunch *launch) {
    const bool first = sum->shape.block.x == 0;
    if (first) {
        sum->kernel = launch->kernel;
        sum->shape = launch->shape;
    }
    LAUNCH_FIGURES(COMBINE)
    for (Counter i = 0; i < COUNTER_COUNT; i++) sum->counts.totals[i] += launch->counts.totals[i];
    for (Station i = 0; i < STATION_COUNT; i++) {
        const StationLoad *load = &launch->counts.stations[i];
        sum->counts.stations[i].units = max_u64(sum->counts.stations[i].units, load->units);
        sum->counts.stations[i].busy_cycles += load->busy_cycles;
        sum->counts.stations[i].busiest_cycles += load->busiest_cycles;
    }
    mix_add(&sum->counts.mix, &launch->counts.mix);
    if (launch->status != LAUNCH_COMPLETE) sum->status = launch->status;
    if (launch->inherited_sectors > 0) sum->inherited_from = launch->inherited_from;
    sum->inherited_sectors += launch->inherited_sectors;
    sum->copied_sectors += launch->copied_sectors;
    sum->reused += launch->reused;
    sum->sampled_blocks += launch->sampled_blocks;
}

uint64_t counts_l1_requests(const uint64_t *counts) {
    return counts[COUNT_GLOBAL_LOAD_REQUESTS] + counts[COUNT_GLOBAL_STORE_REQUESTS] +
           counts[COUNT_ATOMIC_REQUESTS] + counts[COUNT_REDUCTION_REQUESTS] +
           counts[COUNT_LOCAL_LOAD_REQUESTS] + counts[COUNT_LOCAL_STORE_REQUESTS] +
           counts[COUNT_TEXTURE_REQUESTS];
}

uint64_t counts_l1_sectors(const uint64_t *counts) {
    return counts[COUNT_GLOBAL_LOAD_SECTORS] + counts[COUNT_GLOBAL_STORE_SECTORS] +
           counts[COUNT_ATOMIC_SECTORS] + counts[COUNT_REDUCTION_SECTORS] +
           counts[COUNT_LOCAL_LOAD_SECTORS] + counts[COUNT_LOCAL_STORE_SECTORS] +
           counts[COUNT_TEXTURE_SECTORS] + counts[COUNT_TMA_SECTORS];
}

uint64_t counts_l1_hits(const uint64_t *counts) {
    return counts[COUNT_GLOBAL_LOAD_HITS] + counts[COUNT_GLOBAL_STORE_HITS] +
           counts[COUNT_LOCAL_LOAD_HITS] + counts[COUNT_LOCAL_STORE_HITS] +
           counts[COUNT_TEXTURE_HITS];
}

uint64_t counts_shared_requests(const uint64_t *counts) {
    return counts[COUNT_SHARED_LOAD_REQUESTS] + counts[COUNT_SHARED_STORE_REQUESTS] +
           counts[COUNT_SHARED_ATOMIC_REQUESTS];
}

uint64_t counts_shared_wavefronts(const uint64_t *counts) {
    return counts[COUNT_SHARED_LOAD_WAVEFRONTS] + counts[COUNT_SHARED_STORE_WAVEFRONTS] +
           counts[COUNT_SHARED_ATOMIC_WAVEFRONTS];
}

uint64_t counts_shared_conflicts(const uint64_t *counts) {
    return counts[COUNT_SHARED_LOAD_CONFLICTS] + counts[COUNT_SHARED_STORE_CONFLICTS];
}

uint64_t counts_ideal_wavefronts(const uint64_t *counts) {
    return counts[COUNT_SHARED_LOAD_WAVEFRONTS] + counts[COUNT_SHARED_STORE_WAVEFRONTS] -
           counts_shared_conflicts(counts) + counts[COUNT_SHARED_ATOMIC_REQUESTS];
}

uint64_t counts_l2_requests(const uint64_t *counts) {
    return counts[COUNT_L2_READ_REQUESTS] + counts[COUNT_L2_WRITE_REQUESTS] +
           counts[COUNT_L2_ATOMIC_REQUESTS];
}

uint64_t counts_l2_sectors(const uint64_t *counts) {
    return counts[COUNT_L2_READ_SECTORS] + counts[COUNT_L2_WRITE_SECTORS] +
           counts[COUNT_L2_ATOMIC_SECTORS];
}

uint64_t counts_l2_hits(const uint64_t *counts) {
    return counts[COUNT_L2_READ_HITS] + counts[COUNT_L2_WRITE_HITS] + counts[COUNT_L2_ATOMIC_HITS];
}
