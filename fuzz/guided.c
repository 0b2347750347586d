// Gives half of libFuzzer's turns to our own edits.
#include "base/bits.h"
#include "mutate.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

__attribute__((visibility("default"))) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                                                      size_t room, unsigned seed) {
    uint64_t random = seed;
    if (random_next(&random) % 2 || size > room) return LLVMFuzzerMutate(data, size, room);
    Input input = {(char *)data, size, room};
    mutate(&input, &random);
    return input.size;
}
