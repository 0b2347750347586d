// The kernels whose code is still in the SMs from earlier launches [code.outer_bytes].
#include <string.h>

#include "timing/engine/chip.h"

static size_t place_of(const Engine *engine, uint64_t id) {
    size_t place = 0;
    while (place < KEPT_KERNELS - 1 && engine->kept_code[place].id != id) place++;
    return place;
}

void kept_code_find(const Engine *engine, Grid *grid) {
    const uint64_t id = grid->workload->code_id;
    const size_t place = place_of(engine, id);
    uint64_t bytes = 0;
    for (size_t i = 0; i <= place; i++) bytes += engine->kept_code[i].bytes;
    grid->is_new = engine->kept_code[place].id != id;
    const bool is_kept = id && !grid->is_new && bytes <= engine->model.gpu->code.outer_bytes;
    grid->sms_with_code = is_kept ? engine->kept_code[place].sm_count : 0;
}

void kept_code_add(const TimedLaunch *launch) {
    Engine *engine = launch->engine;
    const Grid *grid = &engine->model.grids[launch->grid];
    const Sm *sm = engine->sms;
    if (!(sm->grids >> launch->grid & 1)) return;
    KeptCode *kept = engine->kept_code;
    memmove(kept + 1, kept, place_of(engine, grid->workload->code_id) * sizeof *kept);
    *kept = (KeptCode){grid->workload->code_id, fetch_total(sm->code_of[launch->grid], grid),
                       max_u32(launch->sm_count, grid->sms_with_code)};
}
