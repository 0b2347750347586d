// Threads that share a launch with no clock, and leave in memory just what one thread would.
//
// In a round they run consecutive stints, all against memory as it was. A stint holds good unless
// it gave up, or read what an earlier one of the round wrote. Those before the first that does not
// are committed, in order. Since the result is the same either way, the host's own clock may decide
// whether rounds are worth their cost.
#include <time.h>

#include "exec/untimed/runner.h"
#include "exec/untimed/stint.h"
#include "timing/engine/crew.h"

enum {
    MOST_STINTS = 64,
    STINTS_FOR_A_THREAD = 4,
    ROUND_BYTES = 96 << 20,  // The most that its stints may hold, together.
    STINT_BYTES = 256 << 10,
    STINT_INSTRUCTIONS = 40000,  // What one aims to stay within.
    FIRST_INSTRUCTIONS = 20000,  // That show the pace of one thread.
    INSTRUCTIONS_WORTH_A_THREAD = 40000,
    PATIENCE = 4,  // Rounds in a row that may be slower than one thread.
};

typedef struct Team {
    Runner *runner;
    Crew *crew;
    unsigned threads, stint_count;
    Launch *copies[MAX_THREADS];
    Stint stints[MOST_STINTS];
    uint64_t watched_regions;  // Whose reads are listed.
    ReducedRanges reduced;
    struct Shard {
        _Alignas(HOST_CACHE_LINE) Map places;  // From a line to its index in `written`, plus 1.
        VEC(ByteMask) written;
        unsigned good_stints;
        bool has_failed;
    } shards[SHARDS];

    Privacy privacy;
    uint64_t stint_grains, rest_grains, next_round_block;
    unsigned slow_rounds;
    double since, own_seconds, own_instructions;  // Of the time that one thread has run alone.
    double saved_seconds;
    uint64_t instructions_since;
} Team;

static double host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void run_stint(void *context, unsigned index, unsigned member) {
    Team *team = context;
    Stint *stint = &team->stints[index];
    Launch **copy = &team->copies[member];
    stint_clear(stint);
    if (!*copy) *copy = launch_copy(team->runner->launch, member);
    stint->watched_regions = team->watched_regions;
    stint->is_complete = *copy && runner_run_stint(*copy, team->runner->grain, stint);
}

static bool meets_reductions(const Team *team, const char *line, ByteMask bytes) {
    for (unsigned i = 0; i < team->reduced.count; i++) {
        const ReducedRange range = team->reduced.items[i];
        if (range.end <= line || range.start >= line + LINE_BYTES) continue;
        const unsigned start = range.start > line ? (unsigned)(range.start - line) : 0;
        const unsigned end = (unsigned)min_u64((uint64_t)(range.end - line), LINE_BYTES);
        if (bytes & ~(ByteMask)0 >> (LINE_BYTES - (end - start)) << start) return true;
    }
    return false;
}

static bool holds_good(const Team *team, struct Shard *shard, const Stint *stint, unsigned index) {
    VEC_FOR_EACH (read, &stint->reads[index]) {
        const uint64_t *place = map_find(&shard->places, (uintptr_t)read->host);
        if ((place && shard->written.items[*place - 1] & read->bytes) ||
            meets_reductions(team, read->host, read->bytes))
            return false;
    }
    VEC_FOR_EACH (write, &stint->writes[index]) {
        uint64_t *place = map_insert(&shard->places, (uintptr_t)write->host);
        if (!place || meets_reductions(team, write->host, write->bytes) ||
            (!*place && !(*place = vec_push(&shard->written, 0) ? shard->written.count : 0)))
            return false;
        shard->written.items[*place - 1] |= write->bytes;
    }
    return true;
}

