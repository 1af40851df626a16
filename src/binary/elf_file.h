// Reads the sections, symbols and relocations of a 64-bit ELF file in memory: a cubin or a host
// program. The bytes are untrusted. The results point into them, so they must be kept.
#pragma once

#include "support/array.h"
#include "support/file.h"

#include <elf.h>

typedef struct ElfSection {
    const char *name;
    Elf64_Shdr header;
    Bytes bytes; // empty for one that takes no room in the file
} ElfSection;

typedef struct ElfSymbol {
    const char *name;
    uint32_t section;
    uint64_t value, size;
    uint8_t type, other;
} ElfSymbol;

typedef struct ElfRelocation {
    uint64_t offset;
    const ElfSymbol *symbol;
    uint64_t addend;
} ElfRelocation;

typedef ARRAY(ElfRelocation) ElfRelocations;

typedef struct ElfFile {
    Elf64_Ehdr header;
    ARRAY(ElfSection) sections;
    ARRAY(ElfSymbol) symbols;
} ElfFile;

bool elf_file_has_magic(Bytes bytes);
bool elf_file_read(Arena *arena, Bytes bytes, ElfFile *file, Error *error);
const ElfSection *elf_file_section(const ElfFile *file, const char *name); // null if absent
ElfRelocations elf_file_relocations(Arena *arena, const ElfFile *file, const ElfSection *target);
// The size of a trusted ELF image of which only the address is known, as for cuModuleLoadData.
size_t elf_file_size(const void *image);
