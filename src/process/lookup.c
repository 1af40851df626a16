// Searches PATH for a program, and the folders around warplint's binary for its own files.
#include "process/lookup.h"

#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *lookup_program(Arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return is_executable(name) ? name : NULL;
    const char *search = getenv("PATH");
    Strings folders = text_split(arena, search ? search : "/usr/bin:/bin", ':');
    ARRAY_EACH (folder, &folders) {
        const char *path = path_join(arena, **folder ? *folder : ".", name);
        if (is_executable(path))
            return path;
    }
    return NULL;
}

const char *lookup_installed(Arena *arena, const char *path, Error *error)
{
    const char *binary = path_absolute(arena, "/proc/self/exe");
    const char *folder = path_folder(arena, binary);
    const char *roots[] = {folder, path_folder(arena, folder)};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (file_exists(path_join(arena, roots[i], path)))
            return path_join(arena, roots[i], path);
    error_set(error, "cannot find %s beside %s; build or install warplint again", path, binary);
    return NULL;
}
