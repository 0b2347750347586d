// A request books every port on its way at once, the other half's slice included, and the fabric's
// latency is added afterwards. That keeps each port's bookings in order, and gives the answer now.
#include "timing/slice.h"

#include "timing/slice_events.h"

// A request on its way through one slice or two.
typedef struct Journey {
    const Request *request;
    Tally *tally;
    uint64_t *counts;
    uint64_t entered;  // When the crossbar had delivered it.
} Journey;

bool slice_init(Slice *slice, const Model *model, uint32_t number, void *storage) {
    slice->model = model;
    slice->number = number;
    l2_init(&slice->cache, model->gpu, storage);
    slice->fetch_mask = (uint32_t)low_mask(highest_bit(model->gpu->l2.max_misses) + 1);
    slice->fetches = calloc((size_t)slice->fetch_mask + 1, sizeof *slice->fetches);
    return slice->fetches;
}

void slice_free(Slice *slice) { free(slice->fetches); }

static uint64_t *fetch_of(const Slice *slice, uint32_t ticket) {
    return &slice->fetches[ticket & slice->fetch_mask];
}

void slice_end_fetches(Slice *slice, uint64_t cycle) {
    while (slice->oldest_fetch != slice->next_fetch &&
           *fetch_of(slice, slice->oldest_fetch) <= cycle)
        slice->oldest_fetch++;
}

// Tickets are short, so a line that has lain unused for 65,536 fetches may seem to be in flight
// again. It is then a hit all the same, and only waits a little.
static bool is_in_flight(const Slice *slice, uint16_t ticket) {
    return (uint16_t)(ticket - slice->oldest_fetch) < slice->next_fetch - slice->oldest_fetch;
}

static void fill_set(Slice *slice, uint32_t index) {
    const L2Set *set = l2_set(&slice->cache, index);
    FOR_EACH_BIT (way, set->pending) {
        const uint16_t ticket = l2_ways(&slice->cache, set)[way].ticket;
        if (!is_in_flight(slice, ticket)) l2_fill(&slice->cache, index, (unsigned)way, ticket);
    }
}

static uint64_t looked_up(const Slice *slice, const SliceAccess *access) {
    return access->start + slice->model->slice_latency;
}

// Holds the slice up so that the access is looked up no sooner than `cycle`.
static void delay(Slice *slice, SliceAccess *access, uint64_t cycle) {
    if (cycle <= looked_up(slice, access)) return;
    access->start = cycle - slice->model->slice_latency;
    port_stall(&slice->port, access->start);
}

static void await_oldest_fetch(Slice *slice, SliceAccess *access) {
    delay(slice, access, *fetch_of(slice, slice->oldest_fetch));
    slice_end_fetches(slice, looked_up(slice, access));
    fill_set(slice, access->request.set);
}

static void begin(Slice *slice, SliceAccess *access, const Journey *journey, unsigned sectors,
                  uint64_t arrival, Ticks service) {
    const Request *request = journey->request;
    access->arrival = arrival;
    access->start = max_u64(port_take(&slice->port, request->cycle, service),
                            max_u64(arrival, journey->entered));
    access->request = (L2Request){.physical = request->physical,
                                  .set = request->set,
                                  .sectors = (uint8_t)sectors,
                                  .eviction = request->policy.l2_eviction,
                                  .bytes = request->bytes,
                                  .writer = writer_of(slice->model->launch_id, request->site)};
    slice->sectors += bit_count(sectors);
    slice_end_fetches(slice, looked_up(slice, access));
    fill_set(slice, request->set);
    if (UNLIKELY(slice->model->observers)) slice_look_before(slice, access);
}

static void send_write_backs(Slice *slice, const Journey *journey, SliceAccess *access) {
    const uint64_t cycle = looked_up(slice, access);
    for (unsigned i = 0; i < access->result.write_back_count; i++) {
        const WriteBack *write_back = &access->result.write_backs[i];
        if (UNLIKELY(slice->model->observers))
            slice_tell_write_back(slice, journey->request, write_back, cycle);
        tally_write_back(journey->tally, write_back->writer, bit_count(write_back->sectors));
        delay(slice, access,
              controller_write(slice->controller, journey->request, journey->counts, write_back,
                               cycle));
    }
}

