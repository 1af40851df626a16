// Loads records from JSON (json.h). A field is a shape (one, list, fixed array, pointer) around a
// value (number, string, enum, struct), and there is a function for each.
#include "support/json.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct JsonLoader {
    Arena *arena;
    Error *error;
    char place[256]; // of the fault, built from the inside out as the calls return
} JsonLoader;

// Fails, and puts a key, or else an index, before the place of the fault.
static bool fail_in(JsonLoader *loader, const char *key, size_t index)
{
    char inner[sizeof loader->place];
    memcpy(inner, loader->place, sizeof inner);
    if (key)
        snprintf(loader->place, sizeof inner, ".%s%s", key, inner);
    else
        snprintf(loader->place, sizeof inner, "[%zu]%s", index, inner);
    return false;
}

static bool expected(JsonLoader *loader, const char *wanted, const json_t *found)
{
    if (json_is_object(found) || json_is_array(found))
        return error_set(loader->error, "expected %s, found %s", wanted,
                         json_is_object(found) ? "an object" : "a list");
    Text shown = {loader->arena};
    json_print(&shown, found, false);
    return error_set(loader->error, "expected %s, found %.*s", wanted, (int)MIN(shown.size - 1, 60),
                     shown.bytes);
}

static bool load_enum(JsonLoader *loader, const JsonField *field, const json_t *json, char *to)
{
    Strings names = {0};
    for (uint64_t i = 0; i < field->name_count; i++)
        if (field->names[i] && text_equal(field->names[i], json_string_value(json))) {
            memcpy(to, &i, field->size);
            return true;
        }
    for (size_t i = 0; i < field->name_count; i++)
        if (field->names[i])
            ARRAY_PUSH(loader->arena, &names, field->names[i]);
    const char *choices = text_join(loader->arena, &names, ", ");
    return expected(loader, arena_format(loader->arena, "one of %s", choices), json);
}

static bool load_integer(JsonLoader *loader, const JsonField *field, const json_t *json, char *to)
{
    bool is_signed = field->value == JSON_VALUE_SIGNED;
    uint64_t most = UINT64_MAX >> (64 - 8 * field->size + is_signed);
    int64_t least = is_signed ? -(int64_t)most - 1 : 0;
    if (field->positive)
        least = 1;

    int64_t value = json_integer_value(json);
    bool is_whole = json_is_integer(json);
    double real = json_real_value(json); // people and other tools write 5e7 and 4.0
    if (json_is_real(json) && fabs(real) < 0x1p63 && real == floor(real)) {
        value = (int64_t)real;
        is_whole = true;
    }
    bool fits = is_whole && value >= least && (value < 0 || (uint64_t)value <= most);
    const char *digits = json_string_value(json);
    if (digits && most == UINT64_MAX && !digits[strspn(digits, "0123456789")]) {
        errno = 0;
        value = (int64_t)strtoull(digits, NULL, 10);
        fits = !errno && value < 0;
    }
    if (!fits)
        return expected(
            loader,
            arena_format(loader->arena, "a whole number from %" PRId64 " to %" PRIu64, least, most),
            json);
    memcpy(to, &value, field->size);
    return true;
}

static bool load_real(JsonLoader *loader, const JsonField *field, const json_t *json, char *to)
{
    const char *word = json_string_value(json);
    const char *unsigned_word = word ? word + (*word == '-') : NULL;
    bool is_special = text_equal(unsigned_word, "inf") || text_equal(unsigned_word, "nan");
    double value = word && is_special ? strtod(word, NULL) : json_number_value(json);
    if (field->positive && !(value > 0 && isfinite(value)))
        return expected(loader, "a number above zero", json);
    if (!is_special && !json_is_number(json))
        return expected(loader, "a number", json);
    if (field->size == sizeof(float))
        *(float *)to = (float)value;
    else
        *(double *)to = value;
    return true;
}

static bool load_record(JsonLoader *loader, const JsonField *fields, const json_t *json, char *to);

static bool load_value(JsonLoader *loader, const JsonField *field, const json_t *json, char *to)
{
    switch (field->value) {
    case JSON_VALUE_RECORD: return load_record(loader, field->fields, json, to);
    case JSON_VALUE_REAL: return load_real(loader, field, json, to);
    case JSON_VALUE_BOOL:
        *(bool *)to = json_is_true(json);
        return json_is_boolean(json) || expected(loader, "true or false", json);
    case JSON_VALUE_STRING:
        *(const char **)to = json_to_text(loader->arena, json);
        return json_is_string(json) || expected(loader, "a string", json);
    default: return (field->names ? load_enum : load_integer)(loader, field, json, to);
    }
}

