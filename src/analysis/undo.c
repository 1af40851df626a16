// A journal is a folder. Its index holds the first failure, and then an entry for each path in the
// order in which they were first changed. Beside that lies a copy for each path: a file's bytes, a
// link's target, or nothing. A copy gets its name last, so one that is there is whole and listed.
#include "analysis/undo.h"

#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define INDEX "index"
#define SPARED "spared" // paths, each ended by a zero byte
#define INDEX_LIMIT ((size_t)1 << 32)

enum { SENT_AT_ONCE = 1 << 30, COMPARED_AT_ONCE = 1 << 16 };

// The path follows it, with its zero byte.
typedef struct Entry {
    struct stat status; // zeros if nothing was there
    size_t path_size;
} Entry;

typedef struct Saved {
    struct stat status;
    const char *path, *copy;
} Saved;

// It ends in the file's own name, so that a person can find it.
static const char *copy_of(Arena *arena, const char *folder, const char *path)
{
    return arena_format(arena, "%s/%016" PRIx64 "-%.200s", folder, bits_hash(path, strlen(path), 0),
                        path_name(path));
}

// Writes over `to` in place, which keeps its other names and its attributes. errno says why not.
static bool copy_bytes(const char *from, const char *to)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return false;
    int target = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    ssize_t sent = -1;
    while (target >= 0 && (sent = sendfile(target, source, NULL, SENT_AT_ONCE)) != 0)
        if (sent < 0 && errno != EINTR)
            break;
    close(source);
    return target >= 0 && close(target) == 0 && sent == 0;
}

const char *undo_begin(Arena *arena, const Strings *spared, Error *error)
{
    const char *folder = folder_make_temporary(arena, error);
    if (!folder)
        return NULL;
    Text list = {arena};
    ARRAY_EACH (path, spared)
        text_add_bytes(&list, *path, strlen(*path) + 1);
    // The failure has its room from the start, since the likeliest one is a full disk.
    if (file_write(path_join(arena, folder, SPARED), list.bytes, list.size, error) &&
        file_write(path_join(arena, folder, INDEX), &(Error){0}, sizeof(Error), error))
        return folder;
    folder_remove(folder);
    return NULL;
}

bool undo_join(Arena *arena, const char *folder, UndoJournal *journal, Error *error)
{
    Bytes list;
    if (!file_read(arena, path_join(arena, folder, SPARED), INDEX_LIMIT, &list, error))
        return false;
    *journal = (UndoJournal){arena_string(arena, folder)};
    for (const char *path = list.data; path < list.data + list.size; path += strlen(path) + 1)
        ARRAY_PUSH(arena, &journal->spared, path);
    return true;
}

static bool is_spared(const UndoJournal *journal, const char *path)
{
    ARRAY_EACH (spared, &journal->spared)
        if (text_starts_with(path, *spared) && strchr("/", path[strlen(*spared)]))
            return true;
    return false;
}

static bool save_content(const char *path, mode_t mode, const char *copy)
{
    if (S_ISREG(mode))
        return copy_bytes(path, copy);
    char target[PATH_MAX];
    ssize_t size = S_ISLNK(mode) ? readlink(path, target, sizeof target) : 0;
    Error unused;
    return size >= 0 && file_write(copy, target, (size_t)size, &unused);
}

// With the index locked. errno says why it failed.
static bool save(Arena *arena, const char *folder, int index, const char *path, bool is_new)
{
    const char *copy = copy_of(arena, folder, path), *part = path_join(arena, folder, "part");
    Entry entry = {.path_size = strlen(path) + 1};
    if (file_exists(copy))
        return true;
    if (!is_new && lstat(path, &entry.status) != 0 && errno != ENOENT)
        return true; // the program cannot reach it either
    mode_t mode = entry.status.st_mode;
    if (mode && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode))
        return true; // a device or a pipe holds nothing to keep
    Text record = {arena};
    text_add_bytes(&record, &entry, sizeof entry);
    text_add_bytes(&record, path, entry.path_size);
    if (!save_content(path, mode, part) || lseek(index, 0, SEEK_END) < 0)
        return false;
    errno = ENOSPC; // what a short write means
    return write(index, record.bytes, record.size) == (ssize_t)record.size &&
           rename(part, copy) == 0;
}

// After one failure nothing more may change, as the index may end in part of an entry.
static bool note(const UndoJournal *journal, const char *path, bool is_new)
{
    if (is_spared(journal, path))
        return true;
    Arena scratch = {0};
    int index = open(path_join(&scratch, journal->folder, INDEX), O_RDWR | O_CLOEXEC);
    while (index >= 0 && flock(index, LOCK_EX) != 0 && errno == EINTR)
        continue;
    Error failure;
    bool noted = index >= 0 && pread(index, &failure, sizeof failure, 0) == sizeof failure &&
                 failure.code == EXIT_DONE;
    if (noted && !save(&scratch, journal->folder, index, path, is_new)) {
        noted = error_set(&failure,
                          "the program was kept from changing %s, since no copy of that could be "
                          "made in TMPDIR: %s",
                          path, strerror(errno));
        (void)!pwrite(index, &failure, sizeof failure, 0);
    }
    if (index >= 0) {
        flock(index, LOCK_UN); // closing would not do, if another thread has forked meanwhile
        close(index);
    }
    arena_free(&scratch);
    return noted;
}

bool undo_note(const UndoJournal *journal, const char *path)
{
    return note(journal, path, false);
}

