#include "profile/journal/fold.h"

#include <string.h>

#include "base/bits.h"
#include "base/printable.h"
#include "profile/demangle.h"

enum { LONGEST_BUFFER_NAME = 200, MOST_BUFFERS = 256 };

static const char other_allocations[] = "other allocations";

// What is known of a kernel only while reading.
typedef struct KernelIndex {
    ParameterNames parameters;
    Map rows;  // From site and buffer to the place in its rows, plus 1.
    NameMap buffers;
} KernelIndex;

// A kernel as one writer knows it.
typedef struct WritersKernel {
    uint32_t index;      // In the profile.
    ProfileLaunch last;  // With the arrays of its counts, whose rows name buffers. Or zeros.
} WritersKernel;

static WritersKernel *find_kernel(const Folding *folding, uint32_t id) {
    const uint64_t *place = map_find(&folding->kernels, id);
    return place ? &folding->known.items[*place] : NULL;
}

static bool remember(Map *map, uint64_t key, uint64_t value) {
    uint64_t *slot = map_insert(map, key);
    if (slot) *slot = value;
    return slot != NULL;
}

static bool copy_site(Folding *folding, const Site *from, uint64_t built, Site *site) {
    Arena *arena = &folding->profile->arena;
    *site = (Site){.text = printable_string(arena, from->text),
                   .ptx_line = from->ptx_line,
                   .offset = from->offset,
                   .is_machine = from->is_machine,
                   .traits = from->traits};
    if (from->function && !(site->function = printable_string(arena, from->function))) return false;
    const SourcePlace **link = &site->place;
    for (const SourcePlace *place = from->place; place; place = place->inlined_at) {
        SourcePlace *copy = arena_new(arena, SourcePlace, 1);
        if (!copy) return false;
        copy->line = place->line;
        copy->file =
            sources_mark(&folding->sources, folding->profile, place->file, place->line, built);
        if (!copy->file) return false;
        *link = copy;
        link = &copy->inlined_at;
    }
    return site->text != NULL;
}

static bool copy_sites(Folding *folding, const Entry *entry, ProfileKernel *kernel) {
    Arena *arena = &folding->profile->arena;
    const uint32_t count = entry->kernel.site_count;
    if (count < kernel->site_count) return true;
    Site *sites = arena_new(arena, Site, count);
    Dirtied *dirtied = arena_new(arena, Dirtied, count);
    if (!sites || !dirtied) return false;
    for (uint32_t i = 0; i < count; i++) {
        if (!copy_site(folding, &entry->kernel.sites[i], entry->built, &sites[i])) return false;
        if (i < kernel->site_count) dirtied[i] = kernel->dirtied[i];
    }
    kernel->sites = sites;
    kernel->dirtied = dirtied;
    kernel->site_count = count;
    return true;
}

static bool define_kernel(Folding *folding, const Entry *entry) {
    Profile *profile = folding->profile;
    if (!vec_push(&profile->kernels, (ProfileKernel){0}) ||
        !vec_push(&folding->indexes, (KernelIndex){0}))
        return false;
    ProfileKernel *kernel = &vec_last(&profile->kernels);
    kernel->symbol =
        printable_string(&profile->arena, entry->kernel.symbol ? entry->kernel.symbol : "");
    const char *name = kernel->symbol ? demangle(&folding->arena, kernel->symbol, NAME_FULL) : NULL;
    kernel->name = name ? printable_string(&profile->arena, name) : NULL;
    kernel->code = entry->kernel.code;
    const char *fallback = kernel->code.fallback ? kernel->code.fallback : "";
    kernel->code.fallback = printable_string(&profile->arena, fallback);
    return kernel->name && kernel->code.fallback && copy_sites(folding, entry, kernel) &&
           vec_push(&kernel->buffers, (Buffer){.name = ""}) &&
           sources_parameters(&folding->sources, kernel, &vec_last(&folding->indexes).parameters);
}

static const uint64_t *find_or_define(Folding *folding, const Entry *entry, const char *json,
                                      size_t length) {
    uint64_t *index = name_map_find(&folding->definitions, json, length);
    if (index) return index;
    const char *copy = arena_copy(&folding->arena, json, length);
    index = copy ? name_map_insert(&folding->definitions, copy, length) : NULL;
    if (!index) return NULL;
    *index = folding->profile->kernels.count;
    return define_kernel(folding, entry) ? index : NULL;
}

