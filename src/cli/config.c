// Finds warplint.json, and sets options from it. Every key is checked whichever command runs, so
// that a mistake shows at once. A value is turned into the text that would follow its option, and
// is then set as from the command line.
#include "cli/config.h"

#include "cli/option_value.h"
#include "device/device_file.h"
#include "support/file.h"
#include "support/json.h"

#include <string.h>

enum { CONFIG_SCHEMA = 1, CONFIG_LIMIT = 1 << 20 };

// Looks for warplint.json from here upwards, as far as the top of the repository.
static const char *nearest_config(Arena *arena)
{
    for (const char *folder = path_absolute(arena, ".");; folder = path_folder(arena, folder)) {
        const char *path = path_join(arena, folder, "warplint.json");
        if (file_exists(path))
            return path;
        if (text_equal(folder, path_folder(arena, folder)) ||
            file_exists(path_join(arena, folder, ".git")))
            return NULL;
    }
}

static bool is_compiler_flag(const Option *option)
{
    return option->kind == OPTION_NVCC_WORDS || option->kind == OPTION_NVCC_FLAG;
}

static bool is_overridden(const Option *option, const GivenOptions *given)
{
    ARRAY_EACH (one, given)
        if (one->option == option && !is_compiler_flag(option))
            return true;
    return false;
}

// Makes the device files among the value's names relative to `folder`.
static bool add_devices(Arena *arena, const Option *option, const char *value, const char *folder,
                        Options *options, Error *error)
{
    Strings *devices = &options->devices;
    size_t first = devices->count;
    if (!option_set(arena, option, value, options, error))
        return false;
    for (size_t i = first; i < devices->count; i++)
        if (device_is_path(devices->items[i]))
            devices->items[i] = path_join(arena, folder, devices->items[i]);
    return true;
}

static bool set_value(Arena *arena, const Option *option, const json_t *json, const char *folder,
                      Options *options, Error *error)
{
    if (option->kind == OPTION_SWITCH) {
        if (!json_is_boolean(json))
            return error_set(error, "expected true or false");
        return json_is_false(json) || option_set(arena, option, NULL, options, error);
    }
    if (!json_is_string(json) && !json_is_number(json))
        return error_set(error, "expected %s", option->value);
    const char *value = json_is_string(json)
                            ? json_to_text(arena, json)
                            : arena_format(arena, "%.15g", json_number_value(json));
    if (option->kind == OPTION_DEVICES)
        return add_devices(arena, option, value, folder, options, error);
    if (*value && (option->kind == OPTION_PATH || text_equal(option->value, "FOLDER")))
        value = path_join(arena, folder, value);
    return option_set(arena, option, value, options, error);
}

static bool set_values(Arena *arena, const Option *option, const json_t *json, const char *folder,
                       Options *options, Error *error)
{
    if (!json_is_array(json) || option->kind < OPTION_LIST)
        return json_is_null(json) || set_value(arena, option, json, folder, options, error);
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!set_value(arena, option, json_array_get(json, i), folder, options, error))
            return false;
    return true;
}

bool config_apply_json(Arena *arena, const json_t *config, const char *folder,
                       const GivenOptions *given, Options *options, Error *error)
{
    static const JsonField version[] = {JSON_VERSION("schema", CONFIG_SCHEMA), {0}};
    if (!json_is_object(config))
        return error_set(error, "expected an object, such as {\"device\": \"a100\"}");
    if (json_object_get(config, "schema") &&
        !json_to_record(arena, config, version, options, error))
        return false;

    ARRAY(JsonField) keys = {0};
    ARRAY_PUSH(arena, &keys, version[0]);
    for (const Option *option = option_table; option->name; option++)
        if (option->is_setting)
            ARRAY_PUSH(arena, &keys, (JsonField){option->name});
    ARRAY_PUSH(arena, &keys, (JsonField){0});
    if (!json_check_keys(config, keys.items, error))
        return false;

    for (const Option *option = option_table; option->name; option++) {
        const json_t *json = option->is_setting ? json_object_get(config, option->name) : NULL;
        bool applies = option_is_for(option, options->command) && !is_overridden(option, given);
        if (json &&
            !set_values(arena, option, json, folder, applies ? options : &(Options){0}, error))
            return error_wrap(error, "%s", option->name);
    }
    return true;
}

bool config_apply(Arena *arena, const char *path, const GivenOptions *given, Options *options,
                  Error *error)
{
    if (!path)
        path = nearest_config(arena);
    if (!path || text_equal(path, "none"))
        return true;
    options->config = path;
    json_t *config = json_read(path, CONFIG_LIMIT, error);
    if (!config)
        return false;
    const char *folder = path_absolute(arena, path_folder(arena, path));
    bool done = config_apply_json(arena, config, folder, given, options, error);
    json_decref(config);
    return done || error_wrap(error, "%s", path);
}
