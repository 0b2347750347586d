#include "timing/controller.h"

// One column access or several, to one row.
typedef struct Transfer {
    uint64_t physical;
    unsigned sectors, slice;
    bool is_write;
    uint64_t booked, arrival;  // See request_booking.
    // What became of it.
    DramPlace place;
    uint64_t start, end;
    bool row_hit, met_refresh;
} Transfer;

bool controller_init(Controller *controller, const Model *model, uint32_t number) {
    const Gpu *gpu = model->gpu;
    *controller = (Controller){.model = model, .number = number};
    controller->channels = calloc(gpu->dram.channels, sizeof *controller->channels);
    controller->banks =
        calloc((size_t)gpu->dram.channels * gpu->dram.banks, sizeof *controller->banks);
    if (!controller->channels || !controller->banks) return false;
    for (unsigned i = 0; i < gpu->dram.channels; i++)
        controller->channels[i].next_refresh =
            (uint32_t)mix_bits(number * gpu->dram.channels + i + 1) % model->dram.refresh_period;
    return true;
}

void controller_free(Controller *controller) {
    free(controller->channels);
    free(controller->banks);
}

// Channels take their turns to refresh at unrelated times. Returns the first cycle that is clear.
static uint64_t after_refresh(const Model *model, Channel *channel, uint64_t cycle) {
    const uint64_t period = model->dram.refresh_period;
    if (UNLIKELY(channel->next_refresh - 1 - cycle >= period))
        channel->next_refresh =
            cycle + period - (cycle + period - channel->next_refresh % period) % period;
    return max_u64(cycle + period, channel->next_refresh + model->dram.refresh) - period;
}

// The same where each bank has a turn of its own, and the rest of its channel works on.
static void await_bank_refresh(const Model *model, const Channel *channel, Transfer *transfer) {
    const uint32_t turn = transfer->place.bank * 0x9e3779b9U;
    const uint64_t phase =
        (transfer->start + channel->next_refresh + turn) % model->dram.refresh_period;
    transfer->met_refresh = phase < model->dram.refresh;
    if (transfer->met_refresh) transfer->start += model->dram.refresh - phase;
}

// Like port_take, for a port that rests while its whole channel refreshes.
static uint64_t take_between_refreshes(const Model *model, Channel *channel, Port *port,
                                       Ticks service, Transfer *transfer) {
    if (model->gpu->dram.refresh_by_bank) return port_take(port, transfer->booked, service);
    const uint64_t wanted = max_u64(transfer->booked, port_free_cycle(port));
    const uint64_t clear = after_refresh(model, channel, wanted);
    transfer->met_refresh |= clear != wanted;
    return port_take(port, clear, service);
}

// Returns when the row is open.
static uint64_t open_row(const Model *model, Channel *channel, Bank *bank, Transfer *transfer) {
    const uint32_t name = dram_row_name(transfer->place.row_address);
    const uint64_t row_cycles = model->dram.row / TICKS_PER_CYCLE;
    transfer->row_hit = true;
    if (name == bank->rows.latest) return bank->opens;
    if (name == bank->rows.previous && transfer->booked < bank->opens)
        return bank->opens - row_cycles;

    transfer->row_hit = false;
    const uint64_t allowed = take_between_refreshes(model, channel, &channel->activations,
                                                    model->dram.activate, transfer);
    dram_open_row(&bank->rows, name);
    bank->openings++;
    return bank->opens = max_u64(allowed, bank->opens + row_cycles);
}

// Turning the bus round is slow, so writes take it in batches, and reads wait for a whole one.
static Ticks bus_service(const Model *model, Channel *channel, Ticks transfer, bool is_write) {
    channel->has_read |= !is_write;
    if (!is_write) return transfer;
    channel->held_writes += transfer;
    if (channel->held_writes < model->dram.write_batch) return 0;
    const Ticks batch = channel->held_writes + (channel->has_read ? model->dram.turnaround : 0);
    channel->held_writes = 0;
    channel->has_read = false;
    return batch;
}

