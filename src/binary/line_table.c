// Reads a cubin's line tables, by running their DWARF 2 line programs. libdw cannot do that here:
// every function's addresses start at zero, and only the relocation on its first address says which
// function a sequence is for. That relocation also leads straight to the sequence, so one kernel's
// rows cost nothing for the hundreds beside it.
#include "binary/line_table.h"

#include "binary/reader.h"

#include <dwarf.h>

enum { MOST_FILES = 1 << 16, MOST_SEQUENCES = 4096 };

// The header of one compilation unit's line program.
typedef struct LineUnit {
    Bytes bytes; // the table, cut off at this unit's end
    size_t start;
    unsigned step, line_range, opcode_base;
    int line_base;
    Bytes operand_counts;
    Strings files;
} LineUnit;

static uint64_t read_leb(Reader *reader, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = reader_number(reader, 1);
        value |= (byte & 0x7f) << shift;
    }
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static void read_files(Arena *arena, Reader *reader, LineUnit *unit)
{
    enum { LONGEST_FOLDER = 4096 };
    Strings folders = {0};
    for (const char *name; *(name = reader_string(reader));)
        ARRAY_PUSH(arena, &folders, strlen(name) < LONGEST_FOLDER ? name : ".");
    for (const char *name; *(name = reader_string(reader)) && unit->files.count < MOST_FILES;) {
        uint64_t folder = read_leb(reader, false) - 1;
        read_leb(reader, false); // its time
        read_leb(reader, false); // its size
        ARRAY_PUSH(arena, &unit->files,
                   folder < folders.count ? path_join(arena, folders.items[folder], name) : name);
    }
}

// Reads the header of the unit that holds `offset`.
static bool read_unit(Arena *arena, Bytes table, uint64_t offset, LineUnit *unit)
{
    Reader units = {table};
    *unit = (LineUnit){0};
    while (reader_more(&units) && units.at <= offset) {
        unit->start = units.at;
        reader_take(&units, reader_number(&units, 4));
    }
    unit->bytes = (Bytes){table.data, units.at};
    Reader reader = reader_at(unit->bytes, unit->start + 4);
    uint64_t version = reader_number(&reader, 2);
    reader_take(&reader, 4); // the header's size
    unit->step = reader_number(&reader, 1);
    reader_take(&reader, 1); // whether rows start as statements
    unit->line_base = (int)(reader_number(&reader, 1) ^ 0x80) - 0x80;
    unit->line_range = reader_number(&reader, 1);
    unit->opcode_base = reader_number(&reader, 1);
    unit->operand_counts = reader_take(&reader, unit->opcode_base - 1);
    read_files(arena, &reader, unit);
    return !units.failed && !reader.failed && unit->line_range && (version == 2 || version == 3);
}

// Adds the rows of the sequence whose first address is at `start`. Gives the bytes that it read.
static size_t run_sequence(Arena *arena, const LineUnit *unit, const ElfRelocation *start,
                           LineRows *rows)
{
    Reader reader = reader_at(unit->bytes, start->offset);
    uint64_t address = start->symbol->value + start->addend + reader_number(&reader, 8);
    uint64_t line = 1, file = 1;
    while (reader_more(&reader)) {
        unsigned opcode = reader_number(&reader, 1);
        if (opcode >= unit->opcode_base) {
            address += (opcode - unit->opcode_base) / unit->line_range * unit->step;
            line += unit->line_base + (int)((opcode - unit->opcode_base) % unit->line_range);
            opcode = DW_LNS_copy;
        }
        if (opcode == 0) {
            Bytes extended = reader_take(&reader, read_leb(&reader, false));
            if (bytes_number(extended, 0, 1) == DW_LNE_end_sequence)
                break;
        } else if (opcode == DW_LNS_copy) {
            const char *name = file - 1 < unit->files.count ? unit->files.items[file - 1] : NULL;
            ARRAY_PUSH(arena, rows, (LineRow){address, (uint32_t)line, name});
        } else if (opcode == DW_LNS_advance_pc) {
            address += read_leb(&reader, false) * unit->step;
        } else if (opcode == DW_LNS_advance_line) {
            line += read_leb(&reader, true);
        } else if (opcode == DW_LNS_set_file) {
            file = read_leb(&reader, false);
        } else if (opcode == DW_LNS_const_add_pc) {
            address += (255 - unit->opcode_base) / unit->line_range * unit->step;
        } else if (opcode == DW_LNS_fixed_advance_pc) {
            address += reader_number(&reader, 2);
        } else {
            for (uint64_t left = bytes_number(unit->operand_counts, opcode - 1, 1); left; left--)
                read_leb(&reader, false);
        }
    }
    ARRAY_PUSH(arena, rows, (LineRow){address});
    return reader.at - start->offset;
}

LineRows line_table_rows(Arena *arena, const ElfFile *elf, const char *table, uint32_t section)
{
    LineRows rows = {0};
    const ElfSection *lines = elf_file_section(elf, table);
    if (!lines)
        return rows;
    ElfRelocations starts = elf_file_relocations(arena, elf, lines);
    size_t sequences = 0, taken = 0; // bounds on what a damaged file can make us do
    LineUnit unit = {0};
    ARRAY_EACH (start, &starts) {
        if (start->symbol->section != section || start->offset >= lines->bytes.size)
            continue;
        if (start->offset < unit.start || start->offset >= unit.bytes.size) {
            if (!read_unit(arena, lines->bytes, start->offset, &unit))
                break;
            taken += unit.files.count;
        }
        taken += run_sequence(arena, &unit, start, &rows);
        if (++sequences == MOST_SEQUENCES || taken > 2 * lines->bytes.size)
            break;
    }
    return rows;
}
