// What a timed launch did to the caches that outlast it, so that a repeat of it can do the same.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct Engine;
typedef struct Imprint Imprint;

// After DRAM has moved this many times the size of L2, nothing is left there of what came before.
enum { FILLS_TO_FORGET = 4 };

// An empty one, for LaunchControl. NULL when memory runs out.
Imprint *imprint_create(const struct Engine *engine);
// The engine may still be holding it. NULL is allowed.
void imprint_release(Imprint *imprint);
// Once its launch has ended. It is 0 if memory ran out, and the imprint is then of no use.
size_t imprint_bytes(const Imprint *imprint);

// Leaves the caches as if its launch ran now, with this id. The work is put off, as a copy's is.
void engine_repeat(struct Engine *engine, Imprint *imprint, uint32_t launch_id);
// It changes whenever imprints go out of date, as when pages are unmapped.
uint64_t engine_epoch(const struct Engine *engine);
