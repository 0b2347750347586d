// What each kind of request does in L2. It books every port on its way at once, the other half's
// slice included, and the fabric's latency is added afterwards. That keeps each port's bookings in
// order, and gives the answer now. Each `serve_` function returns when the reply can leave.
#pragma once

#include "timing/memory/partition.h"
#include "timing/memory/slice_access.h"

static inline bool is_home(const Request *request) { return request->slice == request->home; }

// Only a line's home keeps it.
static inline Eviction eviction_of_copy(Eviction eviction) {
    return eviction == EVICT_LAST ? EVICT_NORMAL : eviction;
}

// Returns when the sectors can start to cross. A backlog on the way holds the near slice up.
SPECIALISED uint64_t cross_fabric(const Serving *serving, Slice *near, bool is_read,
                                  unsigned sectors, uint64_t cycle) {
    const Model *model = serving->model;
    Port *link = is_read ? near->twin->fabric_out : near->fabric_out;
    const Ticks each = is_read ? model->fabric_read_sector : model->fabric_sector;
    const uint64_t start =
        max_u64(port_take(link, serving->request->cycle, bit_count(sectors) * each), cycle);
    const uint64_t backlog = max_u64(start, port_free_cycle(&near->twin->port));
    if (backlog > cycle + model->fabric_latency)
        port_stall(&near->port, backlog - model->fabric_latency);
    serving->scratch->counts[COUNT_L2_FABRIC_SECTORS] += bit_count(sectors);
    if (serving->is_observed) slice_tell_fabric(near->twin, serving->request, cycle, start);
    return start;
}

SPECIALISED uint64_t fetch_from_home(const Serving *serving, Slice *near, unsigned sectors,
                                     uint64_t cycle) {
    const uint64_t crossing = cross_fabric(serving, near, true, sectors, cycle);
    SliceAccess access = access_at(serving, near->twin, sectors, crossing);
    begin(serving, &access, crossing, serving->model->slice_array[bit_count(sectors)]);
    const uint64_t ready = read_at_home(serving, &access);
    serving->scratch->counts[COUNT_L2_FABRIC_HITS] +=
        bit_count(access.result.hit | access.result.pending);
    return ready + serving->model->fabric_latency;
}

// A miss at the line's home goes to DRAM. One in the other half asks the home, and keeps a copy.
SPECIALISED uint64_t read_at_entry(const Serving *serving, SliceAccess *access) {
    const bool at_home = is_home(serving->request);
    if (!at_home) access->request.eviction = eviction_of_copy(serving->eviction);
    const uint64_t earlier = load_line(serving, access);
    const unsigned fetch = access->result.fetch;
    if (!fetch) return without_fetch(serving, access, earlier);
    return with_fetch(access, earlier,
                      at_home ? fetch_from_dram(serving, access)
                              : fetch_from_home(serving, access->slice, fetch, access->start));
}

// A load enters by its own half's slice. Sectors that are on their way count as hits, and nothing
// waits for a prefetch's data.
SPECIALISED uint64_t serve_read(const Serving *serving, Slice *slice, bool is_prefetch) {
    const Request *request = serving->request;
    const unsigned sectors = request->sectors, count = bit_count(sectors);
    serving->scratch->counts[COUNT_L2_READ_REQUESTS]++;
    serving->scratch->counts[COUNT_L2_READ_SECTORS] += count;
    SliceAccess access = access_at(serving, slice, sectors, request->cycle);
    begin(serving, &access, serving->entered, serving->model->slice_array[count]);
    access.request.sectors = l2_widen_sectors(sectors, serving->prefetch_sectors);
    const uint64_t ready = read_at_entry(serving, &access);
    serving->scratch->counts[COUNT_L2_READ_HITS] +=
        bit_count((access.result.hit | access.result.pending) & sectors);
    return is_prefetch ? looked_up(serving, &access) : ready;
}

// The home knows whether the other half has a copy, and only then sends word to drop it.
SPECIALISED void drop_copy(const Serving *serving, Slice *home) {
    if (!home->twin || !drop_line(serving, home->twin)) return;
    port_take(home->fabric_out, serving->request->cycle, serving->model->fabric_sector);
    port_take(&home->twin->port, serving->request->cycle, serving->model->slice_array[0]);
    serving->scratch->counts[COUNT_L2_FABRIC_SECTORS]++;
    serving->scratch->counts[COUNT_L2_FABRIC_HITS]++;
}

