// Finds the uses of a name that the syntax tree lacks: in code that `#if` left out, in code that
// clang rejected, and in macros that only such code expands. No analysis sees those uses. So each
// *mention*, a token that spells the name, must be explained by a node, or a repair is not safe.
#pragma once

#include "source/codebase.h"

// Lists the definitions of macros. codebase_link calls it.
void mentions_index(Codebase *code);

// The tokens that may name what is declared, within its scope, and that no node explains.
SourceSpans mentions_unexplained(Codebase *code, const Node *declaration);
// The unexplained tokens that spell one of a library's names, given as "a b c": within a node or,
// if that is null, anywhere.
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
