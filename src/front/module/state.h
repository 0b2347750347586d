// What the files of this folder share.
#pragma once

#include "base/simd.h"
#include "binary/cubin/entry.h"
#include "binary/cubin/lines.h"
#include "front/module.h"
#include "front/ptx/compile.h"
#include "front/sass/source.h"

typedef struct ModuleKernel {
    const char *name;
    const PtxSymbol *text;       // Or NULL.
    const CubinSymbol *machine;  // Or NULL.
    Kernel kernel;
    Arena arena;
    bool ready;
} ModuleKernel;

// What is known of a section of the cubin once it is loaded.
typedef struct LoadedSection {
    uint64_t address;                  // Of code.
    const SourcePlace *const *places;  // Likewise, once a kernel has needed them.
    Bytes relocated;                   // Of a bank, likewise.
} LoadedSection;

typedef struct MachineCode {
    const char *name;
    CubinIndex index;
    CubinLines lines, ptx_lines;
    LoadedSection *sections;
    ModuleVariable **variables;  // By symbol.
    const char **files;          // By number in the table of lines, once a place has needed it.
    uint32_t ptx_arch;
    uint64_t constant_bytes;
} MachineCode;

struct Module {
    Arena arena;
    DeviceMemory *memory;
    SimdLevel simd;
    const Allocation *constants;
    VEC(const Allocation *) allocations;
    VEC(ModuleVariable *) variables;
    VEC(ModuleKernel *) kernels;
    NameMap kernels_by_name, variables_by_name;

    MachineCode *machine;  // Or NULL.
    PtxModule syntax;
    PtxOptions options;
    bool ptx_has_variables;  // Beside a cubin it gets them only when a kernel falls back.
    const char *no_ptx;      // Beside a cubin: why no kernel can fall back, or NULL.
    const char *fallback;    // With no cubin: why not, or NULL.
};

// Work on a module, or on one of its kernels.
typedef struct Loader {
    IrContext context;
    Module *module;
    const ModuleSource *sources;
    size_t source_count;
    ModuleKernel *kernel;
} Loader;

// module.c. What these add lasts as long as the module.
const Allocation *loader_allocate(Loader *loader, MemoryKind kind, uint64_t bytes);
// A global variable gets its memory here, and a constant one has its offset for its `pointer`.
// The first of a name is the one that the name finds, unless it `is_private`.
ModuleVariable *loader_add_variable(Loader *loader, ModuleVariable variable, uint64_t alignment,
                                    bool is_private);
// NULL if there is one of that name already.
ModuleKernel *loader_add_kernel(Loader *loader, const char *name);

// Stages for ir_try, which take a Loader. From ptx.c:
void ptx_index(void *argument);
void ptx_place_variables(void *argument);
void ptx_build_kernel(void *argument);
// From cubin.c and machine.c:
void machine_load(void *argument);
void machine_build_kernel(void *argument);

// cubin.c: whether it is part of NVIDIA's device runtime, whose code we never read.
bool machine_is_closed(const CubinSymbol *symbol);
// Where the symbol is. False if it is not defined, and is nothing that the driver provides.
bool machine_address(const MachineCode *machine, const CubinSymbol *symbol, uint64_t *address);
// The section's bytes with addresses written in, which are in `arena` if there were any.
Bytes machine_relocate(Loader *loader, const CubinSection *section, Arena *arena);

// reach.c: what a kernel can get to. It lives in the scratch arena.
typedef struct Reachable {
    VEC(uint32_t) sections;  // The kernel's first.
    VEC(uint64_t) callees;
    uint32_t services;
    bool calls_through_pointer;
} Reachable;

Reachable machine_reach(Loader *loader, const CubinSymbol *kernel);

// parameters.c.
const KernelParameter *machine_parameters(Loader *loader, const CubinEntry *entry);

// places.c: one for each instruction, or NULL.
const SourcePlace *const *machine_places(Loader *loader, uint32_t section);
// ptx_places.c: those of the kernel's own section, made more exact. They last as the kernel does.
const SourcePlace *const *machine_places_by_ptx(Loader *loader, const SourcePlace *const *places);
// The line of PTX of each of those instructions, in the scratch arena, or NULL.
const uint32_t *machine_ptx_lines(Loader *loader);
// The kernel's PTX, or NULL if only ptxas can read it.
const PtxBody *loader_parse_kernel(Loader *loader);
