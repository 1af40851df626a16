// The files as a trial sees them: the real ones, under a private tree of those that it has made or
// changed, less those that it has removed.
//
// A real folder always stays the real one, so its identity holds. Its namesake in the private tree
// only holds what is new in it.
#pragma once

#include "support/array.h"
#include "support/error.h"
#include "support/map.h"

#include <sys/stat.h>

// A private link whose target starts so stands for that real file, which was moved but not changed.
#define VIEW_BORROWED "/././."
#define VIEW_TWIN "twin-" // see view_twin

typedef struct View {
    Arena arena;
    const char *folder, *tree; // the sandbox's, and the private tree in it
    Strings own_folders;       // warplint's, in which writes are real
    Map covered;               // paths at and below which real files do not show
    bool has_changes;
    int failure_file;
} View;

typedef enum Layer {
    LAYER_REAL, // the user's
    LAYER_PRIVATE,
    LAYER_OWN,    // warplint's, or a pipe or an unlinked file that a descriptor leads to
    LAYER_SYSTEM, // in /proc or /sys
} Layer;

// What is at a path.
typedef struct Place {
    const char *path;   // as the program knows it: absolute, with no link among its folders
    const char *copy;   // its path in the private tree
    const char *actual; // where it is to be read
    struct stat status; // of that; zeros if nothing is there
    Layer layer;
    bool has_copy, is_covered;
    const struct Place *parent;
} Place;

typedef enum Follow {
    FOLLOW_NEVER, // the entry itself is to be made, moved or removed
    FOLLOW_IF_SLASH,
    FOLLOW_ALWAYS,
} Follow; // a link at the end of a path

typedef struct Lookup {
    const Place *place; // null if the lookup failed
    int failure;        // an errno value
    bool is_diverted;   // the kernel would come to something else by the same path
} Lookup;

// Follows a path as the kernel would for this thread. `base` is a descriptor of its, or AT_FDCWD.
Lookup view_find(const View *view, Arena *arena, pid_t thread, int base, const char *path,
                 Follow follow);
const Place *view_child(const View *view, Arena *arena, const Place *folder, const char *name);
typedef ARRAY(const Place *) Places;
Places view_children(const View *view, Arena *arena, const Place *folder);
// The names that the trial has given to things in a real folder, and that the real one lacks.
Strings view_additions(Arena *arena, const Place *folder);

// "/a/b" of "<tree>/a/b". Null for a path that is not in the private tree.
const char *view_known_as(const View *view, const char *path);
// Where the copy of a real file with several names is kept, for its other names to find.
const char *view_twin(const View *view, Arena *arena, const struct stat *status);
// Tells warplint that the run cannot be trusted. The first reason is kept.
void view_report(const View *view, const Error *failure);

const char *link_target(Arena *arena, const char *path); // "" if it is no link