// Reads cubins, the ELF files in which ptxas puts machine code. Gives each function's resources,
// code and source line.
#pragma once

#include "binary/elf_file.h"

#include <stdint.h>

enum { CUBIN_LIMIT = 1 << 30 }; // bytes

typedef struct KernelResources {
    uint32_t registers;                 // per thread
    uint32_t shared_bytes;              // static, per block; without what the system reserves
    uint32_t local_bytes;               // a thread's stack frame: arrays and spills
    uint32_t spill_loads, spill_stores; // instructions in the code
    uint32_t max_threads;               // from launch bounds; 0 if there are none
    uint32_t register_cap;              // from launch bounds or -maxrregcount; 0 if there is none
    uint32_t barriers;
} KernelResources;

// One entry of a jump table, as offsets in the code.
typedef struct CubinJump {
    uint32_t from, to;
} CubinJump;

typedef struct CubinFunction {
    const char *symbol;
    bool is_kernel;
    KernelResources resources;
    Bytes code;             // a kernel's also holds the subroutines private to it
    uint32_t section;       // of the code, in the ELF file
    ARRAY(uint32_t) spills; // offsets in the code
    ARRAY(CubinJump) jumps;
} CubinFunction;

typedef struct Cubin {
    ElfFile elf;
    unsigned architecture;
    const char *ptxas_options; // what it was assembled with; null if it does not say
    bool has_lines;            // built with -lineinfo or -G
    bool is_debug;             // built with -G
    ARRAY(CubinFunction) functions;
} Cubin;

// The bytes are untrusted, and must outlive the result.
bool cubin_read(Arena *arena, Bytes bytes, Cubin *cubin, Error *error);
const CubinFunction *cubin_function(const Cubin *cubin, const char *symbol); // null if absent
// Whether machine code for one architecture runs on a device of another.
bool cubin_runs_on(unsigned architecture, unsigned device_architecture);
// The source line where a function starts. False without line tables.
bool cubin_source_line(Arena *arena, const Cubin *cubin, const CubinFunction *function,
                       const char **file, uint32_t *line);
// The PTX that a cubin with line tables was made from, without its .loc and .file lines; or null.
const char *cubin_ptx(Arena *arena, const Cubin *cubin);