static void check_shard(void *context, unsigned index, unsigned member) {
    (void)member;
    Team *team = context;
    struct Shard *shard = &team->shards[index];
    map_clear(&shard->places);
    shard->written.count = shard->good_stints = 0;
    while (shard->good_stints < team->stint_count &&
           holds_good(team, shard, &team->stints[shard->good_stints], index))
        shard->good_stints++;
}

static bool add_reductions(Team *team, const Stint *stint) {
    for (unsigned i = 0; i < stint->reduced.count; i++)
        if (!reduced_ranges_add(&team->reduced, stint->reduced.items[i])) return false;
    return true;
}

// Leaves only the stints that hold good. Returns the regions that any has written.
static uint64_t drop_bad_stints(Team *team) {
    uint64_t read = 0, written = 0;
    unsigned good = team->stint_count;
    team->reduced.count = 0;
    for (unsigned i = 0; i < team->stint_count; i++) {
        const Stint *stint = &team->stints[i];
        read |= stint->read_regions;
        written |= stint->written_regions;
        if (!stint->is_complete ||
            written & ((read & ~team->watched_regions) | stint->texture_regions) ||
            (i < good && !add_reductions(team, stint)))
            good = min_u32(good, i);
    }
    team->stint_count = good;
    if (good == 0 || (!(read & written) && !team->reduced.count)) return written;
    crew_run(team->crew, check_shard, low_mask(SHARDS));
    for (unsigned i = 0; i < SHARDS; i++)
        team->stint_count = min_u32(team->stint_count, team->shards[i].good_stints);
    return written;
}

static void commit_shard(void *context, unsigned index, unsigned member) {
    (void)member;
    Team *team = context;
    Undo *undo = team->runner->launch->undo;
    for (unsigned i = 0; i < team->stint_count; i++)
        if (!stint_commit(&team->stints[i], index, undo)) team->shards[index].has_failed = true;
}

static bool commit(Team *team) {
    Runner *runner = team->runner;
    if (team->stint_count) crew_run(team->crew, commit_shard, low_mask(SHARDS));
    for (unsigned i = 0; i < SHARDS; i++)
        if (team->shards[i].has_failed) return false;
    for (const Stint *stint = team->stints; stint < team->stints + team->stint_count; stint++) {
        if (!log_apply(&stint->reductions, runner->launch->undo)) return false;
        runner->next_block += stint->block_count;
        runner->blocks_done += stint->block_count;
        runner->run->shared_blocks += stint->block_count;
        runner->blocks_left -= stint->block_count;
        runner->slept_cycles += stint->slept_cycles;
        runner->run->instructions += stint->instructions;
        runner->launch->residence->sms->signature += stint->signature;
    }
    return true;
}

static void deal_stints(Team *team) {
    const Runner *runner = team->runner;
    const uint64_t grains = divide_up(runner->blocks_left, runner->grain);
    const unsigned most = min_u32(team->threads * STINTS_FOR_A_THREAD, MOST_STINTS);
    const uint64_t blocks = min_u64(team->stint_grains, divide_up(grains, most)) * runner->grain;
    team->stint_count = (unsigned)min_u64(most, divide_up(runner->blocks_left, blocks));
    for (unsigned i = 0; i < team->stint_count; i++) {
        Stint *stint = &team->stints[i];
        stint->first_block = runner->next_block + i * blocks;
        stint->block_count = min_u64(blocks, runner->block_count - stint->first_block);
        stint->most_bytes = ROUND_BYTES / most;
        stint->privacy = team->privacy;
    }
}

static void resize_stints(Team *team, const Stint *model) {
    const uint64_t grains = divide_up(model->block_count, team->runner->grain);
    const uint64_t fitting = min_u64(grains * STINT_INSTRUCTIONS / (model->instructions + 1),
                                     grains * STINT_BYTES / (model->bytes + 1));
    team->stint_grains = max_u64(min_u64(fitting, 8 * team->stint_grains), 1);
}

