// Code on its way into an SM. It streams in just ahead of the first warp to reach it, and a jump
// starts the stream afresh. A launch has its first part put in a cache nearby
// [code.prefetch_bytes].
#include <string.h>

#include "timing/sm/sm.h"

enum { LINES_IN_FLIGHT = 8 };

static bool has_bit(const uint64_t *words, unsigned bit) { return words[bit / 64] >> bit % 64 & 1; }
static void set_bit(uint64_t *words, unsigned bit) { words[bit / 64] |= 1ULL << bit % 64; }

static size_t words_of(const Grid *grid, unsigned places_to_a_bit) {
    return grid->cues.count ? vec_last(&grid->cues).place / places_to_a_bit / 64 + 1 : 1;
}

// A workload that makes its steps as it goes has nothing to fetch.
void fetch_start(Fetched *fetched, const Grid *grid) {
    memset(fetched->ready, grid->cues.count ? 0 : UINT8_MAX, words_of(grid, 1) * sizeof(uint64_t));
    memset(fetched->asked, 0, words_of(grid, LINE_INSTRUCTIONS) * sizeof(uint64_t));
}

uint64_t fetch_total(const Fetched *fetched, const Grid *grid) {
    uint64_t lines = 0;
    for (size_t i = 0; i < words_of(grid, LINE_INSTRUCTIONS); i++)
        lines += bit_count(fetched->asked[i]);
    return lines * CODE_LINE_BYTES;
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
    const Ticks each =
        max_u64(LINE_INSTRUCTIONS * model->fetch_interval, latency / LINES_IN_FLIGHT);
    unsigned first = line;
    while (first > 0 && !has_bit(asked, first - 1) && (line - first) * each < latency) first--;
    const bool is_jump = first > 0 && !has_bit(asked, first - 1);
    for (unsigned other = is_jump ? line : first; other <= line; other++) set_bit(asked, other);
    if (sm->index < sm->grid->sms_with_code) return;
    if (is_jump && latency)
        port_stall(&sm->fetch_port, cycle + latency / TICKS_PER_CYCLE);
    else
        port_take(&sm->fetch_port, sm->now - min_u64(sm->now, model->gpu->sm.fetch_ahead),
                  (line - first + 1) * each);
}

// An operand's constant is asked for only when a warp is there, and holds up all that come after.
static uint64_t await_constants(Sm *sm, const Cue *first, const Cue *last, uint64_t cycle) {
    for (const Cue *cue = first; cue <= last; cue++) {
        if (cue->step->constant == NO_CONSTANT) continue;
        const uint64_t ready =
            constants_look_up(&sm->constants, sm->model, sm->grid, cue->step->constant, cycle);
        sm->sites[cue->site].stalls[STALL_IMC_MISS] += ready - cycle;
        cycle = ready;
    }
    return cycle;
}

uint64_t fetch_code(Sm *sm, const Cue *first, const Cue *last, uint64_t cycle) {
    for (unsigned line = first->place / LINE_INSTRUCTIONS; line <= last->place / LINE_INSTRUCTIONS;
         line++)
        if (!has_bit(sm->code->asked, line)) ask_for_line(sm, line, cycle);
    const uint64_t arrived = max_u64(cycle, port_free_cycle(&sm->fetch_port));
    sm->sites[first->site].stalls[STALL_NO_INSTRUCTION] += arrived - cycle;
    const uint64_t ready = await_constants(sm, first, last, arrived);
    for (unsigned place = first->place; ready == arrived && place <= last->place; place++)
        set_bit(sm->code->ready, place);
    return ready;
}