static void schedule(Controller *controller, uint64_t *counts, Transfer *transfer) {
    const Model *model = controller->model;
    const DramPlace place = transfer->place =
        address_dram_behind(&model->map, transfer->physical, transfer->slice);
    Channel *channel = &controller->channels[place.channel];
    Bank *bank = &controller->banks[place.channel * model->gpu->dram.banks + place.bank];

    const uint64_t opens = open_row(model, channel, bank, transfer);
    const unsigned count = bit_count(transfer->sectors);
    const uint64_t on_bus = take_between_refreshes(
        model, channel, &channel->bus,
        bus_service(model, channel, count * model->dram.sector, transfer->is_write), transfer);
    transfer->start = max_u64(max_u64(on_bus, opens), transfer->arrival);
    if (model->gpu->dram.refresh_by_bank) await_bank_refresh(model, channel, transfer);
    transfer->end = transfer->start + (count - 1) * model->dram.sector / TICKS_PER_CYCLE;

    controller->sectors += count;
    counts[transfer->is_write ? COUNT_DRAM_WRITE_SECTORS : COUNT_DRAM_READ_SECTORS] += count;
    counts[COUNT_DRAM_ACCESSES]++;
    counts[COUNT_DRAM_ROW_HITS] += transfer->row_hit;
}

COLD static void tell_transfer(const Controller *controller, const Request *cause,
                               const Transfer *transfer, uint64_t done) {
    Event event = event_of(transfer->is_write ? EVENT_DRAM_WRITE : EVENT_DRAM_READ, cause,
                           transfer->arrival, transfer->start, done);
    event.physical = transfer->physical;
    event.sectors = (uint8_t)transfer->sectors;
    event.hit = transfer->row_hit;
    event.met_refresh = transfer->met_refresh;
    event.controller = controller->number;
    event.channel = transfer->place.channel;
    event.bank = transfer->place.bank;
    event.row = address_dram_row(&controller->model->map, transfer->place);
    model_tell(controller->model, &event);
}

uint64_t controller_read(Controller *controller, const Request *cause, uint64_t *counts,
                         uint64_t physical, unsigned sectors, uint64_t cycle) {
    Transfer transfer = {.physical = physical,
                         .sectors = sectors,
                         .slice = cause->home,
                         .booked = request_booking(cause, controller->model->slice_latency, cycle),
                         .arrival = cycle};
    schedule(controller, counts, &transfer);
    const uint64_t done = transfer.end + controller->model->dram_latency;
    if (UNLIKELY(controller->model->observers)) tell_transfer(controller, cause, &transfer, done);
    return done;
}

uint64_t controller_write(Controller *controller, const Request *cause, uint64_t *counts,
                          const WriteBack *write_back, uint64_t cycle) {
    const Model *model = controller->model;
    if (write_back->merged)
        controller_read(controller, cause, counts, write_back->physical, write_back->merged, cycle);
    Transfer transfer = {.physical = write_back->physical,
                         .sectors = write_back->sectors,
                         .slice = cause->home,
                         .is_write = true,
                         .booked = request_booking(cause, model->slice_latency, cycle),
                         .arrival = cycle};
    schedule(controller, counts, &transfer);
    const uint64_t drained = port_take(&controller->writes, transfer.booked,
                                       bit_count(write_back->sectors) * model->dram.write_sector);
    transfer.start = max_u64(transfer.start, drained);
    if (UNLIKELY(model->observers))
        tell_transfer(controller, cause, &transfer,
                      max_u64(transfer.end, port_free_cycle(&controller->writes)));
    return max_u64(transfer.start, cycle + model->dram.backlog) - model->dram.backlog;
}

void controller_prefetch(Controller *controller) {
    const Gpu *gpu = controller->model->gpu;
    if (controller->sectors == controller->sectors_at_prefetch) return;
    controller->sectors_at_prefetch = controller->sectors;
    prefetch_bytes(controller->banks, sizeof(Bank) * gpu->dram.channels * gpu->dram.banks);
}

void controller_collect(Controller *controller, LaunchCounts *counts) {
    const Gpu *gpu = controller->model->gpu;
    counts->controller_sectors.items[controller->number] = controller->sectors;
    if (controller->sectors == 0) return;
    controller->sectors = 0;
    station_collect(&counts->stations[STATION_WRITE_BACKLOG], &controller->writes.busy);
    for (unsigned i = 0; i < gpu->dram.channels; i++) {
        Channel *channel = &controller->channels[i];
        channel->bus.busy = max_u64(channel->bus.busy, channel->activations.busy);
        channel->activations.busy = 0;
        station_collect(&counts->stations[STATION_DRAM], &channel->bus.busy);
    }
    for (unsigned i = 0; i < gpu->dram.channels * gpu->dram.banks; i++) {
        Ticks busy = controller->banks[i].openings * controller->model->dram.row;
        controller->banks[i].openings = 0;
        station_collect(&counts->stations[STATION_DRAM_BANKS], &busy);
    }
}
