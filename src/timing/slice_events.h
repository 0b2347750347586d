// What a slice tells observers.
#pragma once

#include "timing/slice.h"

// One use of the cache, from the moment the request reached the slice.
typedef struct SliceAccess {
    uint64_t arrival, start;
    L2Request request;
    L2Result result;
    bool has_view;
    L2View before;
} SliceAccess;

COLD void slice_look_before(const Slice *slice, SliceAccess *access);
COLD void slice_tell_access(const Slice *slice, const Request *request, const SliceAccess *access);
COLD void slice_tell_update(const Slice *slice, const Request *request, uint32_t way);
COLD void slice_tell_write_back(const Slice *slice, const Request *cause,
                                const WriteBack *write_back, uint64_t cycle);
COLD void slice_tell_fabric(const Slice *home, const Request *request, uint64_t arrival,
                            uint64_t start);