static bool add_kernel(Folding *folding, const Entry *entry) {
    const uint64_t *place = map_find(&folding->kernels, entry->kernel_id);
    ProfileKernel *kernels = folding->profile->kernels.items;
    if (place) return copy_sites(folding, entry, &kernels[folding->known.items[*place].index]);
    const uint64_t *index = NULL;
    Emitter json = {0};
    json_write(&json, &kernel_schema, &entry->kernel);
    if (!json.failed) index = find_or_define(folding, entry, json.text.items, json.text.count);
    vec_free(&json.text);
    return index && vec_push(&folding->known, (WritersKernel){.index = (uint32_t)*index}) &&
           remember(&folding->kernels, entry->kernel_id, folding->known.count - 1);
}

static void name_buffer(const ParameterNames *parameters, const AllocationRecord *allocation,
                        bool leading, char name[LONGEST_BUFFER_NAME]) {
    const uint32_t parameter = allocation->parameter - 1;
    const char *known = allocation->id == OTHER_ALLOCATIONS ? other_allocations : allocation->name;
    if (parameter < parameters->count && parameters->names[parameter] &&
        (leading || !parameters->only_leading))
        known = parameters->names[parameter];
    if (*known)
        snprintf(name, LONGEST_BUFFER_NAME, "%s", known);
    else if (allocation->parameter)
        snprintf(name, LONGEST_BUFFER_NAME, "parameter %u", parameter);
    else
        snprintf(name, LONGEST_BUFFER_NAME, "allocation %u", allocation->id);
}

// A kernel that touches allocations without end gets one buffer for the rest of them.
static bool add_buffer(Folding *folding, uint32_t kernel_index, const char *name,
                       const AllocationRecord *allocation) {
    ProfileKernel *kernel = &folding->profile->kernels.items[kernel_index];
    NameMap *names = &folding->indexes.items[kernel_index].buffers;
    if (kernel->buffers.count >= MOST_BUFFERS && !name_map_find(names, name, strlen(name)))
        name = other_allocations;
    uint64_t *index = name_map_find(names, name, strlen(name));
    if (!index) {
        const char *key = arena_string(&folding->arena, name);
        const Buffer buffer = {.name = printable_string(&folding->profile->arena, name)};
        index = key ? name_map_insert(names, key, strlen(key)) : NULL;
        if (!index || !buffer.name || !vec_push(&kernel->buffers, buffer)) return false;
        *index = kernel->buffers.count - 1;
    }
    Buffer *buffer = &kernel->buffers.items[*index];
    buffer->bytes = max_u64(buffer->bytes, allocation->bytes);
    return remember(&folding->buffers, allocation->id, *index);
}

// How many of the kernel's first parameters point into the allocations.
static uint32_t leading_pointers(const AllocationRecords *allocations) {
    uint64_t pointers = 0;
    VEC_FOR_EACH (allocation, allocations)
        if (allocation->parameter - 1 < 63) pointers |= 1ULL << (allocation->parameter - 1);
    return lowest_bit(~pointers);
}

static bool add_allocations(Folding *folding, uint32_t kernel,
                            const AllocationRecords *allocations) {
    map_clear(&folding->buffers);
    map_clear(&folding->sharers);
    const uint32_t leading = leading_pointers(allocations);
    VEC_FOR_EACH (allocation, allocations) {
        char name[LONGEST_BUFFER_NAME];
        name_buffer(&folding->indexes.items[kernel].parameters, allocation,
                    allocation->parameter <= leading, name);
        if (allocation->parameter) {
            // A structure can hold several pointers.
            uint64_t *sharers = map_insert(&folding->sharers, allocation->parameter);
            if (!sharers) return false;
            const size_t length = strlen(name);
            if (++*sharers > 1)
                snprintf(name + length, sizeof name - length, " #%u", (unsigned)*sharers);
        }
        if (!add_buffer(folding, kernel, name, allocation)) return false;
    }
    return true;
}

static bool add_row(Folding *folding, uint32_t kernel_index, const CountRow *row) {
    ProfileKernel *kernel = &folding->profile->kernels.items[kernel_index];
    const uint32_t buffer = row->allocation;
    uint64_t *place =
        map_insert(&folding->indexes.items[kernel_index].rows, (uint64_t)row->site << 32 | buffer);
    if (!place) return false;
    if (*place == 0) {
        if (!vec_push(&kernel->rows, (CountRow){.site = row->site, .allocation = buffer}))
            return false;
        *place = kernel->rows.count;
    }
    uint64_t *sums = kernel->rows.items[*place - 1].counts;
    for (Counter i = 0; i < COUNTER_COUNT; i++) sums[i] += row->counts[i];
    return true;
}

