// Judges a background process by what /proc shows of it: its file, libraries and sockets.
#include "process/background.h"

#include "binary/executable.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { TEXT_LIMIT = 64 << 20 };

static const char *read_proc_file(Arena *arena, pid_t id, const char *name)
{
    Bytes bytes;
    const char *path = arena_format(arena, "/proc/%d/%s", (int)id, name);
    return file_read(arena, path, TEXT_LIMIT, &bytes, &(Error){0}) ? bytes.data : "";
}

static bool is_listening(Arena *arena, pid_t id, ino_t inode)
{
    // Each pattern takes the inode from a row, if that has the state or flag of a listener.
    static const char tcp[] = "%*s %*s %*s 0A %*s %*s %*s %*s %*s %31s";
    static const char *const tables[][2] = {
        {"net/unix", "%*s %*s %*s 00010000 %*s %*s %31s"}, {"net/tcp", tcp}, {"net/tcp6", tcp}};
    char found[32];
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        Strings rows = text_split(arena, read_proc_file(arena, id, tables[i][0]), '\n');
        ARRAY_EACH (row, &rows)
            if (sscanf(*row, tables[i][1], found) == 1 && strtoull(found, NULL, 10) == inode)
                return true;
    }
    return false;
}

// Whether the process is asleep, has no children, and holds a listening socket.
static bool is_idle_server(Arena *arena, pid_t id)
{
    if (!strstr(read_proc_file(arena, id, "status"), "\nState:\tS") ||
        descendants_of(arena, id, &(ProcessIds){0}).count)
        return false;
    const char *folder = arena_format(arena, "/proc/%d/fd", (int)id);
    Strings descriptors = folder_names(arena, folder, SIZE_MAX);
    ARRAY_EACH (descriptor, &descriptors) {
        struct stat status;
        if (stat(path_join(arena, folder, *descriptor), &status) == 0 && S_ISSOCK(status.st_mode) &&
            is_listening(arena, id, status.st_ino))
            return true;
    }
    return false;
}

static bool may_have_work(pid_t id, const char *file)
{
    Arena scratch = {0};
    Executable executable;
    bool may = !executable_inspect(&scratch, file, &executable, &(Error){0}) ||
               executable.has_device_code ||
               strstr(read_proc_file(&scratch, id, "maps"), "/libcuda") ||
               !(executable.is_self_contained || is_idle_server(&scratch, id));
    arena_free(&scratch);
    return may;
}

const char *background_with_work(Arena *arena, const ProcessIds *left)
{
    ARRAY_EACH (id, left) {
        const char *file = arena_format(arena, "/proc/%d/exe", (int)*id);
        if (may_have_work(*id, file))
            return file_exists(file) ? path_name(path_absolute(arena, file)) : "a process";
    }
    return NULL;
}
