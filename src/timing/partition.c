#include "timing/partition.h"

#include <string.h>

enum { SORT_CYCLES = 4, FEW_REQUESTS = 6 };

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

// Requests that are within SORT_CYCLES of each other count as equals, and stay in order.
static unsigned turn_of(const Mail *mail) { return mail->offset / SORT_CYCLES; }

static void sort_few(Request **sorted, Mailbox *const *mailboxes, unsigned count) {
    unsigned turns[FEW_REQUESTS], total = 0;
    for (unsigned i = 0; i < count; i++) {
        VEC_FOR_EACH (mail, mailboxes[i]) {
            __builtin_prefetch(mail->request, 1);
            unsigned place = total++;
            for (; place > 0 && turns[place - 1] > turn_of(mail); place--) {
                turns[place] = turns[place - 1];
                sorted[place] = sorted[place - 1];
            }
            turns[place] = turn_of(mail);
            sorted[place] = mail->request;
        }
    }
}

static void sort_many(Request **sorted, Mailbox *const *mailboxes, unsigned count, unsigned turns) {
    uint32_t places[MAX_WINDOW_CYCLES / SORT_CYCLES];
    memset(places, 0, turns * sizeof *places);
    for (unsigned i = 0; i < count; i++) {
        const Mail *mail = mailboxes[i]->items, *end = mail + mailboxes[i]->count;
        for (; mail < end; mail++) {
            __builtin_prefetch(mail->request, 1);
            places[turn_of(mail)]++;
        }
    }
    uint32_t earlier = 0;
#pragma GCC unroll 4
    for (unsigned turn = 0; turn < turns; turn++) {
        earlier += places[turn];
        places[turn] = earlier - places[turn];
    }
    for (unsigned i = 0; i < count; i++) {
        const Mail *mail = mailboxes[i]->items, *end = mail + mailboxes[i]->count;
        for (; mail < end; mail++) sorted[places[turn_of(mail)]++] = mail->request;
    }
}

// Moves the mail to worker->arrivals.
static bool sort_by_arrival(const Model *model, Worker *worker, Mailbox *const *mailboxes,
                            unsigned count) {
    size_t total = 0;
    for (unsigned i = 0; i < count; i++) {
        total += mailboxes[i]->count;
        prefetch_bytes(mailboxes[i]->items, mailboxes[i]->count * sizeof(Mail));
    }
    if (!vec_reserve(&worker->arrivals, total)) return false;
    worker->arrivals.count = total;
    if (total <= FEW_REQUESTS)
        sort_few(worker->arrivals.items, mailboxes, count);
    else
        sort_many(worker->arrivals.items, mailboxes, count,
                  (unsigned)divide_up(model->window_cycles, SORT_CYCLES));
    for (unsigned i = 0; i < count; i++) mailboxes[i]->count = 0;
    return true;
}

void partition_run(Partition *partition, Worker *worker, Mailbox *const *mailboxes,
                   unsigned count) {
    if (!worker_check(worker, sort_by_arrival(partition->model, worker, mailboxes, count))) return;
    worker->work += worker->arrivals.count;
    if (partition->slice_count > 0) {
        partition_code(partition)->serve(partition, worker);
        return;
    }
    VEC_FOR_EACH (request, &worker->arrivals)
        (*request)->answered =
            serve_from_host(partition, worker, *request) + partition->model->gpu->crossbar.latency;
}

void partition_collect(Partition *partition, LaunchCounts *counts) {
    for (unsigned i = 0; i < partition->slice_count; i++) {
        Slice *slice = &partition->slices[i];
        slice->oldest_fetch = slice->next_fetch;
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