// The profile's id for one of the writer's, or NO_LAUNCH.
static size_t find_launch(const Folding *folding, uint32_t id) {
    return id < folding->launch_ids.count ? folding->launch_ids.items[id] : NO_LAUNCH;
}

// Launches that overlap may come out of order, though never by this much.
static bool remember_launch(Folding *folding, uint32_t id) {
    enum { FURTHEST_AHEAD = 1 << 22 };
    if (id >= folding->launch_ids.count + FURTHEST_AHEAD) return true;
    while (folding->launch_ids.count <= id)
        if (!vec_push(&folding->launch_ids, NO_LAUNCH)) return false;
    folding->launch_ids.items[id] = (uint32_t)folding->profile->launches.count - 1;
    return true;
}

static void charge_write_backs(const Folding *folding, uint32_t own_id, ProfileLaunch *launch) {
    const Profile *profile = folding->profile;
    uint64_t most = 0;
    VEC_FOR_EACH (row, &launch->counts.write_backs) {
        const bool own = row->launch_id == own_id;
        const size_t earlier = own ? NO_LAUNCH : find_launch(folding, row->launch_id);
        if (!own && earlier == NO_LAUNCH) {
            // Otherwise the store is that of a launch which ran beside this one, and is yet to
            // come.
            if (row->launch_id == LAUNCH_OF_COPIES) launch->copied_sectors += row->sectors;
            continue;
        }
        const uint32_t index = own ? launch->kernel : profile->launches.items[earlier].kernel;
        const ProfileKernel *kernel = &profile->kernels.items[index];
        Dirtied unplaced = {0};
        Dirtied *dirtied = row->site < kernel->site_count ? &kernel->dirtied[row->site] : &unplaced;
        *(own ? &dirtied->own_sectors : &dirtied->later_sectors) += row->sectors;
        if (own) continue;
        launch->inherited_sectors += row->sectors;
        if (row->sectors > most) launch->inherited_from = index;
        most = max_u64(most, row->sectors);
    }
}

static bool add_tally(Tally *sum, const uint64_t *numbers, size_t count) {
    while (sum->count < count)
        if (!vec_push(sum, 0)) return false;
    for (size_t i = 0; i < count; i++) sum->items[i] += numbers[i];
    return true;
}

static bool keep_sections(Arena *arena, Section **link) {
    for (; *link; link = &(*link)->next) {
        Section *kept = arena_copy(arena, *link, sizeof *kept);
        if (!kept || !(kept->name = arena_string(arena, kept->name)) ||
            !(kept->json = arena_string(arena, kept->json)))
            return false;
        *link = kept;
    }
    return true;
}

static bool define_label(Folding *folding, Label label) {
    Profile *profile = folding->profile;
    const char **texts[] = {&label.operation, &label.shapes, &label.range, &label.trial};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!(*texts[i] = printable_string(&profile->arena, *texts[i]))) return false;
    label.file =
        *label.file ? sources_mark(&folding->sources, profile, label.file, label.line, 0) : "";
    return label.file && vec_push(&profile->labels, label);
}

static bool number_label(Folding *folding, const Label *label, uint32_t *number) {
    *number = 0;
    if (!label->operation) return true;
    Emitter json = {0};
    json_write(&json, &label_schema, label);
    const size_t length = json.text.count;
    uint64_t *known = json.failed ? NULL : name_map_find(&folding->labels, json.text.items, length);
    if (!known && !json.failed && define_label(folding, *label)) {
        const char *key = arena_copy(&folding->arena, json.text.items, length);
        known = key ? name_map_insert(&folding->labels, key, length) : NULL;
        if (known) *known = folding->profile->labels.count;
    }
    vec_free(&json.text);
    if (known) *number = (uint32_t)*known;
    return known != NULL;
}

// Takes over the entry's launch.
static bool replace_last(Folding *folding, WritersKernel *known, Entry *entry) {
    counts_free(&known->last.counts);
    known->last = entry->launch;
    known->last.kernel = known->index;
    known->last.inherited_from = 0;  // Only charge_write_backs knows it.
    entry->launch = (ProfileLaunch){0};
    if (!number_label(folding, &entry->label, &known->last.label) ||
        !add_allocations(folding, known->index, &entry->allocations))
        return false;
    VEC_FOR_EACH (row, &known->last.counts.rows) {
        const uint64_t *buffer = map_find(&folding->buffers, row->allocation);
        row->allocation = buffer ? (uint32_t)*buffer : 0;
    }
    return keep_sections(&folding->profile->arena, &known->last.sections);
}

