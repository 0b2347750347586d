#include "timing/partition.h"

enum { MERGED_READ_BITS = 10, PREFETCH_DISTANCE = 4 };

bool partition_init(Partition *partition, const Model *model, unsigned index, char *storage) {
    const Gpu *gpu = model->gpu;
    *partition = (Partition){.model = model, .due = NEVER};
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
    for (unsigned group = 0; group < MAX_GROUPS; group++) vec_free(&partition->outbox[group]);
    free(partition->slices);
    free(partition->merged_reads);
}

static void reply(Partition *partition, Worker *worker, const Request *request, uint64_t leaves,
                  uint32_t detour) {
    const Model *model = partition->model;
    const bool has_data = returns_data(request->op);
    const Reply message = {.cycle = leaves + model->gpu->crossbar.latency + detour,
                           .sm = request->sm,
                           .ticket = request->ticket,
                           .sectors = has_data ? request->sectors : 0};
    const unsigned group = request->sm / GROUP_SMS;
    worker_check(worker, vec_push(&partition->outbox[group], message));
    partition->receivers |= 1ULL << group;
    partition->earliest_reply = min_u64(partition->earliest_reply, message.cycle);
    if (UNLIKELY(model->observers) && !has_data) {
        const Event event = event_of(EVENT_RETURN, request, leaves, leaves, message.cycle);
        model_tell(model, &event);
    }
}

static void serve_from_host(Partition *partition, Worker *worker, const Request *request) {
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
    reply(partition, worker, request, done, 0);
}

// Serves a read with the answer to an earlier one, if that is still on its way and has room.
static uint64_t serve_or_merge(Partition *partition, Slice *slice, Worker *worker,
                               const Request *request) {
    const Model *model = partition->model;

    const uint64_t hash = (request->physical + request->cluster) * 0x9e3779b97f4a7c15ULL;
    MergedRead *read = &partition->merged_reads[hash >> (64 - MERGED_READ_BITS)];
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

static void serve_front(Partition *partition, Slice *slice, Worker *worker) {
    RequestQueue *queue = &slice->queue;
    const Request *request = request_queue_front(queue);
    const bool may_merge = partition->merged_reads && request->op == ACCESS_LOAD;
    const uint64_t leaves = may_merge ? serve_or_merge(partition, slice, worker, request)
                                      : slice_serve(slice, worker, request);
    reply(partition, worker, request, leaves, detour(partition->model, slice, request->cluster));
    queue->head++;
}

static void prefetch_for(const Slice *slice, const Request *request) {
    slice_prefetch(slice, request);
    if (slice->twin && (request->slice != request->home || carries_data(request->op)))
        slice_prefetch(slice->twin, request);
    if (carries_data(request->op))
        __builtin_prefetch(&slice->cache.writers[request->set * slice->cache.ways]);
}

static void queue_arrivals(Partition *partition, Worker *worker) {
    const uint64_t first_cycle =
        partition->model->window_start + partition->model->gpu->crossbar.latency;
    if (!worker_check(worker, vec_reserve(&worker->wheel.next, worker->arrivals.count))) return;
    for (uint32_t i = 0; i < worker->arrivals.count; i++)
        wheel_push(&worker->wheel, (unsigned)(worker->arrivals.items[i]->cycle - first_cycle), i);

    unsigned offset = 0;
    for (uint32_t id = 0; wheel_pop(&worker->wheel, &offset, &id);) {
        const Request *request = worker->arrivals.items[id];
        if (partition->slice_count == 0) {
            serve_from_host(partition, worker, request);
            continue;
        }
        Slice *slice = &partition->slices[request->slice];
        if (slice->queue.tail - slice->queue.head < PREFETCH_DISTANCE) prefetch_for(slice, request);
        Request *queued = request_queue_push(&slice->queue);
        if (worker_check(worker, queued)) *queued = *request;
    }
}

// The slices share a controller, so they take turns in the order of time.
static Slice *next_slice(const Partition *partition, uint64_t *start) {
    Slice *next = NULL;
    *start = NEVER;
    for (Slice *slice = partition->slices; slice < partition->slices + partition->slice_count;
         slice++) {
        const Request *front = request_queue_front(&slice->queue);
        const uint64_t cycle = front ? max_u64(front->cycle, port_free_cycle(&slice->port)) : NEVER;
        next = cycle < *start ? slice : next;
        *start = min_u64(*start, cycle);
    }
    return next;
}

void partition_run(Partition *partition, Worker *worker) {
    const uint32_t crossing = partition->model->gpu->crossbar.latency;
    partition->earliest_reply = NEVER;
    partition->receivers = 0;
    queue_arrivals(partition, worker);
    if (partition->slice_count == 0) return;

    uint64_t start = NEVER;
    for (Slice *slice; (slice = next_slice(partition, &start)) &&
                       start < partition->model->window_end + crossing;) {
        const RequestQueue *queue = &slice->queue;
        if (queue->head + PREFETCH_DISTANCE < queue->tail)
            prefetch_for(slice, request_queue_at(queue, queue->head + PREFETCH_DISTANCE));
        serve_front(partition, slice, worker);
        worker->work++;
    }
    partition->due = start == NEVER ? NEVER : start - crossing;
    for (unsigned i = 0; i < partition->slice_count; i++)
        request_queue_rewind(&partition->slices[i].queue);
}

void partition_collect(Partition *partition, LaunchCounts *counts) {
    for (unsigned i = 0; i < partition->slice_count; i++) {
        Slice *slice = &partition->slices[i];
        slice_end_fetches(slice, NEVER);
        slice->queue.head = slice->queue.tail;
        counts->slice_sectors.items[slice->number] = slice->sectors;
        slice->sectors = 0;
        slice->port.busy -= slice->atomic_busy;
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
    for (unsigned group = 0; group < MAX_GROUPS; group++) partition->outbox[group].count = 0;
    partition->senders = 0;
    partition->due = NEVER;
}
