// Reads and writes device files. A file lists its figures in groups that share a source. What it
// leaves out comes from its base, and behaviour from the reference device; such figures are marked
// as assumed, however well they were known for the lender.
#include "device/device_file.h"

#include "support/bits.h"
#include "support/embedded.h"
#include "support/file.h"
#include "support/json.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

typedef enum FieldType { FIELD_UINT32, FIELD_UINT64, FIELD_DOUBLE } FieldType;
typedef enum FieldGroup { FIELD_LIMIT, FIELD_CAPACITY, FIELD_BEHAVIOUR } FieldGroup;

// The values that each kind of figure may have. Within them, the product of two whole numbers fits
// in 64 bits, and no formula of the model divides by zero or overflows.
typedef struct FieldKind {
    double least, most;
    bool is_power_of_2;
} FieldKind;

#define LEAST_REAL 1e-30
static const FieldKind kind_WHOLE = {1, 1 << 30}, kind_WHOLE_OR_0 = {0, 1 << 30},
                       kind_POWER_OF_2 = {1, 1 << 30, true}, kind_SMALL = {1, 64},
                       kind_LARGE = {1, 1e15}, kind_REAL = {LEAST_REAL, 1e15},
                       kind_RATIO = {LEAST_REAL, 100}, kind_SHARE = {LEAST_REAL, 1};

typedef struct Field {
    const char *name, *meaning;
    size_t offset;
    FieldType type;
    const FieldKind *kind;
    FieldGroup group;
} Field;

// clang-format off
#define TYPE_OF(kind) _Generic((DEVICE_TYPE_##kind)0, \
    uint32_t: FIELD_UINT32, uint64_t: FIELD_UINT64, double: FIELD_DOUBLE)
// clang-format on
#define FIELD(kind, name, meaning, group) \
    {#name, meaning, offsetof(Device, name), TYPE_OF(kind), &kind_##kind, group},
#define LIMIT(kind, name, meaning) FIELD(kind, name, meaning, FIELD_LIMIT)
#define CAPACITY(kind, name, meaning) FIELD(kind, name, meaning, FIELD_CAPACITY)
#define BEHAVIOUR(kind, name, meaning) FIELD(kind, name, meaning, FIELD_BEHAVIOUR)

static const Field fields[DEVICE_FIELD_COUNT] = {DEVICE_LIMITS(LIMIT) DEVICE_CAPACITIES(CAPACITY)
                                                     DEVICE_BEHAVIOUR(BEHAVIOUR)};

static const char *const origin_names[ORIGIN_COUNT] = {"missing", "documented", "measured",
                                                       "derived", "assumed"};

static const struct {
    const char *alias, *name;
} aliases[] = {{"kepler", "k40"}, {"pascal", "p100"}};

const char *device_field_name(DeviceField field)
{
    return fields[field].name;
}

const char *device_field_meaning(DeviceField field)
{
    return fields[field].meaning;
}

const char *device_origin_name(Origin origin)
{
    return origin_names[origin];
}

double device_field_get(const Device *device, DeviceField field)
{
    const void *value = (const char *)device + fields[field].offset;
    switch (fields[field].type) {
    case FIELD_UINT32: return *(const uint32_t *)value;
    case FIELD_UINT64: return (double)*(const uint64_t *)value;
    default: return *(const double *)value;
    }
}

void device_field_set(Device *device, DeviceField field, double value)
{
    void *target = (char *)device + fields[field].offset;
    switch (fields[field].type) {
    case FIELD_UINT32: *(uint32_t *)target = (uint32_t)value; break;
    case FIELD_UINT64: *(uint64_t *)target = (uint64_t)value; break;
    default: *(double *)target = value;
    }
}

static bool check_value(const Field *field, double value, Error *error)
{
    const FieldKind *kind = field->kind;
    if (isnan(value) || (value <= 0 && value < kind->least))
        return error_set(error, "`%s` must be a positive number", field->name);
    if (field->type != FIELD_DOUBLE && value != floor(value))
        return error_set(error, "`%s` must be a whole number", field->name);
    if (value < kind->least)
        return error_set(error, "`%s` must be at least %g", field->name, kind->least);
    if (value > kind->most)
        return error_set(error, "`%s` must be at most %.0f", field->name, kind->most);
    if (kind->is_power_of_2 && __builtin_popcount((uint32_t)value) != 1)
        return error_set(error, "`%s` must be a power of two", field->name);
    return true;
}

bool device_field_allows(DeviceField field, double value)
{
    Error unused;
    return check_value(&fields[field], value, &unused);
}

Strings device_names(Arena *arena)
{
    Strings names = {0};
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (!text_starts_with(file->path, "devices/"))
            continue;
        const char *name = path_name(file->path);
        ARRAY_PUSH(arena, &names, arena_copy(arena, name, strlen(name) - strlen(".json")));
    }
    return names;
}

