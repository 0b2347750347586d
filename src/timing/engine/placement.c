// Gives out the SMs' room, block by block. Launches take turns by priority and then by age, and one
// gets room only once those before it have placed all their blocks.
#include "gpu/occupancy.h"
#include "timing/engine/launch.h"

// Its blocks wait for each other, so two that each had a part of the chip would never end.
static bool must_be_completed(const TimedLaunch *launch) {
    return launch->control.is_cooperative && launch->blocks_placed > 0;
}

static bool goes_before(const TimedLaunch *a, const TimedLaunch *b) {
    if (must_be_completed(a) != must_be_completed(b)) return must_be_completed(a);
    if (a->control.priority != b->control.priority)
        return a->control.priority < b->control.priority;
    return a->first_cycle != b->first_cycle ? a->first_cycle < b->first_cycle : a->order < b->order;
}

static TimedLaunch *first_in_line(Engine *engine) {
    TimedLaunch *first = NULL;
    FOR_EACH_BIT (grid, engine->placing)
        if (!first || goes_before(&engine->launches[grid], first)) first = &engine->launches[grid];
    return first;
}

// Beside other launches' blocks, what it needs must add up. It takes warps that it might have had
// alone, so that it leaves no gaps that would keep its own later blocks out.
static bool find_shared_room(const TimedLaunch *launch, const Room *room, unsigned *first_warp) {
    const Gpu *gpu = launch->engine->model.gpu;
    const Grid *grid = &launch->engine->model.grids[launch->grid];
    const GpuList *carveouts = &gpu->shared.carveouts;
    if (bit_count(room->slots) >= gpu->sm.max_blocks ||
        room->registers + launch->block_registers > gpu->sm.registers ||
        room->shared_bytes + launch->block_shared_bytes > carveouts->items[carveouts->count - 1])
        return false;
    for (*first_warp = 0; *first_warp + grid->block_warps <= gpu->sm.max_warps;
         *first_warp += grid->block_warps)
        if (!(room->warps & grid->first_block_warps << *first_warp)) return true;
    return false;
}

// Where on an SM a block would go.
typedef struct Berth {
    unsigned sm, place, first_warp;
} Berth;

static bool find_berth(const TimedLaunch *launch, unsigned index, Berth *berth) {
    const Engine *engine = launch->engine;
    if (index >= launch->sm_count || bit_count(launch->places[index]) == launch->slots)
        return false;
    const Sm *sm = &engine->sms[index];
    const unsigned place = lowest_bit(~launch->places[index]);
    *berth = (Berth){index, place, place * engine->model.grids[launch->grid].block_warps};
    return !(sm->grids & ~(1ULL << launch->grid) || sm->is_mixed) ||
           find_shared_room(launch, &engine->rooms[index], &berth->first_warp);
}

// False if the engine has failed.
static bool take_berth(TimedLaunch *launch, Berth berth, uint64_t block, uint64_t cycle) {
    Engine *engine = launch->engine;
    const unsigned index = berth.sm, place = berth.place, first_warp = berth.first_warp;
    const Grid *grid = &engine->model.grids[launch->grid];
    Room *room = &engine->rooms[index];
    Sm *sm = &engine->sms[index];
    const uint64_t own = 1ULL << launch->grid;
    if (!(sm->grids & own) && !sm_admit(sm, launch->grid, launch->slots, launch->l1_lines)) {
        engine->failed = launch;
        return false;
    }
    const unsigned slot = lowest_bit(~room->slots);
    launch->places[index] |= 1U << place;
    room->slots |= 1U << slot;
    room->warps |= grid->first_block_warps << first_warp;
    room->registers += launch->block_registers;
    room->shared_bytes += launch->block_shared_bytes;
    const uint64_t start = port_take(&launch->dispatcher, max_u64(cycle, launch->first_cycle),
                                     engine->model.block_interval);
    launch->blocks_placed++;
    sm_place_block(sm, slot,
                   (Block){.index = block,
                           .time = start,
                           .grid = (uint8_t)launch->grid,
                           .place = (uint8_t)place,
                           .first_warp = (uint8_t)first_warp});
    return true;
}

// Each block gets an SM of the GPC to itself, those with the fewest blocks first.
static bool place_cluster(TimedLaunch *launch, unsigned gpc, unsigned most, uint64_t cycle) {
    const Engine *engine = launch->engine;
    Workload *workload = engine->model.grids[launch->grid].workload;
    const unsigned size = workload->cluster_blocks;
    Berth berths[MAX_CLUSTER_BLOCKS];
    unsigned sms[MAX_CLUSTER_BLOCKS] = {0}, places[MAX_CLUSTER_BLOCKS] = {0}, found = 0;
    for (unsigned held = 0; held <= most && found < size; held++) {
        for (unsigned sm = 0; sm < launch->sm_count && found < size; sm++) {
            if (bit_count(engine->rooms[sm].slots) != held ||
                gpu_gpc_of_sm(engine->model.gpu, sm) != gpc ||
                !find_berth(launch, sm, &berths[found]))
                continue;
            sms[found] = sm;
            places[found] = berths[found].place;
            found++;
        }
    }
    if (found == 0 || found < size) return false;
    uint64_t blocks[MAX_CLUSTER_BLOCKS];
    workload->ops->place_cluster(workload, launch->blocks_placed / found, sms, places, blocks);
    for (unsigned rank = 0; rank < size; rank++)
        if (!take_berth(launch, berths[rank], blocks[rank], cycle)) return false;
    return true;
}

