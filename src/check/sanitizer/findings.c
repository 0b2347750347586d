// A launch's findings: one for each kind and pair of instructions.
#include <stdarg.h>
#include <stdio.h>

#include "check/sanitizer/inspection.h"

enum { MOST_FINDINGS = 1024, LONGEST_TEXT = 256 };

Finding *finding_add(const Deed *deed, DefectKind kind, uint32_t site, uint32_t other_site) {
    Findings *findings = &deed->inspection->findings;
    Map *known = &deed->inspection->known;
    const uint64_t key = ((uint64_t)kind * MAX_SITES + site) * MAX_SITES + other_site;
    uint64_t *place = map_find(known, key);
    if (place) {
        findings->list.items[*place - 1].defect.count++;
        return NULL;
    }
    if (findings->list.count == MOST_FINDINGS ||
        !vec_reserve(&findings->list, findings->list.count + 1) ||
        !(place = map_insert(known, key))) {
        findings->is_partial = true;
        return NULL;
    }
    *place = ++findings->list.count;
    vec_last(&findings->list) = (Finding){.defect = {.kind = kind, .count = 1, .text = ""}};
    return &vec_last(&findings->list);
}

Finding *finding_add_lane(const Deed *deed, DefectKind kind, unsigned lane, uint32_t bytes) {
    Finding *finding = finding_add(deed, kind, deed->op->site, 0);
    if (finding) finding->defect.access = actor_of_lane(deed, lane, bytes);
    return finding;
}

void finding_say(Inspection *inspection, Finding *finding, const char *format, ...) {
    char text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *kept = arena_string(&inspection->arena, text);
    if (kept) finding->defect.text = kept;
}

void finding_set_buffer(Finding *finding, const Allocation *allocation) {
    if (!allocation) return;
    finding->allocation = allocation->id;
    finding->defect.address = allocation->pointer;
    finding->defect.bytes = allocation->bytes;
}

Actor actor_at(const Inspection *inspection, const char *what, uint32_t site, uint64_t block,
               uint32_t thread) {
    const Launch *launch = inspection->launch;
    const Dim3 grid = launch->config.grid;
    const uint64_t row = block / grid.x;
    return (Actor){
        .deed = what,
        .site = site,
        .block = {(uint32_t)(block % grid.x), (uint32_t)(row % grid.y), (uint32_t)(row / grid.y)},
        .thread = warp_thread_index(launch, thread / WARP_LANES, thread % WARP_LANES)};
}

static const char *name_of(const Op *op) {
    switch (op->kind) {
        case IR_LOAD: return "load";
        case IR_STORE: return "store";
        case IR_ATOMIC: return "atomic";
        case IR_PRODUCT: return "product";
        case IR_BARRIER: return "barrier";
        case IR_COMPUTE:
        case IR_WARP_SYNC: return "collective";
        default: return "copy";
    }
}

Actor actor_of_lane(const Deed *deed, unsigned lane, uint32_t bytes) {
    return (Actor){name_of(deed->op), deed->op->site, bytes, warp_block(deed->warp)->index,
                   warp_thread_index(deed->inspection->launch, deed->warp->index, lane)};
}