bool undo_note_made(const UndoJournal *journal, const char *path)
{
    return note(journal, path, true);
}

// In the order in which a move of one thing at a time would change them.
bool undo_note_move(const UndoJournal *journal, const char *from, const char *to)
{
    struct stat status;
    DIR *listing = lstat(from, &status) == 0 && S_ISDIR(status.st_mode) ? opendir(from) : NULL;
    bool noted = undo_note(journal, to);
    for (const struct dirent *inside; noted && listing && (inside = readdir(listing));) {
        Arena scratch = {0};
        const char *name = inside->d_name;
        noted =
            text_equal(name, ".") || text_equal(name, "..") ||
            undo_note_move(journal, path_join(&scratch, from, name), path_join(&scratch, to, name));
        arena_free(&scratch);
    }
    if (listing)
        closedir(listing);
    return noted && undo_note(journal, from);
}

static bool same_bytes(const char *a, const char *b)
{
    FILE *first = fopen(a, "re"), *second = fopen(b, "re");
    char blocks[2][COMPARED_AT_ONCE];
    bool same = first && second;
    for (size_t size = COMPARED_AT_ONCE; same && size == COMPARED_AT_ONCE;) {
        size = fread(blocks[0], 1, COMPARED_AT_ONCE, first);
        same = fread(blocks[1], 1, COMPARED_AT_ONCE, second) == size &&
               !memcmp(blocks[0], blocks[1], size);
    }
    if (first)
        fclose(first);
    if (second)
        fclose(second);
    return same;
}

// Removes what has taken the place of what was there. A folder goes only once it is empty, so
// nothing is removed that the program did not make.
static void clear_place(Arena *arena, const Saved *saved)
{
    const char *folder = path_folder(arena, saved->path);
    const struct stat *was = &saved->status;
    struct stat now;
    if (!text_equal(path_absolute(arena, folder), folder) || lstat(saved->path, &now) != 0)
        return;
    bool stays = (now.st_mode & S_IFMT) == (was->st_mode & S_IFMT) &&
                 (S_ISDIR(now.st_mode) || (S_ISREG(now.st_mode) && now.st_ino == was->st_ino));
    if (!stays)
        remove(saved->path);
}

static bool restore_content(Arena *arena, const Saved *saved, Error *error)
{
    const char *path = saved->path;
    mode_t mode = saved->status.st_mode;
    if (!folder_make(S_ISDIR(mode) ? path : path_folder(arena, path), error))
        return false;
    Bytes target;
    if (S_ISLNK(mode))
        return file_read(arena, saved->copy, PATH_MAX, &target, error) &&
               (symlink(target.data, path) == 0 || errno == EEXIST ||
                error_set(error, "%s", strerror(errno)));
    if (S_ISDIR(mode) || same_bytes(saved->copy, path))
        return true;
    chmod(path, (mode & ALLPERMS) | S_IWUSR);
    return copy_bytes(saved->copy, path) || error_set(error, "%s", strerror(errno));
}

// Only a file's owner may set these, and its content is what matters.
static void restore_attributes(const Saved *saved)
{
    const struct stat *was = &saved->status;
    (void)!lchown(saved->path, was->st_uid, was->st_gid);
    if (!S_ISLNK(was->st_mode))
        chmod(saved->path, was->st_mode & ALLPERMS);
    utimensat(AT_FDCWD, saved->path, (struct timespec[]){was->st_atim, was->st_mtim},
              AT_SYMLINK_NOFOLLOW);
}

typedef ARRAY(Saved) SavedPaths;

// An entry with no copy is of a process that was killed before it changed the path.
static SavedPaths read_entries(Arena *arena, const char *folder, Bytes index)
{
    SavedPaths all = {0};
    Entry entry;
    for (size_t at = sizeof(Error); at + sizeof entry <= index.size; at += entry.path_size) {
        memcpy(&entry, index.data + at, sizeof entry);
        at += sizeof entry;
        if (entry.path_size > index.size - at)
            break;
        Saved saved = {entry.status, index.data + at, copy_of(arena, folder, index.data + at)};
        if (file_exists(saved.copy))
            ARRAY_PUSH(arena, &all, saved);
    }
    return all;
}

// Latest first: what is in a new folder goes before the folder, and of a file's two names the one
// that was saved first has the last word. One failure does not stop the rest.
static bool restore(Arena *arena, const SavedPaths *all, Error *error)
{
    bool restored = true;
    for (size_t i = all->count; i--;)
        clear_place(arena, &all->items[i]);
    for (size_t i = all->count; i--;) {
        const Saved *saved = &all->items[i];
        if (!saved->status.st_mode)
            continue;
        if (restore_content(arena, saved, error))
            restore_attributes(saved);
        else
            restored =
                error_wrap(error, "the program changed %s, and its copy %s cannot be put back",
                           saved->path, saved->copy);
    }
    return restored;
}

bool undo_finish(Arena *arena, const char *folder, Error *error)
{
    Bytes index;
    if (!file_read(arena, path_join(arena, folder, INDEX), INDEX_LIMIT, &index, error))
        return error_wrap(error, "the files that the program changed cannot be put back");
    SavedPaths all = read_entries(arena, folder, index);
    if (!restore(arena, &all, error))
        return false;
    folder_remove(folder);
    Error failure = {0};
    memcpy(&failure, index.data, MIN(index.size, sizeof failure));
    return failure.code == EXIT_DONE || error_set(error, "%s", failure.message);
}
