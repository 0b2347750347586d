#include "check/sanitizer/history.h"

#include <string.h>

enum { MOST_NOTES = 2 * PAGE_CELLS, MAP_BITS = 64, ALL_BYTES = 15 };
#define MOST_BYTES ((uint64_t)1280 << 20)

// Adjacent threads at adjacent words, from the stamp's on.
typedef struct Note {
    Stamp stamp;
    uint16_t first;
    uint8_t lanes;
    uint8_t lane_words : 7;
    bool writes : 1;
} Note;

typedef uint64_t WordSet[PAGE_CELLS / MAP_BITS];

// It has either cells, or notes and values.
typedef struct HistoryPage {
    uint64_t number;
    Cell *cells;
    VEC(Note) notes;
    uint32_t *values;
    uint32_t last_reader;             // A block.
    WordSet touched, written;         // With cells, all words count as written once any is.
    WordSet read_before, read_twice;  // By a block before the last reader, and by two.
} HistoryPage;

static OUT_OF_LINE HistoryPage *find_page(History *history, uint64_t number) {
    uint64_t *place = map_find(&history->by_number, number);
    if (place) return (HistoryPage *)(uintptr_t)*place;
    if (history->bytes > MOST_BYTES || !vec_reserve(&history->pages, history->pages.count + 1))
        return NULL;
    HistoryPage *page = calloc(1, sizeof *page);
    if (!page || !(place = map_insert(&history->by_number, number))) {
        free(page);
        return NULL;
    }
    page->number = number;
    history->bytes += sizeof *page;
    *place = (uintptr_t)page;
    return history->pages.items[history->pages.count++] = page;
}

static inline HistoryPage *page_at(History *history, uint64_t number) {
    HistoryPage **recent = &history->recent[number % RECENT_PAGES];
    if (!*recent || (*recent)->number != number) *recent = find_page(history, number);
    return *recent;
}

// The bits of one word of a map that lie from `first` up to `end`.
static uint64_t bits_within(unsigned index, unsigned first, unsigned end) {
    const unsigned start = index * MAP_BITS;
    return low_mask(min_u32(end - start, MAP_BITS)) & ~low_mask(max_u32(first, start) - start);
}

static bool make_room(History *history, HistoryPage *page, bool writes) {
    if (page->notes.count == MOST_NOTES || history->bytes > MOST_BYTES) return false;
    if (writes && !page->values) {
        if (!(page->values = malloc(PAGE_CELLS * CELL_BYTES))) return false;
        history->bytes += PAGE_CELLS * CELL_BYTES;
    }
    const size_t wanted = max_u64(page->notes.count + 1, PAGE_CELLS / WARP_LANES);
    return page->notes.capacity >= wanted || vec_reserve(&page->notes, wanted);
}

static bool add_note(History *history, HistoryPage *page, Note note, const char *values) {
    const unsigned first = note.first, end = first + note.lanes * note.lane_words;
    const uint64_t *rivals = note.writes ? page->touched : page->written;
    for (unsigned i = first / MAP_BITS; i * MAP_BITS < end; i++)
        if (rivals[i] & bits_within(i, first, end)) return false;
    if (!make_room(history, page, note.writes)) return false;
    for (unsigned i = first / MAP_BITS; note.writes && i * MAP_BITS < end; i++) {
        page->touched[i] |= bits_within(i, first, end);
        page->written[i] |= bits_within(i, first, end);
    }
    if (note.writes) memcpy(page->values + first, values, (size_t)(end - first) * CELL_BYTES);
    page->notes.items[page->notes.count++] = note;
    history->bytes += sizeof note;
    return true;
}

static bool is_news(History *history, uint64_t start, uint64_t end) {
    const uint64_t word = start / CELL_BYTES, words = divide_up(end, CELL_BYTES) - word;
    const HistoryPage *page = page_at(history, word / PAGE_CELLS);
    const unsigned first = word % PAGE_CELLS, last = first + (unsigned)words;
    if (!page || last > PAGE_CELLS) return true;
    uint64_t news = 0;
    for (unsigned i = first / MAP_BITS; i * MAP_BITS < last; i++)
        news |= bits_within(i, first, last) & (~page->read_twice[i] | page->written[i]);
    return news != 0;
}

