// Changes files for a trial, by copy on write. A file is copied when it is first changed. One that
// is only moved is *borrowed*: its new name is a private link to the real file.
#include "process/sandbox/changes.h"

#include "support/file.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

static int outcome(int result)
{
    return result == 0 ? 0 : errno;
}

// Outside the sandbox the program would not have met this error, so warplint is told that the run
// proves nothing.
static int fail_to_copy(const FileView *view, const ViewPlace *place)
{
    int cause = errno;
    Error failure;
    error_record(&failure, EXIT_CANNOT,
                 "the program changes %s, and no private copy of that can be made in TMPDIR: %s",
                 place->path, strerror(cause));
    view_report(view, &failure);
    return cause;
}

// Hides the real files at and below this path from now on.
static void cover(FileView *view, const ViewPlace *place)
{
    if (!place->is_covered)
        map_put(&view->arena, &view->covered, place->path, view);
}

const char *changes_path(const ViewPlace *place)
{
    return place->layer >= LAYER_OWN ? place->actual : place->copy;
}

int changes_permitted(const ViewPlace *place)
{
    return place->layer == LAYER_SYSTEM ? EACCES : outcome(access(place->actual, W_OK));
}

// Gives a folder, and those above it, a namesake in the private tree.
static int make_private_folder(FileView *view, const ViewPlace *folder)
{
    view->has_changes |= folder->layer < LAYER_OWN;
    if (folder->has_copy || folder->layer == LAYER_OWN)
        return 0;
    int failure = make_private_folder(view, folder->parent);
    return failure || mkdir(folder->copy, S_IRWXU) == 0 || errno == EEXIST
               ? failure
               : fail_to_copy(view, folder);
}

int changes_prepare_inside(FileView *view, const ViewPlace *folder)
{
    return changes_permitted(folder) ?: make_private_folder(view, folder);
}

int changes_prepare_new(FileView *view, const ViewPlace *place)
{
    if (place->status.st_mode)
        return EEXIST;
    int failure = changes_prepare_inside(view, place->parent);
    if (!failure && place->layer == LAYER_REAL)
        cover(view, place); // hides whatever another job may put there
    return failure;
}

// Keeps the holes of a sparse file.
static bool copy_bytes(const char *from, int target)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    off_t size = source < 0 ? -1 : lseek(source, 0, SEEK_END);
    bool copied = size >= 0 && ftruncate(target, size) == 0;
    for (off_t at = 0; copied && (at = lseek(source, at, SEEK_DATA)) >= 0 && at < size;) {
        off_t end = lseek(source, at, SEEK_HOLE);
        ssize_t sent = lseek(target, at, SEEK_SET) < 0
                           ? -1
                           : sendfile(target, source, &at, (size_t)(end - at));
        copied = sent >= 0;
        if (!sent) // another job has cut it short
            break;
    }
    if (source >= 0)
        close(source);
    return copied;
}

// Only root may give a file away, and only root needs to.
static void copy_attributes(const struct stat *status, const char *copy)
{
    (void)!lchown(copy, status->st_uid, status->st_gid);
    if (!S_ISLNK(status->st_mode))
        chmod(copy, status->st_mode & ALLPERMS);
    utimensat(AT_FDCWD, copy, (struct timespec[]){status->st_atim, status->st_mtim},
              AT_SYMLINK_NOFOLLOW);
}

