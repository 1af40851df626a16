// Changes to the files that a trial sees (view.h), all made in the private tree. Each function
// yields 0, or the errno value that the program would have got from the real files.
#pragma once

#include "process/sandbox/view.h"

// These get the private tree ready for a system call, which must then be given `changes_path`.
int changes_prepare_new(View *view, const Place *place);
int changes_prepare_inside(View *view, const Place *folder);
// For a file or a link that is there. One that is about to be emptied need not keep its bytes.
int changes_prepare_edit(View *view, Arena *arena, const Place *place, bool keep_bytes);
const char *changes_path(const Place *place);

// These do all of the call's work.
int changes_remove(View *view, Arena *arena, const Place *place, bool is_folder);
int changes_move(View *view, Arena *arena, const Place *from, const Place *to, unsigned flags);
int changes_link(View *view, Arena *arena, const Place *from, const Place *to);

// Whether the user's permissions let the program write to a file or a folder.
int changes_permitted(const Place *place);
