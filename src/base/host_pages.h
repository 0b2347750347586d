// Zeroed, page-aligned host memory that costs nothing until it is touched.
#pragma once

#include <stddef.h>

// NULL when memory runs out.
void *host_pages_allocate(size_t bytes);
void host_pages_free(void *memory, size_t bytes);
