#include "timing/sm/pace.h"

#include <math.h>

// Each bank reads one operand at a time, and may be a little `behind`. Returns the cycles that the
// step then takes, which are `least` if the banks keep up.
static uint8_t pass_banks(double *behind, const Step *step, const Gpu *gpu, unsigned least) {
    enum { SLACK = 2 };
    double cycles = least;
    for (unsigned bank = 0; bank < REGISTER_BANKS; bank++) {
        behind[bank] += step->pacing.bank_reads[bank] * gpu->sm.bank_interval;
        cycles = fmax(cycles, ceil(behind[bank] - SLACK));
    }
    for (unsigned bank = 0; bank < REGISTER_BANKS; bank++)
        behind[bank] = fmax(behind[bank] - cycles, 0);
    return (uint8_t)cycles;
}

// A busy scheduler has instructions back to back, and a lone warp has its stalls between them.
static void price_banks(Cue *cues, const Gpu *gpu, size_t count) {
    double busy[REGISTER_BANKS] = {0}, alone[REGISTER_BANKS] = {0};
    for (Cue *cue = cues; cue < cues + count; cue++) {
        cue->slots = pass_banks(busy, cue->step, gpu, cue->slots);
        cue->stall = pass_banks(alone, cue->step, gpu, cue->stall);
        cue->is_packed = cue->stall <= cue->slots;
    }
}

static double fetch_interval(const Gpu *gpu, unsigned loop_length) {
    const uint64_t bytes = loop_length * 16ULL;
    if (gpu->code.outer_bytes && bytes > gpu->code.outer_bytes) return gpu->code.outer_interval;
    return gpu->code.bytes && bytes > gpu->code.bytes ? gpu->code.interval : 0;
}

// A loop that the SM cannot keep is fetched again on every turn, and no warp can outrun that.
static void price_long_loops(Cue *cues, const Gpu *gpu, size_t count) {
    for (size_t end = count; end > 0; end--) {
        const size_t length = min_u64(cues[end - 1].step->pacing.loop_length, end);
        const double interval = fetch_interval(gpu, (unsigned)length);
        if (interval == 0) continue;
        double owed = 0;
        for (Cue *cue = cues + end - length; cue < cues + end; cue++) {
            owed = fmax(owed + interval, -0.5 * gpu->sm.fetch_ahead);
            if (cue->kind == STEP_COMPUTE) {
                cue->fetching = (uint8_t)fmin(fmax(floor(owed) - cue->stall, 0), UINT8_MAX / 2);
                cue->stall += cue->fetching;
            }
            owed -= cue->stall;
        }
        end -= length - 1;
    }
}

static void end_batch(Cue *first, const Cue *end, unsigned accesses, bool exits) {
    for (Cue *cue = first; cue < end; cue++) {
        if (!(cue->flags & CUE_USES_LSU)) continue;
        cue->batch = (uint8_t)min_u32(accesses, UINT8_MAX);
        if (exits) cue->after_batch = STALL_DRAIN;
    }
}

// A batch is the accesses that a warp makes before it must wait for one. A loop may have no end of
// them.
static void find_batches(Cue *cues, size_t count) {
    Cue *first = cues;
    unsigned accesses = 0, boards = 0, ever_awaited = 0;
    for (Cue *cue = cues; cue < cues + count; cue++) {
        const Step *step = cue->step;
        const bool waits = step_boards(step) & boards || step->kind == STEP_BARRIER ||
                           step->kind == STEP_ASYNC_WAIT;
        const bool exits = step->pacing.flags & PACING_MAY_EXIT, loops = step->pacing.loop_length;
        ever_awaited |= step_boards(step);
        if (waits || exits || loops) {
            end_batch(first, cue, loops && !(ever_awaited & boards) ? UINT8_MAX : accesses,
                      exits && !waits);
            first = cue;
            accesses = boards = 0;
        }
        if (!(cue->flags & CUE_USES_LSU)) continue;
        accesses++;
        if (cue->board != NO_BOARD) boards |= 1U << cue->board;
        if (cue->read_board) boards |= 1U << (cue->read_board - 1);
    }
}

void cues_pace(Cue *cues, const Gpu *gpu, size_t count) {
    price_banks(cues, gpu, count);
    price_long_loops(cues, gpu, count);
    find_batches(cues, count);
}