// "RTX 3080" and "rtx-3080" both name rtx3080.
static const char *plain_name(Arena *arena, const char *name)
{
    char *plain = arena_string(arena, name), *end = plain;
    for (; *name; name++)
        if (!strchr(" -_", *name))
            *end++ = (char)tolower((unsigned char)*name);
    *end = 0;
    return plain;
}

static const char *built_in_text(Arena *arena, const char *name)
{
    name = plain_name(arena, name);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (text_equal(name, aliases[i].alias))
            name = aliases[i].name;
    return embedded_text(arena_format(arena, "devices/%s.json", name));
}

static bool unknown_device(Arena *arena, const char *name, Error *error)
{
    Strings names = device_names(arena);
    const char *near = text_closest(plain_name(arena, name), names.items, names.count);
    if (near)
        return error_set(error, "unknown device `%s`; did you mean `%s`?", name, near);
    return error_set(error, "unknown device `%s`; give a device file, or one of %s", name,
                     text_join(arena, &names, ", "));
}

static bool find_field(const char *name, DeviceField *field, Error *error)
{
    const char *names[DEVICE_FIELD_COUNT];
    for (*field = 0; *field < DEVICE_FIELD_COUNT; ++*field) {
        names[*field] = fields[*field].name;
        if (text_equal(name, names[*field]))
            return true;
    }
    const char *near = text_closest(name, names, DEVICE_FIELD_COUNT);
    if (near)
        return error_set(error, "unknown figure `%s`; did you mean `%s`?", name, near);
    return error_set(error, "unknown figure `%s`; `warplint devices %s` lists them all", name,
                     DEVICE_REFERENCE);
}

static bool read_group(Arena *arena, const json_t *group, DeviceFile *file, Error *error)
{
    const char *origin = json_string_value(json_object_get(group, "origin"));
    DeviceSource source = {
        .text = arena_string(arena, json_string_value(json_object_get(group, "source")))};
    for (Origin known = ORIGIN_DOCUMENTED; known < ORIGIN_COUNT; known++)
        if (text_equal(origin, origin_names[known]))
            source.origin = known;
    json_t *values = json_object_get(group, "values"), *value;
    if (!source.origin || !source.text || !json_is_object(values))
        return error_set(error, "each of `figures` needs an `origin` (documented, measured, "
                                "derived or assumed), a `source` and its `values`");
    const char *name;
    json_object_foreach(values, name, value)
    {
        DeviceField field;
        double number = json_is_number(value) ? json_number_value(value) : NAN;
        if (!find_field(name, &field, error) || !check_value(&fields[field], number, error))
            return false;
        if (file->sources[field].origin)
            return error_set(error, "`%s` is given twice", name);
        device_field_set(&file->device, field, number);
        file->sources[field] = source;
    }
    return true;
}

static const char *first_missing(const DeviceFile *file, FieldGroup group)
{
    for (DeviceField field = 0; field < DEVICE_FIELD_COUNT; field++)
        if (fields[field].group == group && !file->sources[field].origin)
            return fields[field].name;
    return NULL;
}

static bool has_any(const DeviceFile *file, FieldGroup group)
{
    for (DeviceField field = 0; field < DEVICE_FIELD_COUNT; field++)
        if (fields[field].group == group && file->sources[field].origin)
            return true;
    return false;
}

// Takes from the built-in device `name` each missing figure, in the groups from `first` on.
static bool borrow(Arena *arena, DeviceFile *file, const char *name, FieldGroup first, Error *error)
{
    const char *text = built_in_text(arena, name);
    if (!text)
        return unknown_device(arena, name, error);
    const DeviceFile *lender = device_file_parse(arena, text, error);
    if (!lender)
        return false;
    DeviceSource source = {ORIGIN_ASSUMED, arena_format(arena, "as on %s", lender->device.name)};
    for (DeviceField field = 0; field < DEVICE_FIELD_COUNT; field++) {
        if (fields[field].group < first || file->sources[field].origin ||
            !lender->sources[field].origin)
            continue;
        device_field_set(&file->device, field, device_field_get(&lender->device, field));
        file->sources[field] = source;
    }
    return true;
}

static bool complete(Arena *arena, DeviceFile *file, const char *base, Error *error)
{
    if (base && !borrow(arena, file, base, FIELD_LIMIT, error))
        return error_wrap(error, "`base`");
    const char *missing = first_missing(file, FIELD_LIMIT);
    file->device.has_model = has_any(file, FIELD_CAPACITY);
    if (!missing && file->device.has_model)
        missing = first_missing(file, FIELD_CAPACITY);
    if (missing)
        return error_set(error, "`%s` is missing: give it, or name a `base` that has it", missing);
    return true;
}

