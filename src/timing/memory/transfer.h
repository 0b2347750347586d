// How a read or a write books its way through a memory controller.
#pragma once

#include "timing/memory/controller.h"

// One column access or several, to one row.
typedef struct Transfer {
    uint64_t physical;
    unsigned sectors;
    uint32_t first_channel;  // Its slice's.
    bool is_write;
    uint64_t booked, arrival;  // See model_booking.
    // What became of it.
    DramPlace place;
    uint64_t start, end;
    bool row_hit, met_refresh;
} Transfer;

// Returns the first cycle, from `cycle` on, at which the whole channel is not refreshing.
OUT_OF_LINE uint64_t channel_after_refresh(const Model *model, Channel *channel, uint64_t cycle);
COLD void controller_tell(const Controller *controller, const Request *cause, Transfer transfer,
                          uint64_t done);

// Where each bank has a turn of its own to refresh, and the rest of its channel works on. Where
// they have it in groups, such as the stacks of HBM, adjacent addresses are in one.
SPECIALISED void await_bank_refresh(const Model *model, const Channel *channel,
                                    Transfer *transfer) {
    enum { GROUP_BYTES = 4096 };
    const uint64_t hash = (uint32_t)(transfer->physical / GROUP_BYTES * 0x9e3779b9U);
    const uint64_t turn =
        model->dram.refresh_groups
            ? (hash * model->dram.refresh_groups >> 32) * model->dram.refresh_stagger
            : channel->next_refresh + (uint32_t)(transfer->place.bank * 0x9e3779b9U);
    const uint64_t phase = (transfer->start + turn) % model->dram.refresh_period;
    transfer->met_refresh = phase < model->dram.refresh;
    if (transfer->met_refresh) transfer->start += model->dram.refresh - phase;
}

// Like port_take, for a port that rests while its whole channel refreshes.
SPECIALISED uint64_t take_between_refreshes(const Model *model, Channel *channel, Port *port,
                                            Ticks service, Transfer *transfer) {
    const uint64_t wanted =
        max_u64(port->free, transfer->booked * TICKS_PER_CYCLE) / TICKS_PER_CYCLE;
    if (LIKELY(channel->next_refresh - 1 - wanted < model->dram.clear_cycles))
        return port_take(port, transfer->booked, service);
    const uint64_t clear = channel_after_refresh(model, channel, wanted);
    transfer->met_refresh |= clear != wanted;
    return port_take(port, clear, service);
}

// A bank opens a row at most every dram.row_ns, and a channel every dram.activate_ns. A transfer
// that came before the latest opening still finds the row before it. Returns when the row is open.
SPECIALISED uint64_t open_row(const Model *model, Channel *channel, Bank *bank,
                              Transfer *transfer) {
    const uint32_t name = dram_row_name(transfer->place.row_address);
    transfer->row_hit = true;
    if (name == bank->rows.latest) return bank->opens;
    if (name == bank->rows.previous && transfer->booked < bank->opens)
        return bank->opens - model->dram.row_cycles;

    transfer->row_hit = false;
    const uint64_t allowed = take_between_refreshes(model, channel, &channel->activations,
                                                    model->dram.activate, transfer);
    dram_open_row(&bank->rows, name);
    bank->openings++;
    return bank->opens = max_u64(allowed, bank->opens + model->dram.row_cycles);
}

// Turning the bus round is slow, so writes take it in batches, and reads wait for a whole one.
SPECIALISED Ticks bus_service(const Model *model, Channel *channel, Ticks transfer, bool is_write) {
    if (!is_write) {
        channel->has_read = true;
        return transfer;
    }
    channel->held_writes += transfer;
    if (channel->held_writes < model->dram.write_batch) return 0;
    const Ticks batch = channel->held_writes + (channel->has_read ? model->dram.turnaround : 0);
    channel->held_writes = 0;
    channel->has_read = false;
    return batch;
}

// A transfer starts when its row is open, the bus is free and no refresh is in its way.
SPECIALISED void transfer_schedule(const Model *model, Controller *controller, uint64_t *counts,
                                   Transfer *transfer) {
    const DramPlace place = transfer->place =
        address_dram_behind(&model->map.dram, transfer->physical, transfer->first_channel);
    Channel *channel = &controller->channels[place.channel];
    Bank *bank = &controller->banks[place.channel * model->map.dram.banks + place.bank];
    const uint64_t count = bit_count(transfer->sectors);
    controller->sectors += count;
    counts[transfer->is_write ? COUNT_DRAM_WRITE_SECTORS : COUNT_DRAM_READ_SECTORS] += count;
    counts[COUNT_DRAM_ACCESSES]++;

    const uint64_t opens = open_row(model, channel, bank, transfer);
    if (transfer->row_hit) counts[COUNT_DRAM_ROW_HITS]++;
    const uint64_t on_bus = take_between_refreshes(
        model, channel, &channel->bus,
        bus_service(model, channel, count * model->dram.sector, transfer->is_write), transfer);
    transfer->start = max_u64(max_u64(on_bus, opens), transfer->arrival);
    if (model->dram.refresh_by_bank) await_bank_refresh(model, channel, transfer);
    transfer->end = transfer->start + model->dram.burst_cycles[count];
}
