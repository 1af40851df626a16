// A scratch copy of every file of the user's that a build reads. Repairs are made and built there,
// and the user's own files are touched only by workspace_write.
#pragma once

#include "fix/edit.h"
#include "run/program.h"
#include "support/file.h"

typedef struct WorkspaceFile {
    const char *path, *copy;
    Bytes original, kept, tried; // `tried` is what the copy holds
} WorkspaceFile;

typedef ARRAY(const SourceUnit *) SourceUnits;

typedef struct Workspace {
    Arena *arena;
    const char *folder; // temporary, and free for the caller's files too
    Program program;    // builds the copy
    ARRAY(WorkspaceFile) files;
} Workspace;

// Builds the program once, to learn which files it reads. Close it even if this fails.
bool workspace_open(Arena *arena, const Program *program, unsigned architecture,
                    Workspace *workspace, Error *error);
void workspace_close(Workspace *workspace);

// Parses each source as it stands with the kept edits.
bool workspace_parse(Arena *arena, Workspace *workspace, SourceUnits *units, Error *error);
// Puts the kept text, with a proposal's edits, into the copy. With no proposal, just the kept text.
bool workspace_try(Workspace *workspace, const Proposal *proposal, Error *error);
void workspace_keep(Workspace *workspace);  // what was last tried
void workspace_reset(Workspace *workspace); // forgets all that was kept

// Where the copy of one of the user's files is.
const char *workspace_copy_of(const Workspace *workspace, const char *path);
// A path or a message as the user would know it: not in the copy, and from here where it can be.
const char *workspace_translate(const Workspace *workspace, const char *text);

typedef struct Patch {
    const char *text;   // a unified diff of what was kept; empty if nothing was
    const char *folder; // where to apply it, or null for here
    size_t files;
} Patch;

bool workspace_patch(Workspace *workspace, Patch *patch, Error *error);
// Replaces the user's files, or none of them if one has changed since it was copied. No signal
// stops it halfway.
bool workspace_write(const Workspace *workspace, Error *error);
