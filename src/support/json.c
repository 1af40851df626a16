// Converts between text and Jansson's values, for json.h. JSON strings must be UTF-8 and paths need
// not be, so a stray byte travels as a private-use character, U+F700 plus the byte, and is restored
// on loading.
#include "support/json.h"

#include "support/file.h"
#include "support/utf8.h"

#include <ctype.h>
#include <string.h>

enum { STRAY_BYTES = 0xf700 };

const JsonField json_dim3_fields[] = {
    JSON_FIELD(Dim3, x), JSON_FIELD(Dim3, y), JSON_FIELD(Dim3, z), {0}};

static bool stands_for_byte(uint32_t character)
{
    return character >= STRAY_BYTES + 0x80 && character <= STRAY_BYTES + 0xff;
}

json_t *json_from_text(const char *string)
{
    if (!string)
        return json_null();
    Arena scratch = {0};
    Text escaped = {&scratch};
    const char *rest = string; // not yet copied
    for (const char *at = string; *at;) {
        uint32_t character = (unsigned char)*at;
        size_t size = character < 0x80 ? 1 : utf8_decode(at, &character);
        if (size && !stands_for_byte(character)) {
            at += size;
            continue;
        }
        unsigned stray = STRAY_BYTES + (unsigned char)*at;
        text_add_bytes(&escaped, rest, (size_t)(at - rest));
        text_addf(&escaped, "%c%c%c", 0xe0 | stray >> 12, 0x80 | (stray >> 6 & 0x3f),
                  0x80 | (stray & 0x3f));
        rest = ++at;
    }
    if (rest != string)
        text_add(&escaped, rest);
    json_t *json = json_string_nocheck(rest == string ? string : text_string(&escaped));
    arena_free(&scratch);
    return json;
}

const char *json_to_text(Arena *arena, const json_t *string)
{
    char *text = arena_string(arena, json_string_value(string));
    if (!text)
        return NULL;
    char *to = text;
    for (const char *from = text; *from;) {
        uint32_t character;
        size_t size = utf8_decode(from, &character);
        if (size && stands_for_byte(character)) {
            *to++ = (char)(character - STRAY_BYTES);
            from += size;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    return text;
}

// Advice on the commonest mistakes, or "". `end` is just past the token that was refused.
static const char *advice_at(const char *text, size_t end)
{
    if (end && text[end - 1] == '/')
        return "; JSON has no comments";
    if (!end || (text[end - 1] != '}' && text[end - 1] != ']'))
        return "";
    while (--end && isspace((unsigned char)text[end - 1]))
        continue;
    return end && text[end - 1] == ',' ? "; remove the comma before it" : "";
}

json_t *json_parse(const char *text, size_t size, const char *name, Error *error)
{
    size_t mark = utf8_mark_size(text, size);
    json_error_t cause;
    json_t *json =
        json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &cause);
    if (json)
        return json;
    if (size == mark)
        error_set(error, "%s is empty", name);
    else
        error_set(error, "%s:%d:%d: not valid JSON: %s%s", name, cause.line, cause.column,
                  cause.text, advice_at(text + mark, MIN((size_t)cause.position, size - mark)));
    return NULL;
}

json_t *json_read(const char *path, size_t limit, Error *error)
{
    Arena scratch = {0};
    const char *text = file_read_text(&scratch, path, limit, error);
    json_t *json = text ? json_parse(text, strlen(text), path, error) : NULL;
    arena_free(&scratch);
    return json;
}

static int add_to_text(const char *bytes, size_t size, void *text)
{
    text_add_bytes(text, bytes, size);
    return 0;
}

void json_add(Text *text, const json_t *json, size_t flags)
{
    json_dump_callback(json, add_to_text, text, flags | JSON_ENCODE_ANY);
}

void json_print(Text *text, const json_t *json, bool indented)
{
    json_add(text, json, (indented ? JSON_INDENT(2) : JSON_COMPACT) | JSON_REAL_PRECISION(15));
    text_add(text, "\n");
}
