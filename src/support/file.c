// Files, folders and paths, on top of POSIX. A file is replaced by writing another beside it and
// renaming that, so that a reader or a crash never sees half of one.
#include "support/file.h"

#include "support/text.h"
#include "support/utf8.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool too_large(Arena *arena, const char *path, size_t limit, Error *error)
{
    return error_set(error, "%s is larger than the limit of %s", path,
                     text_bytes(arena, (double)limit));
}

static bool read_all(Arena *arena, int file, const char *path, size_t limit, Bytes *bytes,
                     Error *error)
{
    struct stat status;
    size_t expected = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    if (expected > limit)
        return too_large(arena, path, limit, error);
    ARRAY(char) data = {0};
    for (ARRAY_RESERVE(arena, &data, expected + 2);; ARRAY_RESERVE(arena, &data, 2)) {
        ssize_t got = read(file, data.items + data.count, data.capacity - data.count - 1);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return error_set(error, "cannot read %s: %s", path, strerror(errno));
        data.count += got > 0 ? (size_t)got : 0;
        if (data.count > limit)
            return too_large(arena, path, limit, error);
    }
    *bytes = (Bytes){data.items, data.count};
    return true;
}

bool file_read(Arena *arena, const char *path, size_t limit, Bytes *bytes, Error *error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    bool done = read_all(arena, file, path, limit, bytes, error);
    close(file);
    return done;
}

const char *file_read_text(Arena *arena, const char *path, size_t limit, Error *error)
{
    Bytes bytes;
    if (!file_read(arena, path, limit, &bytes, error))
        return NULL;
    if (text_starts_with(bytes.data, "\xff\xfe") || text_starts_with(bytes.data, "\xfe\xff")) {
        error_set(error, "%s is UTF-16; save it as UTF-8", path);
        return NULL;
    }
    // Some tools end text with zero bytes; one in the middle means it is not text.
    for (size_t i = strlen(bytes.data); i < bytes.size; i++)
        if (bytes.data[i]) {
            error_set(error, "%s is not a text file; if it is UTF-16, save it as UTF-8", path);
            return NULL;
        }
    return bytes.data + utf8_mark_size(bytes.data, bytes.size);
}

// Writes and closes. On failure errno says why.
static bool write_all(int file, const char *data, size_t size)
{
    if (file < 0)
        return false;
    while (size) {
        ssize_t written = write(file, data, size);
        if (written < 0 && errno != EINTR)
            break;
        data += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    return close(file) == 0 && size == 0;
}

// Renaming over a file makes Linux start writing the new one to disk, and swapping the two does
// not.
static bool swap_in(const char *temporary, const char *target)
{
    return renameat2(AT_FDCWD, temporary, AT_FDCWD, target, RENAME_EXCHANGE) == 0 &&
           unlink(temporary) == 0;
}

static bool replace(const char *path, const struct stat *old, const void *data, size_t size,
                    bool is_lasting)
{
    static atomic_uint serial;
    Arena scratch = {0};
    const char *target = path_absolute(&scratch, path);
    const char *temporary = arena_format(&scratch, "%s/.warplint-%d-%u",
                                         path_folder(&scratch, target), getpid(), serial++);
    int file = open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file >= 0 && old) {
        (void)!fchown(file, old->st_uid, old->st_gid); // only root may, and only root needs to
        fchmod(file, old->st_mode & 07777);
    }
    bool done = write_all(file, data, size) &&
                ((!is_lasting && swap_in(temporary, target)) || rename(temporary, target) == 0);
    int cause = errno;
    if (!done)
        unlink(temporary);
    arena_free(&scratch);
    errno = cause;
    return done;
}

// Such a path may lead to a regular file that a shell has opened, which must not be replaced.
static bool names_descriptor(const char *path)
{
    return text_starts_with(path, "/dev/std") || text_starts_with(path, "/dev/fd/") ||
           text_starts_with(path, "/proc/self/fd/");
}

bool file_refuse_write(const char *path, int cause, Error *error)
{
    Arena scratch = {0};
    const char *root = path_temporary_root(&scratch);
    const char *ours = path_join(&scratch, root, TEMPORARY_PREFIX);
    if ((cause == ENOSPC || cause == EDQUOT) && text_starts_with(path, ours))
        error_set(error,
                  "the folder for temporary files, %s, is full (%s); make room, or set "
                  "TMPDIR to another",
                  root, strerror(cause));
    else
        error_set(error, "cannot write %s: %s", path, strerror(cause));
    arena_free(&scratch);
    return false;
}

bool file_write(const char *path, const void *data, size_t size, Error *error)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    bool is_stream = exists && (!S_ISREG(old.st_mode) || names_descriptor(path));
    bool done = is_stream ? write_all(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), data, size)
                          : replace(path, exists ? &old : NULL, data, size, true);
    return done || file_refuse_write(path, errno, error);
}

bool file_write_temporary(const char *path, const void *data, size_t size, Error *error)
{
    return replace(path, NULL, data, size, false) || file_refuse_write(path, errno, error);
}

int file_reserve(int file, size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
        return EFBIG;
    return posix_fallocate(file, 0, (off_t)size);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool folder_make(const char *path, Error *error)
{
    if (file_exists(path))
        return true;
    Arena scratch = {0};
    const char *parent = path_folder(&scratch, path);
    bool has_parent = text_equal(parent, path) || folder_make(parent, error);
    arena_free(&scratch);
    if (has_parent && mkdir(path, 0777) != 0 && errno != EEXIST)
        return file_refuse_write(path, errno, error);
    return has_parent;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

// Gives the owner full rights to a folder, since a program may have left one that cannot be
// emptied.
static int open_up(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)walk;
    if ((kind == FTW_D || kind == FTW_DNR) && (status->st_mode & S_IRWXU) != S_IRWXU &&
        chmod(path, S_IRWXU) == 0 && kind == FTW_DNR)
        nftw(path, open_up, 16, FTW_PHYS);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    if (nftw(path, open_up, 16, FTW_PHYS) == 0) // it still exists, so try again
        nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

Strings folder_names(Arena *arena, const char *path, size_t most)
{
    Strings names = {0};
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && names.count < most && (entry = readdir(listing));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            ARRAY_PUSH(arena, &names, arena_string(arena, entry->d_name));
    if (listing)
        closedir(listing);
    return names;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_copy(arena, path, (size_t)(slash - path));
}

const char *path_join(Arena *arena, const char *folder, const char *path)
{
    if (*path == '/')
        return arena_string(arena, path);
    return arena_format(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", path);
}

const char *path_absolute(Arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        return arena_string(arena, resolved);
    return path_join(arena, getcwd(resolved, sizeof resolved) ? resolved : ".", path);
}

const char *path_temporary_root(Arena *arena)
{
    const char *root = getenv("TMPDIR");
    return path_absolute(arena, root && *root ? root : "/tmp");
}
