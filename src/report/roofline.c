#include "report/roofline.h"

#include "base/bits.h"
#include "report/figure.h"

Roofline roofline_of(const Profile *profile, const ProfileLaunch *launch) {
    const Gpu *gpu = profile_gpu(profile);
    const LaunchCounts *counts = &launch->counts;
    const double hertz = profile->clock_mhz * 1e6, cycles = (double)counts->cycles;
    const uint64_t dram =
        counts->totals[COUNT_DRAM_READ_SECTORS] + counts->totals[COUNT_DRAM_WRITE_SECTORS];
    Roofline line = {
        .bytes = {[ROOF_DRAM] = (double)dram * SECTOR_BYTES,
                  [ROOF_L2] = (double)counts_l2_sectors(counts->totals) * SECTOR_BYTES},
        .peaks = {peak_operations(gpu, PRECISION_FP32) * hertz, peak_dram_bytes(gpu) * hertz,
                  peak_l2_bytes(gpu) * hertz},
        .seconds = cycles / hertz};
    for (Precision i = 0; i < PRECISION_COUNT; i++) {
        const double operations = mix_operations(&counts->mix, i);
        const double share = share_of(operations, peak_operations(gpu, i) * cycles);
        if (share <= line.shares[ROOF_ARITHMETIC]) continue;
        line.precision = i;
        line.operations = operations;
        line.peaks[ROOF_ARITHMETIC] = peak_operations(gpu, i) * hertz;
        line.shares[ROOF_ARITHMETIC] = share;
    }
    for (Roof i = ROOF_DRAM; i < ROOF_COUNT; i++) {
        line.shares[i] = share_of(line.bytes[i], line.peaks[i] * line.seconds);
        if (line.shares[i] > line.shares[line.roof]) line.roof = i;
    }
    line.reached = line.shares[line.roof];
    return line;
}

Phrase roofline_note(const Roofline *line) {
    Phrase note = {0};
    if (line->reached <= 0) return note;
    phrase_add(&note, "%s of ", figure_percent(line->reached).text);
    if (line->roof == ROOF_ARITHMETIC)
        phrase_add(&note, "%s's %s/s", precision_titles[line->precision],
                   figure_flops(line->peaks[line->roof]).text);
    else
        phrase_add(&note, "%s's %s/s", line->roof == ROOF_DRAM ? "DRAM" : "L2",
                   figure_bytes(line->peaks[line->roof]).text);
    if (line->operations <= 0) return note;
    const Roof memory = line->bytes[ROOF_DRAM] > 0 && line->roof != ROOF_L2 ? ROOF_DRAM : ROOF_L2;
    phrase_add(&note, "; %s/s", figure_flops(share_of(line->operations, line->seconds)).text);
    if (line->bytes[memory] > 0)
        phrase_add(&note, ", at %.3g FLOP a byte of %s", line->operations / line->bytes[memory],
                   memory == ROOF_DRAM ? "DRAM" : "L2");
    return note;
}
