// Lets Ctrl-C stop a launch in this process, so that it is still reported.
#pragma once

#include "device/device.h"

void interrupt_begin(Device *device);
void interrupt_end(void);
// The signal that came between the two, or 0.
int interrupt_signal(void);
