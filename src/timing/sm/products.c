// wgmma. A product holds the tensor cores of four schedulers, and reads its operands from shared
// memory at 128 bytes a cycle. Its warps go on meanwhile, unless they have too many in hand.
#include "timing/sm/sm.h"

enum { A_WAVEFRONTS = 16, TILE_WAVEFRONTS = 2, QUEUE_CYCLES = 16 };

// Products go first in shared memory, and loads and stores have what is left. So they are held up
// only if they are queueing anyway: a lone one finds a gap.
static void read_operands(Sm *sm, Ticks service) {
    Port *port = &sm->l1_port;
    port->busy += service;
    if (port->free > sm->now_ticks + QUEUE_CYCLES * TICKS_PER_CYCLE) port->free += service;
}

static uint64_t latest_end(const ProductGroups *groups, unsigned age) {
    return groups->product_ends[(groups->products - 1 - age) % ASYNC_GROUPS];
}

void products_commit(Sm *sm, const Warp *warp) {
    ProductGroups *groups = &sm->extras->product_groups[warp->index];
    groups->group_ends[groups->groups++ % ASYNC_GROUPS] = latest_end(groups, 0);
}

uint64_t products_ready(const Sm *sm, const Warp *warp, unsigned groups) {
    const ProductGroups *own = &sm->extras->product_groups[warp->index];
    if (groups >= ASYNC_GROUPS) return 0;
    return own->group_ends[(own->groups - 1 - groups) % ASYNC_GROUPS] +
           sm->model->gpu->wgmma.latency;
}

void products_issue(Sm *sm, Warp *warp, uint32_t others, uint64_t issued) {
    const Model *model = sm->model;
    const unsigned argument = warp->cue->step->argument, tiles = (argument & STEP_TILES_MASK) + 1;
    const unsigned wavefronts = tiles * TILE_WAVEFRONTS * (argument & STEP_IS_SPARSE ? 2 : 1) +
                                (argument & STEP_READS_A ? A_WAVEFRONTS : 0);
    const Ticks work = tiles * model->product_tile, reading = (Ticks)wavefronts * TICKS_PER_CYCLE;
    const Ticks start = max_u64(issued * TICKS_PER_CYCLE, warp->scheduler->pipes[PIPE_TENSOR].free);
    const Ticks end = start + max_u64(max_u64(work, reading), model->least_product);
    read_operands(sm, reading);
    tally_row(sm->tally, warp->cue->site, NO_ALLOCATION)[COUNT_PRODUCT_WAVEFRONTS] += wavefronts;
    FOR_EACH_BIT (index, (uint64_t)others << warp->first_of_block | 1ULL << warp->index) {
        Warp *member = &sm->warps[index];
        ProductGroups *groups = &sm->extras->product_groups[index];
        Port *pipe = &member->scheduler->pipes[PIPE_TENSOR];
        pipe->free = max_u64(pipe->free, end);
        pipe->busy += work;
        const uint64_t accepted = max_u64(issued, latest_end(groups, model->gpu->wgmma.queue - 1));
        groups->product_ends[groups->products++ % ASYNC_GROUPS] = (start + work) / TICKS_PER_CYCLE;
        if (argument & STEP_ENDS_GROUP) products_commit(sm, member);
        if (member == warp)
            warp_hold(warp, &sm->sites[warp->cue->site], accepted, STALL_GMMA);
        else
            sm_resume(sm, member, accepted, STALL_GMMA);
    }
}
