// ncu's names are UNIT__COUNTER.ROLLUP.SUBMETRIC. The table of metrics has a counter under only
// some of them, and the others are worked out from those.
#pragma once

#include "profile/metrics.h"

// False if nothing in the table leads to that name.
bool suffixes_derive(const char *name, DerivedMetric *derived);
// `values` are the table's. NaN if the profile lacks what it takes.
double suffixes_value(const DerivedMetric *derived, const Profile *profile,
                      const ProfileLaunch *launch, const double *values);
