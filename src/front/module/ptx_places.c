// The PTX knows places better than the cubin's table does. That has no new row where only the
// inlining call changes, and it believes the rising lines that LLVM gives to inline assembly. A
// second table leads from each instruction to its line of PTX.
#include "front/module/state.h"

typedef struct Parse {
    Loader *loader;
    const PtxBody *body;
} Parse;

static void parse_kernel(void *argument) {
    Parse *parse = argument;
    Loader *loader = parse->loader;
    parse->body =
        ptx_parse_body(&loader->context, &loader->module->syntax, loader->kernel->text->function);
}

const PtxBody *loader_parse_kernel(Loader *loader) {
    Parse parse = {loader, NULL};
    ir_try(&loader->context, parse_kernel, &parse);
    loader->context.source = NULL;
    loader->context.place = NULL;
    return parse.body;
}

// By line of PTX, from the body's first on.
typedef VEC(const SourcePlace *) Places;

static Places places_of(IrContext *context, const PtxBody *body) {
    Places places = {0};
    VEC_FOR_EACH (statement, &body->statements)
        while (body->function->body.line + places.count <= statement->site.ptx_line)
            ir_push(context, &places, statement->site.place);
    return places;
}

static size_t instruction_count(const Loader *loader) {
    const CubinIndex *index = &loader->module->machine->index;
    return index->sections[loader->kernel->machine->section].size / SASS_INSTRUCTION_BYTES;
}

const uint32_t *machine_ptx_lines(Loader *loader) {
    MachineCode *machine = loader->module->machine;
    LineRows rows;
    if (!loader->kernel->text) return NULL;
    if (!cubin_lines_of(&machine->ptx_lines, &machine->index, machine->index.ptx_line_section,
                        loader->kernel->machine->section, &loader->module->arena, &rows))
        ir_need(&loader->context, NULL);
    if (!rows.count) return NULL;
    const LineRow *row = &machine->ptx_lines.table.rows.items[rows.first];
    const size_t count = instruction_count(loader);
    uint32_t *lines = ir_new(&loader->context, uint32_t, count), line = 0;
    for (size_t i = 0, next = 0; i < count; i++) {
        for (; next < rows.count && row[next].address <= i * SASS_INSTRUCTION_BYTES; next++)
            line = row[next].line;
        lines[i] = line;
    }
    return lines;
}

const SourcePlace *const *machine_places_by_ptx(Loader *loader, const SourcePlace *const *places) {
    const uint32_t *lines = places ? machine_ptx_lines(loader) : NULL;
    const PtxBody *body = lines ? loader_parse_kernel(loader) : NULL;
    if (!body) return places;
    const Places by_line = places_of(&loader->context, body);
    const size_t count = instruction_count(loader);
    const SourcePlace **better = ir_new(&loader->context, const SourcePlace *, count);
    size_t compared = 0, agreed = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t line = lines[i] - body->function->body.line;
        const SourcePlace *found = line < by_line.count ? by_line.items[line] : NULL;
        better[i] = found && places[i] ? found : places[i];
        compared += found && places[i];
        agreed += found && places[i] && found->line == places[i]->line;
    }
    // A fat binary's PTX may be for another target than its cubin.
    return 2 * agreed > compared ? better : places;
}
