// From measurements to a GPU's description, and to a check of one.
#pragma once

#include "probe/derive.h"

// The built-in GPU that is most like the one that was measured.
Gpu *describe_nearest(const Measurements *measurements, Error *error);

// Makes `gpu`, which starts as the nearest one, describe the measured one. Each of its values then
// says whether it was measured or where it came from.
bool describe_gpu(Gpu *gpu, const char *name, const Measurements *measurements, Error *error);

// Adds a figure for each of the description's values that the measurements give, and adds to the
// measurements what they give for it.
bool describe_figures(ProbeFigures *figures, const Gpu *gpu, Measurements *measurements,
                      Error *error);
