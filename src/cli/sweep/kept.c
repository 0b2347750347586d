// Beside a finished point's profile is a list of all else that its result depends on.
#include <fnmatch.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "cli/sweep/sweep.h"
#include "cli/sweep/watcher/watcher.h"

enum { LARGEST_LIST = 1 << 30, HASH_DIGITS = 16 };

// An entry is one of these letters, a hash in hexadecimal, a name and a NUL. An InputMark, as three
// entries, comes first.
enum { ENTRY_INPUT = 'i', ENTRY_VARIABLE = 'v', ENTRY_FILE = 'f' };

// What a new login, terminal or batch job changes, which is when a sweep is resumed.
static bool is_incidental(const char *name) {
    static const char pattern[] =
        "@(_|SHLVL|*PWD|COLUMNS|LINES|DISPLAY|XAUTHORITY|WINDOW*|STY|TERM*|TMUX*|*_TTY|TMPDIR|"
        "HOSTNAME|MAKEFLAGS|MFLAGS|MAKELEVEL|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_*|SSH_*|"
        "XDG_SESSION_*|DBUS_*|GNOME_*|KONSOLE_*|KITTY_*|VSCODE_*|WSL_*|WT_*|"
        "SLURM*|PBS_*|LSB_*|GITHUB_*|RUNNER_*)";
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static bool note_variables(Sweep *sweep) {
    for (char **variable = environ; *variable; variable++) {
        const char *name = arena_substring(&sweep->arena, *variable, strcspn(*variable, "="));
        if (!name || (!is_incidental(name) &&
                      !vec_push(&sweep->variables, (Stamped){name, hash_string(*variable)})))
            return false;
    }
    return true;
}

// The watcher cannot see into a program that is linked statically, but its command names files.
static bool note_named_files(Sweep *sweep) {
    Files files = {0};
    sweep_add_inputs(sweep, &files);
    bool noted = !files.out_of_memory;
    VEC_FOR_EACH (name, &files.inputs) {
        const char *path = **name == '/'
                               ? arena_string(&sweep->arena, *name)
                               : arena_format(&sweep->arena, "%s/%s", sweep->directory, *name);
        noted = noted && path &&
                (strncmp(path, "/dev/", strlen("/dev/")) == 0 ||
                 vec_push(&sweep->named_files, (Stamped){path, file_stamp(path)}));
    }
    files_free(&files);
    return noted;
}

bool kept_prepare(Sweep *sweep, Error *error) {
    return (note_variables(sweep) && note_named_files(sweep)) || error_no_memory(error);
}

static void put_entry(FILE *stream, char kind, Stamped entry) {
    fprintf(stream, "%c%0*llx%s%c", kind, HASH_DIGITS, (unsigned long long)entry.stamp, entry.name,
            '\0');
}

bool kept_save(Sweep *sweep, const Point *point, const Uses *uses, Error *error) {
    Output output;
    if (!output_open(&output, point->list, error)) return false;
    const InputMark mark = input_mark(&sweep->input);
    put_entry(output.stream, ENTRY_INPUT, (Stamped){"length", mark.length});
    put_entry(output.stream, ENTRY_INPUT, (Stamped){"hash", mark.hash});
    put_entry(output.stream, ENTRY_INPUT, (Stamped){"ended", mark.ended});
    VEC_FOR_EACH (variable, &sweep->variables) put_entry(output.stream, ENTRY_VARIABLE, *variable);
    VEC_FOR_EACH (file, &uses->inputs) put_entry(output.stream, ENTRY_FILE, *file);
    VEC_FOR_EACH (file, &sweep->named_files)
        if (!uses_knows(uses, file->name)) put_entry(output.stream, ENTRY_FILE, *file);
    return output_commit(&output, error);
}

typedef struct Entries {
    const char *at, *end;
} Entries;

static bool take_entry(Entries *entries, char kind, Stamped *entry) {
    if (entries->at >= entries->end || *entries->at != kind || strlen(entries->at) <= HASH_DIGITS)
        return false;
    char digits[HASH_DIGITS + 1] = {0};
    memcpy(digits, entries->at + 1, HASH_DIGITS);
    *entry = (Stamped){entries->at + 1 + HASH_DIGITS, strtoull(digits, NULL, HASH_DIGITS)};
    entries->at += strlen(entries->at) + 1;
    return true;
}

static bool has_variable(Entries entries, Stamped wanted) {
    for (Stamped kept; take_entry(&entries, ENTRY_VARIABLE, &kept);)
        if (kept.stamp == wanted.stamp) return true;
    return false;
}

// The name of one that was set, changed or unset, or NULL.
static const char *changed_variable(const Sweep *sweep, Entries *entries) {
    VEC_FOR_EACH (variable, &sweep->variables)
        if (!has_variable(*entries, *variable)) return variable->name;
    for (Stamped kept; take_entry(entries, ENTRY_VARIABLE, &kept);) {
        bool still_set = false;
        VEC_FOR_EACH (variable, &sweep->variables) still_set |= variable->stamp == kept.stamp;
        if (!still_set) return kept.name;
    }
    return NULL;
}

static bool check_entries(Sweep *sweep, Entries entries, Error *why) {
    Stamped length, hash, ended;
    if (!take_entry(&entries, ENTRY_INPUT, &length) || !take_entry(&entries, ENTRY_INPUT, &hash) ||
        !take_entry(&entries, ENTRY_INPUT, &ended))
        return error_set(why, ERROR_INPUT, "their lists of inputs are damaged");
    const char *variable = changed_variable(sweep, &entries);
    if (variable) return error_set(why, ERROR_INPUT, "the variable %s has changed", variable);
    for (Stamped file; take_entry(&entries, ENTRY_FILE, &file);) {
        if (file_stamp(file.name) != file.stamp)
            return error_set(why, ERROR_INPUT, "%s has changed", file.name);
        sweep_note_input(sweep, file);
    }
    if (entries.at != entries.end)
        return error_set(why, ERROR_INPUT, "their lists of inputs are damaged");
    return input_matches(&sweep->input, (InputMark){length.stamp, hash.stamp, ended.stamp}) ||
           error_set(why, ERROR_INPUT, "standard input has changed");
}

bool kept_is_current(Sweep *sweep, const Point *point, Error *why) {
    size_t size = 0;
    char *list = file_read(point->list, LARGEST_LIST, &size, why);
    const bool current = list && check_entries(sweep, (Entries){list, list + size}, why);
    free(list);
    return current;
}
