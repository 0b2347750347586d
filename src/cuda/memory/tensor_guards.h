// Unused bytes after each of PyTorch's tensors, under memcheck.
#pragma once

#include <stdint.h>

// The size of the tensor for which this thread has just been given a block, if a guard follows it.
// Else 0.
uint64_t tensor_guards_take_size(uint64_t block_bytes);
