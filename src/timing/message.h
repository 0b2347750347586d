// What SMs and memory partitions send each other across the crossbar.
#pragma once

#include "base/vec.h"
#include "path/access.h"

typedef struct Request {
    uint64_t cycle;  // When it is ready to leave the SM and, once it has, when it arrives.
    uint64_t physical, id;
    uint32_t bytes[LINE_SECTORS];
    uint32_t site, allocation, set;
    uint16_t sm;
    uint16_t ticket;  // The SM's miss if data comes back, else the warp.
    uint8_t partition;
    uint8_t slice, home;  // Within the partition: the one it enters by, and the one it belongs to.
    uint8_t op;           // AccessOp.
    uint8_t sectors, cluster;
    CachePolicy policy;
} Request;

typedef struct Reply {
    uint64_t cycle;
    uint16_t sm, ticket;
    uint8_t sectors;  // Of data. None in an acknowledgement.
    uint16_t waited;  // Nonzero once the SM's port has been reserved for it.
} Reply;

typedef VEC(Request) Requests;
typedef VEC(Reply) Replies;

// First in, first out. `head` and `tail` count the requests that left and entered.
typedef struct RequestQueue {
    Request *items;
    uint64_t head, tail, capacity;
} RequestQueue;

bool request_queue_grow(RequestQueue *queue);

static inline Request *request_queue_at(const RequestQueue *queue, uint64_t position) {
    return &queue->items[position & (queue->capacity - 1)];
}

static inline Request *request_queue_front(const RequestQueue *queue) {
    return queue->head == queue->tail ? NULL : request_queue_at(queue, queue->head);
}

// Room for one more, to be filled in, or NULL when memory runs out.
static inline Request *request_queue_push(RequestQueue *queue) {
    if (queue->tail - queue->head == queue->capacity && !request_queue_grow(queue)) return NULL;
    return request_queue_at(queue, queue->tail++);
}

// An empty queue starts again from its first items, which the host still has in its cache.
static inline void request_queue_rewind(RequestQueue *queue) {
    if (queue->head == queue->tail) queue->head = queue->tail = 0;
}