LaneMask history_news(History *history, const Access *access) {
    LaneMask rest = access->lanes;
    if (access->pattern != PATTERN_SCATTERED)
        return is_news(history, access_address(access, lowest_bit(rest)),
                       access_address(access, highest_bit(rest)) + access->width)
                   ? rest
                   : 0;
    while (rest) {
        const Stretch stretch = access_take_stretch(access, &rest);
        if (is_news(history, stretch.start, stretch.end)) return stretch.lanes | rest;
    }
    return 0;
}

static void count_read(HistoryPage *page, Note note) {
    const unsigned first = note.first, end = first + note.lanes * note.lane_words;
    if (page->last_reader != note.stamp.block)
        memcpy(page->read_before, page->touched, sizeof page->touched);
    page->last_reader = note.stamp.block;
    for (unsigned i = first / MAP_BITS; i * MAP_BITS < end; i++) {
        page->read_twice[i] |= bits_within(i, first, end) & page->read_before[i];
        page->touched[i] |= bits_within(i, first, end);
    }
}

// How many of these lanes, from the first on, have adjacent bytes of one page.
static unsigned run_length(const Access *access, LaneMask lanes) {
    const unsigned first = lowest_bit(lanes), width = access->width;
    const uint64_t address = access_address(access, first);
    const unsigned page_bytes = PAGE_CELLS * CELL_BYTES;
    const unsigned most =
        min_u32(lowest_bit(~((uint64_t)lanes >> first)),
                (page_bytes - (unsigned)(address % page_bytes)) >> lowest_bit(width));
    if (access->pattern == PATTERN_CONTIGUOUS) return most;
    unsigned count = 1;
    while (count < most && access_address(access, first + count) == address + count * width)
        count++;
    return count;
}

LaneMask history_defer(History *history, const Access *access, LaneMask lanes, Stamp stamp,
                       const char *row) {
    LaneMask left = 0;
    uint64_t number = UINT64_MAX;
    HistoryPage *page = NULL;
    stamp.bytes = ALL_BYTES;
    for (LaneMask run; lanes; lanes &= ~run) {
        const unsigned lane = lowest_bit(lanes), count = run_length(access, lanes);
        const uint64_t word = access_address(access, lane) / CELL_BYTES;
        Note note = {stamp, word % PAGE_CELLS, (uint8_t)count, access->width / CELL_BYTES,
                     row != NULL};
        note.stamp.thread += lane;
        run = (LaneMask)low_mask(count) << lane;
        if (word / PAGE_CELLS != number) page = page_at(history, number = word / PAGE_CELLS);
        if (page && !row) count_read(page, note);
        if (page && page->cells && page->written[0]) return left | lanes;
        if (!page || page->cells ||
            !add_note(history, page, note, row ? row + lane * access->width : NULL))
            left |= run;
    }
    return left;
}

static void play(HistoryPage *page, Note note) {
    for (unsigned lane = 0, word = note.first; lane < note.lanes; lane++, note.stamp.thread++) {
        for (const unsigned end = word + note.lane_words; word < end; word++) {
            if (note.writes)
                page->cells[word] = (Cell){.write = note.stamp, .value = page->values[word]};
            else
                cell_add_read(&page->cells[word], note.stamp);
        }
    }
}

static void free_notes(History *history, HistoryPage *page) {
    history->bytes -=
        page->notes.count * sizeof(Note) + (page->values ? PAGE_CELLS * CELL_BYTES : 0);
    vec_free(&page->notes);
    free(page->values);
    page->values = NULL;
}

static bool make_cells(History *history, HistoryPage *page) {
    if (history->bytes > MOST_BYTES || !(page->cells = calloc(PAGE_CELLS, sizeof(Cell))))
        return false;
    history->bytes += PAGE_CELLS * sizeof(Cell);
    VEC_FOR_EACH (note, &page->notes) play(page, *note);
    if (page->values) memset(page->written, UINT8_MAX, sizeof page->written);
    free_notes(history, page);
    return true;
}

Cell *history_cells(History *history, uint64_t number, bool will_write) {
    HistoryPage *page = page_at(history, number);
    if (!page || (!page->cells && !make_cells(history, page))) return NULL;
    if (will_write && !page->written[0]) memset(page->written, UINT8_MAX, sizeof page->written);
    return page->cells;
}

void history_free(History *history) {
    VEC_FOR_EACH (page, &history->pages) {
        free_notes(history, *page);
        free((*page)->cells);
        free(*page);
    }
    vec_free(&history->pages);
    map_free(&history->by_number);
}
