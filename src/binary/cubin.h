// What can be learnt from a cubin without reading its machine code.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "binary/elf.h"

uint32_t cubin_arch(const Elf *cubin);

// Adds each function's register count, with its name in `arena`. False when memory runs out.
bool cubin_registers(const Elf *cubin, NameMap *registers, Arena *arena);

// Whether the section is the PTX of a cubin built with line information. A linked one has several.
bool cubin_section_is_ptx(const ElfSection *section);
// That PTX as ordinary text. It has no data when memory runs out.
Bytes cubin_ptx(const ElfSection *section, Arena *arena);
