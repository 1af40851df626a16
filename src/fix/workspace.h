// A Workspace is a scratch copy of every file of the user's that a build reads. Repairs are made
// and built there, and the user's own files are touched only by workspace_write.
#pragma once

#include "fix/edit.h"
#include "rules/finding.h"
#include "run/program.h"
#include "source/codebase.h"
#include "support/file.h"

typedef struct WorkspaceFile {
    const char *path, *copy;
    Bytes original, kept, tried; // as the user has it; with the repairs kept; in the copy now
} WorkspaceFile;

typedef struct Workspace {
    Arena *arena;
    const char *folder;     // temporary, and free for the caller's files too
    Program program;        // builds the copy
    bool links_unread_code; // an object or a library, which cannot be parsed
    ARRAY(WorkspaceFile) files;
} Workspace;

// Builds the program once, to learn which files it reads. Close it even if this fails.
bool workspace_open(Arena *arena, const Program *program, unsigned architecture,
                    Workspace *workspace, Error *error);
void workspace_close(Workspace *workspace);

// Parses all the sources, as they stand with the kept edits. The result lives in `arena`.
Codebase *workspace_read(Arena *arena, Workspace *workspace, Error *error);
// A copy of a finding whose locations are in the workspace's files, as those of the Codebase are.
Finding workspace_finding(Arena *arena, const Workspace *workspace, const Finding *finding);

// Puts the kept text, with a proposal's edits, into the copy. With no proposal, just the kept text.
bool workspace_try(Workspace *workspace, const Proposal *proposal, Error *error);
void workspace_keep(Workspace *workspace);  // makes what was last tried the kept text
void workspace_reset(Workspace *workspace); // makes the original the kept text

// Rewrites the paths in a text as the user knows them: outside the copy, and relative to the
// current folder where they can be.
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
