// The page table, and the placement of pages in physical memory.
#pragma once

#include "base/map.h"
#include "gpu/gpu.h"

typedef struct Pages {
    unsigned shift;
    Map frame_of_page;
    uint32_t *mappings;  // Of each physical frame.
    uint32_t frame_count, frames_used, lowest_free;
    bool scattered;
    uint64_t random;
} Pages;

typedef struct Translation {
    uint64_t physical;
    bool is_mapped, is_host;
} Translation;

bool pages_init(Pages *pages, const Gpu *gpu, Error *error);
void pages_free(Pages *pages);

// Pages that are mapped already stay as they are. If the GPU is full, nothing changes.
bool pages_map(Pages *pages, uint64_t address, uint64_t bytes, bool host, Error *error);
bool pages_alias(Pages *pages, uint64_t address, uint64_t original, uint64_t bytes, Error *error);
void pages_unmap(Pages *pages, uint64_t address, uint64_t bytes);

// An unmapped address, as a prefetch may name, wraps round physical memory.
Translation pages_translate(const Pages *pages, uint64_t address);
