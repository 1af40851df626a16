// Text for a terminal: colours, tables, and users' words made harmless.
#pragma once

#include "support/text.h"

typedef enum Style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_WARNING,
    STYLE_NOTE,
    STYLE_MARGIN,
    STYLE_BAD,
    STYLE_GOOD,
} Style;

typedef struct Terminal {
    Text *text;
    bool colour;
} Terminal;

// A copy in which control characters other than tabs and newlines, marks that reorder text, and
// bytes that are not UTF-8 are spelt out, as in "\x1b".
const char *terminal_safe(Arena *arena, const char *string);
// As terminal_safe, but on one line: newlines are spelt out too, and a tab is four spaces.
const char *terminal_line(Arena *arena, const char *string);
size_t terminal_width(const char *safe); // in columns
// At most `width` columns, with "..." for what is cut from the end.
const char *terminal_shorten(Arena *arena, const char *safe, size_t width);

// Whatever the arguments hold, only the style can move the cursor or change a colour.
__attribute__((format(printf, 3, 4))) void terminal_print(Terminal *terminal, Style style,
                                                          const char *format, ...);

typedef struct TableCell {
    const char *text;
    Style style;
    const char *line_above; // or null
} TableCell;

// Cells, row by row, with the headings first. A column with no cell but its heading is left out.
typedef struct Table {
    Arena *arena;
    ARRAY(bool) is_number; // for each column: set it to the right
    ARRAY(TableCell) cells;
} Table;

void table_column(Table *table, const char *heading, bool is_number);
void table_cell(Table *table, Style style, const char *text); // null is an empty cell
// The first cell of a row. If it is wider than `width`, it has a line to itself above the rest.
void table_label(Table *table, const char *text, size_t width);
void table_print(Terminal *terminal, const Table *table);
