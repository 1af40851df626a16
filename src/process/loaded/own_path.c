// Wraps the calls of libc that could show a program its path in the mirror. An allocator may make
// these calls as it starts, and dlsym allocates. So most wrappers go on to a sibling of their
// function, as `stat` to `fstatat`, and look nothing up.
#undef _FORTIFY_SOURCE // which would define some of them
#include "process/loaded/own_path.h"

#include "process/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUILT "WARPLINT_BUILT" // so that a child, such as a shell, can start the program again
#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static char built[PATH_MAX]; // the program's path in the mirror
static const char *place;    // the real path that `built` ends in; null if we built no program

// The real path for one in the mirror. Any other path is given back as it is.
static char *outside_mirror(const char *path)
{
    const char *mirror = strstr(path, PRELOAD_MIRROR "/");
    return (char *)(mirror ? mirror + strlen(PRELOAD_MIRROR) : path);
}

// Corrects argv[0]. Its priority makes it run before keep_variables.c notes the variables to keep.
__attribute__((constructor(101))) static void take_place(int count, char **words)
{
    if (count > 0 && outside_mirror(*words) != *words) {
        setenv(BUILT, *words, true);
        program_invocation_name = *words = outside_mirror(*words);
    }
    const char *path = getenv(BUILT);
    if (path && snprintf(built, sizeof built, "%s", path) > 0)
        place = outside_mirror(built);
}

const char *own_path_program(const char *path)
{
    return place && path && !strcmp(path, place) ? built : path;
}

// The file to read or examine for a path: as for own_path_program, unless a real file has that
// name.
static const char *file_for(const char *path)
{
    int before = errno;
    bool is_built = own_path_program(path) != path && faccessat(AT_FDCWD, path, F_OK, 0) != 0;
    errno = before;
    return is_built ? built : path;
}

EXPORT ssize_t readlink(const char *path, char *buf, size_t len)
{
    if (!place || strcmp(basename(path), "exe") != 0)
        return readlinkat(AT_FDCWD, path, buf, len);
    char target[PATH_MAX] = {0};
    if (readlinkat(AT_FDCWD, path, target, sizeof target - 1) < 0)
        return -1;
    const char *real = outside_mirror(target);
    size_t size = strnlen(real, len);
    memcpy(buf, real, size);
    return (ssize_t)size;
}

EXPORT char *realpath(const char *name, char *resolved)
{
    char own[PATH_MAX], *found = resolved ? resolved : own;
    if (!NEXT(realpath)(file_for(name), found))
        return NULL;
    const char *real = place ? outside_mirror(found) : found;
    return resolved ? memmove(resolved, real, strlen(real) + 1) : strdup(real);
}

EXPORT char *canonicalize_file_name(const char *name)
{
    return realpath(name, NULL);
}

// NOLINTBEGIN(bugprone-reserved-identifier): libc's own names
unsigned long __getauxval(unsigned long type);
_Noreturn void __chk_fail(void);
ssize_t __readlink_chk(const char *path, char *buf, size_t len, size_t room);
char *__realpath_chk(const char *name, char *resolved, size_t room);

// A program that was built with _FORTIFY_SOURCE calls these two instead.
EXPORT ssize_t __readlink_chk(const char *path, char *buf, size_t len, size_t room)
{
    if (len > room)
        __chk_fail();
    return readlink(path, buf, len);
}

EXPORT char *__realpath_chk(const char *name, char *resolved, size_t room)
{
    if (room < PATH_MAX)
        __chk_fail();
    return realpath(name, resolved);
}
// NOLINTEND(bugprone-reserved-identifier)

EXPORT unsigned long getauxval(unsigned long type)
{
    unsigned long value = __getauxval(type);
    return type == AT_EXECFN && value ? (unsigned long)outside_mirror((const char *)value) : value;
}

EXPORT int access(const char *name, int type)
{
    return faccessat(AT_FDCWD, file_for(name), type, 0);
}

// Each of these has a second version, ending in 64, for programs that ask for large files.
#define WRAP_FILE_CALLS(suffix)                                                      \
    EXPORT int stat##suffix(const char *file, struct stat##suffix *buf)              \
    {                                                                                \
        return fstatat##suffix(AT_FDCWD, file_for(file), buf, 0);                    \
    }                                                                                \
    EXPORT int lstat##suffix(const char *file, struct stat##suffix *buf)             \
    {                                                                                \
        return fstatat##suffix(AT_FDCWD, file_for(file), buf, AT_SYMLINK_NOFOLLOW);  \
    }                                                                                \
    EXPORT FILE *fopen##suffix(const char *filename, const char *modes)              \
    {                                                                                \
        bool reads = *modes == 'r' && !strchr(modes, '+');                           \
        return NEXT(fopen##suffix)(reads ? file_for(filename) : filename, modes);    \
    }                                                                                \
    EXPORT int open##suffix(const char *file, int oflag, ...)                        \
    {                                                                                \
        bool creates = oflag & O_CREAT || (oflag & O_TMPFILE) == O_TMPFILE;          \
        va_list rest;                                                                \
        va_start(rest, oflag);                                                       \
        mode_t mode = creates ? va_arg(rest, mode_t) : 0;                            \
        va_end(rest);                                                                \
        bool reads = !creates && (oflag & O_ACCMODE) == O_RDONLY;                    \
        return openat##suffix(AT_FDCWD, reads ? file_for(file) : file, oflag, mode); \
    }

WRAP_FILE_CALLS()
WRAP_FILE_CALLS(64)