static Interval place_on_timeline(Folding *folding, Interval when) {
    when.start += folding->timeline_start;
    when.end += folding->timeline_start;
    folding->timeline_end = max_u64(folding->timeline_end, when.end);
    return when;
}

static bool add_launch(Folding *folding, ProfileLaunch launch, const Entry *entry) {
    ProfileKernel *kernel = &folding->profile->kernels.items[launch.kernel];
    if (!folding->has_launched &&
        !vec_push(&folding->profile->processes, folding->writer_name ? folding->writer_name : ""))
        return false;
    folding->has_launched = true;
    launch.process = (uint32_t)folding->profile->processes.count;
    LaunchCounts *counts = &launch.counts;
    counts->start_cycle = entry->start_cycle;
    launch.when = place_on_timeline(folding, entry->when);
    // Rows are large, and later launches seldom add any.
    if (!vec_reserve(&kernel->rows, counts->rows.count)) return false;
    VEC_FOR_EACH (row, &counts->rows) {
        if (!add_row(folding, launch.kernel, row)) return false;
        mix_add_site(&counts->mix, &kernel->sites[row->site].traits, row->counts,
                     profile_gpu(folding->profile));
    }
    charge_write_backs(folding, entry->launch_id, &launch);
    if (!add_tally(&kernel->slice_sectors, counts->slice_sectors.items,
                   counts->slice_sectors.count) ||
        !add_tally(&kernel->controller_sectors, counts->controller_sectors.items,
                   counts->controller_sectors.count))
        return false;
    memset(&counts->rows, 0, sizeof *counts - offsetof(LaunchCounts, rows));  // Every array.
    return profile_add_launch(folding->profile, &launch) &&
           remember_launch(folding, entry->launch_id);
}

static bool add_activity(Folding *folding, Activity activity) {
    Profile *profile = folding->profile;
    activity.when = place_on_timeline(folding, activity.when);
    return (!activity.name || (activity.name = printable_string(&profile->arena, activity.name))) &&
           vec_push(&profile->activities, activity);
}

static bool amend(Folding *folding, const Entry *entry) {
    const size_t id = find_launch(folding, entry->launch_id);
    const Section *newer = entry->launch.sections;
    if (id == NO_LAUNCH || !newer) return true;
    for (Section *section = profile_launch(folding->profile, id).sections; section;
         section = section->next)
        if (strcmp(section->name, newer->name) == 0)
            return (section->json = arena_string(&folding->profile->arena, newer->json));
    return true;
}

static bool rows_fit(const LaunchCounts *counts, const ProfileKernel *kernel) {
    VEC_FOR_EACH (row, &counts->rows)
        if (row->site >= kernel->site_count) return false;
    return true;
}

static bool add_to_kernel(Folding *folding, Entry *entry, Error *error) {
    WritersKernel *known = find_kernel(folding, entry->kernel_id);
    if (!known) return error_set(error, ERROR_INPUT, "a launch has no kernel");
    ProfileKernel *kernel = &folding->profile->kernels.items[known->index];
    if (entry->kind == ENTRY_SKIPPED) {
        kernel->skipped_launches++;
        kernel->skipped_cycles += entry->skipped_cycles;
        return true;
    }
    const bool repeats = !shape_is_whole(&entry->launch.shape);
    if (repeats ? !shape_is_whole(&known->last.shape) : !rows_fit(&entry->launch.counts, kernel))
        return error_set(error, ERROR_INPUT, "a launch does not fit its kernel");
    return ((repeats || replace_last(folding, known, entry)) &&
            add_launch(folding, known->last, entry)) ||
           error_no_memory(error);
}

static bool add_defect(Folding *folding, const Entry *entry, Error *error) {
    const WritersKernel *known = find_kernel(folding, entry->kernel_id);
    char name[LONGEST_BUFFER_NAME] = "";
    Defect defect = entry->defect;
    if (defect.kind != DEFECT_LEAK) defect.kernel = known ? known->index : UINT32_MAX;
    if (!profile_fits_defect(folding->profile, &defect))
        return error_set(error, ERROR_INPUT, "a defect does not fit its kernel");
    VEC_FOR_EACH (buffer, &entry->allocations)
        if (defect.kind != DEFECT_LEAK && (buffer->parameter || *buffer->name))
            name_buffer(&folding->indexes.items[defect.kernel].parameters, buffer,
                        buffer->parameter == 1, name);
    defect.buffer = name;
    return profile_add_defect(folding->profile, defect) || error_no_memory(error);
}

