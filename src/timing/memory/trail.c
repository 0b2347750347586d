#include "timing/memory/trail.h"

#include <string.h>

#include "path/l2/l2.h"

enum { HALF_OF_ALL_WORDS = 2 << 20, MASK_WORDS = 2, SITE_BITS_KEPT = 18 };

typedef struct Packed {
    uint32_t line;
    uint32_t site : SITE_BITS_KEPT, sectors : LINE_SECTORS, op : 3, eviction : 3;
    uint32_t side : 1, write_through : 1, has_masks : 1;  // The masks then follow.
} Packed;

_Static_assert(sizeof(Packed) == sizeof(uint64_t), "a request is a word");

static uint64_t *pack(uint64_t *at, const Model *model, const Request *request) {
    const bool writes = carries_data(request->op);
    const Packed packed = {.line = (uint32_t)(request->physical / LINE_BYTES),
                           .site = request->site >> SITE_BITS_KEPT ? 0 : request->site,
                           .sectors = l2_widen_sectors(
                               request->sectors, writes ? 0 : request->policy.l2_prefetch_sectors),
                           .op = request->op,
                           .eviction = request->policy.l2_eviction,
                           .side = request->slice >= model->controller_slices,
                           .write_through = request->policy.write_through,
                           .has_masks = request_has_masks(request)};
    memcpy(at++, &packed, sizeof packed);
    if (!packed.has_masks) return at;
    memcpy(at, request->bytes, sizeof request->bytes);
    return at + MASK_WORDS;
}

void trail_add(Trail *trail, const Model *model, Request *const *requests, size_t count) {
    if (trail->newer.count >= HALF_OF_ALL_WORDS / model->partition_count) {
        const Trail before = *trail;
        trail->older = before.newer;
        trail->newer = before.older;
        trail->newer.count = 0;
    }
    trail->is_broken |= !vec_reserve(&trail->newer, trail->newer.count + count * (1 + MASK_WORDS));
    if (trail->is_broken) return;
    uint64_t *at = trail->newer.items + trail->newer.count;
    for (size_t i = 0; i < count; i++) at = pack(at, model, requests[i]);
    trail->newer.count = (size_t)(at - trail->newer.items);
}

const uint64_t *trail_unpack(const uint64_t *at, const Model *model, Request *request) {
    Packed packed;
    memcpy(&packed, at++, sizeof packed);
    *request =
        (Request){.physical = (uint64_t)packed.line * LINE_BYTES,
                  .site = packed.site,
                  .policy = {.write_through = packed.write_through, .l2_eviction = packed.eviction},
                  .op = packed.op,
                  .sectors = packed.sectors};
    model_route(model, request, packed.side);
    if (packed.has_masks) {
        memcpy(request->bytes, at, sizeof request->bytes);
        return at + MASK_WORDS;
    }
    for (unsigned i = 0; i < LINE_SECTORS; i++) request->bytes[i] = -(packed.sectors >> i & 1U);
    return at;
}

void trail_free(Trail *trail) {
    vec_free(&trail->older);
    vec_free(&trail->newer);
}