static bool is_home(const Request *request) { return request->slice == request->home; }

// The priority in the slice that a request enters by. Only a line's home keeps it.
static Eviction entry_eviction(const Request *request) {
    const Eviction eviction = request->policy.l2_eviction;
    return UNLIKELY(eviction == EVICT_LAST) && !is_home(request) ? EVICT_NORMAL : eviction;
}

// Returns when the sectors can start to cross. A backlog on the way holds the near slice up.
static uint64_t cross_fabric(Slice *near, const Journey *journey, Port *link, unsigned sectors,
                             uint64_t cycle) {
    const Model *model = near->model;
    const Ticks each = link == near->fabric_out ? model->fabric_sector : model->fabric_read_sector;
    const uint64_t start =
        max_u64(port_take(link, journey->request->cycle, bit_count(sectors) * each), cycle);
    const uint64_t backlog = max_u64(start, port_free_cycle(&near->twin->port));
    if (backlog > cycle + model->gpu->fabric.latency)
        port_stall(&near->port, backlog - model->gpu->fabric.latency);
    journey->counts[COUNT_L2_FABRIC_SECTORS] += bit_count(sectors);
    if (UNLIKELY(model->observers)) slice_tell_fabric(near->twin, journey->request, cycle, start);
    return start;
}

static uint64_t read_line(Slice *slice, const Journey *journey, SliceAccess *access, bool at_home);

static uint64_t read_from_home(Slice *near, const Journey *journey, unsigned sectors,
                               uint64_t cycle) {
    const Model *model = near->model;
    const uint64_t crossing = cross_fabric(near, journey, near->twin->fabric_out, sectors, cycle);
    SliceAccess access;
    begin(near->twin, &access, journey, sectors, crossing, model->slice_array[bit_count(sectors)]);
    const uint64_t ready = read_line(near->twin, journey, &access, true);
    journey->counts[COUNT_L2_FABRIC_HITS] += bit_count(access.result.hit | access.result.pending);
    return ready + model->gpu->fabric.latency;
}

// Returns when the sectors asked for are all there.
static uint64_t read_line(Slice *slice, const Journey *journey, SliceAccess *access, bool at_home) {
    const L2Result *result = &access->result;
    if (slice->next_fetch - slice->oldest_fetch >= slice->model->gpu->l2.max_misses)
        await_oldest_fetch(slice, access);
    access->request.ticket = (uint16_t)slice->next_fetch;
    while (!l2_load(&slice->cache, &access->request, &access->result))
        await_oldest_fetch(slice, access);
    if (UNLIKELY(slice->model->observers)) slice_tell_access(slice, journey->request, access);
    if (result->write_back_count) send_write_backs(slice, journey, access);

    const uint64_t earlier = result->had_pending ? *fetch_of(slice, result->pending_ticket) : 0;
    if (!result->fetch) return max_u64(looked_up(slice, access), result->pending ? earlier : 0);
    const uint64_t fetched =
        at_home ? controller_read(slice->controller, journey->request, journey->counts,
                                  access->request.physical, result->fetch, looked_up(slice, access))
                : read_from_home(slice, journey, result->fetch, access->start);
    const uint64_t ready = max_u64(fetched, earlier);
    *fetch_of(slice, slice->next_fetch++) = ready;
    return ready;
}

// Under ECC a store takes at least two cycles if it must read first: the rest of a sector that it
// changes in part, or what the store before it has only just put in the line.
static void update_code(Slice *slice, const Request *request, const L2Result *result) {
    const bool reads =
        result->merged || (request->physical == slice->last_stored_line && result->hit);
    if (reads && bit_count(request->sectors) <= slice->model->gpu->l2.read_sectors)
        port_take(&slice->port, request->cycle, slice->model->slice_array[0]);
    slice->last_stored_line = request->physical;
}

static uint64_t write_line(Slice *slice, const Journey *journey, SliceAccess *access) {
    while (!l2_store(&slice->cache, &access->request, &access->result))
        await_oldest_fetch(slice, access);
    if (!slice->cache.masks_writes) update_code(slice, journey->request, &access->result);
    if (journey->request->policy.write_through)
        l2_clean(&slice->cache, access->request.set, WRITE_BACK_THROUGH, &access->result);
    if (UNLIKELY(slice->model->observers)) slice_tell_access(slice, journey->request, access);
    if (access->result.write_back_count) send_write_backs(slice, journey, access);
    return looked_up(slice, access);
}

