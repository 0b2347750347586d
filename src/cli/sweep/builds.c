// A .cu file is built for each architecture, as `run` would build it for that GPU.
#include "cli/cli.h"
#include "cli/sweep/sweep.h"

char **sweep_copy_command(Sweep *sweep) {
    size_t words = 1;
    while (sweep->command[words - 1]) words++;
    return arena_copy(&sweep->arena, sweep->command, words * sizeof *sweep->command);
}

static bool make_build(Sweep *sweep, uint32_t arch, Build *build, Error *error) {
    build->folder = arena_format(&sweep->arena, "%s/sm_%u", sweep->scratch, arch);
    char **program = sweep_copy_command(sweep);
    if (!build->folder || !program) return error_no_memory(error);
    Session builder = {.options = &sweep->options, .folder = build->folder};
    const bool built =
        uses_watch(build->folder, error) &&
        (sweep->options.is_replay || session_prepare_for(&builder, arch, program, error));
    uses_release(sweep->scratch, build->folder);
    program[0] = arena_string(&sweep->arena, program[0]);
    arena_free(&builder.arena);
    if (built && program[0]) build->program = program;
    return built && (program[0] || error_no_memory(error));
}

// False if the whole sweep is to stop.
static bool build_for(Sweep *sweep, const Point *first, Error *error) {
    const uint32_t arch = first->arch;
    Build *build = arena_new(&sweep->arena, Build, 1);
    if (!build) return error_no_memory(error);
    const bool built = make_build(sweep, arch, build, error);
    if (!built && (error->code == ERROR_STOPPED || !cli_has_extension(sweep->command[0], ".cu")))
        return false;
    VEC_FOR_EACH (point, &sweep->points) {
        if (!point_is_open(point) || point->arch != arch) continue;
        point->build = build;
        if (!built) point_fail(sweep, point, "%s for sm_%u", error->message, arch);
    }
    return true;
}

bool sweep_build(Sweep *sweep, Error *error) {
    bool hopeful = false;
    VEC_FOR_EACH (point, &sweep->points) {
        if (point_is_open(point) && !point->build && !build_for(sweep, point, error)) return false;
        hopeful |= !point->failure;
    }
    return hopeful;
}
