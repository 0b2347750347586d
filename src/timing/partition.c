#include "timing/partition.h"

enum { MERGED_READ_BITS = 10, SORT_CYCLES = 4 };
// How many requests ahead the host is asked for a set, and then for a line's partial bytes.
enum { SET_DISTANCE = 10, BYTES_DISTANCE = 4, REQUESTS_WORTH_ALL_BANKS = 48 };

bool partition_init(Partition *partition, const Model *model, unsigned index, char *storage) {
    const Gpu *gpu = model->gpu;
    *partition = (Partition){.model = model};
    if (index == model->partition_count) return true;

    const unsigned per_side = model->controller_slices, count = per_side * gpu->fabric.partitions;
    partition->slices = calloc(count, sizeof *partition->slices);
    if (!partition->slices) return false;
    partition->slice_count = count;
    for (unsigned side = 0; side < gpu->fabric.partitions; side++)
        if (!controller_init(&partition->controllers[side], model,
                             side * model->partition_count + index))
            return false;
    for (unsigned i = 0; i < count; i++) {
        Slice *slice = &partition->slices[i];
        const uint32_t number = model_slice_number(model, index, i);
        slice->controller = &partition->controllers[i / per_side];
        slice->fabric_out = &partition->links[i / per_side];
        slice->twin = count > per_side ? &partition->slices[(i + per_side) % count] : NULL;
        if (!slice_init(slice, model, number, storage + number * l2_storage_bytes(gpu)))
            return false;
    }
    if (gpu->crossbar.merge_limit == 1) return true;
    partition->merged_reads = calloc(1 << MERGED_READ_BITS, sizeof *partition->merged_reads);
    return partition->merged_reads;
}

void partition_free(Partition *partition) {
    for (unsigned i = 0; i < partition->slice_count; i++) slice_free(&partition->slices[i]);
    for (unsigned side = 0; side < COUNT_OF(partition->controllers); side++)
        controller_free(&partition->controllers[side]);
    free(partition->slices);
    free(partition->merged_reads);
}

static uint64_t serve_from_host(Partition *partition, Worker *worker, const Request *request) {
    const Model *model = partition->model;
    const unsigned count = bit_count(request->sectors);
    const uint64_t start = port_take(&partition->links[carries_data(request->op)], request->cycle,
                                     count * model->host_sector);
    // A write is posted: only a system fence waits for the host to have it.
    const uint64_t done =
        start + (returns_data(request->op) ? model->host_latency : model->slice_latency);
    tally_row(&worker->tally, request->site, request->allocation)[COUNT_HOST_SECTORS] += count;
    if (model->observers) {
        const Event event = event_of(EVENT_HOST_LINK, request, request->cycle, start, done);
        model_tell(model, &event);
    }
    return done;
}

static MergedRead *merged_read_for(const Partition *partition, const Request *request) {
    if (!partition->merged_reads || request->op != ACCESS_LOAD) return NULL;
    const uint64_t hash = (request->physical + request->cluster) * 0x9e3779b97f4a7c15ULL;
    return &partition->merged_reads[hash >> (64 - MERGED_READ_BITS)];
}

// Serves a read with the answer to an earlier one, if that is still on its way and has room.
static uint64_t serve_or_merge(Partition *partition, Slice *slice, Worker *worker,
                               const Request *request) {
    const Model *model = partition->model;
    MergedRead *read = merged_read_for(partition, request);
    if (!read) return slice_serve(slice, worker, request);
    if (read->physical == request->physical && read->cluster == request->cluster &&
        request->cycle < read->ready && !(request->sectors & ~read->sectors) &&
        read->readers < model->gpu->crossbar.merge_limit) {
        read->readers++;
        return max_u64(read->ready, request->cycle + model->slice_latency);
    }
    *read = (MergedRead){request->physical, slice_serve(slice, worker, request), request->cluster,
                         request->sectors, 1};
    return read->ready;
}

// How much farther than the nearest slice this one is from the cluster.
static uint32_t detour(const Model *model, const Slice *slice, unsigned cluster) {
    const uint32_t hash = (slice->number * MAX_GROUPS + cluster + 1) * 0x9e3779b9U;
    return (uint32_t)((uint64_t)hash * (model->gpu->l2.latency_spread + 1) >> 32);
}

static void prefetch_sets(const Partition *partition, const Request *request) {
    const Slice *slice = &partition->slices[request->slice];
    slice_prefetch(slice, request);
    if (request->slice != request->home)
        slice_prefetch(slice->twin, request);
    else if (slice->twin && carries_data(request->op))
        l2_prefetch_tags(&slice->twin->cache, request->set);
    __builtin_prefetch(merged_read_for(partition, request));
}

