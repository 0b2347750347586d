// Finds the statement of PTX that each access of a kernel came from, and gives it that one's hints.
#include "front/hints.h"

#include <string.h>

#include "exec/program.h"
#include "front/module/state.h"
#include "front/ptx/hints.h"

typedef struct Hinter {
    Loader loader;
    Hints *hints;
    SiteHint *sites;
    const PtxBody *body;
    VEC(const PtxStatement *) accesses;  // By line, from the body's first on, if it has just one.
} Hinter;

static void index_accesses(Hinter *hinter) {
    const uint32_t first = hinter->body->function->body.line;
    uint32_t taken = 0;
    VEC_FOR_EACH (statement, &hinter->body->statements) {
        const uint32_t line = statement->site.ptx_line;
        if (!ptx_is_access(statement) || line < first) continue;
        while (first + hinter->accesses.count <= line)
            ir_push(&hinter->loader.context, &hinter->accesses, NULL);
        hinter->accesses.items[line - first] = line == taken ? NULL : statement;
        taken = line;
    }
}

static const PtxStatement *access_on(const Hinter *hinter, uint32_t line) {
    const uint32_t index = line - hinter->body->function->body.line;
    return index < hinter->accesses.count ? hinter->accesses.items[index] : NULL;
}

// An atomic may become a loop that starts with a load.
static bool may_become(const PtxStatement *statement, const Op *op) {
    const char *mnemonic = statement->mnemonic;
    if (strncmp(mnemonic, "ld", 2) == 0) return op->kind == IR_LOAD;
    if (strncmp(mnemonic, "st", 2) == 0) return op->kind == IR_STORE;
    return (strncmp(mnemonic, "cp", 2) == 0) == (op->kind == IR_COPY);
}

static const PtxStatement *statement_of(const Hinter *hinter, const uint32_t *lines, const Op *op) {
    const Site *site = &hinter->loader.kernel->kernel.sites[op->site];
    if (site->function) return NULL;
    const PtxStatement *statement =
        access_on(hinter, lines ? lines[site->offset / SASS_INSTRUCTION_BYTES] : site->ptx_line);
    if (!statement || !may_become(statement, op)) return NULL;
    return lines || strcmp(statement->site.text, site->text) == 0 ? statement : NULL;
}

static void match_sites(Hinter *hinter, const uint32_t *lines) {
    const Kernel *kernel = &hinter->loader.kernel->kernel;
    const Program *program = kernel->program;
    const SiteHint *found =
        ptx_hints(&hinter->loader.context, hinter->body, lines != NULL, hinter->hints);
    size_t matched = 0, strays = 0;
    index_accesses(hinter);
    for (const Op *op = program->ops; op < program->ops + program->op_count; op++) {
        if (!op_is_access(op)) continue;
        const PtxStatement *statement = statement_of(hinter, lines, op);
        if (statement) hinter->sites[op->site] = found[statement - hinter->body->statements.items];
        if (op->memory.space == IR_SHARED || op->memory.space == IR_GLOBAL)
            *(statement ? &matched : &strays) += !kernel->sites[op->site].function;
    }
    // A fat binary's PTX may be for another target than its cubin.
    enum { MATCHES_FOR_A_STRAY = 8 };
    if (lines && strays * MATCHES_FOR_A_STRAY > matched)
        memset(hinter->sites, 0, kernel->site_count * sizeof *hinter->sites);
}

static void read_ops(Hinter *hinter) {
    const Kernel *kernel = &hinter->loader.kernel->kernel;
    const Program *program = kernel->program;
    for (const Op *op = program->ops; op < program->ops + program->op_count; op++) {
        hinter->hints->has_products |= op->kind == IR_PRODUCT;
        if (op->kind != IR_ATOMIC) continue;
        const Site *site = &kernel->sites[op->site];
        hinter->sites[op->site].is_block_scoped =
            strstr(site->text, site->is_machine ? ".STRONG.SM" : ".cta.") != NULL;
    }
}

static void find_hints(void *argument) {
    Hinter *hinter = argument;
    Loader *loader = &hinter->loader;
    const Kernel *kernel = &loader->kernel->kernel;
    hinter->hints = ir_keep(&loader->context, Hints, 1);
    hinter->hints->sites = hinter->sites = ir_keep(&loader->context, SiteHint, kernel->site_count);
    const uint32_t *lines = kernel->machine_arch ? machine_ptx_lines(loader) : NULL;
    if (lines || !kernel->machine_arch) {
        // The places that parsing makes are not needed.
        Arena *lasting = loader->context.lasting;
        loader->context.lasting = loader->context.scratch;
        hinter->body = loader_parse_kernel(loader);
        loader->context.lasting = lasting;
    }
    if (hinter->body) match_sites(hinter, lines);
    read_ops(hinter);
}

const Hints *module_kernel_hints(const Module *module, const Kernel *kernel, Arena *arena,
                                 Error *error) {
    Arena scratch = {0};
    // The module's table of lines was read when the kernel was built, so nothing of it changes.
    Hinter hinter = {.loader = {.context = {.scratch = &scratch, .lasting = arena, .error = error},
                                .module = (Module *)module,
                                .kernel = (ModuleKernel *)((const char *)kernel -
                                                           offsetof(ModuleKernel, kernel))}};
    const bool found = ir_try(&hinter.loader.context, find_hints, &hinter);
    arena_free(&scratch);
    return found ? hinter.hints : NULL;
}