static void add_end(Folding *folding, const Entry *entry) {
    folding->writer_ended = true;
    if (entry->writer != CREATOR) {
        if (entry->exit_status) folding->process_status = entry->exit_status;
        return;
    }
    folding->profile->exit_status = entry->exit_status;
    folding->ended = true;
}

// A script may go on, and succeed, after one of its steps has failed half-way.
static bool note_hidden_failure(const Folding *folding) {
    if (!folding->process_status || folding->profile->exit_status) return true;
    Error note;
    error_format(&note, ERROR_NONE, "a process that used the GPU exited with status %u",
                 folding->process_status);
    return profile_tell(folding->profile, MESSAGE_OMISSION, note.message, false);
}

bool fold_entry(Folding *folding, Entry *entry, Error *error) {
    Profile *profile = folding->profile;
    bool stored = true;
    switch (entry->kind) {
        case ENTRY_LAUNCH:
        case ENTRY_SKIPPED: return add_to_kernel(folding, entry, error);
        case ENTRY_DEFECT: return add_defect(folding, entry, error);
        case ENTRY_WRITER:
            stored = (folding->writer_name = printable_string(&profile->arena, entry->command));
            break;
        case ENTRY_KERNEL: stored = add_kernel(folding, entry); break;
        case ENTRY_AMENDMENT: stored = amend(folding, entry); break;
        case ENTRY_MESSAGE:
            stored =
                !entry->message.text || profile_tell(profile, entry->message_kind,
                                                     entry->message.text, entry->message.shown);
            break;
        case ENTRY_COMMAND:
            stored = (profile->command = printable_string(&profile->arena, entry->command));
            break;
        case ENTRY_ACTIVITY: stored = add_activity(folding, entry->activity); break;
        case ENTRY_END: add_end(folding, entry); break;
        default: break;
    }
    return stored || error_no_memory(error);
}

static void forget_kernels(Folding *folding) {
    VEC_FOR_EACH (known, &folding->known) counts_free(&known->last.counts);
    folding->known.count = 0;
}

void fold_end_writer(Folding *folding) {
    folding->profile->abrupt_ends += folding->known.count > 0 && !folding->writer_ended;
    folding->writer_ended = folding->has_launched = false;
    folding->writer_name = NULL;
    forget_kernels(folding);
    map_clear(&folding->kernels);
    folding->launch_ids.count = 0;
    folding->timeline_start = folding->timeline_end;
}

static int compare_rows(const void *a, const void *b) {
    const CountRow *x = a, *y = b;
    if (x->site != y->site) return x->site < y->site ? -1 : 1;
    return (x->allocation > y->allocation) - (x->allocation < y->allocation);
}

// A range may reach the journal before or after the work that ends with it.
static int compare_activities(const void *a, const void *b) {
    const Activity *x = a, *y = b;
    const uint64_t left[] = {x->when.end, y->when.start, x->kind, x->when.stream, x->bytes},
                   right[] = {y->when.end, x->when.start, y->kind, y->when.stream, y->bytes};
    for (size_t i = 0; i < COUNT_OF(left); i++)
        if (left[i] != right[i]) return left[i] < right[i] ? -1 : 1;
    return x->name && y->name ? strcmp(x->name, y->name) : !x->name - !y->name;
}

bool fold_finish(Folding *folding) {
    Profile *profile = folding->profile;
    if (profile->activities.count)
        qsort(profile->activities.items, profile->activities.count, sizeof(Activity),
              compare_activities);
    VEC_FOR_EACH (kernel, &folding->profile->kernels) {
        if (kernel->rows.count > 0)
            qsort(kernel->rows.items, kernel->rows.count, sizeof(CountRow), compare_rows);
    }
    return note_hidden_failure(folding) && sources_store(&folding->sources, folding->profile);
}

void fold_free(Folding *folding) {
    VEC_FOR_EACH (index, &folding->indexes) {
        map_free(&index->rows);
        name_map_free(&index->buffers);
    }
    vec_free(&folding->indexes);
    sources_free(&folding->sources);
    name_map_free(&folding->definitions);
    name_map_free(&folding->labels);
    forget_kernels(folding);
    vec_free(&folding->known);
    map_free(&folding->kernels);
    vec_free(&folding->launch_ids);
    map_free(&folding->buffers);
    map_free(&folding->sharers);
    arena_free(&folding->arena);
}
