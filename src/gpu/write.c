// Writes a description as a file that stands alone, with each key's meaning and source.
#include <string.h>

#include "gpu/keys.h"

void gpu_write(const Gpu *gpu, FILE *stream) {
    fprintf(stream, "format = %d\n", GPU_FORMAT);
    for (size_t i = 0; i < gpu_key_count; i++) {
        const GpuKey *key = &gpu_keys[i];
        const size_t section_length = strcspn(key->name, ".");
        if (i == 0 || strncmp(key->name, key[-1].name, section_length + 1) != 0)
            fprintf(stream, "\n[%.*s]\n", (int)section_length, key->name);

        const GpuSource *source = &gpu->sources[i];
        fprintf(stream, "; %s.\n%s = ", key->meaning, key->name + section_length + 1);
        gpu_key_print(key, gpu, stream);
        fprintf(stream, "  ; %s%s%s\n", provenance_names[source->provenance],
                *source->note ? ": " : "", source->note);
    }
}
