// Reads a cubin's DWARF line tables, which lead from machine code to PTX lines and to source lines.
#pragma once

#include "binary/elf_file.h"

#define LINE_TABLE_PTX ".nv_debug_line_sass"
#define LINE_TABLE_SOURCE ".debug_line"

// A row covers the code up to the next row's offset. Of rows with one offset, the last counts.
typedef struct LineRow {
    uint64_t offset;
    uint32_t line;    // 0 where a stretch of code with lines ends
    const char *file; // may be null
} LineRow;

typedef ARRAY(LineRow) LineRows;

// The rows for one section of code, in the table's order. A damaged table gives fewer, or none.
LineRows line_table_rows(Arena *arena, const ElfFile *elf, const char *table, uint32_t section);
