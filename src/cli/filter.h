// Choosing among the launches of a saved profile, by the options that choose them in a run.
#pragma once

#include "device/settings.h"
#include "profile/profile.h"

// Whether the settings could keep only some launches of a kernel. Its counts by line are of all.
bool filter_splits_kernels(const Settings *settings);
// Takes out the launches that are not chosen, and all that is known of kernels that -k passes over.
bool filter_profile(Profile *profile, const Settings *settings, Error *error);
