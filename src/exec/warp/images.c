// Texture look-ups, and what surface instructions ask of their objects.
//
// As on a GPU, a look-up need not see what the same kernel has stored.
#include <inttypes.h>
#include <string.h>

#include "exec/ops/scalar.h"
#include "exec/state.h"
#include "exec/texture/instruction.h"
#include "exec/texture/texel_set.h"
#include "exec/untimed/stint.h"
#include "exec/warp/actions.h"

_Static_assert((int)ADDRESS_LISTS >= (int)MAX_SAMPLE_TEXELS, "a set of texels must fit in a step");

// One lane's part in an op, with its sources read in turn.
typedef struct Lane {
    ExecWarp *warp;
    const Op *op;
    ImageMode mode;
    unsigned index, next_source;
    const ImageObject *object;
} Lane;

// False on a fault.
static bool start_lane(Lane *lane, ExecWarp *warp, const Op *op, unsigned index) {
    const uint64_t handle = ((const uint64_t *)warp_source(warp, op, 0))[index];
    const ImageObject *object = image_find(warp->sm->launch->executor->options.images, handle);
    *lane = (Lane){warp, op, {.bits = op->mode}, index, 1, object};
    if (!object)
        warp_fault(warp, op, index, ERROR_ILLEGAL_ADDRESS,
                   "%" PRIu64 " is not a texture or surface object", handle);
    return object != NULL;
}

// Into 32-bit numbers of any type.
static void read_sources(Lane *lane, void *values, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        memcpy((uint32_t *)values + i,
               &warp_words(lane->warp, lane->op, lane->next_source++)[lane->index],
               sizeof(uint32_t));
}

static void give_words(const Lane *lane, unsigned first, const uint32_t *words, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        ((uint32_t *)warp_operand(lane->warp, lane->op, first + i))[lane->index] = words[i];
}

typedef struct Reader {
    TexelSource source;
    const DeviceMemory *memory;
    uint32_t allocation;
    uint8_t pass;
    uint64_t regions;  // Their filter bits.
    uint64_t missing;  // A pointer with no memory behind it, or 0.
    TexelSet texels;
} Reader;

static const void *read_texel(TexelSource *source, uint64_t pointer, unsigned bytes) {
    static const _Alignas(MAX_TEXEL_BYTES) char zeros[MAX_TEXEL_BYTES];
    Reader *reader = (Reader *)source;
    const Region *region = region_near(reader->memory, pointer);
    if (!region_holds(region, pointer, bytes))
        region = region_find(reader->memory, &pointer, bytes);
    if (!region) {
        reader->missing = pointer;
        return zeros;
    }
    if (reader->texels.count == 0) reader->allocation = region_allocation(region, pointer);
    reader->regions |= region->filter;
    texel_set_add(&reader->texels, reader->pass, pointer, bytes);
    return region_host(region, pointer);
}

static Texel look_up(Lane *lane, TexelSource *source) {
    const ImageMode mode = lane->mode;
    Lookup lookup = {
        .dimensions = mode.dimensions - mode.cube, .cube = mode.cube, .choice = mode.choice};
    int32_t whole[3] = {0};
    read_sources(lane, &lookup.layer, 1);
    read_sources(lane, mode.operation == IMAGE_FETCH ? (void *)whole : lookup.at, mode.dimensions);
    if (mode.choice == LEVEL_GIVEN) read_sources(lane, &lookup.level, 1);
    for (unsigned i = 0; mode.choice == LEVEL_BY_GRADIENTS && i < 2; i++)
        read_sources(lane, lookup.gradients[i], mode.dimensions);
    if (mode.has_offsets) read_sources(lane, lookup.offset, mode.dimensions);
    if (mode.operation == IMAGE_FETCH) return sample_fetch(lane->object, &lookup, whole, source);
    if (mode.operation == IMAGE_GATHER)
        return sample_gather(lane->object, &lookup, mode.channel, source);
    return sample_texture(lane->object, &lookup, source);
}

// The texture unit looks up the sectors of two quads at a time, or of one if it filters them.
static uint8_t pass_of(const Lane *lane) {
    enum { QUAD_LANES = 4 };
    const bool filters = lane->object->sampler.linear && lane->mode.operation != IMAGE_FETCH;
    return (uint8_t)(lane->index / (filters ? QUAD_LANES : 2 * QUAD_LANES));
}