// A store is acknowledged when the line's home has it. One that enters by the other half leaves a
// clean copy there, and one that enters at the home drops that copy.
SPECIALISED uint64_t serve_write(const Serving *serving, Slice *slice) {
    const Request *request = serving->request;
    const unsigned sectors = request->sectors, count = bit_count(sectors);
    const Ticks service = serving->model->slice_array[count];
    serving->scratch->counts[COUNT_L2_WRITE_REQUESTS]++;
    serving->scratch->counts[COUNT_L2_WRITE_SECTORS] += count;
    serving->scratch->counts[COUNT_L2_WRITE_HITS] += count;  // As ncu counts.
    SliceAccess access = access_at(serving, slice, sectors, request->cycle);
    begin(serving, &access, serving->entered, service);
    if (is_home(request)) {
        store_line(serving, &access);
        drop_copy(serving, slice);
        return looked_up(serving, &access);
    }
    access.request.stays_clean = true;
    access.request.eviction = eviction_of_copy(serving->eviction);
    store_line(serving, &access);

    serving->scratch->counts[COUNT_L2_FABRIC_HITS] += count;
    const uint64_t crossing = cross_fabric(serving, slice, false, sectors, access.start);
    SliceAccess at_home = access_at(serving, slice->twin, sectors, crossing);
    begin(serving, &at_home, crossing, service);
    store_line(serving, &at_home);
    return looked_up(serving, &at_home) + serving->model->fabric_latency;
}

// It goes through the line from its first sector to its last. A floating-point sum must be finished
// before the next one to its line can start.
SPECIALISED Ticks take_atomic_unit(const Model *model, Slice *home, const Request *request) {
    Ticks service =
        model->slice_atomic[highest_bit(request->sectors) - lowest_bit(request->sectors) + 1];
    if (request->policy.is_float && request->physical == home->last_atomic_line)
        service = max_u64(service, model->float_atomic);
    home->last_atomic_line = request->physical;
    home->atomic_busy += service;
    return service;
}

// The line is in the way that the access has just loaded.
SPECIALISED void store_atomic_result(const Serving *serving, SliceAccess *access) {
    const unsigned way = access->result.way;
    access->request.eviction = EVICT_UNCHANGED;
    access->request.writer = model_writer(serving->model, serving->request);
    l2_store(&access->visit, l2_way_bit(way), &access->request);
    if (serving->is_observed) slice_tell_update(access->slice, serving->request, way);
    send_write_backs(serving, access);
}

// A load and then a store, always at the line's home.
SPECIALISED uint64_t serve_atomic(const Serving *serving, Slice *slice) {
    const Model *model = serving->model;
    const Request *request = serving->request;
    const unsigned count = bit_count(request->sectors);
    Slice *home = is_home(request) ? slice : slice->twin;
    uint64_t arrival = request->cycle, crossing = 0;
    if (home != slice) {
        arrival =
            max_u64(port_take(&slice->port, arrival, model->slice_array[0]), serving->entered);
        slice->sectors += count;
        crossing = cross_fabric(serving, slice, false, request->sectors, arrival);
    }

    SliceAccess access = access_at(serving, home, request->sectors, arrival);
    begin(serving, &access, max_u64(arrival, serving->entered),
          take_atomic_unit(model, home, request));
    serving->scratch->counts[COUNT_L2_ATOMIC_WAIT_CYCLES] += access.start - request->cycle;
    const uint64_t ready = read_at_home(serving, &access);
    const unsigned hits = bit_count(access.result.hit | access.result.pending);
    serving->scratch->counts[COUNT_L2_ATOMIC_REQUESTS]++;
    serving->scratch->counts[COUNT_L2_ATOMIC_SECTORS] += count;
    serving->scratch->counts[COUNT_L2_ATOMIC_HITS] += hits;
    serving->scratch->counts[COUNT_L2_FABRIC_HITS] += home == slice ? 0 : hits;

    store_atomic_result(serving, &access);
    drop_copy(serving, home);
    return max_u64(ready, crossing) + model->gpu->l2.atomic_latency +
           (home == slice ? 0 : model->fabric_latency);
}

SPECIALISED uint64_t serve_discard(const Serving *serving, Slice *slice) {
    drop_line(serving, slice);
    if (slice->twin) drop_line(serving, slice->twin);
    return port_take(&slice->port, serving->request->cycle, serving->model->slice_array[0]) +
           serving->model->slice_latency;
}

