// What the analyses of a run mean for its exit status.
#pragma once

#include "device/settings.h"
#include "profile/profile.h"

// Unless it returns STATUS_OK, it prints why.
int observed_status(const Profile *profile, const Settings *settings);
