#include "observe/polling.h"

#include "base/bits.h"

static uint32_t digest_of(const Access *access) {
    uint64_t digest = access->lanes;
    FOR_EACH_BIT (lane, access->lanes)
        digest = mix_bits(digest + access_address(access, (unsigned)lane));
    return (uint32_t)digest;
}

bool polling_repeats(Polling *polling, uint32_t site, const Access *access) {
    const uint32_t digest = digest_of(access);
    for (uint32_t i = 0; i < min_u32(polling->count, POLLING_SITES); i++) {
        if (polling->accesses[i].site != site) continue;
        if (polling->accesses[i].digest == digest) return true;
        polling->count = 0;
    }
    polling->accesses[polling->count % POLLING_SITES].site = site;
    polling->accesses[polling->count++ % POLLING_SITES].digest = digest;
    return false;
}
