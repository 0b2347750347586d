// Issuing counts only the stalls that vary, and only by passage. This completes a launch's counts.
#pragma once

#include "timing/model.h"

void stalls_settle(const Grid *grid, Tally *tally);
