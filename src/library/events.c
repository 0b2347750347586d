// The engine's events, without what is private to it.
#include "library/simulator.h"

static bool station_of(EventKind kind, WsStation *station) {
    static const EventKind kinds[] = {
        [WS_AT_ISSUE] = EVENT_ISSUE,
        [WS_AT_SHARED] = EVENT_SHARED,
        [WS_AT_L1] = EVENT_L1,
        [WS_AT_TLB] = EVENT_TLB,
        [WS_AT_SM_EXIT] = EVENT_EXIT,
        [WS_AT_CROSSBAR] = EVENT_CROSSBAR,
        [WS_AT_L2] = EVENT_L2,
        [WS_AT_FABRIC] = EVENT_FABRIC,
        [WS_AT_WRITE_BACK] = EVENT_WRITE_BACK,
        [WS_AT_DRAM_READ] = EVENT_DRAM_READ,
        [WS_AT_DRAM_WRITE] = EVENT_DRAM_WRITE,
        [WS_AT_RETURN] = EVENT_RETURN,
        [WS_AT_COMPLETE] = EVENT_COMPLETE,
    };
    for (*station = 0; *station < COUNT_OF(kinds); ++*station)
        if (kinds[*station] == kind) return true;
    return false;
}

static uint32_t tag_of(const Recorder *recorder, const Event *event) {
    const bool has_site =
        event->id && recorder->kernel && event->site < recorder->kernel->sites.count;
    return has_site ? recorder->kernel->sites.items[event->site].ptx_line : 0;
}

// The engine numbers blocks without gaps.
static WsWarp warp_of(const Recorder *recorder, const Event *event) {
    SpoolBlock block;
    Error ignored;  // The block was read once already, when it started.
    if (event->kind != EVENT_ISSUE ||
        !spool_block(&recorder->spool, event->block, &block, &ignored))
        return (WsWarp){0};
    return (WsWarp){(uint32_t)block.number, event->warp};
}

static void see(Observer *observer, const Event *event) {
    const WsSimulator *simulator = (WsSimulator *)observer;
    WsStation station;
    if (!simulator->callback || !station_of(event->kind, &station)) return;
    const WsEvent seen = {.station = station,
                          .id = event->id,
                          .tag = tag_of(&simulator->recorder, event),
                          .sm = event->sm,
                          .op = (WsOp)event->op,
                          .arrival = event->arrival,
                          .start = event->start,
                          .done = event->done,
                          .warp = warp_of(&simulator->recorder, event),
                          .wavefronts = event->wavefronts,
                          .address = event->address,
                          .physical = event->physical,
                          .sectors = event->sectors,
                          .hit_sectors = event->hit_sectors,
                          .pending_sectors = event->pending_sectors,
                          .fetched_sectors = event->fetched_sectors,
                          .slice = event->slice,
                          .set = event->set,
                          .way = event->way,
                          .hit = event->hit,
                          .evicted = event->evicted,
                          .controller = event->controller,
                          .channel = event->channel,
                          .bank = event->bank,
                          .row = event->row};
    simulator->callback(simulator->context, &seen);
}

void ws_observe(WsSimulator *simulator, WsObserver *observer, void *context) {
    if (observer && !simulator->is_observed) {
        simulator->observer.see = see;
        engine_add_observer(simulator->engine, &simulator->observer);
        simulator->is_observed = true;
    }
    simulator->callback = observer;
    simulator->context = context;
}
