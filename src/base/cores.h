// How many of the host's cores this process may keep busy.
#pragma once

#include <stdint.h>

// Those that it may run on, or fewer if a container has rationed its CPU time. At least 1.
unsigned cores_available(void);

// The cores' worth of time, rounded up, that the process's control groups allow it, or UINT32_MAX.
// `root` goes in front of the paths in /proc and /sys.
uint32_t cores_of_quota(const char *root);
