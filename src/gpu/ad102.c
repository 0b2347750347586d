// The AD102's slice and set functions, as Fergus Finn recovered them (Doubleword blog, 2026).
#include "gpu/address.h"

// W is the top address bit that only the L40S has, and p is c1 ^ W.
enum { C1, C2, Q1, Q2, Q3, A_PARITY, W, TERM_COUNT };
enum { BLOCK_SHIFT = 15, CELLS_PER_BLOCK = 1 << W, LINES_PER_CELL = 4, MOST_SLICES = 48 };

static unsigned slice_of_terms(unsigned slices, unsigned block, unsigned terms) {
    const unsigned c1 = terms >> C1 & 1, c2 = terms >> C2 & 1, p = c1 ^ (terms >> W & 1);
    const unsigned q0 = block & 1, q1 = terms >> Q1 & 1, q2 = terms >> Q2 & 1, q3 = terms >> Q3 & 1;

    const unsigned a = (block + 2 * q3 + (terms >> A_PARITY & 1) + 2) % 3;
    const unsigned controller = 3 * (2 * c1 + c2) + a;
    const unsigned majority = (q0 + q1 + q2) / 2;
    const unsigned start = 5 + 7 * q0 + 5 * q1 + 2 * q2 + q3 - majority;
    const unsigned s[3] = {5, 0, 1}, never_negative = 27;
    const unsigned o = ((block + 2) / 4 + never_negative - start - s[a]) % 9;
    const unsigned d = o / 3, u = o % 3 + (q0 ^ q1 ^ q2) >= 2;
    if (slices == MOST_SLICES) return 4 * controller + 2 * (p ^ q2 ^ u) + (p ^ c2 ^ u);

    unsigned arc = d == 0 ? 2 : d == 1 && u == 0;
    if (q2) arc = (4 - arc) % 3;
    return 3 * controller + (arc + (a == 0)) % 3;
}

void ad102_init(Ad102 *ad102, unsigned slices) {
    const uint64_t w = slices == MOST_SLICES ? 1ULL << 35 : 0;
    const uint64_t terms[TERM_COUNT] = {
        [C1] = 0x76A990400,
        [C2] = 0x2CCF7B000,
        [Q1] = 0x5985E0500,
        [Q2] = 0x2354E4400 ^ w,
        [Q3] = 0x3C9041000,
        [A_PARITY] = 0x2882B0800 ^ w,
        [W] = w,
    };
    static const uint64_t of_address[] = {0x0bd654c80, 0x0bd654c80, 0x07aed8b80, 0x03e313180,
                                          0x03e313300, 0x0bd654e80, 0x0bd654c00, 0x044dcb880,
                                          0x000000200, 0x13bc21180};
    static const uint64_t of_quotient[] = {0x00e500, 0x010000, 0x027c00, 0x045500, 0x080300,
                                           0x104200, 0x200b00, 0x401600, 0x804600, 0x006400};
    ad102->slices = slices;
    parities_init(&ad102->slice_terms, terms, TERM_COUNT);
    parities_init(&ad102->set_of_address, of_address, COUNT_OF(of_address));
    parities_init(&ad102->set_of_quotient, of_quotient, COUNT_OF(of_quotient));

    uint8_t seen[2][MOST_SLICES] = {0};
    for (unsigned block = 0; block < AD102_PERIOD_BLOCKS; block++) {
        for (unsigned value = 0; value < AD102_TERM_VALUES; value++) {
            const unsigned slice = slice_of_terms(slices, block, value);
            ad102->cells[block][value].slice = (uint8_t)slice;
            ad102->cells[block][value].rank = seen[value >> W][slice]++;
        }
    }
}

unsigned ad102_slice(const Ad102 *ad102, uint64_t physical) {
    const uint32_t block = (uint32_t)(physical >> BLOCK_SHIFT);
    return ad102->cells[block % AD102_PERIOD_BLOCKS][parities_of(&ad102->slice_terms, physical)]
        .slice;
}

// Bits 7 and 9 are in no term, and so tell a cell's four lines apart.
uint32_t ad102_line_in_slice(const Ad102 *ad102, uint64_t physical) {
    const uint32_t block = (uint32_t)(physical >> BLOCK_SHIFT);
    const unsigned rank =
        ad102->cells[block % AD102_PERIOD_BLOCKS][parities_of(&ad102->slice_terms, physical)].rank;
    const uint32_t cell =
        block / AD102_PERIOD_BLOCKS * (AD102_PERIOD_BLOCKS * CELLS_PER_BLOCK / ad102->slices) +
        rank;
    return cell * LINES_PER_CELL + (uint32_t)((physical >> 7 & 1) | (physical >> 8 & 2));
}

unsigned ad102_set(const Ad102 *ad102, uint64_t physical) {
    const unsigned ninth = (uint32_t)(physical >> BLOCK_SHIFT) % 9;
    const unsigned flip = (ninth == 2) | (ninth == 6);
    return parities_of(&ad102->set_of_address, physical) ^
           parities_of(&ad102->set_of_quotient, physical / 1152) ^ flip << 9;
}
