// Packs and unpacks records. A record is the fields that it has, each after its number in the
// table, and then a zero. A number is its bytes in memory, a string ends in a zero, and a list
// starts with its length.
#include "binary/packed.h"

#include "binary/reader.h"

#include <assert.h>

static bool is_plain_number(const JsonField *field)
{
    return field->value != JSON_VALUE_RECORD && field->value != JSON_VALUE_STRING &&
           field->value != JSON_VALUE_BOOL && !field->names && !field->positive;
}

static void add_number(Text *text, uint64_t number, size_t size)
{
    text_add_bytes(text, &number, size);
}

static void pack_record(Text *text, const JsonField *fields, const char *record);

static void pack_value(Text *text, const JsonField *field, const char *from)
{
    if (field->value == JSON_VALUE_RECORD) {
        pack_record(text, field->fields, from);
    } else if (field->value == JSON_VALUE_STRING) {
        const char *string = *(const char *const *)from;
        add_number(text, string != NULL, 1);
        text_add_bytes(text, string, string ? strlen(string) + 1 : 0);
    } else {
        text_add_bytes(text, from, field->size);
    }
}

static void pack_record(Text *text, const JsonField *fields, const char *record)
{
    for (const JsonField *field = fields; field->member; field++) {
        assert(field - fields < UINT8_MAX);
        JsonList values = json_values_of(field, record);
        if (!values.items)
            continue;
        add_number(text, (uint64_t)(field - fields) + 1, 1);
        if (field->shape == JSON_SHAPE_LIST)
            add_number(text, values.count, sizeof(uint32_t));
        if (field->shape == JSON_SHAPE_VERSION)
            add_number(text, field->count, sizeof(uint32_t));
        else if (is_plain_number(field))
            text_add_bytes(text, values.items, values.count * field->size);
        else
            for (size_t i = 0; i < values.count; i++)
                pack_value(text, field, values.items + i * field->size);
    }
    add_number(text, 0, 1);
}

Bytes packed_from_record(Arena *arena, const JsonField *fields, const void *record)
{
    Text text = {arena};
    pack_record(&text, fields, record);
    return (Bytes){text.bytes, text.size};
}

static void unpack_record(Arena *arena, Reader *reader, const JsonField *fields, char *record);

static bool is_allowed(const JsonField *field, uint64_t bits)
{
    if (field->value == JSON_VALUE_BOOL)
        return bits <= 1;
    if (field->names)
        return bits < field->name_count;
    bool has_sign = field->value != JSON_VALUE_UNSIGNED;
    return !field->positive || (bits && !(has_sign && bits >> (8 * field->size - 1)));
}

static void unpack_value(Arena *arena, Reader *reader, const JsonField *field, char *to)
{
    if (field->value == JSON_VALUE_RECORD) {
        unpack_record(arena, reader, field->fields, to);
    } else if (field->value == JSON_VALUE_STRING) {
        const char *string = reader_number(reader, 1) ? reader_string(reader) : NULL;
        reader->failed |= field->required && !string;
        *(const char **)to = string;
    } else {
        uint64_t bits = reader_number(reader, field->size);
        reader->failed |= !is_allowed(field, bits);
        if (!reader->failed)
            memcpy(to, &bits, field->size);
    }
}

static void unpack_field(Arena *arena, Reader *reader, const JsonField *field, char *to)
{
    if (field->shape == JSON_SHAPE_VERSION) {
        reader->failed |= reader_number(reader, sizeof(uint32_t)) != field->count;
        return;
    }
    size_t count = field->shape == JSON_SHAPE_FIXED ? field->count : 1;
    if (field->shape == JSON_SHAPE_LIST) {
        count = reader_number(reader, sizeof(uint32_t));
        reader->failed |= count > reader->bytes.size - reader->at; // each takes a byte at least
    }
    if (reader->failed)
        return;
    if (field->shape == JSON_SHAPE_LIST || field->shape == JSON_SHAPE_POINTER) {
        JsonList list = {arena_allocate(arena, count, field->size, field->alignment), count, count};
        memcpy(to, &list, field->shape == JSON_SHAPE_LIST ? sizeof list : sizeof list.items);
        to = list.items;
    }
    if (is_plain_number(field)) {
        Bytes numbers = reader_take(reader, count * field->size);
        memcpy(to, numbers.data, numbers.size);
        return;
    }
    for (size_t i = 0; i < count && !reader->failed; i++)
        unpack_value(arena, reader, field, to + i * field->size);
}

static void unpack_record(Arena *arena, Reader *reader, const JsonField *fields, char *record)
{
    uint64_t next = reader_number(reader, 1);
    for (const JsonField *field = fields; field->member; field++) {
        if (next == (uint64_t)(field - fields) + 1) {
            unpack_field(arena, reader, field, record + field->offset);
            next = reader_number(reader, 1);
        } else {
            reader->failed |= field->required;
        }
    }
    reader->failed |= next != 0;
}

bool packed_to_record(Arena *arena, Bytes bytes, const JsonField *fields, void *record,
                      Error *error)
{
    Reader reader = {bytes};
    unpack_record(arena, &reader, fields, record);
    return (!reader.failed && reader.at == bytes.size) ||
           error_set(error, "it is damaged, or from another build of warplint");
}
