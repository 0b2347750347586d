// What an SM asks of the memory partitions. The request stays in the SM's queue: a partition gets
// its address, and writes the answer into it. A load that misses everywhere goes this way:
//
//   coalescer, L1's port   sm/lsu_lines.c          issue_lines
//   L1                     sm/lsu_visit.h          issue_line, fetch
//   TLB, choice of slice   sm/route.h              route_request
//   exit, crossbar         sm/traffic.c            traffic_drain
//   L2, the other half     memory/serve.h          serve_or_merge, serve_read
//   one slice              memory/slice_access.h   begin, load_line
//   DRAM                   memory/transfer.h       transfer_schedule
//   crossbar, return port  sm/traffic.c            take_data
//   the warp's register    sm/loads.c              complete
#pragma once

#include "base/bits.h"
#include "base/vec.h"
#include "path/l1/coalescer.h"

// In Request.cluster, this keeps a read from merging with those of a first pass.
enum { SECOND_PASS = 128 };

typedef struct Request {
    uint64_t cycle;  // When it is ready to leave the SM and, once it has, when it arrives.
    uint64_t physical, id;
    union {
        uint32_t bytes[LINE_SECTORS];
        uint64_t answered;  // Once served: when its data or acknowledgement is back at the SM.
    };
    uint32_t site, allocation, set;
    uint16_t sm;
    CachePolicy policy;
    uint8_t warp, partition;
    uint8_t slice, home;  // Within the partition: the one it enters by, and the one it belongs to.
    uint8_t op;           // AccessOp.
    uint8_t sectors, cluster, grid;
} Request;

// A store that leaves a sector partly written sends its byte masks along.
static inline bool request_has_masks(const Request *request) {
    return request->op == ACCESS_STORE && whole_sectors(request->bytes) != request->sectors;
}

typedef struct Mail {
    Request *request;
    uint32_t offset;  // Of its arrival from the earliest that the window allows.
} Mail;

typedef VEC(Mail) Mailbox;
