// What only the tokens show. The syntax tree lacks code that `#if` left out, code that clang
// rejects, and macros that were not expanded. A name that is mentioned there has a use that no
// analysis sees, so each mention of a name must be explained by a node.
#pragma once

#include "source/codebase.h"

void mentions_index(Codebase *code); // part of codebase_link

// The tokens that may name what is declared, within its scope, and that no node explains.
SourceSpans mentions_unexplained(Codebase *code, const Node *declaration);
// The same for some names of a library's ("a b c"), within a node or, if that is null, anywhere.
SourceSpans mentions_of_library(Codebase *code, const Node *within, const char *names);
// The function of which a token is a whole argument, as in `f(a, token)`; else "".
const char *mentions_callee(Arena *arena, SourceSpan token);
// Whether the tokens around a variable's name show that it is not changed there.
bool mentions_is_read(Arena *arena, SourceSpan token);
// Fails, saying that the token is in code that could not be read.
bool mentions_refuse(SourceSpan token, Error *error);
// Whether any token of a unit's files, or of all files if that is null, is this word.
bool mentions_word(const Codebase *code, const SourceUnit *unit, const char *word);

// What follows `#define NAME`, for each definition of the macro that a token names.
SourceSpans mentions_macro(const Codebase *code, SourceSpan name);
// Whether a token names a macro that is defined in one place, and that no `#if` tests.
bool mentions_has_one_meaning(const Codebase *code, SourceSpan name);
bool span_is_unread(SourceSpan span);        // in part or in whole
SourceSpan span_directive(SourceSpan token); // its whole line, if it is the `#` of a directive
