#include "timing/message.h"

enum { FIRST_CAPACITY = 64 };

bool request_queue_grow(RequestQueue *queue) {
    RequestQueue larger = *queue;
    larger.capacity = queue->capacity ? 2 * queue->capacity : FIRST_CAPACITY;
    larger.items = malloc(larger.capacity * sizeof *larger.items);
    if (!larger.items) return false;
    for (uint64_t position = queue->head; position < queue->tail; position++)
        *request_queue_at(&larger, position) = *request_queue_at(queue, position);
    free(queue->items);
    *queue = larger;
    return true;
}
