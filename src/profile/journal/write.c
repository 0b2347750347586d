// A writer's side of the journal.
//
// The creator locks the file's first byte, and every other process the byte at its own id. Such
// locks end with their process, and children do not inherit them, so each side can tell whether the
// other is still there.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/bits.h"
#include "profile/journal/entry.h"

enum { CREATOR_BYTE = 0 };

struct Journal {
    const char *path, *spare_path;
    char own_spare_path[sizeof "/proc/-2147483648/fd/-2147483648"];
    int descriptor;
    struct stat file;
    uint64_t writer;
    Emitter emitter;
    Map last_places;            // From a kernel's id to its index in `last_launches`, plus 1.
    VEC(char *) last_launches;  // The text of each kernel's, from LAUNCH_START on, or NULL.
};

static bool is_journal(const Journal *journal, const struct stat *file) {
    return file->st_dev == journal->file.st_dev && file->st_ino == journal->file.st_ino;
}

// A program may close any descriptor, and get its number back for a file of its own.
static bool holds_file(const Journal *journal) {
    struct stat file;
    return fstat(journal->descriptor, &file) == 0 && is_journal(journal, &file);
}

static void lock_byte(const Journal *journal, off_t byte) {
    fcntl(journal->descriptor, F_SETLK,
          &(struct flock){.l_type = F_RDLCK, .l_start = byte, .l_len = 1});
}

