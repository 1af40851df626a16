// The files as a trial sees them. It is an overlay: the real files, under a *private tree* of those
// that the trial has made or changed, and without those that it has removed.
//
// A real folder always stays the real one, so that its inode does not change. Its namesake in the
// private tree holds only what is new in it.
#pragma once

#include "support/array.h"
#include "support/error.h"
#include "support/map.h"

#include <sys/stat.h>

// A private link whose target starts with this stands for a real file that was moved but not
// changed.
#define VIEW_BORROWED "/././."
#define VIEW_TWIN "twin-" // see view_twin

typedef struct FileView {
    Arena arena;
    const char *folder, *tree; // the sandbox's folder, and the private tree in it
    Strings own_folders;       // warplint's, in which writes are real
    Map covered;               // paths at and below which real files do not show
    bool has_changes;
    int failure_file;
} FileView;

typedef enum Layer {
    LAYER_REAL, // the user's
    LAYER_PRIVATE,
    LAYER_OWN,    // warplint's, or a pipe or an unlinked file that a descriptor leads to
    LAYER_SYSTEM, // in /proc or /sys
} Layer;

// What the trial finds at a path, and where that really is.
typedef struct ViewPlace {
    const char *path;   // as the program knows it: absolute, with no link among its folders
    const char *copy;   // its path in the private tree
    const char *actual; // where it is to be read
    struct stat status; // of `actual`; zeros if nothing is there
    Layer layer;
    bool has_copy, is_covered;
    const struct ViewPlace *parent;
} ViewPlace;

// Whether a symbolic link at the end of a path is followed.
typedef enum Follow {
    FOLLOW_NEVER, // the entry itself is to be made, moved or removed
    FOLLOW_IF_SLASH,
    FOLLOW_ALWAYS,
} Follow;

typedef struct Lookup {
    const ViewPlace *place; // null if the lookup failed
    int failure;            // an errno value
    bool is_diverted;       // the kernel would come to something else by the same path
} Lookup;

// Follows a path as the kernel would for this thread. `base` is one of the thread's descriptors, or
// AT_FDCWD.
Lookup view_find(const FileView *view, Arena *arena, pid_t thread, int base, const char *path,
                 Follow follow);
const ViewPlace *view_child(const FileView *view, Arena *arena, const ViewPlace *folder,
                            const char *name);
typedef ARRAY(const ViewPlace *) ViewPlaces;
ViewPlaces view_children(const FileView *view, Arena *arena, const ViewPlace *folder);
// The names that the trial has given to things in a real folder, and that the real one lacks.
Strings view_additions(Arena *arena, const ViewPlace *folder);

// "/a/b" of "<tree>/a/b". Null for a path that is not in the private tree.
const char *view_known_as(const FileView *view, const char *path);
// The *twin* of a real file with several hard links: where its copy is kept for the other names to
// find.
const char *view_twin(const FileView *view, Arena *arena, const struct stat *status);
// Tells warplint that the run cannot be trusted. The first reason is kept.
void view_report(const FileView *view, const Error *failure);

const char *link_target(Arena *arena, const char *path); // "" if it is no link