static bool copy_file(const FileView *view, Arena *arena, const ViewPlace *place, bool keep_bytes)
{
    if (text_starts_with(place->actual, path_join(arena, view->folder, VIEW_TWIN)))
        return link(place->actual, place->copy) == 0;
    int target = open(place->copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (target < 0)
        return false;
    bool copied = !keep_bytes || copy_bytes(place->actual, target);
    return close(target) == 0 && copied &&
           (place->status.st_nlink <= 1 ||
            link(place->copy, view_twin(view, arena, &place->status)) == 0);
}

int changes_prepare_edit(FileView *view, Arena *arena, const ViewPlace *place, bool keep_bytes)
{
    if (place->layer != LAYER_REAL)
        return 0;
    int failure = make_private_folder(view, place->parent);
    if (failure)
        return failure;
    if (place->has_copy) // a link to the real file
        unlink(place->copy);
    if (S_ISLNK(place->status.st_mode)
            ? symlink(link_target(arena, place->actual), place->copy) != 0
            : !copy_file(view, arena, place, keep_bytes))
        return fail_to_copy(view, place);
    copy_attributes(&place->status, place->copy);
    return 0;
}

// Gives a file, or a folder and all that it holds, an entry in the private tree. No bytes are
// copied.
static int borrow(FileView *view, Arena *arena, const ViewPlace *place)
{
    mode_t mode = place->status.st_mode;
    if (place->layer != LAYER_REAL || (place->has_copy && !S_ISDIR(mode)))
        return 0;
    int failure = make_private_folder(view, S_ISDIR(mode) ? place : place->parent);
    if (failure)
        return failure;
    if (!S_ISDIR(mode))
        return symlink(arena_format(arena, VIEW_BORROWED "%s", place->path), place->copy) == 0
                   ? 0
                   : fail_to_copy(view, place);
    Arena scratch = {0};
    ViewPlace folder = *place;
    folder.has_copy = true;
    ViewPlaces children = view_children(view, &scratch, &folder);
    ARRAY_EACH (child, &children)
        failure = failure ?: borrow(view, &scratch, *child);
    arena_free(&scratch);
    copy_attributes(&place->status, place->copy);
    return failure;
}

// Whether the entry may be removed or replaced, by a call that expects a folder or that expects
// none.
static int check_removable(FileView *view, Arena *arena, const ViewPlace *place, bool is_folder)
{
    if (!place->status.st_mode)
        return ENOENT;
    if (is_folder != S_ISDIR(place->status.st_mode))
        return is_folder ? ENOTDIR : EISDIR;
    if (is_folder && view_children(view, arena, place).count)
        return ENOTEMPTY;
    return place->layer == LAYER_SYSTEM ? EACCES : changes_prepare_inside(view, place->parent);
}

int changes_remove(FileView *view, Arena *arena, const ViewPlace *place, bool is_folder)
{
    int failure = check_removable(view, arena, place, is_folder);
    if (!failure && (place->has_copy || place->layer == LAYER_OWN))
        failure = outcome(remove(changes_path(place)));
    if (!failure)
        cover(view, place);
    return failure;
}

// Whether the two are to seem on different file systems, so that neither a move nor a link works.
static bool are_apart(const ViewPlace *from, const ViewPlace *to)
{
    return (from->layer == LAYER_OWN) != (to->layer == LAYER_OWN) || from->layer == LAYER_SYSTEM;
}

int changes_move(FileView *view, Arena *arena, const ViewPlace *from, const ViewPlace *to,
                 unsigned flags)
{
    bool exchanges = flags & RENAME_EXCHANGE, replaces = to->status.st_mode;
    if (!from->status.st_mode || (exchanges && !replaces))
        return ENOENT;
    if (replaces && flags & RENAME_NOREPLACE)
        return EEXIST;
    if (text_equal(from->path, to->path))
        return 0;
    if (text_starts_with(to->path, path_join(arena, from->path, "")))
        return EINVAL;
    if (are_apart(from, to))
        return EXDEV;
    int failure =
        changes_prepare_inside(view, from->parent) ?: changes_prepare_inside(view, to->parent);
    if (!failure && replaces)
        failure = exchanges ? borrow(view, arena, to)
                            : check_removable(view, arena, to, S_ISDIR(from->status.st_mode));
    failure = failure ?: borrow(view, arena, from);
    failure = failure
                  ?: outcome(renameat2(AT_FDCWD, changes_path(from), AT_FDCWD, changes_path(to),
                                       flags & RENAME_EXCHANGE));
    if (!failure) {
        cover(view, from);
        cover(view, to);
    }
    return failure;
}

int changes_link(FileView *view, Arena *arena, const ViewPlace *from, const ViewPlace *to)
{
    mode_t mode = from->status.st_mode;
    if (!mode || S_ISDIR(mode))
        return mode ? EPERM : ENOENT;
    // O_TMPFILE makes a file with no name, which gets its first through /proc.
    bool is_unnamed = from->layer == LAYER_OWN && !from->status.st_nlink;
    if (!is_unnamed && are_apart(from, to))
        return EXDEV;
    int failure = changes_prepare_new(view, to);
    if (!failure)
        failure = S_ISREG(mode) ? changes_prepare_edit(view, arena, from, true)
                                : borrow(view, arena, from);
    return failure
               ?: outcome(linkat(AT_FDCWD, changes_path(from), AT_FDCWD, changes_path(to),
                                 is_unnamed ? AT_SYMLINK_FOLLOW : 0));
}
