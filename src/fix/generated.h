// What repairs add to a program besides their edits: new names, and small helper functions.
#pragma once

#include "fix/edit.h"
#include "source/codebase.h"

// A name that no file has yet: `wish`, with a number after it if need be.
const char *generated_name(const Codebase *code, const char *wish);

// Defines a helper function in each unit that has one of `users`, unless an earlier repair already
// has, and yields its name, which is like `wish`. In the definition `text`, `$` stands for that
// name, and the first line is a comment, by which the helper is known again. A helper for the
// device goes above its first user, and one for the host to the top of the file.
const char *generated_helper(const Codebase *code, Proposal *proposal, const char *wish,
                             const char *text, const Nodes *users);
