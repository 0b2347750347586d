// The tensors that PyTorch's allocator cuts from its allocations, which reports show one by one.
#pragma once

#include <stddef.h>

// Those that a launch's parameters point into. By the time that it runs, from a queue or a graph,
// the host may have given their addresses to others.
typedef struct TensorList TensorList;

// It lasts as long as the process. NULL if there are none.
const TensorList *tensors_among(const void *parameters, size_t bytes);
// Makes accesses to their bytes count for them. The list may be NULL.
void tensors_claim(const TensorList *list);
// Those of its tensors that have a guard after them.
const struct Allocation *const *tensors_guarded(const TensorList *list, size_t *count);
