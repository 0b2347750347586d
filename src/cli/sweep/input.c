#include "cli/sweep/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/output.h"

enum { BLOCK_BYTES = 64 << 10, POLL_MILLISECONDS = 50, PATIENT_POLLS = 40 };

// Shared by the processes that feed the points, and changed under a lock on the store.
typedef struct InputProgress {
    _Atomic uint64_t length;
    size_t peeked;  // The bytes at the store's end that are still in the stream too.
    _Atomic bool ended;
    _Atomic bool lost;   // The store could not take some of it.
    _Atomic bool taken;  // A point has read some.
} InputProgress;

static InputKind kind_of(const struct stat *status) {
    if (S_ISREG(status->st_mode)) return INPUT_FILE;
    if (S_ISFIFO(status->st_mode)) return INPUT_PIPE;
    if (S_ISSOCK(status->st_mode)) return INPUT_SOCKET;
    return isatty(STDIN_FILENO) ? INPUT_TERMINAL : INPUT_DEVICE;
}

static bool is_stream(const Input *input) { return input->kind >= INPUT_PIPE; }

bool input_open(Input *input, const char *scratch, Error *error) {
    struct stat status;
    InputProgress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) return error_no_memory(error);
    *input = (Input){.kind = fstat(STDIN_FILENO, &status) == 0 ? kind_of(&status) : INPUT_NONE,
                     .store = STDIN_FILENO,
                     .progress = progress};
    progress->ended = !is_stream(input);
    if (input->kind == INPUT_FILE) {
        input->start = min_u64(lseek(STDIN_FILENO, 0, SEEK_CUR), status.st_size);
        progress->length = status.st_size - input->start;
    }
    if (!is_stream(input)) return true;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/input", scratch);
    input->store = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    const bool typed = input->kind == INPUT_TERMINAL;
    progress->ended = typed;
    progress->length = typed;
    return (input->store >= 0 && write(input->store, "\n", typed) == typed) ||
           error_set(error, ERROR_SYSTEM, "%s: %s", path, strerror(errno));
}

void input_close(Input *input) {
    if (input->store > STDIN_FILENO) close(input->store);
    if (input->progress) munmap(input->progress, sizeof *input->progress);
}

static ssize_t peek(const Input *input, char block[BLOCK_BYTES]) {
    if (input->kind == INPUT_SOCKET)
        return recv(STDIN_FILENO, block, BLOCK_BYTES, MSG_PEEK | MSG_DONTWAIT);
    int ends[2];
    if (pipe(ends) != 0) return -1;
    ssize_t length = tee(STDIN_FILENO, ends[1], BLOCK_BYTES, SPLICE_F_NONBLOCK);
    if (length > 0) length = read(ends[0], block, (size_t)length);
    close(ends[0]);
    close(ends[1]);
    return length;
}

static void store_more(const Input *input) {
    InputProgress *progress = input->progress;
    char block[BLOCK_BYTES];
    for (ssize_t dropped = 1; progress->peeked > 0 && dropped > 0;) {
        dropped = read(STDIN_FILENO, block, progress->peeked);
        progress->peeked -= dropped > 0 ? (size_t)dropped : progress->peeked;
    }
    const ssize_t length = peek(input, block);
    if (length < 0 && errno == EAGAIN) return;
    progress->lost = length > 0 && write(input->store, block, (size_t)length) != length;
    progress->ended = length <= 0 || progress->lost;
    if (progress->ended) return;
    progress->peeked = (size_t)length;
    progress->length += (uint64_t)length;
}

// Waits a moment for the store to hold more than `length` bytes, or all that there are.
static void await_more(const Input *input, uint64_t length) {
    const InputProgress *progress = input->progress;
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, POLL_MILLISECONDS) <= 0 ||
        lockf(input->store, F_LOCK, 0) != 0)
        return;
    if (progress->length <= length && !progress->ended) store_more(input);
    if (lockf(input->store, F_ULOCK, 0) != 0) _exit(1);
}

