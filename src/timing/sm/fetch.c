// Code on its way into an SM. It streams in just ahead of the first warp to reach it, and a jump
// starts the stream afresh. A launch has its first part put in a cache nearby [code.prefetch_bytes].
#include <string.h>

#include "timing/sm/sm.h"

enum { LINES_IN_FLIGHT = 8, MOST_LOOKUPS = 64 };

static bool has_line(const uint64_t *words, unsigned line) { return words[line / 64] >> line % 64 & 1; }
static void add_line(uint64_t *words, unsigned line) { words[line / 64] |= 1ULL << line % 64; }

static size_t words_of(const Grid *grid) {
    return grid->cues.count ? vec_last(&grid->cues).line / 64U + 1 : 1;
}

void fetch_start(CodeLines *lines, const Grid *grid) {
    memset(lines->ready, grid->cues.count ? 0 : UINT8_MAX, words_of(grid) * sizeof(uint64_t));
    memset(lines->asked, 0, words_of(grid) * sizeof(uint64_t));
}

uint64_t fetch_total(const CodeLines *lines, const Grid *grid) {
    uint64_t count = 0;
    for (size_t i = 0; i < words_of(grid); i++) count += bit_count(lines->asked[i]);
    return count * CODE_LINE_BYTES;
}

static uint32_t latency_of(const Gpu *gpu, const Grid *grid, unsigned line) {
    if (!gpu->code.prefetch_bytes || (uint64_t)line * CODE_LINE_BYTES < gpu->code.prefetch_bytes)
        return gpu->code.latency;
    return gpu->code.latency + fetch_far_latency(gpu, grid);
}

// A short jump lands in what the stream was about to bring.
static void ask_for_line(Sm *sm, unsigned line, uint64_t cycle) {
    const Model *model = sm->model;
    uint64_t *asked = sm->code->asked;
    const Ticks latency = (Ticks)latency_of(model->gpu, sm->grid, line) * TICKS_PER_CYCLE;
    const Ticks each = max_u64(LINE_INSTRUCTIONS * model->fetch_interval, latency / LINES_IN_FLIGHT);
    unsigned first = line;
    while (first > 0 && !has_line(asked, first - 1) && (line - first) * each < latency) first--;
    const bool is_jump = first > 0 && !has_line(asked, first - 1);
    for (unsigned other = is_jump ? line : first; other <= line; other++) add_line(asked, other);
    if (sm->index < sm->grid->sms_with_code) return;
    if (is_jump && latency)
        port_stall(&sm->fetch_port, cycle + latency / TICKS_PER_CYCLE);
    else
        port_take(&sm->fetch_port, sm->now - min_u64(sm->now, model->gpu->sm.fetch_ahead),
                  (line - first + 1) * each);
}

// An operand's constant is asked for only when a warp is there, and holds up all that come after.
static uint64_t await_constants(Sm *sm, const Cue *first, unsigned last_line, uint64_t cycle) {
    const Cues *cues = &sm->grid->cues;
    const Cue *end = first + min_u64(MOST_LOOKUPS, (size_t)(cues->items + cues->count - first));
    for (const Cue *cue = first; cue < end && cue->line <= last_line; cue++) {
        if (cue->step->constant == NO_CONSTANT) continue;
        const uint64_t ready =
            constants_look_up(&sm->constants, sm->model, sm->grid, cue->step->constant, cycle);
        sm->sites[first->site].stalls[STALL_IMC_MISS] += ready - cycle;
        cycle = ready;
    }
    return cycle;
}

uint64_t fetch_code(Sm *sm, const Cue *first, const Cue *last, uint64_t cycle) {
    for (unsigned line = first->line; line <= last->line; line++)
        if (!has_line(sm->code->asked, line)) ask_for_line(sm, line, cycle);
    const uint64_t fetched = max_u64(cycle, port_free_cycle(&sm->fetch_port));
    sm->sites[first->site].stalls[STALL_NO_INSTRUCTION] += fetched - cycle;
    const uint64_t ready = await_constants(sm, first, last->line, fetched);
    for (unsigned line = first->line; ready == fetched && line <= last->line; line++)
        add_line(sm->code->ready, line);
    return ready;
}