static bool drop_line(Slice *slice, const Request *request) {
    const bool was_there = l2_discard(&slice->cache, request->set, request->physical);
    if (UNLIKELY(slice->model->observers)) slice_tell_update(slice, request, NO_WAY);
    return was_there;
}

// The home knows whether the other half has a copy, and only then sends word to drop it.
static void drop_copy(Slice *home, const Journey *journey) {
    const Request *request = journey->request;
    if (!home->twin || !drop_line(home->twin, request)) return;
    port_take(home->fabric_out, request->cycle, home->model->fabric_sector);
    port_take(&home->twin->port, request->cycle, home->model->slice_array[0]);
    journey->counts[COUNT_L2_FABRIC_SECTORS]++;
    journey->counts[COUNT_L2_FABRIC_HITS]++;
}

static unsigned with_prefetch(const Request *request) {
    const unsigned wanted = request->policy.l2_prefetch_sectors;
    return wanted ? l2_widen_sectors(request->sectors, wanted) : request->sectors;
}

static uint64_t serve_read(Slice *slice, const Journey *journey) {
    const Request *request = journey->request;
    const unsigned count = bit_count(request->sectors);
    SliceAccess access;
    begin(slice, &access, journey, request->sectors, request->cycle,
          slice->model->slice_array[count]);
    access.request.sectors = (uint8_t)with_prefetch(request);
    access.request.eviction = entry_eviction(request);
    const uint64_t ready = read_line(slice, journey, &access, is_home(request));
    journey->counts[COUNT_L2_READ_REQUESTS]++;
    journey->counts[COUNT_L2_READ_SECTORS] += count;
    journey->counts[COUNT_L2_READ_HITS] +=
        bit_count((access.result.hit | access.result.pending) & request->sectors);
    return request->op == ACCESS_PREFETCH ? looked_up(slice, &access) : ready;
}

static uint64_t serve_write(Slice *slice, const Journey *journey) {
    const Model *model = slice->model;
    const Request *request = journey->request;
    const unsigned count = bit_count(request->sectors);
    SliceAccess access;
    begin(slice, &access, journey, request->sectors, request->cycle, model->slice_array[count]);
    access.request.stays_clean = !is_home(request);
    access.request.eviction = entry_eviction(request);
    const uint64_t written = write_line(slice, journey, &access);
    journey->counts[COUNT_L2_WRITE_REQUESTS]++;
    journey->counts[COUNT_L2_WRITE_SECTORS] += count;
    journey->counts[COUNT_L2_WRITE_HITS] += count;  // As ncu counts: no store waits for a read.
    if (is_home(request)) {
        drop_copy(slice, journey);
        return written;
    }

    const uint64_t crossing =
        cross_fabric(slice, journey, slice->fabric_out, request->sectors, access.start);
    begin(slice->twin, &access, journey, request->sectors, crossing, model->slice_array[count]);
    const uint64_t written_home = write_line(slice->twin, journey, &access);
    journey->counts[COUNT_L2_FABRIC_HITS] += count;
    return written_home + model->gpu->fabric.latency;
}

// A floating-point sum must be finished before the next one to its line can start.
static Ticks take_atomic_unit(Slice *home, const Request *request) {
    Ticks service = home->model->slice_atomic[bit_count(request->sectors)];
    if (request->policy.is_float && request->physical == home->last_atomic_line)
        service = max_u64(service, home->model->float_atomic);
    home->last_atomic_line = request->physical;
    home->atomic_busy += service;
    return service;
}

