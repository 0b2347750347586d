#include "timing/calendar.h"

bool calendar_take(Calendar *calendar, uint64_t end, Replies *due) {
    FOR_EACH_BIT (index, calendar->occupied) {
        if (calendar->earliest[index] >= end) continue;
        Replies *bucket = &calendar->buckets[index];
        if (!vec_reserve(due, due->count + bucket->count)) return false;
        size_t kept = 0, taken = due->count;
        uint64_t earliest = NEVER;
        for (size_t i = 0; i < bucket->count; i++) {
            const Reply reply = bucket->items[i];
            const bool is_due = reply.cycle < end;
            due->items[taken] = bucket->items[kept] = reply;  // Cheaper than a branch that guesses.
            taken += is_due;
            kept += !is_due;
            earliest = min_u64(earliest, reply.cycle | -(uint64_t)is_due);
        }
        due->count = taken;
        bucket->count = kept;
        calendar->earliest[index] = earliest;
        if (kept == 0) calendar->occupied &= ~(1U << index);
    }
    return true;
}

uint64_t calendar_earliest(const Calendar *calendar) {
    uint64_t earliest = NEVER;
    FOR_EACH_BIT (index, calendar->occupied)
        earliest = min_u64(earliest, calendar->earliest[index]);
    return earliest;
}

void calendar_clear(Calendar *calendar) {
    FOR_EACH_BIT (index, calendar->occupied) calendar->buckets[index].count = 0;
    calendar->occupied = 0;
}

void calendar_free(Calendar *calendar) {
    for (unsigned i = 0; i < CALENDAR_BUCKETS; i++) vec_free(&calendar->buckets[i]);
}