// On the SM or, for a cluster, on SMs of its GPC that hold at most `most` blocks. False if there is
// no room, or the engine has failed.
static bool place_next(TimedLaunch *launch, unsigned sm, unsigned most, uint64_t cycle) {
    const Model *model = &launch->engine->model;
    Berth berth;
    if (!find_berth(launch, sm, &berth)) return false;
    return UNLIKELY(model->grids[launch->grid].workload->cluster_blocks > 1)
               ? place_cluster(launch, gpu_gpc_of_sm(model->gpu, sm), most, cycle)
               : take_berth(launch, berth, launch->blocks_placed, cycle);
}

static bool has_placed_all(const TimedLaunch *launch) {
    return launch->blocks_placed == launch->block_count;
}

void placement_withdraw(TimedLaunch *launch) { launch->engine->placing &= ~(1ULL << launch->grid); }

// A GPC with fewer SMs comes round sooner than the others, so the blocks that meet on an SM are not
// evenly spaced. That decides whose lines collide in L1. As measured on an H200, the last eight SMs
// have their turn about a third of a round earlier each time.
static unsigned sm_of_turn(const TimedLaunch *launch, unsigned round, unsigned turn) {
    enum { EARLY_SMS = 8, GAIN = 48 };
    if (launch->sm_count <= GAIN + EARLY_SMS) return turn;
    const unsigned others = launch->sm_count - EARLY_SMS, early = others - round * GAIN % others;
    return turn < early               ? turn
           : turn < early + EARLY_SMS ? others + turn - early
                                      : turn - EARLY_SMS;
}

// Offers the whole chip to each launch in turn, the SMs with the fewest blocks first.
static void spread(Engine *engine, uint64_t cycle) {
    for (TimedLaunch *launch; (launch = first_in_line(engine)); placement_withdraw(launch)) {
        for (unsigned most = 0; most < MAX_SM_BLOCKS && !has_placed_all(launch); most++)
            for (unsigned turn = 0; turn < launch->sm_count && !has_placed_all(launch); turn++) {
                const unsigned sm = sm_of_turn(launch, most, turn);
                if (bit_count(engine->rooms[sm].slots) <= most) place_next(launch, sm, most, cycle);
            }
        if (!has_placed_all(launch)) return;
    }
}

bool placement_admit(TimedLaunch *launch, Error *error) {
    Engine *engine = launch->engine;
    engine->arriving &= ~(1ULL << launch->grid);
    engine->placing |= 1ULL << launch->grid;
    spread(engine, launch->has_overlapped ? engine->model.window_end : 0);
    return !engine->failed || error_no_memory(error);
}

static void release(Engine *engine, FreeSlot slot) {
    const Block *block = &engine->sms[slot.sm].blocks[slot.slot];
    TimedLaunch *launch = &engine->launches[block->grid];
    Room *room = &engine->rooms[slot.sm];
    launch->blocks_done++;
    launch->places[slot.sm] &= ~(1U << block->place);
    room->slots &= ~(1U << slot.slot);
    room->warps &= ~(engine->model.grids[block->grid].first_block_warps << block->first_warp);
    room->registers -= launch->block_registers;
    room->shared_bytes -= launch->block_shared_bytes;
}

static void refill(Engine *engine, unsigned sm, uint64_t cycle) {
    TimedLaunch *launch = first_in_line(engine);
    if (!launch) return;
    while (!has_placed_all(launch) && place_next(launch, sm, MAX_SM_BLOCKS, cycle)) continue;
    if (has_placed_all(launch)) spread(engine, cycle);
}

static int compare_slots(const void *left, const void *right) {
    const FreeSlot *a = left, *b = right;
    if (a->cycle != b->cycle) return a->cycle < b->cycle ? -1 : 1;
    return a->sm != b->sm ? a->sm - b->sm : a->slot - b->slot;
}

bool placement_refill(Engine *engine, Error *error) {
    const Model *model = &engine->model;
    engine->freed.count = 0;
    FOR_EACH_BIT (index, engine->active_groups) {
        Group *group = &engine->groups[index];
        VEC_FOR_EACH (slot, &group->freed)
            if (!vec_push(&engine->freed, *slot)) return error_no_memory(error);
        group->freed.count = 0;
    }
    if (engine->freed.count > 1)
        qsort(engine->freed.items, engine->freed.count, sizeof(FreeSlot), compare_slots);
    VEC_FOR_EACH (slot, &engine->freed) {
        release(engine, *slot);
        refill(engine, slot->sm,
               max_u64(slot->cycle + model->gpu->launch.block_latency, model->window_end));
    }
    return !engine->failed || error_no_memory(error);
}
