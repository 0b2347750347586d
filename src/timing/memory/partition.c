#include "timing/memory/partition.h"

#include <string.h>

#include "timing/memory/mail_sort.h"
#include "timing/sm/sm.h"

static void choose_code(Partition *partition) {
    const SliceBackEnd back_ends[] = {SIMD_VARIANTS(slice_back_end)};
    const SliceBackEnd back_end = back_ends[simd_choose()];
    const Gpu *gpu = partition->model->gpu;
    partition->observed = back_end.general;
    partition->unobserved = gpu->l2.ways <= L2_GROUP_WAYS
                                ? &back_end.by_policy[l2_policy_index(gpu)]
                                : back_end.general;
}

bool partition_init(Partition *partition, const Model *model, unsigned index, char *storage) {
    const Gpu *gpu = model->gpu;
    *partition = (Partition){.model = model};
    if (index == model->partition_count) return true;

    const unsigned per_side = model->controller_slices, count = per_side * gpu->fabric.partitions;
    partition->slices = aligned_alloc(alignof(Slice), count * sizeof(Slice));
    if (!partition->slices) return false;
    memset(partition->slices, 0, count * sizeof(Slice));
    choose_code(partition);
    partition->slice_count = count;
    for (unsigned side = 0; side < gpu->fabric.partitions; side++)
        if (!controller_init(&partition->controllers[side], model,
                             side * model->partition_count + index))
            return false;
    for (unsigned i = 0; i < count; i++) {
        Slice *slice = &partition->slices[i];
        const uint32_t number = model_slice_number(model, index, i);
        slice->controller = &partition->controllers[i / per_side];
        slice->first_channel = address_first_channel(&model->map.dram, i);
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

// It passes through L2, which keeps nothing of it, so ncu counts it there too.
static void count_host_request(uint64_t *counts, const Request *request) {
    const unsigned sectors = bit_count(request->sectors);
    counts[COUNT_HOST_SECTORS] += sectors;
    if (request->op == ACCESS_STORE) {
        counts[COUNT_L2_WRITE_REQUESTS]++;
        counts[COUNT_L2_WRITE_SECTORS] += sectors;
    } else if (carries_data(request->op)) {
        counts[COUNT_L2_ATOMIC_REQUESTS]++;
        counts[COUNT_L2_ATOMIC_SECTORS] += sectors;
    } else if (request->op != ACCESS_DISCARD) {
        counts[COUNT_L2_READ_REQUESTS]++;
        counts[COUNT_L2_READ_SECTORS] += sectors;
    }
}

static uint64_t serve_from_host(Partition *partition, Worker *worker, const Request *request) {
    const Model *model = partition->model;
    const unsigned count = bit_count(request->sectors);
    uint64_t start = port_take(&partition->links[carries_data(request->op)], request->cycle,
                               count * model->host_sector);
    // A read's own request shares the way out with writes [host.request_bytes].
    if (!carries_data(request->op) && model->host_request)
        start =
            max_u64(start, port_take(&partition->links[1], request->cycle, model->host_request));
    // A write is posted: only a system fence waits for the host to have it.
    const uint64_t done =
        start + (returns_data(request->op) ? model->host_latency : model->slice_latency);
    count_host_request(
        tally_row(&worker->tallies[request->grid], request->site, request->allocation), request);
    if (model->observers) {
        const Event event = event_of(EVENT_HOST_LINK, request, request->cycle, start, done);
        model_tell(model, &event);
    }
    return done;
}

// Adds the partition's mail to the worker's arrivals.
static bool take_mail(Partition *partition, unsigned index, Group *groups, uint64_t senders,
                      Worker *worker) {
    Mailbox *mailboxes[MAX_GROUPS];
    unsigned count = 0;
    size_t total = 0;
    FOR_EACH_BIT (sender, senders) {
        mailboxes[count] = &groups[sender].outbox[index];
        total += mailboxes[count++]->count;
    }
    if (!vec_reserve(&worker->arrivals, worker->arrivals.count + total + ARRIVALS_AHEAD))
        return false;
    prefetch_bytes(partition->slices, partition->slice_count * sizeof(Slice));
    mail_sort(worker->arrivals.items + worker->arrivals.count, mailboxes, count, total,
              partition->model->window_cycles);
    if (UNLIKELY(partition->trail))
        trail_add(partition->trail, partition->model,
                  worker->arrivals.items + worker->arrivals.count, total);
    worker->arrivals.count += total;
    worker->work += total;
    partition->arrival_count = (uint32_t)total;
    return true;
}

static void prefetch_mail(const Partition *partitions, unsigned index, const Group *groups,
                          uint64_t senders) {
    prefetch_bytes(&partitions[index], sizeof *partitions);
    FOR_EACH_BIT (sender, senders) {
        const Mailbox *mailbox = &groups[sender].outbox[index];
        prefetch_bytes(mailbox->items, mailbox->count * sizeof(Mail));
    }
}

static bool gather_arrivals(Partition *partitions, uint64_t which, Group *groups,
                            const uint64_t *senders, Worker *worker) {
    worker->arrivals.count = 0;
    prefetch_mail(partitions, lowest_bit(which), groups, senders[lowest_bit(which)]);
    FOR_EACH_BIT (index, which) {
        const uint64_t later = which & ~low_mask((unsigned)index + 1);
        if (later) prefetch_mail(partitions, lowest_bit(later), groups, senders[lowest_bit(later)]);
        if (!take_mail(&partitions[index], (unsigned)index, groups, senders[index], worker))
            return worker_check(worker, false);
    }
    Request **end = worker->arrivals.items + worker->arrivals.count;
    for (unsigned i = 0; i < ARRIVALS_AHEAD; i++) end[i] = end[-1];
    return true;
}

// All the slices' requests go in one list, so that the host's prefetches run on from one partition
// into the next.
void partitions_run(Partition *partitions, uint64_t which, Group *groups, const uint64_t *senders,
                    Worker *worker) {
    const Model *model = partitions->model;
    const uint64_t host = which & 1ULL << model->partition_count, device = which ^ host;
    if (device && gather_arrivals(partitions, device, groups, senders, worker))
        partition_code(partitions)->serve(partitions, device, worker);
    if (!host || !gather_arrivals(partitions, host, groups, senders, worker)) return;
    VEC_FOR_EACH (request, &worker->arrivals)
        (*request)->answered =
            serve_from_host(&partitions[model->partition_count], worker, *request) +
            model->crossbar_latency;
}

void partition_end_fetches(Partition *partition) {
    for (unsigned i = 0; i < partition->slice_count; i++)
        partition->slices[i].oldest_fetch = partition->slices[i].next_fetch;
}

void partition_collect(Partition *partition, LaunchCounts *counts) {
    for (unsigned i = 0; i < partition->slice_count; i++) {
        Slice *slice = &partition->slices[i];
        counts->slice_sectors.items[slice->number] = slice->sectors;
        slice->sectors = 0;
        slice->port.busy -= slice->atomic_busy;
        slice->port.busy =
            max_u64(slice->port.busy, max_u64(slice->entry.busy, slice->replies.busy));
        slice->entry.busy = slice->replies.busy = 0;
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
