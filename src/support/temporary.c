// Makes temporary folders, and removes those that killed processes left. A folder is named
// warplint-<system>-<process id>-<anything>. Machines and containers may share a TMPDIR, and an id
// means something only on the system that gave it out.
#include "support/temporary.h"

#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BOOT_ID_LIMIT = 256 };

static const char *system_prefix(Arena *arena)
{
    Bytes boot = {""};
    struct stat ids = {0};
    file_read(arena, "/proc/sys/kernel/random/boot_id", BOOT_ID_LIMIT, &boot, &(Error){0});
    stat("/proc/self/ns/pid", &ids);
    return arena_format(arena, TEMPORARY_PREFIX "%08x-",
                        (uint32_t)bits_hash(boot.data, boot.size, ids.st_ino));
}

const char *folder_make_temporary(Arena *arena, Error *error)
{
    const char *root = path_temporary_root(arena);
    const char *path =
        mkdtemp(arena_format(arena, "%s/%s%d-XXXXXX", root, system_prefix(arena), (int)getpid()));
    if (!path)
        error_set(error, "cannot create a folder in %s: %s; set TMPDIR to another folder", root,
                  strerror(errno));
    return path;
}

void temporary_remove_abandoned(void)
{
    Arena scratch = {0};
    const char *root = path_temporary_root(&scratch), *prefix = system_prefix(&scratch);
    Strings names = folder_names(&scratch, root, SIZE_MAX);
    ARRAY_EACH (name, &names) {
        if (!text_starts_with(*name, prefix))
            continue;
        const char *path = path_join(&scratch, root, *name);
        pid_t maker = (pid_t)strtol(*name + strlen(prefix), NULL, 10);
        struct stat status;
        if (maker > 0 && kill(maker, 0) != 0 && errno == ESRCH && lstat(path, &status) == 0 &&
            S_ISDIR(status.st_mode) && status.st_uid == geteuid())
            folder_remove(path);
    }
    arena_free(&scratch);
}
