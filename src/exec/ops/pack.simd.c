// Moves between one register and several narrower ones.
#include "exec/ops/scalar.h"

OP2(pack_bytes, U32, U32, U32, (a & 0xff) | b << 8);
OP2(pack_shorts, U32, U32, U32, (a & 0xffff) | b << 16);
OP2(pack_words, U64, U32, U32, a | (U64)b << 32);

#define PACK_FOUR(name, Type, Part)                                                       \
    HANDLER(name) {                                                                       \
        enum { BITS = 8 * sizeof(Part) };                                                 \
        SOURCE(U32, as, 1);                                                               \
        SOURCE(U32, bs, 2);                                                               \
        SOURCE(U32, cs, 3);                                                               \
        SOURCE(U32, ds, 4);                                                               \
        STORE_EACH_LANE(Type, low | high << 2 * BITS,                                     \
                        const Type low = (Part)as[lane] | (Type)(Part)bs[lane] << BITS;   \
                        const Type high = (Part)cs[lane] | (Type)(Part)ds[lane] << BITS); \
    }                                                                                     \
    static OpHandler name

PACK_FOUR(pack_four_bytes, U32, uint8_t);
PACK_FOUR(pack_four_shorts, U64, U16);

// The source is copied first, since any of the parts may be its own register.
#define UNPACK(name, Type, count, bits)                                  \
    HANDLER(name) {                                                      \
        ALIGNED Type whole[WARP_LANES];                                  \
        memcpy(whole, operand_at(banks, operands[count]), sizeof whole); \
        for (unsigned part = 0; part < (count); part++, operands++)      \
            STORE_EACH_LANE(U32, whole[lane] >> part * (bits), (void)0); \
    }                                                                    \
    static OpHandler name

UNPACK(unpack_bytes, U32, 2, 8);
UNPACK(unpack_shorts, U32, 2, 16);
UNPACK(unpack_words, U64, 2, 32);
UNPACK(unpack_four_bytes, U32, 4, 8);
UNPACK(unpack_four_shorts, U64, 4, 16);

GANGED(pack_words, 3);
GANGED(unpack_words, 3);

const OpRow SIMD_NAME(pack_rows)[] = {
    ROW(PACK2, pack_bytes, .types = IS(B16)),
    ROW(PACK2, pack_shorts, .types = IS(B32)),
    GANG_ROW(PACK2, pack_words, .types = IS(B64)),
    ROW(PACK4, pack_four_bytes, .types = IS(B32)),
    ROW(PACK4, pack_four_shorts, .types = IS(B64)),
    ROW(UNPACK2, unpack_bytes, .types = IS(B16)),
    ROW(UNPACK2, unpack_shorts, .types = IS(B32)),
    GANG_ROW(UNPACK2, unpack_words, .types = IS(B64)),
    ROW(UNPACK4, unpack_four_bytes, .types = IS(B32)),
    ROW(UNPACK4, unpack_four_shorts, .types = IS(B64)),
    END_OF_ROWS,
};