static void prefetch_bytes_written(const Partition *partition, const Request *request) {
    if (!carries_data(request->op) || whole_sectors(request->bytes) == request->sectors) return;
    l2_prefetch_partial(&partition->slices[request->slice].cache, request->set, request->physical);
    if (request->slice != request->home)
        l2_prefetch_partial(&partition->slices[request->home].cache, request->set,
                            request->physical);
}

static void prefetch_state(Partition *partition, size_t requests) {
    prefetch_bytes(partition->slices, partition->slice_count * sizeof(Slice));
    if (requests < REQUESTS_WORTH_ALL_BANKS) return;
    for (unsigned i = 0; i < partition->slice_count; i++)
        slice_prefetch_fetches(&partition->slices[i]);
    for (unsigned side = 0; side < partition->model->gpu->fabric.partitions; side++)
        controller_prefetch(&partition->controllers[side]);
}

// Fills worker->arrivals. Requests that are within SORT_CYCLES of each other count as equals.
static bool sort_by_arrival(const Model *model, Worker *worker, Mailbox *const *mailboxes,
                            unsigned count) {
    size_t total = 0;
    for (unsigned i = 0; i < count; i++) {
        total += mailboxes[i]->count;
        prefetch_bytes(mailboxes[i]->items, mailboxes[i]->count * sizeof(Mail));
    }
    if (!vec_reserve(&worker->arrivals, total)) return false;
    worker->arrivals.count = total;

    uint32_t places[MAX_WINDOW_CYCLES / SORT_CYCLES + 1] = {0};
    for (unsigned i = 0; i < count; i++) {
        for (size_t j = 0; j < mailboxes[i]->count; j++) {
            __builtin_prefetch(mailboxes[i]->items[j].request, 1);
            places[mailboxes[i]->items[j].offset / SORT_CYCLES + 1]++;
        }
    }
    for (unsigned i = 1; total > 1 && i * SORT_CYCLES < model->window_cycles; i++)
        places[i] += places[i - 1];
    for (unsigned i = 0; i < count; i++) {
        for (size_t j = 0; j < mailboxes[i]->count; j++) {
            const Mail mail = mailboxes[i]->items[j];
            worker->arrivals.items[places[mail.offset / SORT_CYCLES]++] = mail.request;
        }
        mailboxes[i]->count = 0;
    }
    return true;
}

static void serve_from_slices(Partition *partition, Worker *worker) {
    const Model *model = partition->model;
    Request *const *requests = worker->arrivals.items;
    const size_t count = worker->arrivals.count;
    prefetch_state(partition, count);
    for (size_t i = 0; i < min_u64(count, SET_DISTANCE); i++) prefetch_sets(partition, requests[i]);
    for (size_t i = 0; i < count; i++) {
        if (i + SET_DISTANCE < count) prefetch_sets(partition, requests[i + SET_DISTANCE]);
        if (i + BYTES_DISTANCE < count)
            prefetch_bytes_written(partition, requests[i + BYTES_DISTANCE]);
        Request *request = requests[i];
        Slice *slice = &partition->slices[request->slice];
        request->answered = serve_or_merge(partition, slice, worker, request) +
                            model->gpu->crossbar.latency + detour(model, slice, request->cluster);
    }
}

void partition_run(Partition *partition, Worker *worker, Mailbox *const *mailboxes,
                   unsigned count) {
    if (!worker_check(worker, sort_by_arrival(partition->model, worker, mailboxes, count))) return;
    worker->work += worker->arrivals.count;
    if (partition->slice_count > 0) {
        serve_from_slices(partition, worker);
        return;
    }
    VEC_FOR_EACH (request, &worker->arrivals)
        (*request)->answered =
            serve_from_host(partition, worker, *request) + partition->model->gpu->crossbar.latency;
}

void partition_collect(Partition *partition, LaunchCounts *counts) {
    for (unsigned i = 0; i < partition->slice_count; i++) {
        Slice *slice = &partition->slices[i];
        slice_end_fetches(slice, NEVER);
        counts->slice_sectors.items[slice->number] = slice->sectors;
        slice->sectors = 0;
        slice->port.busy -= slice->atomic_busy;
        slice->port.busy = max_u64(slice->port.busy, slice->entry.busy);
        slice->entry.busy = 0;
        station_collect(&counts->stations[STATION_L2], &slice->port.busy);
        station_collect(&counts->stations[STATION_L2_ATOMICS], &slice->atomic_busy);
    }
    for (unsigned side = 0; side < COUNT_OF(partition->links); side++) {
        station_collect(
            &counts->stations[partition->slice_count ? STATION_FABRIC : STATION_HOST_LINK],
            &partition->links[side].busy);
        if (partition->controllers[side].model)
            controller_collect(&partition->controllers[side], counts);
    }
}
