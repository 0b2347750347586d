// Applies the stores and atomics of a window to memory, in order of cycle and then of SM.
#include "exec/copy/copy.h"
#include "exec/memory/atomics.h"
#include "exec/warp/cluster.h"
#include "exec/warp/mbarrier.h"
#include "exec/warp/services.h"

enum { BUCKET_CYCLES = 512 };

static void apply(const LogEntry *entry) {
    const Places places = log_places(entry);
    switch ((EntryKind)entry->kind) {
        case ENTRY_STORE:
            places_move(&places, entry->lanes, log_data(entry), entry->width, true);
            break;
        case ENTRY_ATOMIC:
            atomic_apply(entry->warp, entry->op, entry->op->global_atomic, &places, entry->lanes,
                         log_data(entry));
            if (entry->op->destination_count) entry->warp->awaited = 0;
            break;
        case ENTRY_REDUCTION: copy_apply(entry, log_data(entry)); break;
        case ENTRY_REMOTE_LOAD: cluster_deliver(entry); break;
        case ENTRY_MBARRIER: mbarrier_apply(entry); break;
        case ENTRY_CLUSTER_ARRIVAL:
        case ENTRY_CLUSTER_EXIT: cluster_apply(entry->warp, (EntryKind)entry->kind); break;
        case ENTRY_SERVICE: service_perform(entry->warp, entry->op, entry->lanes); break;
    }
}

static bool save_what_it_writes(const LogEntry *entry, Undo *undo) {
    const Places places = log_places(entry);
    return entry->kind > ENTRY_REDUCTION ||
           undo_save_places(undo, &places, entry->lanes, entry->width);
}

bool log_apply(const Log *log, Undo *undo) {
    for (uint32_t offset = 0; offset < log->used;) {
        const LogEntry *entry = (const LogEntry *)(log->entries + offset);
        if (undo && !save_what_it_writes(entry, undo)) return false;
        apply(entry);
        offset += entry->bytes;
    }
    return true;
}

// The launch goes on all the same if that fails.
static void save_for_undo(Launch *launch, const Log *log) {
    for (uint32_t offset = 0; launch->undo && offset < log->used;) {
        const LogEntry *entry = (const LogEntry *)(log->entries + offset);
        if (!save_what_it_writes(entry, launch->undo)) launch_drop_undo(launch);
        offset += entry->bytes;
    }
}

static LogEntry *next_entry(const Log *log) {
    return log->committed < log->used ? (LogEntry *)(log->entries + log->committed) : NULL;
}

// Sorts by cycle into buckets, which keep the order of the SMs.
static void commit_from(Log *const *logs, unsigned count, uint64_t start) {
    LogEntry *first[BUCKET_CYCLES], *last[BUCKET_CYCLES];
    uint64_t filled[BUCKET_CYCLES / 64] = {0};
    for (unsigned i = 0; i < count; i++) {
        Log *log = logs[i];
        const Log *later = logs[min_u32(i + 2, count - 1)];
        prefetch_bytes(later->entries, later->used);
        for (LogEntry *entry; (entry = next_entry(log)) && entry->cycle - start < BUCKET_CYCLES;) {
            const uint64_t bucket = entry->cycle - start, bit = 1ULL << bucket % 64;
            *(filled[bucket / 64] & bit ? &last[bucket]->later : &first[bucket]) = entry;
            last[bucket] = entry;
            filled[bucket / 64] |= bit;
            log->committed += entry->bytes;
        }
    }
    for (size_t word = 0; word < COUNT_OF(filled); word++) {
        FOR_EACH_BIT (bit, filled[word]) {
            for (const LogEntry *entry = first[word * 64 + bit]; entry; entry = entry->later)
                apply(entry);
        }
    }
}

// The cycle of the earliest entry that is left, or UINT64_MAX. Drops the logs that have none.
static uint64_t keep_unfinished(Log **logs, unsigned *count) {
    uint64_t earliest = UINT64_MAX;
    unsigned kept = 0;
    for (unsigned i = 0; i < *count; i++) {
        if (!next_entry(logs[i])) {
            log_clear(logs[i]);
            continue;
        }
        earliest = min_u64(earliest, next_entry(logs[i])->cycle);
        logs[kept++] = logs[i];
    }
    *count = kept;
    return earliest;
}

// Loads wait until now if they can, as the last few of an SM would find their data still on its
// way.
void launch_commit(Launch *launch, const uint16_t *sms, unsigned sm_count) {
    Log **logs = launch->residence->logs;
    unsigned count = 0;
    for (unsigned i = 0; i < sm_count; i++) {
        ExecSm *sm = &launch->residence->sms[sms[i]];
        sm_finish_loads(sm);
        if (UNLIKELY(launch->undo)) save_for_undo(launch, &sm->log);
        logs[count] = &sm->log;
        count += sm->log.used > 0;
        prefetch_line(sm->log.entries);
    }
    for (uint64_t start; (start = keep_unfinished(logs, &count)) != UINT64_MAX;)
        commit_from(logs, count, start);
}
