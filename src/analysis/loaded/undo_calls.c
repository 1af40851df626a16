// A library that is preloaded into the user's program, and stands before each of the C library's
// calls that can change a file. It notes the path in the journal (undo.h), and passes the call on.
// The C library does not call its own exported names, so `fopen` needs a row as well as `open`.
#include "analysis/undo.h"

#include "support/file.h"
#include "support/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

typedef enum Change {
    CHANGE_WRITE,  // of what the path leads to, which may be new
    CHANGE_CREATE, // which fails if anything is there
    CHANGE_REMOVE,
    CHANGE_LINK, // it gets another name, through which it could be written
    CHANGE_MADE, // already, under a name that the call chose
} Change;

static UndoJournal journal;
static _Thread_local bool is_noting; // so the calls that this thread makes are our own

static void join(void)
{
    static Arena arena;
    const char *folder = getenv(UNDO_VARIABLE);
    Error unused;
    if (folder)
        undo_join(&arena, folder, &journal, &unused);
}

// False if the call is to be passed on as it is. Otherwise `end_noting` must follow.
static bool begin_noting(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (is_noting)
        return false;
    is_noting = true;
    pthread_once(&once, join);
    return is_noting = journal.folder;
}

static bool end_noting(Arena *scratch, bool noted, int earlier_errno)
{
    arena_free(scratch);
    is_noting = false;
    errno = noted ? earlier_errno : EROFS;
    return noted;
}

// The program may clear its environment before it writes anything.
__attribute__((constructor)) static void join_early(void)
{
    begin_noting();
    is_noting = false;
}

// As the journal names it. Null if its folder is not there, and so the call will fail by itself.
static const char *resolve(Arena *arena, int base, const char *given, bool follow)
{
    if (!given || !*given)
        return NULL;
    char *path = base == AT_FDCWD || *given == '/'
                     ? arena_string(arena, given)
                     : arena_format(arena, "/proc/self/fd/%d/%s", base, given);
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
        path[--size] = '\0';
    const char *next = path;
    char *text = ARENA_ARRAY(arena, char, PATH_MAX);
    for (int links = 0; links < MOST_LINKS && realpath(path_folder(arena, next), text); links++) {
        const char *folder = arena_string(arena, text);
        next = path_join(arena, folder, path_name(next));
        ssize_t size = follow ? readlink(next, text, PATH_MAX) : -1;
        if (size < 0)
            return next;
        next = path_join(arena, folder, arena_copy(arena, text, (size_t)size));
    }
    return NULL;
}

// A call that is sure to fail needs no copy.
static bool will_fail(Change change, const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return change != CHANGE_WRITE && change != CHANGE_CREATE;
    return change == CHANGE_CREATE ||
           (change == CHANGE_WRITE && (S_ISDIR(status.st_mode) || access(path, W_OK) != 0));
}

// Yields whether the call may go ahead.
static bool note(Change change, int base, const char *given)
{
    int earlier_errno = errno;
    if (!begin_noting())
        return true;
    Arena scratch = {0};
    const char *path = resolve(&scratch, base, given, change == CHANGE_WRITE);
    bool noted = !path || will_fail(change, path) ||
                 (change == CHANGE_MADE ? undo_note_made : undo_note)(&journal, path);
    return end_noting(&scratch, noted, earlier_errno);
}

// Both ways, since renameat2 can exchange the two.
static bool note_move(int from_base, const char *given_from, int to_base, const char *given_to)
{
    int earlier_errno = errno;
    if (!begin_noting())
        return true;
    Arena scratch = {0};
    const char *from = resolve(&scratch, from_base, given_from, false);
    const char *to = resolve(&scratch, to_base, given_to, false);
    bool noted = !from || !to || will_fail(CHANGE_REMOVE, from) ||
                 (undo_note_move(&journal, from, to) && undo_note_move(&journal, to, from));
    return end_noting(&scratch, noted, earlier_errno);
}

static bool note_open(int base, const char *path, int flags)
{
    bool changes = (flags & O_ACCMODE) != O_RDONLY || flags & (O_CREAT | O_TRUNC);
    return !changes || note(CHANGE_WRITE, base, path);
}

static bool note_stream(const char *path, const char *mode)
{
    return (*mode == 'r' && !strchr(mode, '+')) || note(CHANGE_WRITE, AT_FDCWD, path);
}

