// Saves records as JSON (json.h). They go straight to text, which Jansson parses when its values
// are wanted.
#include "support/json.h"

#include "support/file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void add_and_release(Text *text, json_t *value)
{
    json_add(text, value, 0);
    json_decref(value);
}

static void add_integer(Text *text, int64_t value)
{
    char digits[sizeof "-9223372036854775808"], *end = digits + sizeof digits, *first = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    text_add_bytes(text, first, (size_t)(end - first));
}

// Commas go before items, unless they are the first in their brackets.
static void begin_item(Text *text, const char *key)
{
    char last = text->bytes[text->size - 1];
    if (last != '{' && last != '[')
        text_add(text, ",");
    if (!key)
        return;
    text_add(text, "\"");
    text_add(text, key);
    text_add(text, "\":");
}

static void save_integer(Text *text, const JsonField *field, const char *from)
{
    uint64_t value = 0;
    memcpy(&value, from, field->size); // every CUDA host is little-endian
    size_t unused = 64 - 8 * field->size;
    if (field->names)
        add_and_release(text,
                        json_from_text(value < field->name_count ? field->names[value] : NULL));
    else if (field->value == JSON_VALUE_SIGNED)
        add_integer(text, (int64_t)(value << unused) >> unused);
    else if (value > INT64_MAX)
        text_addf(text, "\"%" PRIu64 "\"", value);
    else
        add_integer(text, (int64_t)value);
}

// Most reals are whole counts, which are quick to print. Jansson prints the others, since the
// user's program may have set a locale with a decimal comma.
static void save_real(Text *text, double value)
{
    if (value >= 1 && value < 0x1p63 && value == floor(value)) {
        add_integer(text, (int64_t)value);
        text_add(text, ".0");
    } else {
        add_and_release(text, isfinite(value) ? json_real(value) : json_sprintf("%f", value));
    }
}

static void save_value(Text *text, const JsonField *field, const char *from)
{
    switch (field->value) {
    case JSON_VALUE_RECORD: json_add_record(text, field->fields, from); break;
    case JSON_VALUE_BOOL: text_add(text, *(const bool *)from ? "true" : "false"); break;
    case JSON_VALUE_STRING:
        add_and_release(text, json_from_text(*(const char *const *)from));
        break;
    case JSON_VALUE_REAL:
        save_real(text,
                  field->size == sizeof(float) ? *(const float *)from : *(const double *)from);
        break;
    default: save_integer(text, field, from);
    }
}

static void save_values(Text *text, const JsonField *field, const char *from, size_t count)
{
    text_add(text, field->keys ? "{" : "[");
    for (size_t i = 0; i < count; i++, from += field->size) {
        if (field->keys && (!field->keys[i] || (field->sparse && bits_are_zero(from, field->size))))
            continue;
        begin_item(text, field->keys ? field->keys[i] : NULL);
        save_value(text, field, from);
    }
    text_add(text, field->keys ? "}" : "]");
}

JsonList json_values_of(const JsonField *field, const void *record)
{
    char *member = (char *)record + field->offset;
    JsonList values = {member, field->shape == JSON_SHAPE_FIXED ? field->count : 1};
    if (field->shape == JSON_SHAPE_POINTER) {
        memcpy(&values.items, member, sizeof values.items);
    } else if (field->shape == JSON_SHAPE_LIST) {
        memcpy(&values, member, sizeof values);
        if (!values.count)
            values.items = field->sparse ? NULL : member;
    } else if (field->sparse && bits_are_zero(member, values.count * field->size)) {
        values.items = NULL;
    }
    return values;
}

void json_add_record(Text *text, const JsonField *fields, const void *record)
{
    text_add(text, "{");
    for (const JsonField *field = fields; field->member; field++) {
        JsonList values = json_values_of(field, record);
        if (!values.items)
            continue;
        begin_item(text, json_key(field));
        if (field->shape == JSON_SHAPE_VERSION)
            add_integer(text, (int64_t)field->count);
        else if (field->shape == JSON_SHAPE_LIST || field->shape == JSON_SHAPE_FIXED)
            save_values(text, field, values.items, values.count);
        else
            save_value(text, field, values.items);
    }
    text_add(text, "}");
}

json_t *json_from_record(const JsonField *fields, const void *record)
{
    Arena scratch = {0};
    Text text = {&scratch};
    json_add_record(&text, fields, record);
    json_t *json = json_loadb(text.bytes, text.size, 0, NULL);
    arena_free(&scratch);
    return json;
}

bool json_write_record(const char *path, const JsonField *fields, const void *record, Error *error)
{
    Arena scratch = {0};
    Text text = {&scratch};
    json_t *json = json_from_record(fields, record);
    json_print(&text, json, true);
    json_decref(json);
    bool done = file_write(path, text.bytes, text.size, error);
    arena_free(&scratch);
    return done;
}
