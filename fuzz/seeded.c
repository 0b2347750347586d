// Stands in for libFuzzer: runs a folder's files, and the same few hundred mutations of them each
// time. Usage: fuzz_NAME FOLDER [MUTATIONS]
#include <glob.h>
#include <limits.h>

#include "base/bits.h"
#include "base/file.h"
#include "fuzz.h"
#include "mutate.h"

enum { USUAL_MUTATIONS = 500, LARGEST_SEED = 1 << 20, MOST_EDITS = 3 };

static void edit(Input *input, uint64_t *random) {
    if (input->size == 0) return;
    const size_t at = random_next(random) % input->size;
    switch (random_next(random) % 8) {
        case 0: input->size = at; break;
        case 1:
        case 2: input->bytes[at] = (char)random_next(random); break;
        default: mutate(input, random);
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
    char *room = malloc(2 * seed.size + 1);
    require(room, "there is memory for the input");
    for (uint64_t i = 0, random = 0; i < mutations; i++) {
        Input input = {memcpy(room, seed.bytes, seed.size), seed.size, 2 * seed.size};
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
