// Reads the symbols of inlined functions, which `.loc` names by labels in the section .debug_str.
// A library's program has megabytes of them, so only those that are asked for are read.
#include "ptx/parser.h"

#include "support/text.h"

#include <string.h>

typedef struct SectionString {
    const char *bytes; // the text after its label
    const char *text;  // null until it is read
} SectionString;

static void index_labels(Arena *arena, ParsedSource *unit)
{
    const char *at = unit->strings_start, *end = unit->strings_end;
    for (const char *colon; at && (colon = memchr(at, ':', (size_t)(end - at))); at = colon + 1) {
        const char *label = colon;
        while (label > at && !strchr(" \t\r\n{", label[-1]))
            label--;
        SectionString *string = ARENA_NEW(arena, SectionString);
        string->bytes = colon + 1;
        *map_slot(arena, &unit->strings, label, (size_t)(colon - label)) = string;
    }
    unit->strings_start = NULL;
}

// From ".b8 95,90,...,0", on one line or several.
static const char *read_bytes(Arena *arena, const char *at)
{
    Text text = {arena};
    for (;;) {
        at += strspn(at, " \t\r\n,");
        at += text_starts_with(at, ".b8") ? strlen(".b8") : 0;
        char *end;
        char byte = (char)strtoul(at, &end, 0);
        if (!byte)
            return text_string(&text);
        text_add_bytes(&text, &byte, 1);
        at = end;
    }
}

const char *parser_inlined_name(Parser *parser, Token label)
{
    index_labels(parser->arena, parser->unit);
    SectionString *string = map_find(&parser->unit->strings, label.start, label.size);
    if (string && !string->text)
        string->text = read_bytes(parser->arena, string->bytes);
    return string ? string->text : NULL;
}