static bool read_file(Arena *arena, const json_t *root, DeviceFile *file, Error *error)
{
    const json_t *version = json_object_get(root, "schema");
    if (version && !json_is_integer(version))
        return error_set(error,
                         "`schema` must be a whole number, with no quotes or decimal point: write "
                         "`\"schema\": %d`",
                         DEVICE_SCHEMA);
    json_int_t schema = json_integer_value(version);
    const json_t *groups = json_object_get(root, "figures");
    Device *device = &file->device;
    device->name = arena_string(arena, json_string_value(json_object_get(root, "name")));
    if (schema > DEVICE_SCHEMA)
        return error_set(error, "a newer warplint wrote it (schema %lld)", (long long)schema);
    if (version && schema != DEVICE_SCHEMA)
        return error_set(error, "there is no schema %lld: write `\"schema\": %d`",
                         (long long)schema, DEVICE_SCHEMA);
    if (!version || !device->name || !json_is_array(groups))
        return error_set(error, "not a device file: it needs `schema`, `name` and `figures`");
    const char *full_name = json_string_value(json_object_get(root, "full_name"));
    device->full_name = full_name ? arena_string(arena, full_name) : device->name;
    device->checked = json_is_true(json_object_get(root, "checked"));
    for (size_t i = 0; i < json_array_size(groups); i++)
        if (!read_group(arena, json_array_get(groups, i), file, error))
            return false;
    return complete(arena, file, json_string_value(json_object_get(root, "base")), error);
}

static const DeviceFile *parse_named(Arena *arena, const char *text, const char *name, Error *error)
{
    json_t *root = json_parse(text, strlen(text), name, error);
    if (!root)
        return NULL;
    DeviceFile *file = ARENA_NEW(arena, DeviceFile);
    bool read = read_file(arena, root, file, error);
    json_decref(root);
    const char *missing = file->device.has_model ? first_missing(file, FIELD_BEHAVIOUR) : NULL;
    if (read && missing)
        read = text == built_in_text(arena, DEVICE_REFERENCE)
                   ? error_set(error, "the reference device lacks `%s`", missing)
                   : borrow(arena, file, DEVICE_REFERENCE, FIELD_BEHAVIOUR, error);
    if (!read)
        error_add_context(error, "%s", name);
    return read ? file : NULL;
}

const DeviceFile *device_file_parse(Arena *arena, const char *text, Error *error)
{
    return parse_named(arena, text, "device file", error);
}

bool device_is_path(const char *name)
{
    return strchr(name, '/') || text_ends_with(name, ".json");
}

const DeviceFile *device_file_load(Arena *arena, const char *name, Error *error)
{
    const char *text = built_in_text(arena, name);
    if (!text && !device_is_path(name) && !file_exists(name)) {
        unknown_device(arena, name, error);
        return NULL;
    }
    if (!text)
        text = file_read_text(arena, name, DEVICE_FILE_LIMIT, error);
    return text ? parse_named(arena, text, name, error) : NULL;
}

const Device *device_load(Arena *arena, const char *name, Error *error)
{
    const DeviceFile *file = device_file_load(arena, name, error);
    if (file && !file->device.has_model) {
        error_record(error, EXIT_CANNOT,
                     "%s has no time model, and serves only for `warplint occupancy`",
                     file->device.name);
        return NULL;
    }
    return file ? &file->device : NULL;
}

// The `values` object of the group with this source. The group is added if there is none yet.
static json_t *group_values(json_t *groups, DeviceSource source)
{
    const char *origin = origin_names[source.origin];
    for (size_t i = 0; i < json_array_size(groups); i++) {
        json_t *group = json_array_get(groups, i);
        if (text_equal(json_string_value(json_object_get(group, "origin")), origin) &&
            text_equal(json_string_value(json_object_get(group, "source")), source.text))
            return json_object_get(group, "values");
    }
    json_t *values = json_object();
    json_array_append_new(
        groups, json_pack("{ss ss so}", "origin", origin, "source", source.text, "values", values));
    return values;
}

const char *device_file_text(Arena *arena, const DeviceFile *file)
{
    const Device *device = &file->device;
    json_t *groups = json_array();
    for (DeviceField field = 0; field < DEVICE_FIELD_COUNT; field++) {
        if (!file->sources[field].origin)
            continue;
        double value = device_field_get(device, field);
        json_object_set_new(group_values(groups, file->sources[field]), fields[field].name,
                            value == floor(value) ? json_integer((json_int_t)value)
                                                  : json_real(value));
    }
    json_t *root =
        json_pack("{si ss ss sb so}", "schema", DEVICE_SCHEMA, "name", device->name, "full_name",
                  device->full_name, "checked", device->checked, "figures", groups);
    Text text = {arena};
    json_print(&text, root, true);
    json_decref(root);
    return text_string(&text);
}