// Defines a function under the C library's name, whatever its headers make of that. `next` is the
// library's own.
#define STAND_BEFORE(Result, name, parameters, ...)                                      \
    __attribute__((visibility("default"))) Result undo_##name parameters __asm__(#name); \
    Result undo_##name parameters                                                        \
    {                                                                                    \
        static Result(*_Atomic next) parameters;                                         \
        if (!next)                                                                       \
            next = dlsym(RTLD_NEXT, #name);                                              \
        __VA_ARGS__;                                                                     \
    }

#define CALL(name, parameters, arguments, noted) \
    STAND_BEFORE(int, name, parameters, return (noted) ? next arguments : -1)
#define STREAM(name, parameters, arguments) \
    STAND_BEFORE(FILE *, name, parameters, return note_stream(path, mode) ? next arguments : NULL)
#define TEMPORARY(name, parameters, arguments)                     \
    STAND_BEFORE(int, name, parameters, int file = next arguments; \
                 if (file >= 0) note(CHANGE_MADE, AT_FDCWD, path); return file)
// Most have a twin for large files.
#define AND_64(FAMILY, name, ...) FAMILY(name, __VA_ARGS__) FAMILY(name##64, __VA_ARGS__)

// `open` has its mode only when it creates, and passing on one that is not there does no harm.
// clang-format off
AND_64(CALL, open, (const char *path, int flags, mode_t mode), (path, flags, mode), note_open(AT_FDCWD, path, flags))
AND_64(CALL, openat, (int base, const char *path, int flags, mode_t mode), (base, path, flags, mode), note_open(base, path, flags))
CALL(__open_2, (const char *path, int flags), (path, flags), note_open(AT_FDCWD, path, flags))
CALL(__open64_2, (const char *path, int flags), (path, flags), note_open(AT_FDCWD, path, flags))
CALL(__openat_2, (int base, const char *path, int flags), (base, path, flags), note_open(base, path, flags))
CALL(__openat64_2, (int base, const char *path, int flags), (base, path, flags), note_open(base, path, flags))
AND_64(CALL, creat, (const char *path, mode_t mode), (path, mode), note(CHANGE_WRITE, AT_FDCWD, path))
AND_64(CALL, truncate, (const char *path, off_t size), (path, size), note(CHANGE_WRITE, AT_FDCWD, path))
AND_64(STREAM, fopen, (const char *path, const char *mode), (path, mode))
AND_64(STREAM, freopen, (const char *path, const char *mode, FILE *stream), (path, mode, stream))

CALL(remove, (const char *path), (path), note(CHANGE_REMOVE, AT_FDCWD, path))
CALL(rmdir, (const char *path), (path), note(CHANGE_REMOVE, AT_FDCWD, path))
CALL(unlink, (const char *path), (path), note(CHANGE_REMOVE, AT_FDCWD, path))
CALL(unlinkat, (int base, const char *path, int flags), (base, path, flags), note(CHANGE_REMOVE, base, path))
CALL(rename, (const char *from, const char *to), (from, to), note_move(AT_FDCWD, from, AT_FDCWD, to))
CALL(renameat, (int from_base, const char *from, int base, const char *to), (from_base, from, base, to), note_move(from_base, from, base, to))
CALL(renameat2, (int from_base, const char *from, int base, const char *to, unsigned flags), (from_base, from, base, to, flags), note_move(from_base, from, base, to))

CALL(mkdir, (const char *path, mode_t mode), (path, mode), note(CHANGE_CREATE, AT_FDCWD, path))
CALL(mkdirat, (int base, const char *path, mode_t mode), (base, path, mode), note(CHANGE_CREATE, base, path))
CALL(mkfifo, (const char *path, mode_t mode), (path, mode), note(CHANGE_CREATE, AT_FDCWD, path))
CALL(symlink, (const char *target, const char *path), (target, path), note(CHANGE_CREATE, AT_FDCWD, path))
CALL(symlinkat, (const char *target, int base, const char *path), (target, base, path), note(CHANGE_CREATE, base, path))
CALL(link, (const char *from, const char *to), (from, to), note(CHANGE_LINK, AT_FDCWD, from) && note(CHANGE_CREATE, AT_FDCWD, to))
CALL(linkat, (int from_base, const char *from, int base, const char *to, int flags), (from_base, from, base, to, flags), note(CHANGE_LINK, from_base, from) && note(CHANGE_CREATE, base, to))

AND_64(TEMPORARY, mkstemp, (char *path), (path))
AND_64(TEMPORARY, mkostemp, (char *path, int flags), (path, flags))
AND_64(TEMPORARY, mkstemps, (char *path, int suffix), (path, suffix))
AND_64(TEMPORARY, mkostemps, (char *path, int suffix, int flags), (path, suffix, flags))
STAND_BEFORE(char *, mkdtemp, (char *path), char *made = next(path); note(CHANGE_MADE, AT_FDCWD, made); return made)
// clang-format on
