// docs/profile-format.md says what each key means.
#include "profile/formats/schema.h"

#include <string.h>

#include "base/bits.h"
#include "base/printable.h"

const JsonType tally_schema = {JSON_VEC(json_u64)};

#define COUNTER_FIELD(NAME, name) \
    {#name, sizeof #name - 1, COUNT_##NAME * sizeof(uint64_t), &json_u64, false},
static const JsonField counter_fields[] = {COUNTERS(COUNTER_FIELD){0}};
static const JsonType counters_schema = {JSON_STRUCT(uint64_t[COUNTER_COUNT], counter_fields)};

// A kernel.

static const JsonField place_fields[] = {
    JSON_ALWAYS("file", SourcePlace, file, json_text),
    JSON_ALWAYS("line", SourcePlace, line, json_u32),
    {0},
};
static const JsonType place_schema = {JSON_STRUCT(SourcePlace, place_fields)};

static void write_places(Emitter *emitter, const JsonType *type, const void *value) {
    emit_open(emitter, '[');
    for (const SourcePlace *place = *(SourcePlace *const *)value; place; place = place->inlined_at)
        json_write(emitter, type->item, place);
    emit_close(emitter, ']');
}

static void read_places(Scanner *scanner, const JsonType *type, void *value) {
    const SourcePlace **link = value;
    SCAN_ARRAY(scanner) {
        SourcePlace *place = arena_new(scanner->arena, SourcePlace, 1);
        if (!scan_allocated(scanner, place)) return;
        json_read(scanner, type->item, place);
        *link = place;
        link = &place->inlined_at;
    }
}

static const JsonType places_schema = {
    .write = write_places, .read = read_places, .item = &place_schema};

typedef struct SavedSite {
    Site site;
    const char *ptx, *sass;  // One of them is its text.
    Dirtied dirtied;
} SavedSite;

static const JsonType mix_kind_schema = {JSON_ENUM(mix_names, MIX_KIND_COUNT)};
static const JsonType pipe_schema = {JSON_ENUM(pipe_keys, PIPE_COUNT)};
static const JsonField trait_fields[] = {
    JSON_FIELD("issues", Traits, issues, json_u32),
    JSON_FIELD("kind", Traits, kind, mix_kind_schema),
    JSON_FIELD("amount", Traits, amount, json_u32),
    JSON_FIELD("pipe", Traits, pipe, pipe_schema),
    JSON_FIELD("units", Traits, units, json_u32),
    JSON_FIELD("cycles", Traits, cycles, json_u32),
    JSON_FIELD("leads", Traits, leads, json_u32),
    JSON_FIELD("bytes", Traits, bytes, json_u32),
    {0},
};
static const JsonType traits_schema = {JSON_STRUCT(Traits, trait_fields)};

static const JsonField site_fields[] = {
    JSON_FIELD("ptx", SavedSite, ptx, json_text),
    JSON_FIELD("ptx_line", SavedSite, site.ptx_line, json_u32),
    JSON_FIELD("sass", SavedSite, sass, json_text),
    JSON_FIELD("offset", SavedSite, site.offset, json_u32),
    JSON_FIELD("function", SavedSite, site.function, json_text),
    JSON_ALWAYS("places", SavedSite, site.place, places_schema),
    JSON_FIELD("traits", SavedSite, site.traits, traits_schema),
    JSON_FIELD("written_back_sectors", SavedSite, dirtied.own_sectors, json_u64),
    JSON_FIELD("written_back_later_sectors", SavedSite, dirtied.later_sectors, json_u64),
    {0},
};
static const JsonType site_schema = {JSON_STRUCT(SavedSite, site_fields)};

static void write_sites(Emitter *emitter, const JsonType *type, const void *value) {
    const ProfileKernel *kernel = value;
    emit_open(emitter, '[');
    for (uint32_t i = 0; i < kernel->site_count; i++) {
        const Site *site = &kernel->sites[i];
        const SavedSite saved = {*site, site->is_machine ? NULL : site->text,
                                 site->is_machine ? site->text : NULL,
                                 kernel->dirtied ? kernel->dirtied[i] : (Dirtied){0}};
        json_write(emitter, type->item, &saved);
    }
    emit_close(emitter, ']');
}

static Site saved_site(const SavedSite *saved) {
    Site site = saved->site;
    site.is_machine = saved->sass && *saved->sass;
    site.text = site.is_machine ? saved->sass : saved->ptx ? saved->ptx : "";
    if (site.function && !*site.function) site.function = NULL;
    return site;
}

static void read_sites(Scanner *scanner, const JsonType *type, void *value) {
    ProfileKernel *kernel = value;
    VEC(SavedSite) saved = {0};
    json_read_vec(scanner, type, &saved);
    Site *sites = arena_new(scanner->arena, Site, saved.count);
    kernel->sites = sites;
    kernel->dirtied = arena_new(scanner->arena, Dirtied, saved.count);
    kernel->site_count =
        scan_allocated(scanner, sites && kernel->dirtied) ? (uint32_t)saved.count : 0;
    for (uint32_t i = 0; i < kernel->site_count; i++) {
        sites[i] = saved_site(&saved.items[i]);
        kernel->dirtied[i] = saved.items[i].dirtied;
    }
    vec_free(&saved);
}

static const JsonType sites_schema = {
    .write = write_sites, .read = read_sites, .item = &site_schema};

static const JsonField buffer_fields[] = {
    JSON_ALWAYS("name", Buffer, name, json_text),
    JSON_ALWAYS("bytes", Buffer, bytes, json_u64),
    {0},
};
static const JsonType buffer_schema = {JSON_STRUCT(Buffer, buffer_fields)};
static const JsonType buffers_schema = {JSON_VEC(buffer_schema)};

static const JsonField row_fields[] = {
    JSON_ALWAYS("site", CountRow, site, json_u32),
    JSON_ALWAYS("buffer", CountRow, allocation, json_u32),
    JSON_ALWAYS("counts", CountRow, counts, counters_schema),
    {0},
};
static const JsonType row_schema = {JSON_STRUCT(CountRow, row_fields)};
const JsonType rows_schema = {JSON_VEC(row_schema)};

static void check_kernel(Scanner *scanner, const void *value) {
    const ProfileKernel *kernel = value;
    for (size_t i = 0; i < kernel->rows.count; i++) {
        const CountRow *row = &kernel->rows.items[i];
        if (row->site >= kernel->site_count || row->allocation >= kernel->buffers.count)
            scan_fail(scanner, "row %zu names a site or a buffer that the kernel lacks", i);
        if (i > 0 && row->site < row[-1].site)
            scan_fail(scanner, "the rows are not in the order of their sites");
    }
}

static const char *const code_names[CODE_KIND_COUNT] = {"unknown", "ptx", "sass", "stand-in"};
static const JsonType code_schema = {JSON_ENUM(code_names, CODE_KIND_COUNT)};

static const JsonField kernel_fields[] = {
    JSON_ALWAYS("name", ProfileKernel, name, json_text),
    JSON_ALWAYS("symbol", ProfileKernel, symbol, json_text),
    JSON_FIELD("code", ProfileKernel, code.kind, code_schema),
    JSON_FIELD("code_arch", ProfileKernel, code.arch, json_u32),
    JSON_FIELD("code_fallback", ProfileKernel, code.fallback, json_text),
    JSON_FIELD("skipped_launches", ProfileKernel, skipped_launches, json_u64),
    JSON_FIELD("skipped_cycles", ProfileKernel, skipped_cycles, json_u64),
    JSON_WHOLE("sites", sites_schema),
    JSON_ALWAYS("buffers", ProfileKernel, buffers, buffers_schema),
    JSON_ALWAYS("rows", ProfileKernel, rows, rows_schema),
    JSON_ALWAYS("slice_sectors", ProfileKernel, slice_sectors, tally_schema),
    JSON_ALWAYS("controller_sectors", ProfileKernel, controller_sectors, tally_schema),
    {0},
};
const JsonType kernel_schema = {JSON_STRUCT(ProfileKernel, kernel_fields), .check = check_kernel};

// A launch.

static void write_dim3(Emitter *emitter, const JsonType *type, const void *value) {
    (void)type;
    const Dim3 *size = value;
    emit_open(emitter, '[');
    emit_count(emitter, size->x);
    emit_count(emitter, size->y);
    emit_count(emitter, size->z);
    emit_close(emitter, ']');
}

static void read_dim3(Scanner *scanner, const JsonType *type, void *value) {
    (void)type;
    uint32_t sizes[3] = {0};
    size_t count = 0;
    SCAN_ARRAY(scanner) {
        const uint32_t size = (uint32_t)scan_count(scanner, UINT32_MAX);
        if (count < COUNT_OF(sizes)) sizes[count++] = size;
    }
    *(Dim3 *)value = (Dim3){sizes[0], sizes[1], sizes[2]};
}

const JsonType dim3_schema = {.write = write_dim3, .read = read_dim3};

static bool is_idle(const void *load) { return ((const StationLoad *)load)->busy_cycles == 0; }

static const JsonField load_fields[] = {
    JSON_FIELD("units", StationLoad, units, json_u64),
    JSON_FIELD("busy_cycles", StationLoad, busy_cycles, json_u64),
    JSON_FIELD("busiest_cycles", StationLoad, busiest_cycles, json_u64),
    {0},
};
static const JsonType load_schema = {JSON_STRUCT(StationLoad, load_fields), .is_empty = is_idle};

#define STATION_FIELD(NAME, name, title) \
    {#name, sizeof #name - 1, STATION_##NAME * sizeof(StationLoad), &load_schema, false},
static const JsonField station_fields[] = {STATIONS(STATION_FIELD){0}};
static const JsonType stations_schema = {JSON_STRUCT(StationLoad[STATION_COUNT], station_fields)};

#define AMOUNT_FIELD(NAME, name) JSON_FIELD(#name, LaunchMix, amounts[MIX_##NAME], json_u64),
#define ISSUED_FIELD(NAME, name)                                                            \
    JSON_FIELD(#name "_instructions", LaunchMix, pipe_instructions[PIPE_##NAME], json_u64), \
        JSON_FIELD(#name "_units", LaunchMix, pipe_units[PIPE_##NAME], json_u64),
static const JsonField mix_fields[] = {
    JSON_FIELD("active_lanes", LaunchMix, active_lanes, json_u64),
    JSON_FIELD("enabled_lanes", LaunchMix, enabled_lanes, json_u64),
    MIX_KINDS(AMOUNT_FIELD) PIPES(ISSUED_FIELD){0},
};
static const JsonType mix_schema = {JSON_STRUCT(LaunchMix, mix_fields)};

static void write_sections(Emitter *emitter, const JsonType *type, const void *value) {
    (void)type;
    emit_open(emitter, '{');
    for (const Section *section = *(Section *const *)value; section; section = section->next) {
        emit_any_key(emitter, section->name);
        emit_json(emitter, section->json);
    }
    emit_close(emitter, '}');
}

static Section *read_section(Scanner *scanner) {
    size_t length = 0;
    const char *key = scan_key(scanner, &length);
    Section section = {.name = printable_substring(scanner->arena, key, length)};
    json_t *findings = scan_value(scanner);
    char *json = json_dumps(findings, JSON_COMPACT | JSON_ENCODE_ANY);
    section.json = json ? arena_string(scanner->arena, json) : NULL;
    free(json);
    json_decref(findings);
    return section.name && section.json ? arena_copy(scanner->arena, &section, sizeof section)
                                        : NULL;
}

static void read_sections(Scanner *scanner, const JsonType *type, void *value) {
    (void)type;
    Section **link = value;
    SCAN_OBJECT(scanner) {
        *link = read_section(scanner);
        if (!scan_allocated(scanner, *link)) return;
        link = &(*link)->next;
    }
}

static const JsonType sections_schema = {
    .bytes = sizeof(Section *), .write = write_sections, .read = read_sections};
static const JsonType status_schema = {JSON_ENUM(launch_status_names, LAUNCH_STATUS_COUNT)};

static const JsonField interval_fields[] = {
    JSON_FIELD("stream", Interval, stream, json_u64),
    JSON_FIELD("start", Interval, start, json_u64),
    JSON_FIELD("end", Interval, end, json_u64),
    {0},
};
const JsonType interval_schema = {JSON_STRUCT(Interval, interval_fields)};

static const char *const activity_names[ACTIVITY_KIND_COUNT] = {
    "upload", "download", "move", "fill", "migration", "host_function", "range"};
static const JsonType activity_kind_schema = {JSON_ENUM(activity_names, ACTIVITY_KIND_COUNT)};
static const JsonField activity_fields[] = {
    JSON_ALWAYS("kind", Activity, kind, activity_kind_schema),
    JSON_ALWAYS("when", Activity, when, interval_schema),
    JSON_FIELD("bytes", Activity, bytes, json_u64),
    JSON_FIELD("name", Activity, name, json_text),
    {0},
};
const JsonType activity_schema = {JSON_STRUCT(Activity, activity_fields)};
static const JsonType activities_schema = {JSON_VEC(activity_schema), .on_lines = true};

#define FIGURE_FIELD(name, HOW) JSON_FIELD(#name, ProfileLaunch, counts.name, json_u64),
static const JsonField launch_fields[] = {
    JSON_ALWAYS("kernel", ProfileLaunch, kernel, json_u32),
    JSON_ALWAYS("status", ProfileLaunch, status, status_schema),
    JSON_ALWAYS("grid", ProfileLaunch, shape.grid, dim3_schema),
    JSON_ALWAYS("block", ProfileLaunch, shape.block, dim3_schema),
    JSON_FIELD("registers", ProfileLaunch, shape.registers, json_u32),
    JSON_FIELD("static_shared_bytes", ProfileLaunch, shape.static_shared_bytes, json_u32),
    JSON_FIELD("dynamic_shared_bytes", ProfileLaunch, shape.dynamic_shared_bytes, json_u32),
    JSON_FIELD("local_bytes", ProfileLaunch, shape.local_bytes, json_u32),
    JSON_FIELD("when", ProfileLaunch, when, interval_schema),
    LAUNCH_FIGURES(FIGURE_FIELD)  //
    JSON_FIELD("inherited_sectors", ProfileLaunch, inherited_sectors, json_u64),
    JSON_FIELD("inherited_from", ProfileLaunch, inherited_from, json_u32),
    JSON_FIELD("copied_sectors", ProfileLaunch, copied_sectors, json_u64),
    JSON_FIELD("sampled_blocks", ProfileLaunch, sampled_blocks, json_u64),
    JSON_FIELD("reused", ProfileLaunch, reused, json_u64),
    JSON_FIELD("label", ProfileLaunch, label, json_u32),
    JSON_FIELD("process", ProfileLaunch, process, json_u32),
    JSON_ALWAYS("counts", ProfileLaunch, counts.totals, counters_schema),
    JSON_ALWAYS("stations", ProfileLaunch, counts.stations, stations_schema),
    JSON_FIELD("mix", ProfileLaunch, counts.mix, mix_schema),
    JSON_FIELD("sections", ProfileLaunch, sections, sections_schema),
    {0},
};
const JsonType launch_schema = {JSON_STRUCT(ProfileLaunch, launch_fields)};

static void write_launches(Emitter *emitter, const JsonType *type, const void *profile) {
    emit_open(emitter, '[');
    FOR_EACH_LAUNCH (launch, profile) {
        emit_break(emitter);
        json_write(emitter, type->item, launch);
    }
    emit_close(emitter, ']');
}

static void read_launches(Scanner *scanner, const JsonType *type, void *profile) {
    SCAN_ARRAY(scanner) {
        ProfileLaunch launch = {0};
        json_read(scanner, type->item, &launch);
        if (!shape_is_whole(&launch.shape))
            scan_fail(scanner, "'grid' and 'block' must each be three sizes above 0");
        scan_allocated(scanner, profile_add_launch(profile, &launch));
    }
}

static const JsonField label_fields[] = {
    JSON_FIELD("operation", Label, operation, json_text),
    JSON_FIELD("shapes", Label, shapes, json_text),
    JSON_FIELD("backward", Label, is_backward, json_flag),
    JSON_FIELD("file", Label, file, json_text),
    JSON_FIELD("line", Label, line, json_u32),
    JSON_FIELD("range", Label, range, json_text),
    JSON_FIELD("trial", Label, trial, json_text),
    {0},
};
const JsonType label_schema = {JSON_STRUCT(Label, label_fields)};

// A source file. Each of its lines is [number, text].

static void write_line(Emitter *emitter, const JsonType *type, const void *value) {
    (void)type;
    const SourceLine *line = value;
    emit_open(emitter, '[');
    emit_count(emitter, line->number);
    emit_string(emitter, line->text);
    emit_close(emitter, ']');
}

static void read_line(Scanner *scanner, const JsonType *type, void *value) {
    (void)type;
    SourceLine *line = value;
    if (scan_open(scanner, '[')) json_read(scanner, &json_u32, &line->number);
    if (line->number && scan_more(scanner, ']')) json_read(scanner, &json_text, &line->text);
    if (!line->text || scan_more(scanner, ']'))
        scan_fail(scanner, "'lines' must be pairs of a number above 0 and a text");
}

static void check_source(Scanner *scanner, const void *value) {
    const SourceFile *source = value;
    for (size_t i = 1; i < source->lines.count; i++)
        if (source->lines.items[i].number <= source->lines.items[i - 1].number)
            scan_fail(scanner, "the numbers of 'lines' must rise");
}

static const JsonType line_schema = {
    .bytes = sizeof(SourceLine), .write = write_line, .read = read_line};
static const JsonType lines_schema = {JSON_VEC(line_schema)};
static const JsonField source_fields[] = {
    JSON_ALWAYS("path", SourceFile, path, json_text),
    JSON_ALWAYS("lines", SourceFile, lines, lines_schema),
    {0},
};
static const JsonType source_schema = {JSON_STRUCT(SourceFile, source_fields),
                                       .check = check_source};

// The whole.

static const JsonField message_fields[] = {
    JSON_ALWAYS("message", Message, text, json_text),
    JSON_ALWAYS("count", Message, count, json_u64),
    {0},
};
const JsonType message_schema = {JSON_STRUCT(Message, message_fields)};

static void check_gpu(Scanner *scanner, const void *value) {
    const double clock = ((const Profile *)value)->clock_mhz;
    if (clock < 1 || clock > 1e6)
        scan_fail(scanner, "'clock_mhz' must be a number from 1 to 1000000");
}

static const JsonField gpu_fields[] = {
    JSON_ALWAYS("name", Profile, gpu, json_text),
    JSON_ALWAYS("clock_mhz", Profile, clock_mhz, json_double),
    JSON_FIELD("sm_count", Profile, sm_count, json_u32),
    JSON_FIELD("sm_warps", Profile, sm_warps, json_u32),
    JSON_FIELD("tlb_entries", Profile, tlb_entries, json_u32),
    JSON_FIELD("tlb_miss_cycles", Profile, tlb_miss_cycles, json_u32),
    JSON_ALWAYS("description", Profile, description, json_lines),
    {0},
};

typedef struct Saved {
    Profile profile;  // First, for the types that are given the whole structure.
    const char *format, *written_by;
    uint32_t version;
} Saved;

static void write_version(Emitter *emitter, const JsonType *type, const void *value) {
    json_write(emitter, type->item, value);
}

// At once, before a key whose meaning has changed can give a message that misleads.
static void read_version(Scanner *scanner, const JsonType *type, void *value) {
    json_read(scanner, type->item, value);
    const uint32_t version = *(uint32_t *)value;
    if (version > PROFILE_VERSION)
        scan_fail(scanner,
                  "the profile is of version %u, and this Waystation reads up to %d: upgrade it",
                  version, PROFILE_VERSION);
}

static void check_saved(Scanner *scanner, const void *value) {
    const Saved *saved = value;
    const Profile *profile = &saved->profile;
    if (strcmp(saved->format, PROFILE_FORMAT) != 0) scan_fail(scanner, "not a Waystation profile");
    if (!saved->version || !profile->gpu)
        scan_fail(scanner, "the profile lacks its 'version' or its 'gpu'");
    FOR_EACH_LAUNCH (launch, profile) {
        if (max_u32(launch->kernel, launch->inherited_from) >= profile->kernels.count)
            scan_fail(scanner, "launch %u names a kernel that is not there", launch->id);
        if (launch->label > profile->labels.count)
            scan_fail(scanner, "launch %u names a label that is not there", launch->id);
        if (launch->process > profile->processes.count)
            scan_fail(scanner, "launch %u names a process that is not there", launch->id);
    }
    VEC_FOR_EACH (defect, &profile->defects)
        if (!profile_fits_defect(profile, defect))
            scan_fail(scanner, "a defect names a kernel or a site that is not there");
}

static const JsonType version_schema = {
    .write = write_version, .read = read_version, .item = &json_u32};
static const JsonType gpu_schema = {JSON_STRUCT(Profile, gpu_fields), .check = check_gpu};
static const JsonType messages_schema = {JSON_VEC(message_schema), .on_lines = true};
static const JsonType kernels_schema = {JSON_VEC(kernel_schema), .on_lines = true};
static const JsonType launches_schema = {
    .write = write_launches, .read = read_launches, .item = &launch_schema, .on_lines = true};
static const JsonType processes_schema = {JSON_VEC(json_text)};
static const JsonType labels_schema = {JSON_VEC(label_schema), .on_lines = true};
static const JsonType defects_schema = {JSON_VEC(defect_schema), .on_lines = true};
static const JsonType sources_schema = {JSON_VEC(source_schema), .on_lines = true};

static const JsonField saved_fields[] = {
    JSON_ALWAYS("format", Saved, format, json_text),
    JSON_ALWAYS("version", Saved, version, version_schema),
    JSON_ALWAYS("written_by", Saved, written_by, json_text),
    JSON_ALWAYS("command", Saved, profile.command, json_text),
    JSON_ALWAYS("flushed", Saved, profile.flushed, json_flag),
    JSON_WHOLE("gpu", gpu_schema),
    JSON_FIELD("exit_status", Saved, profile.exit_status, json_u32),
    JSON_FIELD("abrupt_ends", Saved, profile.abrupt_ends, json_u32),
    JSON_ALWAYS("problems", Saved, profile.messages[MESSAGE_PROBLEM], messages_schema),
    JSON_FIELD("rejections", Saved, profile.messages[MESSAGE_REJECTION], messages_schema),
    JSON_FIELD("omissions", Saved, profile.messages[MESSAGE_OMISSION], messages_schema),
    JSON_FIELD("warnings", Saved, profile.messages[MESSAGE_WARNING], messages_schema),
    JSON_FIELD("checks", Saved, profile.checks, checks_schema),
    JSON_FIELD("defects", Saved, profile.defects, defects_schema),
    JSON_ALWAYS("kernels", Saved, profile.kernels, kernels_schema),
    JSON_WHOLE("launches", launches_schema),
    JSON_FIELD("labels", Saved, profile.labels, labels_schema),
    JSON_FIELD("processes", Saved, profile.processes, processes_schema),
    JSON_FIELD("activities", Saved, profile.activities, activities_schema),
    JSON_ALWAYS("sources", Saved, profile.sources, sources_schema),
    {0},
};
static const JsonType saved_schema = {JSON_STRUCT(Saved, saved_fields), .check = check_saved};

void schema_write_profile(Emitter *emitter, const Profile *profile) {
    json_write(emitter, &saved_schema,
               &(Saved){*profile, PROFILE_FORMAT, WAYSTATION_VERSION, PROFILE_VERSION});
}

void schema_read_profile(Scanner *scanner, Profile *profile) {
    Saved saved = {.profile = *profile};
    scanner->arena = &saved.profile.arena;
    scanner->key = "profile";
    json_read(scanner, &saved_schema, &saved);
    *profile = saved.profile;
    scanner->arena = &profile->arena;
    Error ignored;  // A later release's keys need not keep its counts from being read.
    if (!scanner->failed && !profile->parsed)
        profile->parsed = gpu_parse(profile->description, "description", NULL, 0, &ignored);
}
