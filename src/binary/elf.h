// Sections and symbols of 64-bit little-endian ELF files: cubins and the host's programs.
#pragma once

#include <elf.h>

#include "binary/bytes.h"

typedef struct Elf {
    Bytes file;
    Elf64_Ehdr header;
    size_t section_count;
    Bytes section_names;
} Elf;

typedef struct ElfSection {
    const char *name;
    Elf64_Shdr header;
    Bytes bytes;  // Empty if it takes no room in the file, or lies outside it.
} ElfSection;

typedef struct ElfSymbols {
    Bytes table, names;
    size_t count;
} ElfSymbols;

bool elf_has_magic(Bytes file);
// False if the file is of another kind, or its table of sections is damaged.
bool elf_open(Elf *elf, Bytes file);
// The length of a file in memory, from its own headers, which must be sound.
size_t elf_measure(const void *file);

// Both give a section with no name and no bytes if there is none.
ElfSection elf_section_at(const Elf *elf, size_t index);
ElfSection elf_section(const Elf *elf, const char *name);

// Empty if the file is stripped.
ElfSymbols elf_symbols(const Elf *elf);
// Returns its name, which is "" past the last.
const char *elf_symbol_at(const ElfSymbols *symbols, size_t index, Elf64_Sym *symbol);
