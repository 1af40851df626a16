// Reads a cubin's functions, their resources and their code. Each function has a .text section, and
// other sections name it in their `info` field. Resources are in .nv.info sections, as records of
// {format, attribute, value} that may carry a payload.
#include "binary/cubin.h"

#include "binary/line_table.h"
#include "binary/reader.h"
#include "binary/sass.h"
#include "support/bits.h"
#include "support/text.h"

enum { FORMAT_PAYLOAD = 4 };
enum {
    ATTRIBUTE_MAX_THREADS = 0x05,
    ATTRIBUTE_REQUIRED_THREADS = 0x10,
    ATTRIBUTE_FRAME_SIZE = 0x11,
    ATTRIBUTE_STACK_SIZE = 0x12,
    ATTRIBUTE_REGISTER_CAP = 0x1b,
    ATTRIBUTE_REGISTERS = 0x2f,
    ATTRIBUTE_JUMP_TABLES = 0x34,
    ATTRIBUTE_BARRIERS = 0x4c,
    ATTRIBUTE_ANNOTATIONS = 0x55,
};
enum { ANNOTATION_SPILL = 1, NO_REGISTER_CAP = 255, SYMBOL_IS_KERNEL = 0x10 };
enum { RESERVED_SHARED_BYTES = 1024, FIRST_WITH_RESERVED_SHARED = 90 };

typedef struct CubinReading {
    Arena *arena;
    Cubin *cubin;
    uint32_t *function_at; // by section: one more than the function's index, or 0
} CubinReading;

static CubinFunction *function_in(const CubinReading *reading, uint64_t section)
{
    if (section >= reading->cubin->elf.sections.count || !reading->function_at[section])
        return NULL;
    return &reading->cubin->functions.items[reading->function_at[section] - 1];
}

// The function of a symbol, by its index. Null for a subroutine inside another function's section.
static CubinFunction *function_named(const CubinReading *reading, uint64_t symbol)
{
    const ElfFile *elf = &reading->cubin->elf;
    if (symbol >= elf->symbols.count || elf->symbols.items[symbol].value)
        return NULL;
    return function_in(reading, elf->symbols.items[symbol].section);
}

static void find_functions(CubinReading *reading)
{
    const ElfFile *elf = &reading->cubin->elf;
    ARRAY_EACH (symbol, &elf->symbols) {
        if (symbol->type != STT_FUNC || symbol->value || symbol->section == SHN_UNDEF ||
            symbol->section >= elf->sections.count || function_in(reading, symbol->section))
            continue;
        const ElfSection *text = &elf->sections.items[symbol->section];
        // Older compilers keep these two in the section's header; records override them.
        KernelResources resources = {.registers = text->header.sh_info >> 24,
                                     .barriers = text->header.sh_flags >> 20 & 0x1f};
        ARRAY_PUSH(reading->arena, &reading->cubin->functions,
                   (CubinFunction){symbol->name, symbol->other & SYMBOL_IS_KERNEL, resources,
                                   text->bytes, symbol->section});
        reading->function_at[symbol->section] = reading->cubin->functions.count;
    }
}

static void read_spills(CubinReading *reading, CubinFunction *function, Bytes payload)
{
    for (Reader reader = {payload}; reader_number(&reader, 4) == ANNOTATION_SPILL;) {
        uint32_t offset = reader_number(&reader, 4);
        Bytes encoded = bytes_slice(function->code, offset, SASS_BYTES);
        if (reader.failed || !encoded.size)
            return;
        SassRole role = sass_decode(encoded.data, reading->cubin->architecture).opcode->role;
        function->resources.spill_loads += role == SASS_LOAD;
        function->resources.spill_stores += role == SASS_STORE;
        ARRAY_PUSH(reading->arena, &function->spills, offset);
    }
}

static void read_jumps(CubinReading *reading, CubinFunction *function, Bytes payload)
{
    for (Reader reader = {payload}; reader_more(&reader);) {
        uint32_t from = reader_number(&reader, 4);
        reader_take(&reader, 4);
        for (uint64_t count = reader_number(&reader, 4); count && reader_more(&reader); count--)
            ARRAY_PUSH(reading->arena, &function->jumps,
                       (CubinJump){from, reader_number(&reader, 4)});
    }
}

// `function` is the one whose section holds the record; some records name their own.
static void read_record(CubinReading *reading, CubinFunction *function, unsigned attribute,
                        uint32_t value, Bytes payload)
{
    uint32_t first = bytes_number(payload, 0, 4), second = bytes_number(payload, 4, 4);
    if (attribute == ATTRIBUTE_REGISTERS || attribute == ATTRIBUTE_FRAME_SIZE ||
        attribute == ATTRIBUTE_STACK_SIZE)
        function = function_named(reading, first);
    if (!function)
        return;
    KernelResources *resources = &function->resources;
    switch (attribute) {
    case ATTRIBUTE_REGISTERS: resources->registers = second; break;
    case ATTRIBUTE_FRAME_SIZE:
    case ATTRIBUTE_STACK_SIZE:
        if (second != UINT32_MAX) // recursion leaves the stack's size unknown
            resources->local_bytes = MAX(resources->local_bytes, second);
        break;
    case ATTRIBUTE_MAX_THREADS:
    case ATTRIBUTE_REQUIRED_THREADS:
        resources->max_threads = first * second * (uint32_t)bytes_number(payload, 8, 4);
        break;
    case ATTRIBUTE_REGISTER_CAP:
        resources->register_cap = value < NO_REGISTER_CAP ? value : 0;
        break;
    case ATTRIBUTE_BARRIERS: resources->barriers = value & 0xff; break;
    case ATTRIBUTE_JUMP_TABLES: read_jumps(reading, function, payload); break;
    case ATTRIBUTE_ANNOTATIONS: read_spills(reading, function, payload); break;
    }
}

