// Reads an ELF file's tables. libelf reads the headers, extended numbering included. Tables are
// then read in place through bounded readers, so that nothing outlives the arena and nothing needs
// to be aligned.
#include "binary/elf_file.h"

#include "binary/reader.h"
#include "support/bits.h"
#include "support/text.h"

#include <gelf.h>

bool elf_file_has_magic(Bytes bytes)
{
    return bytes.size >= SELFMAG && memcmp(bytes.data, ELFMAG, SELFMAG) == 0;
}

static bool read_sections(Arena *arena, Elf *elf, Bytes bytes, ElfFile *file)
{
    size_t count, names;
    if (!gelf_getehdr(elf, &file->header) || elf_getshdrnum(elf, &count) != 0 ||
        elf_getshdrstrndx(elf, &names) != 0 || (count && names >= count) ||
        (!count && file->header.e_shnum))
        return false;
    for (size_t i = 0; i < count; i++) {
        ElfSection *section = ARRAY_PUSH(arena, &file->sections, (ElfSection){""});
        if (!gelf_getshdr(elf_getscn(elf, i), &section->header))
            return false;
        bool stored = section->header.sh_type != SHT_NOBITS;
        section->bytes =
            bytes_slice(bytes, section->header.sh_offset, stored ? section->header.sh_size : 0);
    }
    ARRAY_EACH (section, &file->sections)
        section->name = bytes_string(file->sections.items[names].bytes, section->header.sh_name);
    return true;
}

static const ElfSection *section_of_type(const ElfFile *file, uint32_t type)
{
    ARRAY_EACH (section, &file->sections)
        if (section->header.sh_type == type)
            return section;
    return NULL;
}

static void read_symbols(Arena *arena, ElfFile *file)
{
    const ElfSection *table = section_of_type(file, SHT_SYMTAB);
    const ElfSection *extended = section_of_type(file, SHT_SYMTAB_SHNDX);
    if (!table || table->header.sh_link >= file->sections.count)
        return;
    Bytes names = file->sections.items[table->header.sh_link].bytes;
    for (size_t i = 0; i < table->bytes.size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym raw;
        memcpy(&raw, table->bytes.data + i * sizeof raw, sizeof raw);
        uint32_t section = raw.st_shndx == SHN_XINDEX && extended
                               ? bytes_number(extended->bytes, 4 * i, 4)
                               : raw.st_shndx;
        ARRAY_PUSH(arena, &file->symbols,
                   (ElfSymbol){bytes_string(names, raw.st_name), section, raw.st_value, raw.st_size,
                               ELF64_ST_TYPE(raw.st_info), raw.st_other});
    }
}

bool elf_file_read(Arena *arena, Bytes bytes, ElfFile *file, Error *error)
{
    *file = (ElfFile){0};
    if (!elf_file_has_magic(bytes))
        return error_set(error, "not an ELF file");
    if (bytes_number(bytes, EI_CLASS, 1) != ELFCLASS64 ||
        bytes_number(bytes, EI_DATA, 1) != ELFDATA2LSB)
        return error_set(error, "not a 64-bit little-endian ELF file");
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)bytes.data, bytes.size);
    bool done = elf && read_sections(arena, elf, bytes, file);
    elf_end(elf);
    if (!done)
        return error_set(error, "the ELF file is damaged or cut short");
    read_symbols(arena, file);
    return true;
}

const ElfSection *elf_file_section(const ElfFile *file, const char *name)
{
    ARRAY_EACH (section, &file->sections)
        if (text_equal(section->name, name))
            return section;
    return NULL;
}

ElfRelocations elf_file_relocations(Arena *arena, const ElfFile *file, const ElfSection *target)
{
    ElfRelocations found = {0};
    size_t tables = 0; // a section has at most one of each kind; a damaged file may claim many
    ARRAY_EACH (section, &file->sections) {
        uint32_t type = section->header.sh_type;
        if ((type != SHT_REL && type != SHT_RELA) ||
            section->header.sh_info != target - file->sections.items || tables++ >= 2)
            continue;
        for (Reader reader = {section->bytes}; reader_more(&reader);) {
            uint64_t offset = reader_number(&reader, 8);
            uint64_t symbol = ELF64_R_SYM(reader_number(&reader, 8));
            uint64_t addend = type == SHT_RELA ? reader_number(&reader, 8) : 0;
            if (!reader.failed && symbol < file->symbols.count)
                ARRAY_PUSH(arena, &found,
                           (ElfRelocation){offset, &file->symbols.items[symbol], addend});
        }
    }
    return found;
}

size_t elf_file_size(const void *image)
{
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    size_t size = MAX(header.e_shoff + (size_t)header.e_shnum * header.e_shentsize,
                      header.e_phoff + (size_t)header.e_phnum * header.e_phentsize);
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section;
        memcpy(&section, (const char *)image + header.e_shoff + i * sizeof section, sizeof section);
        if (section.sh_type == SHT_PROGBITS)
            size = MAX(size, section.sh_offset + section.sh_size);
    }
    return size;
}
