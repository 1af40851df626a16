// Makes a trial's changes to files, all in the private tree (view.h). Each function yields 0, or
// the errno value that the program would have got from the real files.
#pragma once

#include "process/sandbox/view.h"

// These get the private tree ready for a system call, which must then be given changes_path: for a
// new entry, for any change inside a folder, and for a change to a file.
int changes_prepare_new(FileView *view, const ViewPlace *place);
int changes_prepare_inside(FileView *view, const ViewPlace *folder);
// The file or link must exist. One that is about to be emptied need not keep its bytes.
int changes_prepare_edit(FileView *view, Arena *arena, const ViewPlace *place, bool keep_bytes);
const char *changes_path(const ViewPlace *place);

// These do all of the call's work.
int changes_remove(FileView *view, Arena *arena, const ViewPlace *place, bool is_folder);
int changes_move(FileView *view, Arena *arena, const ViewPlace *from, const ViewPlace *to,
                 unsigned flags);
int changes_link(FileView *view, Arena *arena, const ViewPlace *from, const ViewPlace *to);

// Whether the user's permissions let the program write to a file or a folder.
int changes_permitted(const ViewPlace *place);
