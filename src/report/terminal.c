// Styles, tables and escaping for a terminal. Names, paths and source lines may hold any bytes, so
// every string is made safe on its way out. Widths come from a few ranges of characters and not
// from the locale, so they are repeatable.
#include "report/terminal.h"

#include "support/bits.h"
#include "support/utf8.h"

#include <string.h>

static const char *const style_codes[] = {
    [STYLE_STRONG] = "1",  [STYLE_FAINT] = "2",  [STYLE_WARNING] = "1;33", [STYLE_NOTE] = "1;36",
    [STYLE_MARGIN] = "34", [STYLE_BAD] = "1;31", [STYLE_GOOD] = "32",
};

typedef struct CharacterRange {
    uint32_t first, last;
} CharacterRange;

static const CharacterRange controls[] = {
    {0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}};
static const CharacterRange combining[] = {{0x300, 0x36f}, {0x200b, 0x200f}, {0xfe00, 0xfe0f}};
static const CharacterRange wide[] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                      {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                      {0x20000, 0x3fffd}};

static bool is_among(uint32_t character, const CharacterRange *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (character >= ranges[i].first && character <= ranges[i].last)
            return true;
    return false;
}

static void add_safely(Text *text, const char *string, bool one_line)
{
    while (*string) {
        uint32_t character;
        size_t size = utf8_decode(string, &character);
        bool is_layout = !one_line && (character == '\t' || character == '\n');
        if (size && (is_layout || !is_among(character, controls, COUNT_OF(controls))))
            text_add_bytes(text, string, size);
        else if (character == '\t')
            text_add(text, "    ");
        else
            text_addf(text, size > 1 ? "\\u%04x" : "\\x%02x", character);
        string += MAX(size, 1);
    }
}

const char *terminal_safe(Arena *arena, const char *string)
{
    Text text = {arena};
    add_safely(&text, string, false);
    return text_string(&text);
}

const char *terminal_line(Arena *arena, const char *string)
{
    Text text = {arena};
    add_safely(&text, string, true);
    return text_string(&text);
}

// Moves past one character, and gives its columns.
static size_t advance(const char **at)
{
    uint32_t character;
    size_t size = utf8_decode(*at, &character);
    *at += MAX(size, 1);
    if (is_among(character, combining, COUNT_OF(combining)))
        return 0;
    return 1 + is_among(character, wide, COUNT_OF(wide));
}

size_t terminal_width(const char *safe)
{
    size_t width = 0;
    while (*safe)
        width += advance(&safe);
    return width;
}

const char *terminal_shorten(Arena *arena, const char *safe, size_t width)
{
    if (terminal_width(safe) <= width)
        return safe;
    const char *end = safe;
    for (size_t used = 3; used < width;)
        used += advance(&end);
    return arena_format(arena, "%.*s...", (int)(end - safe), safe);
}

void terminal_print(Terminal *terminal, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *string = arena_vformat(terminal->text->arena, format, arguments);
    va_end(arguments);
    bool is_styled = terminal->colour && style != STYLE_PLAIN && *string;
    if (is_styled)
        text_addf(terminal->text, "\033[%sm", style_codes[style]);
    add_safely(terminal->text, string, false);
    if (is_styled)
        text_add(terminal->text, "\033[0m");
}

void table_column(Table *table, const char *heading, bool is_number)
{
    ARRAY_PUSH(table->arena, &table->is_number, is_number);
    table_cell(table, STYLE_STRONG, heading);
}

void table_cell(Table *table, Style style, const char *text)
{
    ARRAY_PUSH(table->arena, &table->cells,
               (TableCell){terminal_line(table->arena, text ? text : ""), style});
}

void table_label(Table *table, const char *text, size_t width)
{
    table_cell(table, STYLE_PLAIN, text);
    TableCell *cell = &table->cells.items[table->cells.count - 1];
    if (terminal_width(cell->text) > width)
        *cell = (TableCell){" ", STYLE_PLAIN, cell->text};
}

void table_print(Terminal *terminal, const Table *table)
{
    size_t columns = table->is_number.count;
    size_t *widths = ARENA_ARRAY(table->arena, size_t, columns);
    for (size_t i = table->cells.count; i-- > 0;)
        if (i >= columns || widths[i])
            widths[i % columns] =
                MAX(widths[i % columns], terminal_width(table->cells.items[i].text));

    size_t owed = 0; // spaces, printed only when something follows them
    for (size_t i = 0; i < table->cells.count; i++) {
        const TableCell *cell = &table->cells.items[i];
        size_t column = i % columns;
        if (cell->line_above)
            terminal_print(terminal, STYLE_PLAIN, "%s\n", cell->line_above);
        if (widths[column]) {
            size_t slack = widths[column] - terminal_width(cell->text);
            size_t before = table->is_number.items[column] ? slack : 0;
            owed += before;
            if (*cell->text) {
                terminal_print(terminal, STYLE_PLAIN, "%*s", (int)owed, "");
                terminal_print(terminal, cell->style, "%s", cell->text);
                owed = 0;
            }
            owed += slack - before + 2;
        }
        if (column == columns - 1) {
            terminal_print(terminal, STYLE_PLAIN, "\n");
            owed = 0;
        }
    }
}
