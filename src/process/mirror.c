// Makes the mirror of the user's folders, and afterwards moves new files out of it. The mirror of
// /a/b is <folder>/warplint-mirror/a/b.
#include "process/mirror.h"

#include "process/child.h"
#include "process/preload.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Folders above the program's own may be as crowded as /tmp. There, only these many are linked.
enum { MOST_ENTRIES_ABOVE = 1000 };

static const char *mirror_path(Arena *arena, const char *folder, const char *path)
{
    return arena_format(arena, "%s" PRELOAD_MIRROR "%s", folder, path);
}

static bool link_entries(const char *folder, const char *real, const char *place, size_t most,
                         Error *error)
{
    Arena scratch = {0};
    Strings names = folder_names(&scratch, real, most);
    bool linked = true;
    for (size_t i = 0; linked && i < names.count; i++) {
        const char *target = path_join(&scratch, real, names.items[i]);
        const char *link = mirror_path(&scratch, folder, target);
        linked = text_equal(target, place) || symlink(target, link) == 0 || errno == EEXIST ||
                 file_refuse_write(link, errno, error);
    }
    arena_free(&scratch);
    return linked;
}

const char *mirror_make(Arena *arena, const char *folder, const char *place, Error *error)
{
    const char *real = path_folder(arena, place);
    if (!folder_make(mirror_path(arena, folder, real), error) ||
        !link_entries(folder, real, place, SIZE_MAX, error))
        return NULL;
    while (real[1])
        if (!link_entries(folder, real = path_folder(arena, real), place, MOST_ENTRIES_ABOVE,
                          error))
            return NULL;
    return mirror_path(arena, folder, place);
}

typedef struct Delivery {
    Arena *arena;
    const char *folder, *place;
    Strings remarks;
} Delivery;

// Only `mv` takes a folder to another file system, but it is too slow for a thousand files.
static bool move(Arena *arena, const char *from, const char *to)
{
    const char *words[] = {"mv", "-T", from, to};
    ProcessRequest request = {.arguments = {words, COUNT_OF(words)}, .uninterrupted = true};
    ProcessResult result;
    return rename(from, to) == 0 ||
           (process_run(arena, &request, &result, &(Error){0}) && process_succeeded(&result));
}

static const char *unused_name(Arena *arena, const char *path)
{
    struct stat status;
    for (unsigned number = 1;; number++) {
        const char *name = arena_format(arena, "%s.~%u~", path, number);
        if (lstat(name, &status) != 0)
            return name;
    }
}

// Moves one new file or folder to its real path, and keeps what was there as a backup: the program
// may have renamed its link before it wrote the new one, and not meant to lose the old.
static void deliver(Delivery *delivery, const char *made, const char *real)
{
    Arena *arena = delivery->arena;
    const char *old = unused_name(arena, real), *remark = NULL;
    if (rename(real, old) == 0)
        remark = arena_format(arena, "the program replaced %s, and the old one is kept as %s", real,
                              path_name(old));
    if ((!remark && errno != ENOENT) || !move(arena, made, real)) {
        if (remark)
            rename(old, real);
        const char *spare = unused_name(
            arena, path_join(arena, path_folder(arena, delivery->folder), path_name(real)));
        remark =
            arena_format(arena, "the program made %s, which cannot be written there: %s%s", real,
                         move(arena, made, spare) ? "it is in " : "it could not be put in ", spare);
    }
    if (remark)
        ARRAY_PUSH(arena, &delivery->remarks, remark);
}

static bool is_our_link(const char *link, const char *real)
{
    char target[PATH_MAX] = {0};
    return readlink(link, target, sizeof target - 1) > 0 && text_equal(target, real);
}

static void deliver_entries(Delivery *delivery, const char *real_folder)
{
    Arena *arena = delivery->arena;
    Strings names =
        folder_names(arena, mirror_path(arena, delivery->folder, real_folder), SIZE_MAX);
    ARRAY_EACH (name, &names) {
        const char *real = path_join(arena, real_folder, *name);
        const char *made = mirror_path(arena, delivery->folder, real);
        if (text_starts_with(delivery->place, path_join(arena, real, "")))
            deliver_entries(delivery, real);
        else if (!text_equal(real, delivery->place) && !is_our_link(made, real))
            deliver(delivery, made, real);
    }
}

Strings mirror_deliver(Arena *arena, const char *folder, const char *place)
{
    Delivery delivery = {arena, folder, place};
    deliver_entries(&delivery, "/");
    return delivery.remarks;
}