// The pipe holds one page, so it has room only once the point has read all that it was given.
static void feed(const Input *input, int pipe_end) {
    InputProgress *progress = input->progress;
    struct pollfd room = {pipe_end, POLLOUT, 0};
    fcntl(pipe_end, F_SETPIPE_SZ, PIPE_BUF);
    for (uint64_t fed = 0; poll(&room, 1, -1) > 0 && room.revents & POLLOUT;) {
        if (fed > 0) progress->taken = true;
        if (room.revents & POLLERR) return;
        const bool ended = progress->ended;
        const uint64_t ready = progress->length - fed;
        if (ready == 0 && ended) return;
        char block[PIPE_BUF];
        const ssize_t length = pread(input->store, block, min_u64(ready, PIPE_BUF), (off_t)fed);
        if (length < 0 || write(pipe_end, block, (size_t)length) != length) return;
        if (length == 0) await_more(input, fed);
        fed += (uint64_t)length;
    }
}

static int start_feeding(const Input *input) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return -1;
    const pid_t feeder = fork();
    if (feeder == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(ends[0]);
        feed(input, ends[1]);
        _exit(0);
    }
    close(ends[1]);
    if (feeder > 0) return ends[0];
    close(ends[0]);
    return -1;
}

int input_reader(const Input *input) {
    if (is_stream(input)) return start_feeding(input);
    if (input->kind == INPUT_DEVICE) return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    // Opened anew, a file has a position of its own.
    const int reader =
        open(input->kind == INPUT_FILE ? "/proc/self/fd/0" : "/dev/null", O_RDONLY | O_CLOEXEC);
    if (reader >= 0) lseek(reader, (off_t)input->start, SEEK_SET);
    return reader;
}

static bool await_end(Input *input, Error *error) {
    const InputProgress *progress = input->progress;
    while (!progress->ended && (progress->length || input->silent_polls++ < PATIENT_POLLS)) {
        if (progress->length > GIB)
            return error_set(error, ERROR_INPUT,
                             "a pipe may give the nodes at most 1 GiB; use <FILE");
        await_more(input, progress->length);
    }
    return input_is_whole(input) || error_set(error, ERROR_SYSTEM, "no room for standard input");
}

bool input_save(Input *input, const char *path, Error *error) {
    Output output;
    if (!await_end(input, error) || !output_open(&output, path, error)) return false;
    char block[BLOCK_BYTES];
    ssize_t got = 1;
    for (uint64_t at = 0; at < input->progress->length && got > 0; at += (uint64_t)got) {
        got = pread(input->store, block, sizeof block, (off_t)(input->start + at));
        if (got > 0) fwrite(block, 1, (size_t)got, output.stream);
    }
    return output_close(
        &output, got >= 0 || error_set(error, ERROR_SYSTEM, "standard input: %s", strerror(errno)),
        error);
}

bool input_is_whole(const Input *input) { return !input->progress->lost; }

bool input_was_missed(const Input *input) {
    return input->kind == INPUT_TERMINAL && input->progress->taken;
}

static uint64_t hash_start(Input *input, uint64_t length) {
    if (length == input->hashed_length) return input->hash;
    char block[BLOCK_BYTES];
    input->hash = 0;
    input->hashed_length = length;
    for (uint64_t at = 0; at < length; at += BLOCK_BYTES) {
        const ssize_t got = pread(input->store, block, min_u64(length - at, BLOCK_BYTES),
                                  (off_t)(input->start + at));
        input->hash = mix_bits(input->hash + hash_bytes(block, got > 0 ? (size_t)got : 0));
    }
    return input->hash;
}

InputMark input_mark(Input *input) {
    const bool ended = input->progress->ended;
    const uint64_t length = input->progress->length;
    return (InputMark){length, hash_start(input, length), ended};
}

bool input_matches(Input *input, InputMark mark) {
    const InputProgress *progress = input->progress;
    // To give up on a stream that stays silent costs only a run.
    while (!progress->ended && progress->length < mark.length + mark.ended &&
           input->silent_polls < PATIENT_POLLS) {
        const uint64_t length = progress->length;
        await_more(input, length);
        input->silent_polls += progress->length == length;
    }
    if (mark.ended && (!progress->ended || progress->length != mark.length)) return false;
    return progress->length >= mark.length && hash_start(input, mark.length) == mark.hash;
}
