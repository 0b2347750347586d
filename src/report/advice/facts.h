// What the rules of advice need to know of a kernel as a whole.
#pragma once

#include "profile/rates.h"
#include "report/summary.h"

typedef enum Language {
    LANGUAGE_CUDA,
    LANGUAGE_TRITON,
    LANGUAGE_NUMBA,
    LANGUAGE_PREBUILT,  // One of PyTorch's own, of which only the call can change.
    LANGUAGE_COUNT,
} Language;

// Amounts are summed over the launches.
typedef struct Facts {
    Language language;
    double warps, blocks;
    double global_loads, global_stores;  // By lanes, as the next are.
    double global_bytes;                 // That they load.
    double shared_load_bytes, shared_store_bytes;
    double multiply_adds;  // In single or half precision.
    double shuffles;       // By warps.
    double most_turns;     // The most times that a warp runs one access to global memory.
    uint32_t first_load, widest_global_load;  // A site, and bytes.
    bool is_product;  // It does little but multiply and add values that it reads many times.
    bool multiplies_matrices;
    BlockLimits limits;
    bool *divides;         // By site: it is part of an integer division.
    double *buffer_bytes;  // By buffer, the part of `global_bytes`.
    double *stored_bytes;  // By buffer.
} Facts;

// False when memory runs out.
bool facts_find(Facts *facts, const Summary *summary, Arena *arena);

// How many times a buffer's bytes are read by lanes, for each time that it must reach an SM.
double buffer_rereads(const Summary *summary, const Facts *facts, uint32_t buffer);
