// Runs PTX text on a small simulated GPU, with one buffer of words as its only argument.
#pragma once

#include "exec/launch.h"
#include "front/module.h"
#include "timing/engine/engine.h"

enum { BENCH_WORDS = 1 << 14 };

typedef struct Bench {
    Gpu *gpu;
    Engine *engine;
    DeviceMemory *memory;
    Executor *executor;
    const Allocation *buffer;
    uint32_t *words;  // BENCH_WORDS of them, zeroed at first.

    // From the last run.
    Error error;
    uint64_t instructions, signature, shared_blocks;
    bool is_predictable;
    LaunchCounts counts;  // If it was timed.
} Bench;

typedef struct BenchRun {
    uint32_t blocks, threads;  // 1 and 32 if they are left out.
    bool timed, as_written;
    uint32_t registers, frame_bytes;  // As a cubin would give them.
    uint64_t max_instructions;
    unsigned host_threads;  // If it is not timed.
    bool signs, is_undone;
} BenchRun;

// For module_watch_passes. It fails the test unless the IR is sound.
void verify_pass(struct IrFunction *function, const char *pass);

// An RTX 4090 with this many SMs, simulated on this many of the host's threads.
Bench *bench_create(unsigned sm_count, unsigned host_threads);
void bench_destroy(Bench *bench);

// `text` is a whole module, test.ptx, whose kernel is named k.
bool bench_run_module(Bench *bench, const char *text, BenchRun run);

// Wraps `body`, which starts on line 2, in a kernel. It has registers %p, %r, %rd and %f, numbered
// from 0 to 63. %r0 is the thread's index in the grid, %rd0 the buffer, and %rd1 the thread's word.
bool bench_try(Bench *bench, const char *body, BenchRun run);
// The same, but an error fails the test.
void bench_run(Bench *bench, const char *body, BenchRun run);
