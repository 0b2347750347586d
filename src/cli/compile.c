#include "cli/compile.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bits.h"
#include "base/vec.h"
#include "cli/cli.h"
#include "cli/process.h"

typedef struct Words {
    VEC(char *) list;
    Arena arena;
    bool failed;
} Words;

static void add(Words *words, const char *word) {
    char *copy = word ? arena_string(&words->arena, word) : NULL;
    words->failed |= !copy || !vec_push(&words->list, copy);
}

static const char *find_nvcc(Arena *arena) {
    const char *chosen = getenv("NVCC");
    if (chosen && *chosen) return chosen;
    if (process_on_path("nvcc")) return "nvcc";
    char fetched[PATH_MAX];
    Error absent;
    const char *homes[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda",
                           cli_find_installed(".tools/cuda", fetched, &absent) ? fetched : NULL};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        const char *path = homes[i] ? arena_format(arena, "%s/bin/nvcc", homes[i]) : NULL;
        if (path && access(path, X_OK) == 0) return path;
    }
    return NULL;
}

static bool add_flags(Words *words, const char *flags, Error *error) {
    char *word = arena_string(&words->arena, flags);
    if (!word) return error_no_memory(error);
    for (const char *at = flags + strspn(flags, " \t\r\n"); *at; at += strspn(at, " \t\r\n")) {
        size_t length = 0;
        char quote = 0;
        for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
            if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else
                word[length++] = *at;
        }
        if (quote) return error_set(error, ERROR_INPUT, "--nvcc-flags has an unclosed %c", quote);
        word[length] = '\0';
        add(words, word);
    }
    return true;
}

// Given twice, these flags make nvcc warn or fail, so the user's take the place of ours.
static void add_unless_given(Words *words, const char *flag, const char *const *rivals) {
    VEC_FOR_EACH (word, &words->list) {
        for (const char *const *rival = rivals; *rival; rival++)
            if (strncmp(*word, *rival, strlen(*rival)) == 0) return;
    }
    add(words, flag);
}

static bool build_command(Words *words, const char *source, const char *flags, uint32_t arch,
                          const char *executable, Error *error) {
    const char *nvcc = find_nvcc(&words->arena);
    if (!nvcc)
        return error_set(
            error, ERROR_SYSTEM,
            "%s needs nvcc, which is not on PATH: install the CUDA toolkit, or set NVCC. "
            "In Waystation's source tree, `make nvcc` fetches .tools/cuda/bin/nvcc",
            source);
    add(words, nvcc);
    add(words, source);
    if (flags && !add_flags(words, flags, error)) return false;
    add_unless_given(words, "-O2", (const char *[]){"-O", "--optimize", NULL});
    add_unless_given(words, "-lineinfo", (const char *[]){"-G", "--device-debug", NULL});
    add_unless_given(
        words, arena_format(&words->arena, "-arch=sm_%u", arch),
        (const char *[]){"-arch", "--gpu-architecture", "-gencode", "--generate-code", NULL});
    add(words, "-o");
    add(words, executable);
    return (!words->failed && vec_push(&words->list, NULL)) || error_no_memory(error);
}

bool compile_cuda(const char *source, const char *flags, uint32_t arch, const char *executable,
                  Error *error) {
    if (access(source, R_OK) != 0)
        return error_set(error, ERROR_INPUT, "%s: %s", source, strerror(errno));
    Words words = {0};
    bool built = build_command(&words, source, flags, arch, executable, error);
    Process nvcc = {.argv = words.list.items, .prepare = process_output_to_error};
    built = built && process_run(&nvcc, error);
    if (built && nvcc.status != 0)
        built = error_set(error, nvcc.signal ? ERROR_STOPPED : ERROR_INPUT,
                          "nvcc could not build %s", source);
    vec_free(&words.list);
    arena_free(&words.arena);
    return built;
}
