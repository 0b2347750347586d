#include "script.h"

#include "unit.h"

typedef struct Player {
    Script *script;
    uint64_t warp, addresses[WARP_LANES];
    unsigned turn;
    Action action;
    Step steps[2];  // Timing still reads one while the next is planned.
    Access access;
} Player;

typedef struct Stage {
    Workload workload;
    Script *script;
    unsigned slots;
    Player *players;
} Stage;

enum { REGISTERS = 16 };

Action script_walk(const Script *script, uint64_t warp, unsigned turn) {
    Action action = script->pattern;
    const uint64_t index = turn * script->blocks * script->block_warps + warp;
    action.address += (script->period ? index % script->period : index) * script->step;
    action.what = turn < script->turns ? DO_ACCESS : DO_EXIT;
    return action;
}

// A load's step must outlive it, so each register has its own.
static const Step *plan(Player *player) {
    static const uint16_t registers[REGISTERS] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                  8, 9, 10, 11, 12, 13, 14, 15};
#define LOAD_INTO(i) \
    { {.issues = 1}, STEP_MEMORY, .write_count = 1, .registers = &registers[i] }
    static const Step loads[] = {LOAD_INTO(0), LOAD_INTO(1), LOAD_INTO(2), LOAD_INTO(3),
                                 LOAD_INTO(4), LOAD_INTO(5), LOAD_INTO(6), LOAD_INTO(7)};
    const Action action = player->action =
        player->script->next(player->script, player->warp, player->turn);
    if (action.what == DO_ACCESS && (action.op == ACCESS_LOAD || action.op == ACCESS_ATOMIC))
        return &loads[action.is_independent ? player->turn % COUNT_OF(loads) : 0];
    const StepKind kind = action.what == DO_ACCESS  ? STEP_MEMORY
                          : action.what == DO_FENCE ? STEP_FENCE
                                                    : STEP_BARRIER;
    Step *step = &player->steps[player->turn % 2];
    *step =
        (Step){{.issues = 1},
               (uint8_t)kind,
               .argument = kind == STEP_FENCE ? action.scope | FENCE_ACQUIRE | FENCE_RELEASE : 0,
               .read_count = action.is_independent ? 0 : COUNT_OF(loads),
               .site = 1,
               .registers = registers};
    return step;
}

static bool prepare(Workload *workload, unsigned sm_count, unsigned slots, Error *error) {
    Stage *stage = (Stage *)workload;
    stage->slots = slots;
    stage->players = calloc((size_t)sm_count * slots * stage->script->block_warps, sizeof(Player));
    return stage->players || error_no_memory(error);
}

static void start_block(Workload *workload, unsigned sm, unsigned slot, uint64_t block,
                        void **warps, const Step **first_steps) {
    const Stage *stage = (Stage *)workload;
    const unsigned count = stage->script->block_warps;
    for (unsigned i = 0; i < count; i++) {
        Player *player = warps[i] = &stage->players[(sm * stage->slots + slot) * count + i];
        *player = (Player){.script = stage->script, .warp = block * count + i};
        first_steps[i] = plan(player);
    }
}

static void advance(void *warp, uint64_t cycle, Effect *effect) {
    static const Outcome outcomes[] = {
        [DO_EXIT] = OUTCOME_EXITED, [DO_FAULT] = OUTCOME_FAULT, [DO_BLOCK] = OUTCOME_BLOCKED};
    Player *player = warp;
    const Action action = player->action;
    if (player->warp == 0 && player->turn == player->script->first_timed_turn)
        player->script->first_cycle = cycle;
    if (player->warp == 0) player->script->last_cycle = cycle;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        player->addresses[lane] = action.address + lane * action.stride;
    player->access = (Access){.op = (uint8_t)action.op,
                              .width = 4,
                              .policy.bypass_l1 = action.bypass_l1,
                              .lanes = action.lanes ? action.lanes : ALL_LANES,
                              .addresses = player->addresses};
    *effect = (Effect){.outcome = (uint8_t)outcomes[action.what],
                       .access_count = action.what == DO_ACCESS,
                       .accesses = &player->access};
    player->turn++;
    if (effect->outcome == OUTCOME_CONTINUE || effect->outcome == OUTCOME_BLOCKED)
        effect->next = plan(player);
}

static bool commit(Workload *workload, const uint16_t *sms, unsigned count, Error *error) {
    (void)workload, (void)error;
    for (unsigned i = 1; i < count; i++) assert_true(sms[i - 1] < sms[i]);
    return true;
}

static void fault(void *warp, Error *error) {
    error_format(error, ERROR_TRAP, "warp %d", (int)((Player *)warp)->warp);
}

bool script_launch(Engine *engine, Script *script, LaunchCounts *counts, Error *error) {
    static const WorkloadOps ops = {.prepare = prepare,
                                    .start_block = start_block,
                                    .advance = advance,
                                    .commit = commit,
                                    .fault = fault};
    if (!script->next) script->next = script_walk;
    script->blocks = max_u64(script->blocks, 1);
    script->block_warps = max_u32(script->block_warps, 1);
    Stage stage = {{&ops, script->blocks, script->block_warps * WARP_LANES, 16,
                    .carveout_percent = -1, .scoreboard_registers = REGISTERS, .site_count = 2},
                   .script = script};
    const bool finished =
        engine_launch(engine, &stage.workload, &(LaunchControl){0}, counts, error);
    free(stage.players);
    return finished;
}
