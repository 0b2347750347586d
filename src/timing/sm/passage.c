#include "timing/sm/passage.h"

#include "timing/port.h"
#include "timing/sm/cue.h"

// What follows from one cause, such as a pipe's being free. Its times are ticks after that.
typedef struct Chain {
    int32_t warp, boards[SCOREBOARDS];
} Chain;

enum { UNRELATED = INT32_MIN / 2, IDLE_BOARD = SCOREBOARD_REGISTERS };
enum { QUEUE_TICKS = 32 * TICKS_PER_CYCLE };

typedef struct Draft {
    Passage passage;
    Chain from_start, from_pipes[PASSAGE_PIPES];
    uint32_t marks[SCOREBOARDS];  // Of the latest result that each counts.
    unsigned awaited, later_count, stalls;
} Draft;

static int32_t later_of(int32_t a, int32_t b) { return a > b ? a : b; }

static Chain chain_from(int32_t warp) {
    Chain chain = {.warp = warp};
    for (unsigned board = 0; board < SCOREBOARDS; board++) chain.boards[board] = UNRELATED;
    return chain;
}

static void chain_issue(Chain *chain, const Cue *cue) {
    FOR_EACH_BIT (board, step_boards(cue->step))
        chain->warp = later_of(chain->warp, chain->boards[board]);
    if (cue->flags & CUE_ENDS_RUN) return;
    if (cue->board != NO_BOARD)
        chain->boards[cue->board] =
            later_of(chain->boards[cue->board], chain->warp + cue->latency * TICKS_PER_CYCLE);
    chain->warp += cue->stall * TICKS_PER_CYCLE;
}

// Follows the warp's own time through one more cue.
static InnerWait draft_issue(Draft *draft, const Cue *cue) {
    Chain *chain = &draft->from_start;
    InnerWait wait = {0};
    FOR_EACH_BIT (board, step_boards(cue->step)) {
        const int32_t cycles = (chain->boards[board] - chain->warp) / TICKS_PER_CYCLE;
        if (cycles > (int32_t)wait.cycles)
            wait = (InnerWait){(uint32_t)cycles, draft->marks[board]};
    }
    const int32_t before = cue->board == NO_BOARD ? 0 : chain->boards[cue->board];
    chain_issue(chain, cue);
    if (cue->board != NO_BOARD && chain->boards[cue->board] != before)
        draft->marks[cue->board] = cue->mark;
    return wait;
}

void passage_list_waits(const Cue *first, unsigned length, InnerWait *waits) {
    Draft draft = {.from_start = chain_from(0)};
    for (unsigned i = 0; i < length; i++) waits[i] = draft_issue(&draft, first + i);
}

static unsigned late_boards(const Chain *chain) {
    unsigned boards = 0;
    for (unsigned board = 0; board < SCOREBOARDS; board++)
        boards |= (unsigned)(chain->boards[board] > chain->warp) << board;
    return boards;
}

// The place of its pipe among the passage's, which may be the next one.
static unsigned place_of_pipe(const Passage *passage, const Cue *cue) {
    unsigned place = 0;
    while (place < passage->pipe_count && passage->uses[place].offset != cue->pipe_offset) place++;
    return place;
}

static bool may_join(const Draft *draft, const Cue *cue, const Gpu *gpu) {
    const Passage *passage = &draft->passage;
    const bool computes = !(cue->flags & CUE_ENDS_RUN);
    const unsigned new_boards = bit_count(step_boards(cue->step) & ~draft->awaited);
    if (cue->issues != 1 || (computes && cue_pipe(cue) == PIPE_SHUFFLE)) return false;
    if (passage->length == 0) return new_boards <= FIRST_BOARDS;
    return cue->site == cue[-1].site + 1 && passage->length < LONGEST_PASSAGE &&
           draft->later_count + new_boards <= LATER_BOARDS &&
           place_of_pipe(passage, cue) < PASSAGE_PIPES &&
           (cue->board == NO_BOARD || !computes ||
            bit_count(late_boards(&draft->from_start) | 1U << cue->board) <= PASSAGE_RESULTS) &&
           draft->stalls + (computes ? cue->stall : 0) <= gpu->sm.run_ahead / 2 &&
           draft->from_start.warp <= (int32_t)gpu->sm.run_ahead * TICKS_PER_CYCLE;
}

static void note_boards(Draft *draft, const Cue *cue) {
    Passage *passage = &draft->passage;
    unsigned first_count = 0;
    FOR_EACH_BIT (board, step_boards(cue->step) & ~draft->awaited) {
        if (passage->length == 0) {
            passage->first_boards[first_count++] = (uint8_t)board;
            continue;
        }
        if (draft->later_count == 0)
            passage->slack = (uint16_t)(draft->from_start.warp / TICKS_PER_CYCLE);
        passage->later_boards[draft->later_count++] = (uint8_t)board;
    }
    draft->awaited |= step_boards(cue->step);
}

