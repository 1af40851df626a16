// Finds what a path means to a trial. A path is resolved here one name at a time, as the kernel
// would, since any name on the way may be private, removed or a link.
#include "process/sandbox/view.h"

#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

const char *link_target(Arena *arena, const char *path)
{
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    return arena_copy(arena, target, (size_t)MAX(size, 0));
}

const char *view_known_as(const FileView *view, const char *path)
{
    if (!text_starts_with(path, view->tree))
        return NULL;
    const char *rest = path + strlen(view->tree);
    return *rest == '/' ? rest : *rest ? NULL : "/";
}

const char *view_twin(const FileView *view, Arena *arena, const struct stat *status)
{
    return arena_format(arena, "%s/" VIEW_TWIN "%jx-%jx", view->folder, (uintmax_t)status->st_dev,
                        (uintmax_t)status->st_ino);
}

void view_report(const FileView *view, const Error *failure)
{
    Error first;
    if (pread(view->failure_file, &first, sizeof first, 0) > 0 && first.code == EXIT_DONE)
        (void)!pwrite(view->failure_file, failure, sizeof *failure, 0);
}

// Makes the place stand for the file at `actual`, if there is one.
static bool look_at(ViewPlace *place, const char *actual)
{
    struct stat status;
    if (lstat(actual, &status) != 0)
        return false;
    place->actual = actual;
    place->status = status;
    return true;
}

static Layer layer_at(const FileView *view, const ViewPlace *folder, const char *path)
{
    if (folder->layer >= LAYER_OWN)
        return folder->layer;
    ARRAY_EACH (own, &view->own_folders)
        if (text_equal(*own, path))
            return LAYER_OWN;
    return text_equal(path, "/proc") || text_equal(path, "/sys") ? LAYER_SYSTEM : LAYER_REAL;
}

const ViewPlace *view_child(const FileView *view, Arena *arena, const ViewPlace *folder,
                            const char *name)
{
    ViewPlace *place = ARENA_NEW(arena, ViewPlace);
    const char *path = path_join(arena, folder->path, name);
    *place = (ViewPlace){path, arena_format(arena, "%s%s", view->tree, path), path,
                         .layer = layer_at(view, folder, path), .parent = folder};
    place->is_covered =
        place->layer == LAYER_REAL && (folder->is_covered || folder->layer == LAYER_PRIVATE ||
                                       map_get(&view->covered, path) || view_known_as(view, path));
    if (!place->is_covered)
        look_at(place, path);
    if (place->layer != LAYER_REAL)
        return place;

    ViewPlace copy = *place;
    place->has_copy = copy.has_copy = folder->has_copy && look_at(&copy, place->copy);
    const char *target =
        place->has_copy && S_ISLNK(copy.status.st_mode) ? link_target(arena, place->copy) : "";
    if (text_starts_with(target, VIEW_BORROWED "/")) {
        look_at(place, target + strlen(VIEW_BORROWED));
    } else if (place->has_copy &&
               !(S_ISDIR(copy.status.st_mode) && S_ISDIR(place->status.st_mode))) {
        *place = copy;
        place->layer = LAYER_PRIVATE;
    }
    if (place->layer == LAYER_REAL && S_ISREG(place->status.st_mode) && place->status.st_nlink > 1)
        look_at(place, view_twin(view, arena, &place->status));
    return place;
}

Strings view_additions(Arena *arena, const ViewPlace *folder)
{
    Strings additions = {0}, copies = {0};
    if (folder->layer == LAYER_REAL && folder->has_copy)
        copies = folder_names(arena, folder->copy, SIZE_MAX);
    ARRAY_EACH (name, &copies)
        if (!look_at(&(ViewPlace){0}, path_join(arena, folder->actual, *name)))
            ARRAY_PUSH(arena, &additions, *name);
    return additions;
}

ViewPlaces view_children(const FileView *view, Arena *arena, const ViewPlace *folder)
{
    ViewPlaces children = {0};
    Strings names = folder_names(arena, folder->actual, SIZE_MAX),
            additions = view_additions(arena, folder);
    ARRAY_EACH (name, &additions)
        ARRAY_PUSH(arena, &names, *name);
    ARRAY_EACH (name, &names) {
        const ViewPlace *child = view_child(view, arena, folder, *name);
        if (child->status.st_mode)
            ARRAY_PUSH(arena, &children, child);
    }
    return children;
}