bool action_texture(ExecWarp *warp, const Op *op, LaneMask lanes) {
    ExecSm *sm = warp->sm;
    Reader reader;  // Too large to clear each time.
    reader.source.read = read_texel;
    reader.memory = sm->bounds.memory;
    reader.regions = reader.missing = reader.allocation = reader.texels.count =
        reader.texels.repeats = 0;
    Lane lane;
    FOR_EACH_BIT (index, lanes) {
        if (!start_lane(&lane, warp, op, index)) return false;
        reader.pass = pass_of(&lane);
        const Texel texel = look_up(&lane, &reader.source);
        if (reader.missing)
            return warp_fault(warp, op, index, ERROR_ILLEGAL_ADDRESS,
                              "a texture's memory at 0x%" PRIx64 " has been freed", reader.missing);
        give_words(&lane, 0, texel.bits, TEXEL_CHANNELS);
    }
    if (sm->log.stint) sm->log.stint->texture_regions |= reader.regions;
    sm->effect->access_count = texel_set_accesses(&reader.texels, reader.allocation,
                                                  sm->desk->accesses, sm->desk->addresses);
    return true;
}

static uint32_t answer(const ImageObject *object, ImageQuery query, uint32_t level) {
    if (level >= object->level_count) return 0;
    const Image *image = &object->levels[level];
    const uint32_t layers = image->size[2] / (object->cubemap ? CUBE_FACES : 1);
    switch (query) {
        case QUERY_WIDTH: return image->size[0];
        case QUERY_HEIGHT: return object->dimensions > 1 ? image->size[1] : 0;
        case QUERY_DEPTH: return object->dimensions > 2 || object->layered ? layers : 0;
        case QUERY_LAYERS: return object->layered ? layers : 0;
        case QUERY_LEVELS: return object->level_count;
        case QUERY_SAMPLES: return 0;
        case QUERY_NORMALIZED: return object->sampler.normalized_coordinates;
        case QUERY_FILTER: return object->sampler.linear;
        case QUERY_TILED: return !image->tiled;
        default: return object->format.kind == CHANNEL_SIGNED;
    }
}

static void query(Lane *lane) {
    uint32_t level;
    read_sources(lane, &level, 1);
    const uint32_t result = answer(lane->object, lane->mode.query, level);
    give_words(lane, 0, &result, 1);
}

static void encode(Lane *lane) {
    Texel texel;
    uint32_t words[TEXEL_CHANNELS + 1] = {[TEXEL_CHANNELS] = texel_bytes(lane->object->format)};
    read_sources(lane, texel.bits, TEXEL_CHANNELS);
    texel_encode(lane->object->format, texel, words);
    give_words(lane, 0, words, COUNT_OF(words));
}

// False on a fault.
static bool locate(Lane *lane) {
    const ImageMode mode = lane->mode;
    const Image *image = lane->object->levels;
    const int64_t texel = texel_bytes(lane->object->format),
                  bytes = mode.bytes ? mode.bytes : texel;
    int32_t given[3] = {0};
    read_sources(lane, &given[2], 1);
    read_sources(lane, given, mode.dimensions);
    const int64_t x = mode.bytes ? given[0] : given[0] * texel;
    if (x % bytes)
        return warp_fault(lane->warp, lane->op, lane->index, ERROR_MISALIGNED_ADDRESS,
                          "x = %d is misaligned for a surface access of %u bytes", given[0],
                          (unsigned)bytes);
    int64_t at[3] = {x / bytes, given[1], given[2]};
    const int64_t size[3] = {image->size[0] * texel / bytes, image->size[1], image->size[2]};
    bool inside = true;
    for (unsigned axis = 0; axis < 3; axis++) {
        if (mode.boundary == BOUNDARY_CLAMP) at[axis] = clamp_s64(at[axis], 0, size[axis] - 1);
        inside &= at[axis] >= 0 && at[axis] < size[axis];
    }
    if (!inside && mode.boundary == BOUNDARY_TRAP)
        return warp_fault(lane->warp, lane->op, lane->index, ERROR_ILLEGAL_ADDRESS,
                          "(%d,%d,%d) is outside a surface of %u x %u x %u texels of %u bytes",
                          given[0], given[1], given[2], image->size[0], image->size[1],
                          image->size[2], (unsigned)texel);
    ((uint64_t *)warp_operand(lane->warp, lane->op, 0))[lane->index] =
        image_pointer(image, (uint64_t)(at[0] * bytes), (uint32_t)at[1], (uint32_t)at[2]);
    set_predicate(warp_operand(lane->warp, lane->op, 1), 1U << lane->index, inside ? ALL_LANES : 0);
    return true;
}

bool action_image(ExecWarp *warp, const Op *op, LaneMask lanes) {
    Lane lane;
    FOR_EACH_BIT (index, lanes) {
        if (!start_lane(&lane, warp, op, index)) return false;
        if (lane.mode.operation == IMAGE_QUERY) query(&lane);
        if (lane.mode.operation == IMAGE_ENCODE) encode(&lane);
        if (lane.mode.operation == IMAGE_LOCATE && !locate(&lane)) return false;
    }
    return true;
}