static unsigned add_pipe(Draft *draft, const Cue *cue) {
    Passage *passage = &draft->passage;
    const unsigned place = place_of_pipe(passage, cue);
    if (place == passage->pipe_count) {
        draft->from_pipes[passage->pipe_count++] = chain_from(UNRELATED);
        passage->uses[place].offset = cue->pipe_offset;
    }
    return place;
}

// A read of a constant or of a special register waits in a short queue, while its warp goes on.
static void take_pipe(Chain *chain, PipeUse *use, const Cue *cue) {
    const int32_t turn = (int32_t)use->service;
    const bool is_queued = pipe_reads_parameters(cue_pipe(cue)) && !(cue->flags & CUE_ENDS_RUN);
    chain->warp = later_of(chain->warp, turn - (is_queued ? QUEUE_TICKS : 0));
    chain_issue(chain, cue);
    if (is_queued && cue->board != NO_BOARD)
        chain->boards[cue->board] =
            later_of(chain->boards[cue->board], turn + cue->latency * TICKS_PER_CYCLE);
    use->service += cue->service;
}

static void extend(Draft *draft, const Cue *cue) {
    Passage *passage = &draft->passage;
    note_boards(draft, cue);
    const bool uses_pipe = !(cue->flags & CUE_USES_LSU) && cue->service;
    const unsigned own = uses_pipe ? add_pipe(draft, cue) : PASSAGE_PIPES;
    for (unsigned i = 0; i < passage->pipe_count; i++)
        if (i == own)
            take_pipe(&draft->from_pipes[i], &passage->uses[i], cue);
        else
            chain_issue(&draft->from_pipes[i], cue);
    draft_issue(draft, cue);
    draft->stalls += cue->stall;
    passage->slots += cue->slots;
    passage->packed += cue->is_packed;
    passage->length++;
}

static Passage finish(const Draft *draft, const Cue *first) {
    const Chain *own = &draft->from_start;
    Passage passage = draft->passage;
    passage.cycles = (uint16_t)(own->warp / TICKS_PER_CYCLE);
    passage.places = place_bits(first->place, first[passage.length - 1].place);
    for (unsigned i = 0; i < passage.pipe_count; i++)
        passage.uses[i].reach = draft->from_pipes[i].warp;
    FOR_EACH_BIT (board, late_boards(own))
        passage.results[passage.result_count++] = (LateResult){
            draft->marks[board], (uint16_t)((own->boards[board] - own->warp) / TICKS_PER_CYCLE),
            (uint8_t)board};
    return passage;
}

static const Passage *keep(Passages *passages, const Draft *draft, Cue *first, const Cue *end) {
    Cue *next = first + draft->passage.length;
    if (next < end) next->flags |= CUE_IS_ENTRY;
    passages->items[passages->count] = finish(draft, first);
    return &passages->items[passages->count++];
}

static const Passage *passage_from(Passages *passages, const Gpu *gpu, Cue *first, const Cue *end) {
    Draft draft = {.passage = {.first_boards = {IDLE_BOARD, IDLE_BOARD},
                               .later_boards = {IDLE_BOARD, IDLE_BOARD, IDLE_BOARD}},
                   .from_start = chain_from(0)};
    for (const Cue *cue = first; cue < end && may_join(&draft, cue, gpu); cue++) {
        if (cue > first && !draft.later_count && step_boards(cue->step) & ~draft.awaited) {
            draft.passage.is_fallback = true;
            draft.passage.fallback = keep(passages, &draft, first, end);
            draft.passage.is_fallback = false;
        }
        extend(&draft, cue);
        if (cue->flags & CUE_ENDS_RUN) break;
    }
    return draft.passage.length ? keep(passages, &draft, first, end) : NULL;
}

// A warp that starts anywhere else takes single cues until it meets one.
bool passages_find(Passages *passages, const Gpu *gpu, Cue *cues, size_t count) {
    if (count == 0 || !cues->step->stall) return true;
    if (!vec_reserve(passages, 2 * count)) return false;
    passages->count = 0;
    bool follows_single = true;
    for (Cue *cue = cues; cue < cues + count; cue++) {
        const bool is_entry = follows_single || cue->flags & CUE_IS_ENTRY ||
                              cue->step->pacing.flags & PACING_STARTS_BLOCK;
        cue->flags &= (uint8_t)~CUE_IS_ENTRY;
        if (is_entry) cue->passage = passage_from(passages, gpu, cue, cues + count);
        follows_single = is_entry && !cue->passage;
    }
    return true;
}
