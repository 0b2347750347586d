#include "timing/sm/cue.h"

#include "timing/port.h"
#include "timing/sm/pace.h"

_Static_assert(PIPE_COUNT * sizeof(Port) <= UINT8_MAX, "a pipe's offset is a byte");

static bool has_sequel(const Step *step) {
    switch ((StepKind)step->kind) {
        case STEP_COMPUTE:
        case STEP_CONTROL:
        case STEP_BARRIER:
        case STEP_ASYNC_COPY: return false;
        case STEP_MEMORY:
            return step->argument & FENCE_ACQUIRE && (step->argument & SCOPE_MASK) != SCOPE_BLOCK;
        default: return true;
    }
}

// Its latency is in the stalls that follow it. So that it takes the usual way all the same, it
// writes a register that is ready at once.
static bool is_paced_by_stall(const Step *step) {
    return step->stall && step->kind == STEP_COMPUTE && step->write_count == 0;
}

static bool is_wide(const Step *step) {
    if (step->stall) return step->read_count >= CUE_REGISTERS;
    return step->read_count + step->write_count > CUE_REGISTERS || step->write_count > 1 ||
           (step->kind == STEP_COMPUTE && step->write_count == 0);
}

static unsigned flags_of(const Step *step) {
    const bool computes = step->kind == STEP_COMPUTE;
    const bool writes = computes && step->stall ? is_paced_by_stall(step) : step->write_count;
    return (is_wide(step) ? CUE_IS_WIDE : 0) |
           (computes && step->cost.issues == 0 ? CUE_PASSES_ON : 0) |
           (computes ? 0 : CUE_ENDS_RUN) |
           (step->kind == STEP_MEMORY || step->kind == STEP_ASYNC_COPY ? CUE_USES_LSU : 0) |
           (writes ? CUE_WRITES : 0) | (has_sequel(step) ? CUE_HAS_SEQUEL : 0);
}

static Pipe pipe_of(const Step *step, const Gpu *gpu) {
    const bool is_special =
        step->pacing.flags & PACING_CONVERTS &&
        gpu->pipes[PIPE_SPECIAL].interval > gpu->pipes[step->cost.pipe].interval;
    return is_special ? PIPE_SPECIAL : step->cost.pipe;
}

static Stall stall_for_result(const Step *step) {
    if (step->kind == STEP_MEMORY || step->kind == STEP_ASYNC_COPY)
        return step->stays_in_sm ? STALL_SHORT_SCOREBOARD : STALL_LONG_SCOREBOARD;
    const unsigned unpaced_pipes = 1 << PIPE_SPECIAL | 1 << PIPE_SYSTEM | 1 << PIPE_SHUFFLE;
    return step->stall || unpaced_pipes >> step->cost.pipe & 1 ? STALL_SHORT_SCOREBOARD
                                                               : STALL_WAIT;
}

static void price_control(Cue *cue, const Step *step, const Gpu *gpu) {
    enum { INDIRECT_UNITS = 7 };
    const unsigned flags = step->pacing.flags;
    if (!step->stall) {
        const uint32_t latency = min_u32(gpu->pipes[PIPE_BRANCH].latency, UINT8_MAX);
        cue->on_jump = (uint8_t)(latency - min_u32(latency, cue->stall));
    } else if (flags & PACING_GATHERS) {
        cue->on_jump = cue->on_next = (uint8_t)gpu->branch.converge;
        cue->service *= 2;
    } else if (flags & PACING_INDIRECT) {
        cue->on_jump = (uint8_t)min_u32(gpu->branch.taken + gpu->branch.indirect, UINT8_MAX);
        cue->service *= INDIRECT_UNITS;
    } else {
        cue->on_jump = (uint8_t)gpu->branch.taken;
        cue->on_next = flags & PACING_MAY_EXIT ? cue->on_jump : 0;
    }
}

static unsigned stall_of(const Step *step) {
    if (!step->stall) return step->cost.issues;
    return step->stall + (step->pacing.flags & PACING_TWO_RESULTS ? 2U : 0);
}

bool cues_of_steps(Cues *cues, const Gpu *gpu, const Step *steps, size_t count,
                   unsigned idle_register) {
    if (!vec_reserve(cues, count)) return false;
    cues->count = count;
    size_t place = 0;
    for (size_t i = 0; i < count; i++) {
        const Step *step = &steps[i];
        Cost cost = step->cost;
        cost.pipe = (uint8_t)pipe_of(step, gpu);
        const uint32_t latency =
            gpu->pipes[cost.pipe].latency + cost.depth * gpu->pipes[PIPE_ALU].latency;
        Cue *cue = &cues->items[i];
        *cue = (Cue){.flags = (uint8_t)flags_of(step),
                     .issues = cost.issues,
                     .pipe_offset = (uint8_t)(cost.pipe * sizeof(Port)),
                     .kind = step->kind,
                     .site = step->site,
                     .mark = mark_of(step->site, stall_for_result(step)),
                     .service = (uint32_t)(cost.units * ticks_of(gpu->pipes[cost.pipe].interval)),
                     .latency = (uint16_t)min_u32(max_u32(latency, cost.issues), UINT16_MAX),
                     .stall = (uint8_t)stall_of(step),
                     .slots = cost.issues,
                     .read_board = step->pacing.read_board,
                     .place = (uint16_t)min_u64(place, CODE_PLACES - 1),
                     .step = step};
        place += step->stall ? 1 : cost.issues;
        if (step->kind == STEP_CONTROL) price_control(cue, step, gpu);
        if (cue->flags & CUE_USES_LSU) {
            cue->batch = 1;
            cue->after_batch = (uint8_t)stall_for_result(step);
        }
        const bool is_counted = step->stall && step->write_count;
        cue->board = is_counted ? (uint8_t)step->registers[step->read_count] : NO_BOARD;
        const unsigned named = step->read_count + (is_counted ? 0U : step->write_count);
        for (unsigned j = 0; j < CUE_REGISTERS; j++)
            cue->registers[j] =
                named ? step->registers[min_u32(j, named - 1)] : (uint16_t)idle_register;
        if (!is_paced_by_stall(step)) continue;
        cue->registers[CUE_REGISTERS - 1] = SCOREBOARD_REGISTERS - 1;
        cue->latency = 0;
    }
    if (count && steps->stall) cues_pace(cues->items, gpu, count);
    return true;
}
