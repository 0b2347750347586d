// A kernel always reads the newest value from flat memory. This finds the loads for which a real L1
// would have given an older one, and the loops that only the newer value ended.
#include "check/visibility.h"
#include "check/polling.h"
#include "check/stale.h"
#include "timing/engine/engine.h"

enum { KEPT_FINDINGS = 256 };

typedef struct StaleRead {
    uint64_t address, cycle, block;
    uint32_t site, sm, warp;
    Writer writer;
} StaleRead;

// The stale reads of one site from the stores of another.
typedef struct Race {
    StaleRead first;
    uint64_t loads, hung_warps;
} Race;

typedef struct Reader {
    uint64_t block;
    uint32_t launch_id, warp;
    Polling polling;
    bool repeats;          // Whether its latest access is a poll.
    uint64_t counted_id;   // The last access to be counted as stale, so that each counts once.
    uint64_t newest_seen;  // The cycle of the newest store that it has read in that way.
    size_t hung_race;      // Where it counts as hung: a place in `races`, plus 1.
} Reader;

// Of one of the launches that share the chip.
typedef struct Grid {
    const ObservedLaunch *launch;
    VEC(Race) races;
    Map race_places;  // From the two sites to the place in `races`, plus 1.
} Grid;

typedef struct Visibility {
    Analysis analysis;
    const Gpu *gpu;
    StaleLines lines;
    Grid grids[MOST_LAUNCHES_AT_ONCE];
    Reader readers[];  // One for each resident warp.
} Visibility;

static Reader *reader_of(Visibility *visibility, const Event *event) {
    return &visibility->readers[event->sm * visibility->gpu->sm.max_warps + event->warp_slot];
}

static void see_issue(Visibility *visibility, const Event *event) {
    Reader *reader = reader_of(visibility, event);
    const ObservedLaunch *launch = visibility->grids[event->grid].launch;
    if (reader->launch_id != launch->id || reader->block != event->block)
        *reader = (Reader){.block = event->block, .launch_id = launch->id};
    reader->warp = event->warp;
    if (event->access->space == SPACE_GLOBAL)
        reader->repeats =
            polling_repeats(&reader->polling, &launch->sites[event->site], event->access);
}

// Its place in `races` plus 1, or 0 when memory runs out.
static size_t find_race(Grid *grid, const StaleRead *read) {
    uint64_t *place =
        map_insert(&grid->race_places, (uint64_t)read->site << 32 | read->writer.site);
    if (place && *place == 0 && vec_push(&grid->races, (Race){.first = *read}))
        *place = grid->races.count;
    return place ? *place : 0;
}

// A poll that sees a new store is taken to be the one that ends its loop, until the warp polls
// again. A loop that goes on regardless has some other end, and would not hang.
static void judge_poll(Grid *grid, Reader *reader, size_t race, const Writer *writer) {
    if (reader->hung_race) grid->races.items[reader->hung_race - 1].hung_warps--;
    reader->hung_race = writer->cycle > reader->newest_seen ? race : 0;
    if (reader->hung_race) grid->races.items[race - 1].hung_warps++;
}

static bool see_l1(Visibility *visibility, const Event *event) {
    Reader *reader = reader_of(visibility, event);
    StaleRead read = {0, event->start, reader->block, event->site, event->sm, reader->warp, {0}};
    const Writer *writer = NULL;
    if (!stale_access(&visibility->lines, event, reader->block, &writer, &read.address))
        return false;
    if (!writer || writer->grid != event->grid) return true;
    Grid *grid = &visibility->grids[event->grid];
    read.writer = *writer;
    const size_t race = find_race(grid, &read);
    if (!race) return false;
    const bool is_new_access = reader->counted_id != event->id;
    const bool is_new_store = writer->cycle > reader->newest_seen;
    grid->races.items[race - 1].loads += is_new_access;
    if (reader->repeats && (is_new_access || is_new_store)) judge_poll(grid, reader, race, writer);
    reader->counted_id = event->id;
    reader->newest_seen = max_u64(reader->newest_seen, writer->cycle);
    return true;
}

// A loop that goes on across an invalidation will get a fresh value.
static void see_invalidation(Visibility *visibility, uint32_t sm) {
    const uint32_t warps = visibility->gpu->sm.max_warps;
    stale_invalidate(&visibility->lines, sm);
    for (uint32_t i = 0; i < warps; i++) visibility->readers[sm * warps + i].polling.count = 0;
}

static void see(Observer *observer, const Event *event) {
    Visibility *visibility = (Visibility *)observer;
    bool *failed = &visibility->analysis.failed;
    if (*failed) return;
    switch (event->kind) {
        case EVENT_ISSUE: see_issue(visibility, event); break;
        case EVENT_L1: *failed = !see_l1(visibility, event); break;
        case EVENT_COMMIT: *failed = !stale_commit(&visibility->lines); break;
        case EVENT_L1_INVALIDATE: see_invalidation(visibility, event->sm); break;
        default: break;
    }
}

static void begin(Analysis *analysis) {
    Visibility *visibility = (Visibility *)analysis;
    Grid *grid = &visibility->grids[analysis->launch->grid];
    grid->launch = analysis->launch;
    grid->races.count = visibility->lines.stores.count = 0;
    map_clear(&grid->race_places);
    for (uint32_t sm = 0; sm < visibility->gpu->sm.count; sm++)
        stale_invalidate(&visibility->lines, sm);
}

static json_t *party_json(uint32_t site, uint32_t sm, uint64_t block) {
    json_t *object = json_with_count(json_object(), "site", site);
    return json_with_count(json_with_count(object, "sm", sm), "block", block);
}

static json_t *race_json(const Race *race) {
    const StaleRead *read = &race->first;
    const Writer *writer = &read->writer;
    json_t *reader =
        json_with_count(party_json(read->site, read->sm, read->block), "warp", read->warp);
    json_t *object = json_with(json_object(), "reader", reader);
    object = json_with(object, "writer", party_json(writer->site, writer->sm, writer->block));
    object = json_with_count(object, "address", read->address);
    object =
        json_with_count(object, "stale_cycles", read->cycle - min_u64(writer->cycle, read->cycle));
    object = json_with_count(object, "loads", race->loads);
    return json_with_count(object, "hung_warps", race->hung_warps);
}

static json_t *findings(Analysis *analysis) {
    const Visibility *visibility = (Visibility *)analysis;
    json_t *array = json_array();
    VEC_FOR_EACH (race, &visibility->grids[analysis->launch->grid].races)
        if (race->hung_warps || json_array_size(array) < KEPT_FINDINGS)
            array = json_append(array, race_json(race));
    return array;
}

static void destroy(Analysis *analysis) {
    Visibility *visibility = (Visibility *)analysis;
    stale_free(&visibility->lines);
    for (size_t i = 0; i < COUNT_OF(visibility->grids); i++) {
        vec_free(&visibility->grids[i].races);
        map_free(&visibility->grids[i].race_places);
    }
    free(visibility);
}

Analysis *visibility_create(const Gpu *gpu) {
    static const AnalysisOps ops = {"visibility", .begin = begin, .findings = findings,
                                    .destroy = destroy};
    const size_t readers = (size_t)gpu->sm.count * gpu->sm.max_warps;
    Visibility *visibility = analysis_new(sizeof *visibility + readers * sizeof(Reader), &ops, see);
    if (!visibility) return NULL;
    visibility->gpu = gpu;
    if (stale_init(&visibility->lines, gpu)) return &visibility->analysis;
    destroy(&visibility->analysis);
    return NULL;
}