// A load and then a store, always at the line's home.
static uint64_t serve_atomic(Slice *slice, const Journey *journey) {
    const Model *model = slice->model;
    const Request *request = journey->request;
    const unsigned count = bit_count(request->sectors);
    Slice *home = is_home(request) ? slice : slice->twin;
    uint64_t arrival = request->cycle, crossing = 0;
    if (home != slice) {
        arrival =
            max_u64(port_take(&slice->port, arrival, model->slice_array[0]), journey->entered);
        slice->sectors += count;
        crossing = cross_fabric(slice, journey, slice->fabric_out, request->sectors, arrival);
    }

    SliceAccess access;
    begin(home, &access, journey, request->sectors, arrival, take_atomic_unit(home, request));
    journey->counts[COUNT_L2_ATOMIC_WAIT_CYCLES] += access.start - request->cycle;
    const uint64_t ready = read_line(home, journey, &access, true);
    const unsigned hits = bit_count(access.result.hit | access.result.pending);
    journey->counts[COUNT_L2_ATOMIC_REQUESTS]++;
    journey->counts[COUNT_L2_ATOMIC_SECTORS] += count;
    journey->counts[COUNT_L2_ATOMIC_HITS] += hits;
    journey->counts[COUNT_L2_FABRIC_HITS] += home == slice ? 0 : hits;

    access.request.eviction = EVICT_UNCHANGED;
    l2_store(&home->cache, &access.request, &access.result);
    if (UNLIKELY(model->observers)) slice_tell_update(home, request, access.result.way);
    send_write_backs(home, journey, &access);
    drop_copy(home, journey);
    return max_u64(ready, crossing) + model->gpu->l2.atomic_latency +
           (home == slice ? 0 : model->gpu->fabric.latency);
}

static uint64_t serve_discard(Slice *slice, const Request *request) {
    drop_line(slice, request);
    if (slice->twin) drop_line(slice->twin, request);
    return port_take(&slice->port, request->cycle, slice->model->slice_array[0]) +
           slice->model->slice_latency;
}

static uint64_t enter(Slice *slice, const Request *request) {
    const Model *model = slice->model;
    const Ticks service =
        model->slice_entry[carries_data(request->op) ? bit_count(request->sectors) : 0] +
        (request_has_masks(request) ? model->slice_mask : 0);
    return port_take(&slice->entry, request->cycle, service);
}

uint64_t slice_serve(Slice *slice, Worker *worker, const Request *request) {
    const Journey journey = {request, &worker->tally,
                             tally_row(&worker->tally, request->site, request->allocation),
                             enter(slice, request)};
    switch ((AccessOp)request->op) {
        case ACCESS_STORE: return serve_write(slice, &journey);
        case ACCESS_ATOMIC:
        case ACCESS_REDUCTION: return serve_atomic(slice, &journey);
        case ACCESS_DISCARD: return serve_discard(slice, request);
        case ACCESS_LOAD:
        case ACCESS_PREFETCH: break;
    }
    return serve_read(slice, &journey);
}

static void tell_write_backs(const Slice *slice, const Request *cause, const L2Result *result) {
    for (unsigned i = 0; i < result->write_back_count; i++)
        slice_tell_write_back(slice, cause, &result->write_backs[i], cause->cycle);
}

static void copy_into(Slice *slice, const Request *request, bool stays_clean) {
    SliceAccess access;
    access.result.way = 0;  // Between launches no way waits for data, so the access always sets it.
    access.arrival = access.start = request->cycle;
    access.request = (L2Request){.physical = request->physical,
                                 .set = request->set,
                                 .sectors = request->sectors,
                                 .eviction = request->policy.l2_eviction,
                                 .bytes = request->bytes,
                                 .writer = writer_of(LAUNCH_OF_COPIES, 0),
                                 .stays_clean = stays_clean};
    fill_set(slice, request->set);
    if (UNLIKELY(slice->model->observers)) slice_look_before(slice, &access);
    if (request->op == ACCESS_STORE) {
        l2_store(&slice->cache, &access.request, &access.result);
    } else {
        l2_load(&slice->cache, &access.request, &access.result);
        l2_fill(&slice->cache, request->set, access.result.way, access.request.ticket);
    }
    if (LIKELY(!slice->model->observers)) return;
    slice_tell_access(slice, request, &access);
    tell_write_backs(slice, request, &access.result);
}

void slice_copy(Slice *home, const Request *request) {
    copy_into(home, request, request->policy.write_through);
    if (!is_home(request))
        copy_into(home->twin, request, true);
    else if (home->twin && request->op == ACCESS_STORE)
        drop_line(home->twin, request);
}

void slice_flush(Slice *slice, uint64_t cycle) {
    const Request cause = {.cycle = cycle};
    L2Result result;
    while (l2_flush_next(&slice->cache, &result))
        if (slice->model->observers) tell_write_backs(slice, &cause, &result);
}