// Each rest is longer, so a launch that cannot be shared loses little by the attempts.
static void rest(Team *team) {
    team->rest_grains = 4 * team->rest_grains + team->threads * team->stint_grains;
    team->next_round_block = team->runner->next_block + team->rest_grains * team->runner->grain;
    team->slow_rounds = 0;
}

static bool run_round(Team *team) {
    const UntimedRun *run = team->runner->run;
    const uint64_t before = run->instructions;
    const double start = host_seconds();
    team->own_seconds += start - team->since;
    team->own_instructions += (double)(before - team->instructions_since);
    deal_stints(team);
    const unsigned dealt = team->stint_count;
    crew_run(team->crew, run_stint, low_mask(dealt));
    const uint64_t written = drop_bad_stints(team);
    team->watched_regions = written | (~team->watched_regions ? team->watched_regions : 0);
    if (!commit(team)) return error_set(team->runner->error, ERROR_STOPPED, "it cannot be undone");
    resize_stints(team, team->stints);
    team->since = host_seconds();
    team->instructions_since = run->instructions;
    const double alone =
        (double)(run->instructions - before) * team->own_seconds / team->own_instructions;
    team->saved_seconds += alone - (team->since - start);
    team->slow_rounds = team->since - start > alone ? team->slow_rounds + 1 : 0;
    if (team->stint_count < dealt || team->slow_rounds == PATIENCE) rest(team);
    return true;
}

// A kernel that threads have not helped is tried again ever more seldom. NULL when memory runs out.
static uint64_t *unshared_launches(const Runner *runner) {
    return map_insert(&runner->launch->executor->unshared, (uintptr_t)runner->launch->program);
}

static Team *team_create(Runner *runner) {
    Team *team = runner->team = aligned_alloc(_Alignof(Team), sizeof *team);
    if (!team) return NULL;
    memset(team, 0, sizeof *team);
    team->runner = runner;
    team->privacy = privacy_of(runner->launch->bounds.memory);
    team->watched_regions = UINT64_MAX;
    team->stint_grains = 1;
    team->since = host_seconds();
    team->instructions_since = runner->run->instructions;
    return team;
}

// The instructions of the blocks that are left, if they are like those that have run.
static uint64_t work_left(const Runner *runner) {
    return runner->run->instructions / runner->blocks_done * runner->blocks_left;
}

bool team_run_round(Runner *runner, bool *has_moved) {
    const uint64_t block = runner->next_block;
    const unsigned threads = min_u32(runner->run->threads, MAX_THREADS);
    *has_moved = false;
    if (threads < 2 || runner->blocks_left <= runner->grain) return true;
    Team *team = runner->team ? runner->team : team_create(runner);
    if (!team ||
        runner->run->instructions < team->instructions_since + !team->crew * FIRST_INSTRUCTIONS ||
        block < team->next_round_block)
        return true;
    if (!team->crew) {
        team->threads = (unsigned)min_u64(threads, work_left(runner) / INSTRUCTIONS_WORTH_A_THREAD);
        if (team->threads < 2) return true;
        uint64_t *failures = unshared_launches(runner);
        if (failures && is_power_of_two(++*failures)) team->crew = crew_start(team->threads, team);
    }
    if (!team->crew) team->next_round_block = UINT64_MAX;
    if (team->crew && !run_round(team)) return false;
    *has_moved = runner->next_block != block;
    return true;
}

void team_free(Team *team) {
    if (!team) return;
    uint64_t *failures = team->saved_seconds > 0 ? unshared_launches(team->runner) : NULL;
    if (failures) *failures = 0;
    crew_stop(team->crew);
    for (unsigned i = 0; i < team->threads; i++) launch_destroy(team->copies[i]);
    for (unsigned i = 0; i < MOST_STINTS; i++) stint_free(&team->stints[i]);
    for (unsigned i = 0; i < SHARDS; i++) {
        map_free(&team->shards[i].places);
        vec_free(&team->shards[i].written);
    }
    free(team);
}
