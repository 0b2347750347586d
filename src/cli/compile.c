#include "cli/compile.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bits.h"
#include "base/vec.h"
#include "binary/cache.h"
#include "cli/cli.h"
#include "cli/command_line.h"
#include "cli/process.h"

static const char *find_in_toolkit(const char *tool, Arena *arena) {
    char found[PATH_MAX];
    if (process_find(tool, found)) return arena_string(arena, found);
    Error absent;
    const char *homes[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda",
                           cli_find_installed(".tools/cuda", found, &absent) ? found : NULL};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        const char *path = homes[i] ? arena_format(arena, "%s/bin/%s", homes[i], tool) : NULL;
        if (path && access(path, X_OK) == 0) return path;
    }
    return NULL;
}

static const char *find_nvcc(Arena *arena) {
    const char *chosen = getenv("NVCC");
    if (chosen && *chosen) return chosen;
    return process_on_path("nvcc") ? "nvcc" : find_in_toolkit("nvcc", arena);
}

const char *compile_find_ptxas(Arena *arena) {
    const char *chosen = getenv("PTXAS"), *nvcc = getenv("NVCC");
    char path[PATH_MAX], found[PATH_MAX];
    if (!chosen && nvcc && strchr(nvcc, '/')) {
        snprintf(path, sizeof path, "%.*sptxas", (int)(basename(nvcc) - nvcc), nvcc);
        if (access(path, X_OK) == 0) chosen = path;
    }
    if (!chosen) chosen = find_in_toolkit("ptxas", arena);
    if (!chosen || !*chosen) return NULL;
    if (!strchr(chosen, '/') && process_find(chosen, found))
        chosen = memcpy(path, found, sizeof path);
    // One that is named but missing is kept, for the message that says so.
    return arena_string(arena, realpath(chosen, found) ? found : chosen);
}

const char *compile_cache_folder(Arena *arena) {
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (caches && *caches == '/') return arena_format(arena, "%s" CUBIN_CACHE_FOLDER, caches);
    return home && *home == '/' ? arena_format(arena, "%s/.cache" CUBIN_CACHE_FOLDER, home) : NULL;
}

// Given twice, these flags make nvcc warn or fail, so the user's take the place of ours.
static void add_unless_given(CommandLine *line, const char *flag, const char *const *rivals) {
    VEC_FOR_EACH (word, &line->list) {
        for (const char *const *rival = rivals; *rival; rival++)
            if (strncmp(*word, *rival, strlen(*rival)) == 0) return;
    }
    command_add(line, flag);
}

static bool build_command(CommandLine *line, const char *source, const char *flags, uint32_t arch,
                          const char *executable, Error *error) {
    const char *nvcc = find_nvcc(&line->arena);
    if (!nvcc)
        return error_set(
            error, ERROR_SYSTEM,
            "%s needs nvcc, which is not on PATH: install the CUDA toolkit, or set NVCC. "
            "In Waystation's source tree, `make nvcc` fetches .tools/cuda/bin/nvcc",
            source);
    command_add(line, nvcc);
    command_add(line, source);
    if (flags && !command_add_words(line, "--nvcc-flags", flags, error)) return false;
    add_unless_given(line, "-O2", (const char *[]){"-O", "--optimize", NULL});
    add_unless_given(line, "-lineinfo", (const char *[]){"-G", "--device-debug", NULL});
    add_unless_given(
        line, arena_format(&line->arena, "-arch=sm_%u", arch),
        (const char *[]){"-arch", "--gpu-architecture", "-gencode", "--generate-code", NULL});
    command_add(line, "-o");
    command_add(line, executable);
    return command_end(line, error);
}

bool compile_cuda(const char *source, const char *flags, uint32_t arch, const char *executable,
                  Error *error) {
    if (access(source, R_OK) != 0)
        return error_set(error, ERROR_INPUT, "%s: %s", source, strerror(errno));
    CommandLine line = {0};
    bool built = build_command(&line, source, flags, arch, executable, error);
    Process nvcc = {.argv = line.list.items, .prepare = process_output_to_error};
    built = built && process_run(&nvcc, error);
    if (built && nvcc.status != 0)
        built = error_set(error, nvcc.signal ? ERROR_STOPPED : ERROR_INPUT,
                          "nvcc could not build %s", source);
    command_free(&line);
    return built;
}
