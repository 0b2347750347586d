// Stands in for libFuzzer: runs a folder's files, and the same few hundred mutations of them each
// time. Usage: fuzz_NAME FOLDER [MUTATIONS]
#include <glob.h>
#include <limits.h>

#include "base/bits.h"
#include "base/file.h"
#include "fuzz.h"

enum { USUAL_MUTATIONS = 500, LARGEST_SEED = 1 << 20, LONGEST_SPAN = 64, MOST_EDITS = 3 };

typedef struct Input {
    char *bytes;  // With room for the edits.
    size_t size;
} Input;

static void splice(Input *input, size_t at, size_t removed, const char *added, size_t length) {
    char copy[LONGEST_SPAN];
    memcpy(copy, added, length);
    memmove(input->bytes + at + length, input->bytes + at + removed, input->size - at - removed);
    memcpy(input->bytes + at, copy, length);
    input->size += length - removed;
}

static void edit(Input *input, uint64_t *random) {
    static const char *const numbers[] = {"0", "-1", "33", "4294967295", "9223372036854775807"};
    if (input->size == 0) return;
    const size_t at = random_next(random) % input->size, from = random_next(random) % input->size;
    const size_t span =
        min_u64(random_next(random) % LONGEST_SPAN, input->size - max_u64(at, from));
    const char *number = numbers[random_next(random) % COUNT_OF(numbers)];
    switch (random_next(random) % 6) {
        case 0: input->bytes[at] = (char)random_next(random); break;
        case 1: input->bytes[at] = input->bytes[from]; break;
        case 2: splice(input, at, span, "", 0); break;
        case 3: splice(input, at, 0, input->bytes + from, span); break;
        case 4: splice(input, at, 1, number, strlen(number)); break;
        default: input->size = max_u64(at, from);
    }
}

// The copy is exactly as long as the input, so that a sanitizer sees any read past its end.
static void run(Input input) {
    uint8_t *exact = malloc(max_u64(input.size, 1));
    require(exact, "there is memory for the input");
    LLVMFuzzerTestOneInput(memcpy(exact, input.bytes, input.size), input.size);
    free(exact);
}

static void run_seed(const char *path, uint64_t mutations) {
    Error error;
    Input seed = {0};
    seed.bytes = file_read(path, LARGEST_SEED, &seed.size, &error);
    require(seed.bytes, error.message);
    fprintf(stderr, "%s\n", path);
    run(seed);
    char *room = malloc(seed.size + MOST_EDITS * LONGEST_SPAN);
    require(room, "there is memory for the input");
    for (uint64_t i = 0, random = 0; i < mutations; i++) {
        Input input = {memcpy(room, seed.bytes, seed.size), seed.size};
        for (uint64_t edits = 0; edits <= i % MOST_EDITS; edits++) edit(&input, &random);
        run(input);
    }
    free(room);
    free(seed.bytes);
}

int main(int argc, char **argv) {
    char pattern[PATH_MAX];
    glob_t seeds;
    require(argc > 1, "a folder of seeds is named");
    const uint64_t mutations = argc > 2 ? strtoull(argv[2], NULL, 10) : USUAL_MUTATIONS;
    snprintf(pattern, sizeof pattern, "%s/*", argv[1]);
    require(glob(pattern, 0, NULL, &seeds) == 0, "the folder has seeds");
    for (size_t i = 0; i < seeds.gl_pathc; i++)
        run_seed(seeds.gl_pathv[i], mutations / seeds.gl_pathc);
    globfree(&seeds);
    return EXIT_SUCCESS;
}
