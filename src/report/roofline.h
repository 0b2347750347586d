// A launch against the roofline: the least time that its arithmetic or its bytes could take.
#pragma once

#include "profile/rates.h"
#include "report/phrase.h"

typedef enum Roof { ROOF_ARITHMETIC, ROOF_DRAM, ROOF_L2, ROOF_COUNT } Roof;

typedef struct Roofline {
    Precision precision;        // That would take longest at its peak rate.
    double operations;          // Of that precision. There may be none.
    double bytes[ROOF_COUNT];   // Of DRAM and L2.
    double peaks[ROOF_COUNT];   // Operations or bytes a second.
    double shares[ROOF_COUNT];  // Of them that it reached.
    double seconds;
    Roof roof;       // The nearest,
    double reached;  // and its share.
} Roofline;

Roofline roofline_of(const Profile *profile, const ProfileLaunch *launch);

// As in "12% of the FP32 roof of 82.6 TFLOP/s, at 10.1 TFLOP/s and 31 FLOP a byte of DRAM".
// Empty if the GPU's peaks are unknown.
Phrase roofline_note(const Roofline *roofline);
