// Reads a compilation database, as CMake, Meson and Bear write it. Of each command it keeps the
// flags that bear on device code. The command itself is never run.
#include "check/unit.h"

#include "check/command.h"
#include "support/file_kind.h"
#include "support/json.h"
#include "support/map.h"
#include "toolchain/flags.h"

#include <sys/stat.h>

enum { DATABASE_LIMIT = 1 << 28 };

typedef struct DatabaseEntry {
    const char *directory, *file, *command;
    Strings arguments;
} DatabaseEntry;

static const JsonField entry_fields[] = {JSON_FIELD(DatabaseEntry, directory, .required = true),
                                         JSON_FIELD(DatabaseEntry, file, .required = true),
                                         JSON_FIELD(DatabaseEntry, command),
                                         JSON_LIST(DatabaseEntry, arguments),
                                         {0}};

static bool add_entry(Arena *arena, CheckUnits *units, DatabaseEntry entry, const Strings *extra,
                      Map *seen, Error *error)
{
    if (!entry.arguments.count && entry.command &&
        !flags_split(arena, entry.command, &entry.arguments, error))
        return false;
    CompileCommand command;
    bool is_read =
        command_read(arena, &entry.arguments, entry.directory, entry.file, &command, error);
    if (file_kind(entry.file) != FILE_CUDA && !command.says_cuda)
        return true;
    CheckUnit unit = {path_absolute(arena, path_join(arena, entry.directory, entry.file)),
                      entry.directory};
    if (map_get(seen, unit.path))
        return true;
    map_put(arena, seen, unit.path, units);
    if (!is_read || !command_flags(arena, &command, entry.directory, &unit.flags, error))
        return false;
    ARRAY_EACH (flag, extra)
        ARRAY_PUSH(arena, &unit.flags, *flag);
    return ARRAY_PUSH(arena, units, unit);
}

bool unit_add_project(Arena *arena, CheckUnits *units, const char *path, const Strings *flags,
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
        DatabaseEntry entry = {0};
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
