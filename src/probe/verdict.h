// The table of expected figures beside measured ones.
#pragma once

#include "probe/figures.h"
#include "report/prose.h"

// `heading` names the column of expected figures. False when memory runs out.
bool verdict_print(const Page *page, bool markdown, const char *heading,
                   const ProbeFigures *figures, const Measurements *measurements,
                   size_t *disagreements);
