#include "binary/cubin.h"

// From this version of NVIDIA's ABI on, the target is in the second byte of the flags.
enum { ABI_WITH_SHIFTED_ARCH = 8 };

// .nv.info is a series of these. Those of FORMAT_SIZED are followed by `value` bytes.
typedef struct InfoHeader {
    uint8_t format, attribute;
    uint16_t value;
} InfoHeader;

enum { FORMAT_SIZED = 4 };

uint32_t cubin_arch(const Elf *cubin) {
    const bool shifted = cubin->header.e_ident[EI_ABIVERSION] >= ABI_WITH_SHIFTED_ARCH;
    return (cubin->header.e_flags >> (shifted ? 8 : 0)) & 0xff;
}

static bool add_figure(Bytes value, const ElfSymbols *symbols, NameMap *figures, Arena *arena) {
    struct {
        uint32_t symbol, count;
    } record;
    Elf64_Sym symbol;
    if (!bytes_read(value, 0, &record, sizeof record)) return true;
    const char *name = elf_symbol_at(symbols, record.symbol, &symbol);
    if (name_map_find(figures, name, strlen(name))) return true;
    name = arena_string(arena, name);
    uint64_t *count = name ? name_map_insert(figures, name, strlen(name)) : NULL;
    if (count) *count = record.count;
    return count != NULL;
}

bool cubin_figures(const Elf *cubin, CubinFigure which, NameMap *figures, Arena *arena) {
    const ElfSymbols symbols = elf_symbols(cubin);
    Bytes info = elf_section(cubin, ".nv.info").bytes;
    InfoHeader header;
    while (bytes_read(info, 0, &header, sizeof header)) {
        const size_t size = header.format == FORMAT_SIZED ? header.value : 0;
        if (header.attribute == which &&
            !add_figure(bytes_slice(info, sizeof header, size), &symbols, figures, arena))
            return false;
        info = bytes_from(info, sizeof header + size);
    }
    return true;
}

bool cubin_section_is_ptx(const ElfSection *section) {
    static const char prefix[] = ".nv_debug_ptx_txt";
    return section->bytes.size && strncmp(section->name, prefix, sizeof prefix - 1) == 0;
}

Bytes cubin_ptx(const ElfSection *section, Arena *arena) {
    const size_t size = section->bytes.size;
    char *text = arena_copy(arena, section->bytes.data, size);
    for (size_t i = 0; text && i < size; i++)
        if (text[i] == '\0') text[i] = '\n';
    return (Bytes){text, size};
}
