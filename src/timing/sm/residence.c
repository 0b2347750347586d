// Grids coming to an SM and leaving it. While there is only one, each slot keeps its warps from one
// block to the next. Once there are two, a block may get any warps, and they are set up afresh.
#include <string.h>

#include "timing/sm/sm.h"

static void point_at_grid(Sm *sm, unsigned grid) {
    sm->attended = (uint8_t)grid;
    sm->grid = &sm->model->grids[grid];
    sm->advance = sm->grid->workload->ops->advance;
    sm->code = sm->code_of[grid];
    sm->latest_page_part = NO_PAGE_PART;
}

void sm_switch_grid(Sm *sm, unsigned grid) {
    point_at_grid(sm, grid);
    sm->tally = &sm->worker->tallies[grid];
    sm->sites = sm->tally->sites.items;
}

static uint32_t scoreboard_registers(const Grid *grid) {
    return (uint32_t)round_up(grid->workload->scoreboard_registers + 1,
                              HOST_CACHE_LINE / sizeof(uint64_t));
}

static bool reserve_scoreboards(Sm *sm, size_t warps, uint32_t registers) {
    if (!vec_reserve(&sm->scoreboard_storage,
                     warps * registers * sizeof(uint64_t) + HOST_CACHE_LINE))
        return false;
    sm->scoreboard_registers = registers;
    sm->scoreboards =
        (uint64_t *)round_up((uintptr_t)sm->scoreboard_storage.items, HOST_CACHE_LINE);
    return true;
}

static bool open_for(Sm *sm, unsigned grid, unsigned slots, unsigned l1_lines) {
    const Model *model = sm->model;
    point_at_grid(sm, grid);
    sm->usual_accesses = !model->observers && model->gpu->l1.ways == L1_USUAL_WAYS &&
                         model->gpu->l1.set_masks.count > 0;
    sm->l1.capacity = l1_lines;
    sm->reads.credits = sm_read_credits(model->gpu, l1_lines, sm->grid->workload->copies_past_l1);
    sm->first_wake = NEVER;
    sm->gate = (Gate){0};
    for (Scheduler *each = sm->schedulers; each < sm->schedulers + model->gpu->sm.schedulers;
         each++) {
        each->issued = UINT64_MAX;
        each->crowding = each->owed = each->warps = 0;
    }
    return reserve_scoreboards(sm, (size_t)slots * sm->grid->block_warps,
                               scoreboard_registers(sm->grid));
}

static uint64_t furnished_warps(const Sm *sm) {
    uint64_t warps = 0;
    FOR_EACH_BIT (slot, sm->furnished)
        warps |= sm->grid->first_block_warps << sm->blocks[slot].first_warp;
    return sm->is_mixed ? UINT64_MAX : warps;
}

// Makes room for the scoreboards of all warps, with at least this many registers each.
static bool widen(Sm *sm, uint32_t registers) {
    const uint32_t before = sm->scoreboard_registers;
    if (sm->is_mixed && registers <= before) return true;
    const uint64_t kept = furnished_warps(sm);
    const __typeof__(sm->scoreboard_storage) old = sm->scoreboard_storage;
    memset(&sm->scoreboard_storage, 0, sizeof old);
    if (!reserve_scoreboards(sm, MAX_SM_WARPS, max_u32(registers, before))) {
        sm->scoreboard_storage = old;
        return false;
    }
    memset(sm->scoreboards, 0, sizeof(uint64_t) * MAX_SM_WARPS * sm->scoreboard_registers);
    for (size_t i = 0; i < MAX_SM_WARPS; i++) {
        uint64_t *board = sm->scoreboards + i * sm->scoreboard_registers;
        if (kept >> i & 1)
            memcpy(board, sm->warps[i].scoreboard, before * sizeof *board);
        else
            sm->warps[i] = (Warp){0};
        sm->warps[i].scoreboard = board;
    }
    free(old.items);
    return sm->is_mixed = true;
}

bool sm_admit(Sm *sm, unsigned grid, unsigned slots, unsigned l1_lines) {
    const Grid *joining = &sm->model->grids[grid];
    constants_empty(&sm->constants);
    sm->first_fetch_end = 0;
    sm->code_of[grid] = sm->grids ? &sm->extras->code[grid] : &sm->first_code;
    fetch_start(sm->code_of[grid], joining);
    if (sm->grids ? !widen(sm, scoreboard_registers(joining))
                  : !open_for(sm, grid, slots, l1_lines))
        return false;
    sm->grids |= 1ULL << grid;
    return true;
}

// The stores of a warp's predecessor may still be unanswered.
static void furnish(Sm *sm, unsigned slot, const Block *block) {
    const size_t count = sm->model->grids[block->grid].block_warps, first = block->first_warp;
    const size_t registers = sm->scoreboard_registers;
    memset(sm->scoreboards + first * registers, 0, count * registers * sizeof(uint64_t));
    for (size_t i = first; i < first + count; i++) {
        sm->warps[i] = (Warp){.index = (uint8_t)i,
                              .block = (uint8_t)slot,
                              .grid = block->grid,
                              .first_of_block = block->first_warp,
                              .stores = sm->is_mixed ? sm->warps[i].stores : 0,
                              .scheduler = &sm->schedulers[i % sm->model->gpu->sm.schedulers],
                              .scoreboard = sm->scoreboards + i * registers};
    }
    sm->furnished |= 1U << slot;
}

void sm_place_block(Sm *sm, unsigned slot, Block block) {
    uint64_t *due = sm_due(sm);
    if (sm->is_mixed || !(sm->furnished >> slot & 1)) furnish(sm, slot, &block);
    sm->blocks[slot] = block;
    sm->starting |= 1U << slot;
    *due = min_u64(*due, block.time);
    sm->group->due = min_u64(sm->group->due, block.time);
}

bool sm_awaits_answers(const Sm *sm, unsigned grid) {
    for (uint64_t position = sm->requests.at.head; position < sm->requests.at.tail; position++)
        if (ring_item(&sm->requests, position)->grid == grid) return true;
    return false;
}

static void forget_flights(Flights *flights) {
    *flights = (Flights){.done = flights->done, .mask = flights->mask, .credits = flights->credits};
}

static void vacate(Sm *sm) {
    // Otherwise they hold only times that have passed.
    if (!ring_is_empty(&sm->loads) || !ring_is_empty(&sm->tma.copies))
        memset(sm->extras, 0, offsetof(SmExtras, code));
    ring_rewind(&sm->requests);
    ring_rewind(&sm->loads);
    ring_rewind(&sm->tickets);
    ring_rewind(&sm->tma.copies);
    ring_rewind(&sm->tma.rows);
    sm->tma.is_armed = false;
    forget_flights(&sm->reads);
    forget_flights(&sm->writes);
    sm->sleeping = sm->senders = 0;
    sm->departed = sm->starting = sm->ending = sm->furnished = 0;
    sm->faulted = NULL;
    sm->is_mixed = false;
}

void sm_release(Sm *sm, unsigned grid, uint64_t cycle) {
    sm_invalidate_l1(sm, cycle);
    sm->grids &= ~(1ULL << grid);
    if (!sm->grids)
        vacate(sm);
    else if (sm->attended == grid)
        point_at_grid(sm, lowest_bit(sm->grids));
}
