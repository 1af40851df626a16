// Reads a compilation database, as CMake, Meson and Bear write it. Of each command it keeps the
// flags that bear on device code. The command itself is never run.
#include "analysis/check/unit.h"

#include "support/json.h"
#include "support/map.h"
#include "toolchain/build.h"
#include "toolchain/flags.h"

#include <sys/stat.h>

enum { DATABASE_LIMIT = 1 << 28, OPTIONS_FILE_LIMIT = 1 << 24 };

typedef struct Entry {
    const char *directory, *file, *command;
    Strings arguments;
} Entry;

static const JsonField entry_fields[] = {JSON_FIELD(Entry, directory, .required = true),
                                         JSON_FIELD(Entry, file, .required = true),
                                         JSON_FIELD(Entry, command),
                                         JSON_LIST(Entry, arguments),
                                         {0}};

static const FlagName options_file = {"-optf", "--options-file", true};

// These would write into the build tree, or ask for something other than PTX.
static const FlagName unwanted[] = {
    {"-o", "--output-file", true},
    {"-c", "--compile"},
    {"-dc", "--device-c"},
    {"-dw", "--device-w"},
    {"-cubin", "--cubin"},
    {"-fatbin", "--fatbin"},
    {"-ptx", "--ptx"},
    {"-MD", "--generate-dependencies-with-compile"},
    {"-MMD", "--generate-nonsystem-dependencies-with-compile"},
    {"-MP", "--generate-dependency-targets"},
    {"-MF", "--dependency-output", true},
    {"-MT", "--dependency-target-name", true},
    {"-keep", "--keep"},
    {"-keep-dir", "--keep-dir", true},
    {"-save-temps", "--save-temps"},
    {"-optf", "--options-file", true},
};

// clang's command has little that nvcc takes but its macros and folders.
static Strings portable_flags(Arena *arena, const Strings *words)
{
    static const char *const names[] = {"-I", "-D", "-U", "-isystem", "-include"};
    Strings flags = {0};
    for (size_t word = 0; word < words->count; word++) {
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (!text_starts_with(words->items[word], names[i]))
                continue;
            const char *value = words->items[word] + strlen(names[i]);
            ARRAY_PUSH(arena, &flags, names[i]);
            ARRAY_PUSH(arena, &flags,
                       *value || word + 1 == words->count ? value : words->items[++word]);
            break;
        }
    }
    const char *standard = flags_value(words, &(FlagName){"-std", "--std", true});
    if (standard && strstr(standard, "++"))
        ARRAY_PUSH(arena, &flags, arena_format(arena, "-std=c%s", strstr(standard, "++")));
    return flags;
}

static bool read_flags(Arena *arena, const Entry *entry, const char *source, Strings *flags,
                       Error *error)
{
    Strings words = {0};
    bool is_nvcc = false;
    ARRAY_EACH (word, &entry->arguments) {
        if (text_equal(path_name(*word), "nvcc")) {
            is_nvcc = true;
            words.count = 0; // what came before is a launcher, such as ccache
        } else if (word != entry->arguments.items &&
                   (**word == '-' ||
                    !text_equal(path_absolute(arena, path_join(arena, entry->directory, *word)),
                                source))) {
            ARRAY_PUSH(arena, &words, *word);
        }
    }
    Strings files = flags_values(arena, &words, &options_file);
    ARRAY_EACH (file, &files) {
        const char *text = file_read_text(arena, path_join(arena, entry->directory, *file),
                                          OPTIONS_FILE_LIMIT, error);
        if (!text || !build_split_flags(arena, text, &words, error))
            return false;
    }
    *flags = is_nvcc ? flags_without(arena, &words, unwanted, COUNT_OF(unwanted))
                     : portable_flags(arena, &words);
    return true;
}

static bool add_entry(Arena *arena, Units *units, Entry entry, const Strings *extra, Map *seen,
                      Error *error)
{
    if (!entry.arguments.count && entry.command &&
        !build_split_flags(arena, entry.command, &entry.arguments, error))
        return false;
    const char *language = flags_value(&entry.arguments, &(FlagName){"-x", "--x", true});
    if (!text_ends_with(entry.file, ".cu") && !text_equal(language, "cu") &&
        !text_equal(language, "cuda"))
        return true;
    Unit unit = {path_absolute(arena, path_join(arena, entry.directory, entry.file)),
                 entry.directory};
    if (map_get(seen, unit.path))
        return true;
    map_put(arena, seen, unit.path, units);
    if (!read_flags(arena, &entry, unit.path, &unit.flags, error))
        return false;
    ARRAY_EACH (flag, extra)
        ARRAY_PUSH(arena, &unit.flags, *flag);
    return ARRAY_PUSH(arena, units, unit);
}

bool unit_add_project(Arena *arena, Units *units, const char *path, const Strings *flags,
                      Error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        path = path_join(arena, path, "compile_commands.json");
    json_t *json = json_read(path, DATABASE_LIMIT, error);
    if (!json)
        return false;
    Map seen = {0};
    bool read = json_is_array(json) || error_set(error, "%s is not a list of commands", path);
    for (size_t i = 0; read && i < json_array_size(json); i++) {
        Entry entry = {0};
        read = json_to_record(arena, json_array_get(json, i), entry_fields, &entry, error);
        if (read) {
            entry.directory =
                path_absolute(arena, path_join(arena, path_folder(arena, path), entry.directory));
            read = add_entry(arena, units, entry, flags, &seen, error);
        }
        read = read || error_wrap(error, "%s, entry %zu", path, i + 1);
    }
    json_decref(json);
    return read && (seen.count || error_set(error, "%s compiles no CUDA file", path));
}
