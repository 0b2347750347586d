// Kernels on bytes.
#include "../applications/support.h"

__global__ void find_word(const char *text, const char *word, int length, int *count) {
    int i = 0;
    while (i < length && text[thread_index() + i] == word[i]) i++;
    if (i == length) atomicAdd(count, 1);
}

__global__ void edit_distances(const char *a, const char *b, int *out) {
    constexpr int kLength = 16;
    int row[kLength + 1];
    for (int j = 0; j <= kLength; j++) row[j] = j;
#pragma unroll 1
    for (int i = 0; i < kLength; i++) {
        int corner = row[0]++;
        for (int j = 0; j < kLength; j++) {
            const int swap =
                corner + (a[thread_index() * kLength + i] != b[blockIdx.x * kLength + j]);
            corner = row[j + 1];
            row[j + 1] = min(swap, min(row[j], row[j + 1]) + 1);
        }
    }
    out[thread_index()] = row[kLength];
}

__global__ void encode_base64(const unsigned char *in, const char *alphabet, uchar4 *out) {
    const unsigned char *at = in + 3 * thread_index();
    const unsigned bits = at[0] << 16 | at[1] << 8 | at[2];
    out[thread_index()] = make_uchar4(alphabet[bits >> 18], alphabet[bits >> 12 & 63],
                                      alphabet[bits >> 6 & 63], alphabet[bits & 63]);
}

__global__ void run_automaton(const unsigned char *text, const short *moves, int *out) {
    int state = 0;
    for (int i = 0; i < 64; i++) state = moves[state * 4 + text[thread_index() * 64 + i]];
    out[thread_index()] = state;
}

int main() {
    const int n = 4 << 20;
    char *text = integers<char>(n, 4), *other = integers<char>(4096, 4);
    int *out = zeros<int>(n / 4);
    launch(find_word, n / 4, text, other, 8, out);
    launch(edit_distances, 33 << 10, text, other, out);
    launch(encode_base64, n / 4, integers<unsigned char>(n, 256), other, (uchar4 *)out);
    launch(run_automaton, n / 64, (unsigned char *)text, integers<short>(4096, 1024), out);
    return finish();
}
