// Takes back what a run did to files, for the runs that are warplint's idea and not the user's.
//
// A library in each process (loaded/undo_calls.c) notes what is at a path just before the program
// first changes it. The program so works on the real files, and needs to know nothing. Afterwards
// each path is made what it was, and the next run starts as this one did.
#pragma once

#include "support/array.h"
#include "support/error.h"

#define UNDO_VARIABLE "WARPLINT_UNDO" // names the journal's folder

// Makes a journal, and gives its folder. Changes to `spared`, which are absolute paths of files and
// folders, will stay.
const char *undo_begin(Arena *arena, const Strings *spared, Error *error);
// Puts everything back, once the processes have ended, and removes the journal. If something cannot
// be put back, the journal stays and the error names the copy in it.
bool undo_finish(Arena *arena, const char *folder, Error *error);

// The rest is for the library, and is safe from any thread or process.

typedef struct UndoJournal {
    const char *folder;
    Strings spared;
} UndoJournal;

bool undo_join(Arena *arena, const char *folder, UndoJournal *journal, Error *error);
// Call one before a change. Paths are absolute, with no link among their folders. If it fails, the
// change must not be made; undo_finish then reports why.
bool undo_note(const UndoJournal *journal, const char *path);
bool undo_note_move(const UndoJournal *journal, const char *from, const char *to);
// Call it after a change that chose its own name, as mkstemp does.
bool undo_note_made(const UndoJournal *journal, const char *path);