// Every request first takes the slice's entry, for as long as its data needs [l2.write_sectors].
// `op` is the request's.
SPECIALISED uint64_t serve(Serving *serving, Slice *slice, AccessOp op) {
    const Model *model = serving->model;
    const Request *request = serving->request;
    serving->scratch->counts =
        tally_row(&serving->scratch->tallies[request->grid], request->site, request->allocation);
    const Ticks service =
        model->slice_entry[carries_data(op) ? bit_count(request->sectors) : 0] +
        (op == ACCESS_STORE && request_has_masks(request) ? model->slice_mask : 0);
    serving->entered = port_take(&slice->entry, request->cycle, service);
    switch (op) {
        case ACCESS_STORE: return serve_write(serving, slice);
        case ACCESS_ATOMIC:
        case ACCESS_REDUCTION: return serve_atomic(serving, slice);
        case ACCESS_DISCARD: return serve_discard(serving, slice);
        case ACCESS_LOAD:
        case ACCESS_PREFETCH: break;
    }
    return serve_read(serving, slice, op == ACCESS_PREFETCH);
}

// One reply can reach several SMs of a cluster, but an SM that asks twice needs two.
SPECIALISED uint64_t book_reply(const Serving *serving, Slice *slice, MergedRead *read) {
    const Request *request = serving->request;
    if (read->sm != request->sm) read->usable = read->replies;
    read->sm = request->sm;
    if (read->usable && read->seats) {
        read->usable--;
        read->seats--;
        return request->cycle;
    }
    read->replies += read->replies < UINT8_MAX;
    read->seats = (uint8_t)min_u32(read->seats + serving->model->merge_limit - 1, UINT8_MAX);
    return port_take(&slice->replies, request->cycle,
                     serving->model->slice_array[bit_count(request->sectors)]);
}

// A load shares the answer to an earlier one from its cluster of SMs, if that has its sectors, is
// still on its way and has room [crossbar.merge_limit]. For another SM, time in the slice's
// queue does not count.
SPECIALISED uint64_t serve_or_merge(Serving *serving, const Partition *partition, Slice *slice) {
    if (!partition->merged_reads) return serve(serving, slice, ACCESS_LOAD);
    const Request *request = serving->request;
    const uint32_t line = l2_tag_of(request->physical);
    MergedRead *read = merged_read_for(partition, request);
    const bool is_repeat = read->sm == request->sm;
    if (read->line != line || read->cluster != request->cluster ||
        request->cycle >= read->ready + (is_repeat ? serving->model->crossbar_latency : 0) ||
        request->sectors & ~read->sectors)
        *read = (MergedRead){.line = line, .cluster = request->cluster};
    if (read->readers == 0 || read->readers == serving->model->merge_limit ||
        (!is_repeat && request->cycle >= read->closes)) {
        const uint64_t backlog =
            max_u64(port_free_cycle(&slice->port), request->cycle) - request->cycle;
        read->ready = serve(serving, slice, ACCESS_LOAD);
        read->closes = read->ready - backlog;
        read->sectors = request->sectors;
        read->readers = 0;
    }
    read->readers++;
    const uint64_t replied = book_reply(serving, slice, read) + serving->model->slice_latency;
    return read->ready = max_u64(read->ready, replied);
}

// A reply crosses back, and further if its slice is far from the cluster [l2.latency_spread].
static inline uint64_t way_back(const Model *model, const Slice *slice, unsigned cluster) {
    const uint32_t hash = (slice->number * MAX_GROUPS + cluster + 1) * 0x9e3779b9U;
    return model->crossbar_latency + (hash * model->detour_cycles >> 32);
}

// A copy never waits: whatever is in flight to its set ends at once, as does its own fetch.
SPECIALISED void copy_into(const Serving *serving, Slice *slice, bool stays_clean) {
    const Request *request = serving->request;
    SliceAccess access = access_at(serving, slice, request->sectors, request->cycle);
    access.request.writer = writer_of(LAUNCH_OF_COPIES, 0);
    access.request.stays_clean = stays_clean;
    l2_end_fetches(access.visit.ways, 0, 0);
    look_before(serving, &access);
    const WayMask found = l2_find(access.visit.ways, request->physical);
    if (request->op == ACCESS_STORE) {
        access.result = l2_store(&access.visit, found, &access.request);
    } else {
        access.result = l2_load(&access.visit, found, &access.request);
        l2_end_fetch(access.visit.ways, access.result.way);
    }
    tell_access(serving, &access);
    for (unsigned i = 0; serving->is_observed && i < access.visit.write_back_count; i++)
        slice_tell_write_back(slice, request, &access.visit.write_backs[i], request->cycle);
}

SPECIALISED void serve_copy(const Serving *serving, Slice *home) {
    copy_into(serving, home, serving->writes_through);
    if (!is_home(serving->request))
        copy_into(serving, home->twin, true);
    else if (home->twin && serving->request->op == ACCESS_STORE)
        drop_line(serving, home->twin);
}
