// Replies that an SM will receive in later windows, in coarse buckets by their cycle.
#pragma once

#include "timing/message.h"
#include "timing/port.h"

enum { CALENDAR_BUCKETS = 32, CALENDAR_BUCKET_CYCLES = 256 };

typedef struct Calendar {
    uint32_t occupied;
    uint64_t earliest[CALENDAR_BUCKETS];
    Replies buckets[CALENDAR_BUCKETS];
} Calendar;

static inline bool calendar_add(Calendar *calendar, Reply reply) {
    const unsigned bucket = reply.cycle / CALENDAR_BUCKET_CYCLES % CALENDAR_BUCKETS;
    const uint64_t earliest = calendar->occupied >> bucket & 1 ? calendar->earliest[bucket] : NEVER;
    calendar->earliest[bucket] = min_u64(earliest, reply.cycle);
    calendar->occupied |= 1U << bucket;
    return vec_push(&calendar->buckets[bucket], reply);
}

// Moves the replies before `end` to `due`. False when memory runs out.
bool calendar_take(Calendar *calendar, uint64_t end, Replies *due);
uint64_t calendar_earliest(const Calendar *calendar);
void calendar_clear(Calendar *calendar);
void calendar_free(Calendar *calendar);