// A link in /proc leads to an open file, which may have no name: a pipe, or a file since unlinked.
// Yields that file, or null if the link's text does lead to it.
static const ViewPlace *nameless_file(const FileView *view, Arena *arena, const ViewPlace *link,
                                      const char *target)
{
    ViewPlace file = *link;
    struct stat named;
    if (link->layer != LAYER_SYSTEM || stat(link->path, &file.status) != 0 ||
        (stat(path_join(arena, link->parent->path, target), &named) == 0 &&
         named.st_dev == file.status.st_dev && named.st_ino == file.status.st_ino))
        return NULL;
    bool may_be_users = *target == '/' && file.status.st_nlink && !view_known_as(view, target);
    file.layer = may_be_users ? LAYER_REAL : LAYER_OWN;
    file.has_copy = false;
    ViewPlace *kept = ARENA_NEW(arena, ViewPlace);
    *kept = file;
    return kept;
}

// One lookup, as it goes from name to name.
typedef struct PathWalk {
    const FileView *view;
    Arena *arena;
    pid_t thread;
    const ViewPlace *root, *here;
    const char *rest;
    unsigned links;
    bool is_diverted;
} PathWalk;

// Puts a path, such as a link's target, before the rest of the walk. It may be a private file's
// true path, which the kernel gives in /proc and to a script that it starts.
static void go_by(PathWalk *walk, const char *path)
{
    const char *known = view_known_as(walk->view, path);
    walk->is_diverted |= known != NULL;
    if (*path == '/')
        walk->here = walk->root;
    walk->rest = arena_format(walk->arena, "%s%s", known ? known : path, walk->rest);
}

// Walks over the next name. Yields 0 or an errno value.
static int take_name(PathWalk *walk, Follow follow)
{
    Arena *arena = walk->arena;
    const ViewPlace *folder = walk->here;
    size_t length = strcspn(walk->rest, "/");
    const char *name = arena_copy(arena, walk->rest, length);
    walk->rest += length;
    if (!S_ISDIR(folder->status.st_mode))
        return folder->status.st_mode ? ENOTDIR : ENOENT;
    if (text_equal(name, ".") || text_equal(name, "..")) {
        walk->here = name[1] ? folder->parent : folder;
        return 0;
    }
    bool is_last = !walk->rest[strspn(walk->rest, "/")];
    bool follows =
        !is_last || follow == FOLLOW_ALWAYS || (follow == FOLLOW_IF_SLASH && *walk->rest);
    if (follows && text_equal(folder->path, "/proc") &&
        (text_equal(name, "self") || text_equal(name, "thread-self")))
        name = arena_format(arena, "%d", (int)walk->thread);

    const ViewPlace *place = view_child(walk->view, arena, folder, name);
    walk->is_diverted |= place->is_covered || place->actual != place->path;
    if (!follows || !S_ISLNK(place->status.st_mode)) {
        walk->here = place;
        return 0;
    }
    const char *target = link_target(arena, place->actual);
    const ViewPlace *nameless = nameless_file(walk->view, arena, place, target);
    if (nameless) {
        walk->here = nameless;
        return is_last ? 0 : ENOENT;
    }
    go_by(walk, target);
    return ++walk->links > MOST_LINKS ? ELOOP : 0;
}

Lookup view_find(const FileView *view, Arena *arena, pid_t thread, int base, const char *path,
                 Follow follow)
{
    ViewPlace *root = ARENA_NEW(arena, ViewPlace);
    *root =
        (ViewPlace){"/", view->tree, "/", {.st_mode = S_IFDIR}, .has_copy = true, .parent = root};
    PathWalk walk = {view, arena, thread, root, root, ""};
    if (*path == '/')
        go_by(&walk, path);
    else if (base == AT_FDCWD)
        go_by(&walk, arena_format(arena, "/proc/self/cwd/%s", path));
    else
        go_by(&walk, arena_format(arena, "/proc/self/fd/%d%s%s", base, *path ? "/" : "", path));
    int failure = 0;
    bool ends_in_slash = false;
    while (!failure && *walk.rest) {
        ends_in_slash = *walk.rest == '/';
        if (ends_in_slash)
            walk.rest++;
        else
            failure = take_name(&walk, follow);
    }
    mode_t mode = walk.here->status.st_mode;
    if (!failure && ends_in_slash && mode && !S_ISDIR(mode))
        failure = ENOTDIR;
    return (Lookup){failure ? NULL : walk.here, failure, walk.is_diverted};
}