// The numbers of the standard streams are free if a program has closed them, but it may still
// print to them.
static int open_above_standard(const char *path, int flags) {
    const int first = open(path, O_RDWR | O_APPEND | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
    if (first < 0 || first > STDERR_FILENO) return first;
    const int moved = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    return moved;
}

bool journal_starts(const char *text, size_t length) {
    return length >= strlen(JOURNAL_START) &&
           memcmp(text, JOURNAL_START, strlen(JOURNAL_START)) == 0;
}

static bool attach_at(Journal *journal, const char *path) {
    struct stat file;
    if (stat(path, &file) != 0) return false;
    errno = ESTALE;
    if (journal->file.st_ino ? !is_journal(journal, &file) : !S_ISREG(file.st_mode)) return false;
    const int descriptor = open_above_standard(path, 0);
    if (descriptor < 0) return false;
    char head[sizeof JOURNAL_START] = "";
    if (pread(descriptor, head, sizeof head, 0) < 0 || !journal_starts(head, sizeof head)) {
        close(descriptor);
        return false;
    }
    journal->descriptor = descriptor;
    journal->file = file;
    lock_byte(journal, getpid());
    return true;
}

static bool attach(Journal *journal) {
    return holds_file(journal) || attach_at(journal, journal->path) ||
           (journal->spare_path && attach_at(journal, journal->spare_path));
}

static bool lose_entry(const Journal *journal, int cause, Error *error) {
    if (holds_file(journal))
        fchmod(journal->descriptor, JOURNAL_INCOMPLETE_MODE);
    else
        chmod(journal->path, JOURNAL_INCOMPLETE_MODE);
    return error_set(error, ERROR_SYSTEM, "cannot record the run's counts in %s: %s%s",
                     journal->path, strerror(cause), cause == ENOSPC ? "; set TMPDIR" : "");
}

// One write, so that the entries of several processes do not interleave.
static bool write_text(Journal *journal, Error *error) {
    const Emitter *emitter = &journal->emitter;
    if (emitter->failed) return lose_entry(journal, ENOMEM, error);
    if (!attach(journal)) return lose_entry(journal, errno, error);
    ssize_t written = 0;
    do {
        written = write(journal->descriptor, emitter->text.items, emitter->text.count);
    } while (written < 0 && errno == EINTR);
    return written == (ssize_t)emitter->text.count ||
           lose_entry(journal, written < 0 ? errno : ENOSPC, error);
}

// The newline comes first, so that an entry which a crash cut short spoils no other.
static void compose(Journal *journal, Entry *entry) {
    Emitter *emitter = &journal->emitter;
    emitter->text.count = 0;
    emitter->follows_value = emitter->failed = false;
    entry->writer = journal->writer;
    emit_open(emitter, '\n');
    json_write(emitter, &entry_schema, entry);
}

static bool append(Journal *journal, Entry *entry, Error *error) {
    compose(journal, entry);
    return write_text(journal, error);
}

static bool begin_file(Journal *journal, const Profile *empty, Error *error) {
    journal->descriptor = open_above_standard(journal->path, O_CREAT | O_EXCL);
    if (journal->descriptor < 0 || fstat(journal->descriptor, &journal->file) != 0)
        return error_set(error, ERROR_SYSTEM, "%s: %s", journal->path, strerror(errno));
    lock_byte(journal, CREATOR_BYTE);
    snprintf(journal->own_spare_path, sizeof journal->own_spare_path, "/proc/%d/fd/%d", getpid(),
             journal->descriptor);
    emit_open(&journal->emitter, '{');
    emit_any_key(&journal->emitter, "journal");
    schema_write_profile(&journal->emitter, empty);
    emit_close(&journal->emitter, '}');
    return write_text(journal, error);
}

static bool join(Journal *journal, Error *error) {
    if (!attach(journal))
        return error_set(error, ERROR_SYSTEM, "%s: %s", journal->path, strerror(errno));
    // A process id alone would not do, as it outlives an exec and can be used again.
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t identity = (uint64_t)getpid() << 32 | (uint32_t)journal->descriptor;
    journal->writer =
        mix_bits(mix_bits(identity) + ((uint64_t)now.tv_sec << 30) + now.tv_nsec) / 2 | 1;
    Entry entry = {.kind = ENTRY_WRITER, .command = program_invocation_short_name};
    lineage_find(&entry.lineage);
    const bool added = append(journal, &entry, error);
    vec_free(&entry.lineage);
    return added;
}

static Journal *new_journal(const char *path, const char *spare_path, Error *error) {
    Journal *journal = malloc(sizeof *journal);
    if (journal)
        *journal =
            (Journal){.path = path, .spare_path = spare_path, .descriptor = -1, .writer = CREATOR};
    else
        (void)error_no_memory(error);
    return journal;
}

Journal *journal_create(const char *path, const Profile *empty, Error *error) {
    Journal *journal = new_journal(path, NULL, error);
    if (!journal || begin_file(journal, empty, error)) return journal;
    journal_close(journal);
    return NULL;
}

Journal *journal_open(const char *path, const char *spare_path, Error *error) {
    Journal *journal = new_journal(path, spare_path, error);
    if (!journal || join(journal, error)) return journal;
    journal_close(journal);
    return NULL;
}

void journal_close(Journal *journal) {
    if (!journal) return;
    if (holds_file(journal)) close(journal->descriptor);
    vec_free(&journal->emitter.text);
    VEC_FOR_EACH (text, &journal->last_launches) free(*text);
    vec_free(&journal->last_launches);
    map_free(&journal->last_places);
    free(journal);
}

const char *journal_spare_path(const Journal *journal) { return journal->own_spare_path; }

// A file system that has no locks tells nothing.
bool journal_is_abandoned(Journal *journal) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = CREATOR_BYTE, .l_len = 1};
    if (!attach(journal)) return errno == ENOENT;
    return fcntl(journal->descriptor, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

// Each query gives any one lock of its range.
static void find_users(const Journal *journal, off_t start, off_t end, ProcessIds *users) {
    while (start < end) {
        struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = end - start};
        if (fcntl(journal->descriptor, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK ||
            lock.l_len != 1 || !vec_push(users, lock.l_pid))
            return;
        find_users(journal, start, lock.l_start, users);
        start = lock.l_start + 1;
    }
}

void journal_find_users(Journal *journal, ProcessIds *users) {
    find_users(journal, CREATOR_BYTE + 1, INT32_MAX, users);
}

uint64_t journal_bytes(Journal *journal) {
    struct stat file;
    return fstat(journal->descriptor, &file) == 0 ? (uint64_t)file.st_size : 0;
}

bool journal_add_kernel(Journal *journal, const KernelRecord *kernel, Error *error) {
    Entry entry = {.kind = ENTRY_KERNEL, .kernel_id = kernel->id, .built = kernel->built};
    entry.kernel = (ProfileKernel){.symbol = kernel->symbol,
                                   .code = kernel->code,
                                   .sites = kernel->sites,
                                   .site_count = kernel->site_count};
    return append(journal, &entry, error);
}

static char **last_launch_of(Journal *journal, uint32_t kernel) {
    uint64_t *place = map_insert(&journal->last_places, kernel);
    if (place && !*place && vec_push(&journal->last_launches, NULL))
        *place = journal->last_launches.count;
    return place && *place ? &journal->last_launches.items[*place - 1] : NULL;
}

static void shorten_repeat(Emitter *emitter, char **last, bool may_repeat) {
    char *text = emitter->text.items;
    char *rest = memmem(text, emitter->text.count, LAUNCH_START, strlen(LAUNCH_START));
    const size_t length = (size_t)(text + emitter->text.count - rest);
    if (*last && strncmp(*last, rest, length) == 0) {
        emitter->text.count -= length;
        emit_close(emitter, '}');
        return;
    }
    free(*last);
    *last = may_repeat ? strndup(rest, length) : NULL;
}

bool journal_add_launch(Journal *journal, const LaunchRecord *launch, Error *error) {
    Entry entry = {.kind = ENTRY_LAUNCH,
                   .kernel_id = launch->kernel,
                   .launch_id = launch->id,
                   .start_cycle = launch->counts->start_cycle,
                   .when = launch->when,
                   .launch = {.status = launch->status,
                              .shape = launch->shape,
                              .counts = *launch->counts,
                              .sampled_blocks = launch->sampled_blocks,
                              .reused = launch->is_reused,
                              .sections = launch->sections},
                   .allocations = launch->allocations};
    entry.launch.counts.start_cycle = 0;
    if (launch->label) entry.label = *launch->label;
    compose(journal, &entry);
    char **last = last_launch_of(journal, launch->kernel);
    journal->emitter.failed |= !last;
    // A section may be amended, so each launch has its own.
    if (!journal->emitter.failed) shorten_repeat(&journal->emitter, last, !launch->sections);
    return write_text(journal, error);
}

bool journal_amend_section(Journal *journal, uint32_t launch_id, Section section, Error *error) {
    Entry entry = {.kind = ENTRY_AMENDMENT, .launch_id = launch_id, .launch.sections = &section};
    return append(journal, &entry, error);
}

bool journal_add_skipped(Journal *journal, uint32_t kernel, uint64_t cycles, Error *error) {
    Entry entry = {.kind = ENTRY_SKIPPED, .kernel_id = kernel, .skipped_cycles = cycles};
    return append(journal, &entry, error);
}

bool journal_add_activity(Journal *journal, const Activity *activity, Error *error) {
    return append(journal, &(Entry){.kind = ENTRY_ACTIVITY, .activity = *activity}, error);
}

bool journal_add_defect(Journal *journal, uint32_t kernel, const Defect *defect,
                        AllocationRecord buffer, Error *error) {
    Entry entry = {.kind = ENTRY_DEFECT,
                   .kernel_id = kernel,
                   .allocations = {&buffer, buffer.id != 0, 1},
                   .defect = *defect};
    return append(journal, &entry, error);
}

bool journal_add_message(Journal *journal, MessageKind kind, const char *text, bool shown,
                         Error *error) {
    Entry entry = {.kind = ENTRY_MESSAGE, .message_kind = kind, .message = {text, 1, shown}};
    return append(journal, &entry, error);
}

bool journal_add_command(Journal *journal, const char *command, Error *error) {
    return append(journal, &(Entry){.kind = ENTRY_COMMAND, .command = command}, error);
}

bool journal_add_end(Journal *journal, uint32_t exit_status, Error *error) {
    return append(journal, &(Entry){.kind = ENTRY_END, .exit_status = exit_status}, error);
}