static bool load_values(JsonLoader *loader, const JsonField *field, const json_t *json, char *to)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        const json_t *item = json_array_get(json, i);
        bool is_unset = field->shape == JSON_SHAPE_FIXED && json_is_null(item);
        if (!is_unset && !load_value(loader, field, item, to + i * field->size))
            return fail_in(loader, NULL, i);
    }
    return true;
}

static bool load_keyed(JsonLoader *loader, const JsonField *field, const json_t *json, char *to)
{
    if (!json_is_object(json))
        return expected(loader, "an object", json);
    for (size_t i = 0; i < field->count; i++) {
        const json_t *item = field->keys[i] ? json_object_get(json, field->keys[i]) : NULL;
        if (item && !json_is_null(item) && !load_value(loader, field, item, to + i * field->size))
            return fail_in(loader, field->keys[i], 0);
    }
    return true;
}

static bool load_field(JsonLoader *loader, const JsonField *field, const json_t *json, char *to)
{
    size_t count = json_array_size(json);
    switch (field->shape) {
    case JSON_SHAPE_VERSION:
        if (!json_is_number(json))
            return expected(loader, "a version number", json);
        return json_number_value(json) == (double)field->count ||
               error_set(loader->error,
                         "this warplint reads version %zu, and the file is version %g",
                         field->count, json_number_value(json));
    case JSON_SHAPE_LIST: {
        if (!json_is_array(json))
            return expected(loader, "a list", json);
        JsonList list = {arena_allocate(loader->arena, count, field->size, field->alignment), count,
                         count};
        memcpy(to, &list, sizeof list);
        return load_values(loader, field, json, list.items);
    }
    case JSON_SHAPE_FIXED:
        if (field->keys)
            return load_keyed(loader, field, json, to);
        if (!json_is_array(json) || count > field->count)
            return expected(
                loader, arena_format(loader->arena, "a list of at most %zu", field->count), json);
        return load_values(loader, field, json, to);
    case JSON_SHAPE_POINTER: {
        char *target = arena_allocate(loader->arena, 1, field->size, field->alignment);
        memcpy(to, &target, sizeof target);
        return load_value(loader, field, json, target);
    }
    default: return load_value(loader, field, json, to);
    }
}

static bool load_record(JsonLoader *loader, const JsonField *fields, const json_t *json, char *to)
{
    if (!json_is_object(json))
        return expected(loader, "an object", json);
    for (const JsonField *field = fields; field->member; field++) {
        const json_t *item = json_object_get(json, json_key(field));
        if (!item || json_is_null(item)) {
            if (field->required)
                return error_set(loader->error, "\"%s\" is missing", json_key(field));
        } else if (!load_field(loader, field, item, to + field->offset)) {
            return fail_in(loader, json_key(field), 0);
        }
    }
    return true;
}

bool json_to_record(Arena *arena, const json_t *json, const JsonField *fields, void *record,
                    Error *error)
{
    JsonLoader loader = {arena, error};
    if (load_record(&loader, fields, json, record))
        return true;
    return *loader.place && error_wrap(error, "%s", loader.place + 1);
}

bool json_check_keys(const json_t *object, const JsonField *fields, Error *error)
{
    Arena scratch = {0};
    Strings known = {0};
    json_t *unknown = json_copy((json_t *)object);
    for (const JsonField *field = fields; field->member; field++)
        json_object_del(unknown, *ARRAY_PUSH(&scratch, &known, json_key(field)));
    const char *key = json_object_iter_key(json_object_iter(unknown));
    const char *meant = key ? text_closest(key, known.items, known.count) : NULL;
    if (meant)
        error_set(error, "unknown key \"%s\"; did you mean \"%s\"?", key, meant);
    else if (key)
        error_set(error, "unknown key \"%s\"; the keys are %s", key,
                  text_join(&scratch, &known, ", "));
    bool all_known = !key;
    json_decref(unknown);
    arena_free(&scratch);
    return all_known;
}

bool json_read_record(Arena *arena, const char *path, size_t limit, const JsonField *fields,
                      void *record, Error *error)
{
    json_t *json = json_read(path, limit, error);
    if (!json)
        return false;
    bool done = json_to_record(arena, json, fields, record, error);
    json_decref(json);
    return done || error_wrap(error, "%s", path);
}
