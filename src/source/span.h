// The user's files as text and tokens, and stretches of them. Tokens serve where the syntax tree
// cannot: inside a macro's definition, in code that `#if` left out, and for brackets and commas.
#pragma once

#include "source/source.h"

typedef struct SourceFile SourceFile;

// Bytes `start` up to `end`. A span with no file stands for none, or for a place outside the user's
// code; every function here accepts one.
typedef struct SourceSpan {
    const SourceFile *file;
    uint32_t start, end;
} SourceSpan;

typedef ARRAY(SourceSpan) SourceSpans;

// A file as one unit read it. A header that several units include has one of these for each.
struct SourceFile {
    const char *path; // absolute, with links resolved
    const char *text;
    uint32_t size;
    SourceSpans tokens;    // without comments
    ARRAY(uint32_t) lines; // the offset at which each starts
    SourceSpans unread;    // code that `#if` left out or clang rejected, which the tree lacks
};

const char *span_text(Arena *arena, SourceSpan span);
SourceRange span_range(SourceSpan span); // in lines and columns
SourceSpan span_join(SourceSpan first, SourceSpan last);
bool span_is(SourceSpan span, const char *text);
bool span_reads_as(SourceSpan a, SourceSpan b);        // the same text, wherever it is
bool span_same_place(SourceSpan a, SourceSpan b);      // the same bytes of a file, in any two units
bool span_contains(SourceSpan whole, SourceSpan part); // in one unit
bool span_equal(SourceSpan a, SourceSpan b);           // the same bytes of a file, in one unit
bool span_is_unread(SourceSpan span);                  // in part or in whole

// Each of these yields one token, or a span with no file if there is none.
SourceSpan span_first(SourceSpan span);
SourceSpan span_next(SourceSpan span);
SourceSpan span_previous(SourceSpan span);
SourceSpan span_closer(SourceSpan opener); // the match of ( [ { < or <<<

// The items that commas separate, from an opening token to its match.
SourceSpans span_list(Arena *arena, SourceSpan opener);
// The whole line of a preprocessor directive, if the token is its `#`; else a span with no file.
SourceSpan span_directive(SourceSpan token);
