// Restates measurements in the units in which figures are published.
#pragma once

#include "probe/measurements.h"

// Adds those that the measurements allow. False when memory runs out.
bool findings_add(Measurements *measurements);
