#include "binary/elf.h"

#include "base/bits.h"

bool elf_has_magic(Bytes file) {
    return file.size >= SELFMAG && strncmp(file.data, ELFMAG, SELFMAG) == 0;
}

static bool read_section_header(const Elf *elf, size_t index, Elf64_Shdr *header) {
    const Bytes table = bytes_from(elf->file, elf->header.e_shoff);
    return bytes_read(table, index * sizeof *header, header, sizeof *header);
}

bool elf_open(Elf *elf, Bytes file) {
    *elf = (Elf){.file = file};
    const Elf64_Ehdr *header = &elf->header;
    Elf64_Shdr first;
    if (!elf_has_magic(file) || !bytes_read(file, 0, &elf->header, sizeof *header) ||
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        header->e_shentsize != sizeof first || !read_section_header(elf, 0, &first))
        return false;
    // Numbers too large for the file's header are in the first section's.
    const uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
    const size_t names = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    if (count > (file.size - header->e_shoff) / sizeof first) return false;
    elf->section_count = count;
    elf->section_names = elf_section_at(elf, names).bytes;
    return true;
}

size_t elf_measure(const void *file) {
    Elf elf;
    if (!elf_open(&elf, (Bytes){file, SIZE_MAX / 2})) return sizeof elf.header;
    uint64_t end = elf.header.e_shoff + elf.section_count * sizeof(Elf64_Shdr);
    for (size_t i = 0; i < elf.section_count; i++) {
        const ElfSection section = elf_section_at(&elf, i);
        // Sections of NVIDIA's own types may have a size but, like .bss, no bytes.
        if (section.header.sh_type < SHT_LOPROC && section.bytes.data)
            end = max_u64(end, section.header.sh_offset + section.bytes.size);
    }
    return end;
}

ElfSection elf_section_at(const Elf *elf, size_t index) {
    ElfSection section = {.name = ""};
    if (index >= elf->section_count || !read_section_header(elf, index, &section.header))
        return section;
    section.name = bytes_string(elf->section_names, section.header.sh_name);
    if (section.header.sh_type != SHT_NOBITS && section.header.sh_type != SHT_NULL)
        section.bytes = bytes_slice(elf->file, section.header.sh_offset, section.header.sh_size);
    return section;
}

ElfSection elf_section(const Elf *elf, const char *name) {
    for (size_t i = 0; i < elf->section_count; i++) {
        const ElfSection section = elf_section_at(elf, i);
        if (strcmp(section.name, name) == 0) return section;
    }
    return (ElfSection){.name = ""};
}

ElfSymbols elf_symbols(const Elf *elf) {
    const ElfSection table = elf_section(elf, ".symtab");
    return (ElfSymbols){table.bytes, elf_section_at(elf, table.header.sh_link).bytes,
                        table.bytes.size / sizeof(Elf64_Sym)};
}

const char *elf_symbol_at(const ElfSymbols *symbols, size_t index, Elf64_Sym *symbol) {
    *symbol = (Elf64_Sym){0};
    if (index >= symbols->count) return "";
    bytes_read(symbols->table, index * sizeof *symbol, symbol, sizeof *symbol);
    return bytes_string(symbols->names, symbol->st_name);
}