static bool read_records(CubinReading *reading, const ElfSection *section)
{
    Reader reader = {section->bytes};
    while (reader_more(&reader)) {
        unsigned format = reader_number(&reader, 1), attribute = reader_number(&reader, 1);
        uint32_t value = reader_number(&reader, 2);
        Bytes payload = reader_take(&reader, format == FORMAT_PAYLOAD ? value : 0);
        read_record(reading, function_in(reading, section->header.sh_info), attribute, value,
                    payload);
    }
    return !reader.failed;
}

static void read_shared_size(CubinReading *reading, const ElfSection *section)
{
    CubinFunction *function = function_in(reading, section->header.sh_info);
    uint64_t size = MIN(section->header.sh_size, UINT32_MAX);
    // Code that still needs a device link has no room reserved yet.
    if (reading->cubin->architecture >= FIRST_WITH_RESERVED_SHARED &&
        reading->cubin->elf.header.e_type == ET_EXEC && size >= RESERVED_SHARED_BYTES)
        size -= RESERVED_SHARED_BYTES;
    if (function)
        function->resources.shared_bytes = size;
}

// Each tool that made the cubin leaves a note: six numbers, then the strings they point to.
static const char *read_ptxas_options(const ElfFile *elf)
{
    enum { NAME_FIELD = 8, OPTIONS_FIELD = 20, STRINGS = 24 };
    const ElfSection *notes = elf_file_section(elf, ".note.nv.tkinfo");
    for (Reader reader = {notes ? notes->bytes : (Bytes){0}}; reader_more(&reader);) {
        uint64_t owner_size = reader_number(&reader, 4), size = reader_number(&reader, 4);
        reader_take(&reader, 4 + round_up(owner_size, 4));
        Bytes note = reader_take(&reader, round_up(size, 4));
        if (text_equal(bytes_string(note, STRINGS + bytes_number(note, NAME_FIELD, 4)), "ptxas"))
            return bytes_string(note, STRINGS + bytes_number(note, OPTIONS_FIELD, 4));
    }
    return NULL;
}

bool cubin_read(Arena *arena, Bytes bytes, Cubin *cubin, Error *error)
{
    enum { FIRST_ABI_WITH_SHIFTED_FLAGS = 8 };
    *cubin = (Cubin){0};
    if (bytes.size > CUBIN_LIMIT)
        return error_set(error, "the cubin is larger than the limit of %s",
                         text_bytes(arena, CUBIN_LIMIT));
    const ElfFile *elf = &cubin->elf;
    if (!elf_file_read(arena, bytes, &cubin->elf, error))
        return error_wrap(error, "cannot read the cubin");
    if (elf->header.e_machine != EM_CUDA)
        return error_set(error, "not a cubin: this ELF file is for another kind of processor");
    bool shifted = elf->header.e_ident[EI_ABIVERSION] >= FIRST_ABI_WITH_SHIFTED_FLAGS;
    cubin->architecture = elf->header.e_flags >> (shifted ? 8 : 0) & 0xff;
    cubin->ptxas_options = read_ptxas_options(elf);
    cubin->has_lines = elf_file_section(elf, LINE_TABLE_PTX);
    cubin->is_debug = elf_file_section(elf, ".nv_debug_info_reg_sass");

    CubinReading reading = {arena, cubin, ARENA_ARRAY(arena, uint32_t, elf->sections.count)};
    find_functions(&reading);
    size_t record_bytes = 0; // sections that overlap would multiply the work
    ARRAY_EACH (section, &elf->sections) {
        if (text_starts_with(section->name, ".nv.shared."))
            read_shared_size(&reading, section);
        if (text_starts_with(section->name, ".nv.info") &&
            ((record_bytes += section->bytes.size) > bytes.size ||
             !read_records(&reading, section)))
            return error_set(error, "the cubin's table of resources is damaged");
    }
    return true;
}

const CubinFunction *cubin_function(const Cubin *cubin, const char *symbol)
{
    ARRAY_EACH (function, &cubin->functions)
        if (text_equal(function->symbol, symbol))
            return function;
    return NULL;
}

bool cubin_runs_on(unsigned architecture, unsigned device_architecture)
{
    return architecture / 10 == device_architecture / 10 && architecture <= device_architecture;
}

bool cubin_source_line(Arena *arena, const Cubin *cubin, const CubinFunction *function,
                       const char **file, uint32_t *line)
{
    LineRows rows = line_table_rows(arena, &cubin->elf, LINE_TABLE_SOURCE, function->section);
    ARRAY_EACH (row, &rows)
        if (row->file && row->line) {
            *file = row->file;
            *line = row->line;
            return true;
        }
    return false;
}

const char *cubin_ptx(Arena *arena, const Cubin *cubin)
{
    const ElfSection *section = elf_file_section(&cubin->elf, ".nv_debug_ptx_txt");
    if (!section)
        return NULL;
    char *text = arena_copy(arena, section->bytes.data, section->bytes.size);
    for (size_t i = 0; i < section->bytes.size; i++)
        if (!text[i])
            text[i] = '\n';
    return text;
}
