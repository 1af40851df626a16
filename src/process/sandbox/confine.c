// Replaces a trial's inherited descriptors, and has Landlock deny it other writes. Landlock is
// called through `syscall`, since glibc has no wrappers for it.
#include "process/sandbox/confine.h"

#include "process/sandbox/changes.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

// Rights of Landlock's second and third versions, which older headers lack.
enum { RIGHT_TO_MOVE = 1 << 13, RIGHT_TO_TRUNCATE = 1 << 14 };

// The path on which a descriptor is to be opened anew, or null if it can stay.
static const char *replacement_for(FileView *view, Arena *arena, int descriptor, bool writes)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)))
        return NULL;
    if (!writes)
        return S_ISREG(status.st_mode) ? arena_format(arena, "/proc/self/fd/%d", descriptor) : NULL;
    const ViewPlace *place = view_find(view, arena, getpid(), descriptor, "", FOLLOW_ALWAYS).place;
    return place && place->layer < LAYER_OWN && S_ISREG(status.st_mode) &&
                   !changes_prepare_edit(view, arena, place, true)
               ? place->copy
               : "/dev/null";
}

void confine_descriptors(FileView *view)
{
    Arena scratch = {0};
    Strings names = folder_names(&scratch, "/proc/self/fd", SIZE_MAX);
    ARRAY_EACH (name, &names) {
        int descriptor = (int)strtol(*name, NULL, 10), flags = fcntl(descriptor, F_GETFL);
        if (descriptor <= STDERR_FILENO || fcntl(descriptor, F_GETFD) != 0)
            continue;
        bool writes = (flags & O_ACCMODE) != O_RDONLY;
        const char *path = replacement_for(view, &scratch, descriptor, writes);
        int other = path ? open(path, flags & (O_ACCMODE | O_APPEND)) : -1;
        if (other >= 0) {
            lseek(other, lseek(descriptor, 0, SEEK_CUR), SEEK_SET);
            dup2(other, descriptor);
            close(other);
        } else if (path && writes) {
            close(descriptor);
        }
    }
    arena_free(&scratch);
}

static bool allow(int rules, const char *path, uint64_t rights)
{
    struct landlock_path_beneath_attr rule = {rights, open(path, O_PATH | O_CLOEXEC)};
    bool added = syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
    close(rule.parent_fd);
    return added;
}

// Allows writes to character devices. /dev as a whole also has disks, and folders of ordinary
// files.
static void allow_devices(int rules)
{
    Arena scratch = {0};
    Strings names = folder_names(&scratch, "/dev", SIZE_MAX);
    ARRAY_EACH (name, &names) {
        const char *path = path_join(&scratch, "/dev", *name);
        bool holds_files = text_equal(*name, "shm") || text_equal(*name, "hugepages");
        struct stat status;
        if (lstat(path, &status) == 0 &&
            (S_ISCHR(status.st_mode) || (S_ISDIR(status.st_mode) && !holds_files)))
            allow(rules, path, LANDLOCK_ACCESS_FS_WRITE_FILE);
    }
    arena_free(&scratch);
}

bool confine_writes(const FileView *view, Error *error)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1)
        return true;
    uint64_t to_write = LANDLOCK_ACCESS_FS_WRITE_FILE | (version >= 3 ? RIGHT_TO_TRUNCATE : 0);
    uint64_t all = to_write | (version >= 2 ? RIGHT_TO_MOVE : 0) | LANDLOCK_ACCESS_FS_REMOVE_DIR |
                   LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
                   LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                   LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
                   LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM;
    struct landlock_ruleset_attr handled = {all};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    bool confined = rules >= 0 && allow(rules, view->tree, all) && allow(rules, "/proc", to_write);
    ARRAY_EACH (own, &view->own_folders)
        confined = confined && allow(rules, *own, all);
    if (confined)
        allow_devices(rules);
    return (confined && syscall(SYS_landlock_restrict_self, rules, 0) == 0) ||
           error_set(error, "Landlock cannot keep the trial from your files: %s", strerror(errno));
}
