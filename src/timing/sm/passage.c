#include "timing/sm/passage.h"

#include "timing/port.h"
#include "timing/sm/cue.h"

enum { SHORTEST = 2, LONGEST = 32 };

static bool is_plain(const Cue *cue) {
    return cue->flags == CUE_WRITES && cue->step->stall && cue->issues == 1;
}

// Only its first instruction may wait for a scoreboard.
static bool may_follow(const Cue *cue) {
    return is_plain(cue) && cue->step->read_count == 0 && cue->site == cue[-1].site + 1;
}

// False if it already uses as many other pipes as it can.
static bool extend(Passage *passage, unsigned *pipe_count, const Cue *cue) {
    unsigned pipe = 0;
    while (pipe < *pipe_count && passage->pipe_offsets[pipe] != cue->pipe_offset) pipe++;
    if (pipe == PASSAGE_PIPES) return false;
    *pipe_count = max_u32(*pipe_count, pipe + 1);
    passage->pipe_offsets[pipe] = cue->pipe_offset;
    PipeUse *use = &passage->uses[pipe];
    use->reach = max_u32(use->reach, use->service);
    use->service += cue->service;
    for (unsigned i = 0; i < *pipe_count; i++)
        passage->uses[i].reach += cue->stall * TICKS_PER_CYCLE;
    passage->stalls += cue->stall;
    passage->slots += cue->slots;
    passage->packed += cue->is_packed;
    passage->length++;
    return true;
}

static Passage passage_from(const Cue *first, size_t count, uint32_t most_stalls) {
    Passage passage = {0};
    unsigned pipe_count = 0;
    for (const Cue *cue = first; cue < first + min_u64(count, LONGEST); cue++)
        if (!(cue == first ? is_plain(cue) : may_follow(cue)) ||
            (uint32_t)passage.stalls + cue->stall > most_stalls ||
            !extend(&passage, &pipe_count, cue))
            break;
    while (pipe_count < PASSAGE_PIPES) passage.pipe_offsets[pipe_count++] = first->pipe_offset;
    return passage;
}

// They overlap, since a branch may enter anywhere.
bool passages_find(Passages *passages, const Gpu *gpu, Cue *cues, size_t count) {
    if (count == 0 || !cues->step->stall) return true;
    if (!vec_reserve(passages, count)) return false;
    for (size_t i = 0; i < count; i++) {
        passages->items[i] = passage_from(&cues[i], count - i, gpu->sm.run_ahead / 2);
        if (passages->items[i].length < SHORTEST) continue;
        cues[i].flags |= CUE_STARTS_PASSAGE;
        cues[i].passage = &passages->items[i];
    }
    return true;
}
