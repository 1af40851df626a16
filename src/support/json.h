// Reading and writing JSON, on top of the Jansson library. A *record* is a struct that a table of
// fields describes. The one table both saves and loads it:
//
//     static const JsonField kernel_fields[] = {
//         JSON_FIELD(Kernel, symbol, .required = true),          // bool, number or string
//         JSON_FIELD(Kernel, bound, JSON_NAMES(bound_names)),    // an enum, by name
//         JSON_FIELD(Kernel, grid, .fields = json_dim3_fields),  // a nested struct
//         JSON_FIELD(Kernel, limits.threads, .key = "threads"),  // under another name
//         JSON_LIST(Kernel, lines, .fields = line_fields),       // an ARRAY of any of those
//         JSON_FIXED(Kernel, addresses),                         // a C array of any of those
//         JSON_FIXED(Kernel, counts, JSON_KEYS(counter_names)),  // the same, saved as an object
//         JSON_POINTER(Kernel, warp, .fields = warp_fields),     // a struct, or null
//         {0}};
//
// Loading checks every type and range, ignores unknown keys, and leaves a member alone when its key
// is missing or null, so set defaults first. An error names its place: "kernels[2].launches: ...".
// Saving never fails and loses nothing: bytes that are not UTF-8, infinities and integers past
// 2^63 all come back. Release a json_t with json_decref.
#pragma once

#include "support/bits.h"
#include "support/error.h"
#include "support/text.h"

#include <jansson.h>

typedef enum JsonValue {
    JSON_VALUE_RECORD,
    JSON_VALUE_BOOL,
    JSON_VALUE_SIGNED,
    JSON_VALUE_UNSIGNED,
    JSON_VALUE_REAL,
    JSON_VALUE_STRING,
} JsonValue;

typedef enum JsonShape {
    JSON_SHAPE_ONE,
    JSON_SHAPE_LIST,
    JSON_SHAPE_FIXED,
    JSON_SHAPE_POINTER,
    JSON_SHAPE_VERSION,
} JsonShape;

typedef struct JsonField JsonField;
struct JsonField {
    // Filled by the macros below.
    const char *member;
    JsonShape shape;
    JsonValue value;
    size_t offset, size, alignment; // size and alignment are those of one value
    size_t count;                   // of a fixed array; a format's version
    const char *const *names, *const *keys;
    size_t name_count;
    // Optional.
    const char *key;         // in the JSON, if not the member's name
    const JsonField *fields; // of a struct
    bool required;           // loading fails without it
    bool positive;           // loading refuses a number that is not above zero
    bool sparse;             // zeros and empty lists are not saved
};

#define JSON_FIELD(Type, name, ...) JSON_ROW(Type, name, ONE, ((Type *)0)->name, __VA_ARGS__)
#define JSON_LIST(Type, name, ...) JSON_ROW(Type, name, LIST, *((Type *)0)->name.items, __VA_ARGS__)
#define JSON_POINTER(Type, name, ...) JSON_ROW(Type, name, POINTER, *((Type *)0)->name, __VA_ARGS__)
#define JSON_FIXED(Type, name, ...)                                                       \
    JSON_ROW(Type, name, FIXED, *((Type *)0)->name, .count = COUNT_OF(((Type *)0)->name), \
             __VA_ARGS__)
#define JSON_NAMES(array) .names = (array), .name_count = COUNT_OF(array)
#define JSON_KEYS(array) .keys = (array)

// clang-format off
// The first row of a stored format. Loading refuses a file with no version, or another one.
#define JSON_VERSION(name, number) \
    {.member = (name), .shape = JSON_SHAPE_VERSION, .count = (number), .required = true}

#define JSON_ROW(Type, name, SHAPE, item, ...)                                                     \
    {.member = #name, .shape = JSON_SHAPE_##SHAPE, .offset = offsetof(Type, name),                 \
     .size = sizeof(item), .alignment = __alignof__(item),                                         \
     .value = _Generic((item), bool: JSON_VALUE_BOOL, float: JSON_VALUE_REAL,                      \
         double: JSON_VALUE_REAL, char *: JSON_VALUE_STRING, const char *: JSON_VALUE_STRING,      \
         int8_t: JSON_VALUE_SIGNED, int16_t: JSON_VALUE_SIGNED, int32_t: JSON_VALUE_SIGNED,        \
         int64_t: JSON_VALUE_SIGNED, long long: JSON_VALUE_SIGNED, uint8_t: JSON_VALUE_UNSIGNED,   \
         uint16_t: JSON_VALUE_UNSIGNED, uint32_t: JSON_VALUE_UNSIGNED,                             \
         uint64_t: JSON_VALUE_UNSIGNED, unsigned long long: JSON_VALUE_UNSIGNED,                   \
         default: JSON_VALUE_RECORD),                                                              \
     __VA_ARGS__}
// clang-format on

typedef ARRAY(char) JsonList; // an ARRAY of any type

extern const JsonField json_dim3_fields[];

// Keys are written as they are, so they must need no escapes.
static inline const char *json_key(const JsonField *field)
{
    return field->key ? field->key : field->member;
}

// Where a field's values are, and how many. `items` is null if the field is not to be saved.
JsonList json_values_of(const JsonField *field, const void *record);

// Parses text. `name` is for messages, which give the line and column. Skips a byte-order mark, and
// refuses repeated keys and nesting past 2,048 levels.
json_t *json_parse(const char *text, size_t size, const char *name, Error *error);
// Parses a file. Refuses one of more than `limit` bytes without reading it.
json_t *json_read(const char *path, size_t limit, Error *error);
void json_add(Text *text, const json_t *json, size_t flags); // with json_dumps's flags
// Appends a whole document, with a final newline and reals to 15 digits.
void json_print(Text *text, const json_t *json, bool indented);

// Between C strings, which need not be UTF-8, and JSON strings.
json_t *json_from_text(const char *string); // any bytes; null gives JSON's null
const char *json_to_text(Arena *arena, const json_t *string);

// Between records and JSON: appends one as text, converts one to a value, and loads one.
void json_add_record(Text *text, const JsonField *fields, const void *record);
json_t *json_from_record(const JsonField *fields, const void *record);
bool json_to_record(Arena *arena, const json_t *json, const JsonField *fields, void *record,
                    Error *error);
// For files that people type: refuses a key that the table lacks, and suggests the right one.
bool json_check_keys(const json_t *object, const JsonField *fields, Error *error);

// Between records and files. Writing replaces a file whole or not at all.
bool json_read_record(Arena *arena, const char *path, size_t limit, const JsonField *fields,
                      void *record, Error *error);
bool json_write_record(const char *path, const JsonField *fields, const void *record, Error *error);
