// The state of one conversion (convert.h), and the functions that turn libclang's strings, files
// and locations into ours.
#pragma once

#include "source/libclang.h"
#include "source/tree.h"
#include "support/map.h"

// A name or a call whose declaration is looked up at the end.
typedef struct NameReference {
    Node *node;
    unsigned declared_at;
    ClangCursor target;
} NameReference;

typedef struct Converter {
    Arena *arena;
    const Clang *clang;
    void *parsed;
    const char *toolkit;
    SourceUnit *unit;
    Node *parent;
    ClangCursor field; // the field whose value comes next, in a constructor's list; else of kind 0
    unsigned depth;
    Map files; // libclang's handle to a SourceFile, which has no text if it is not the user's
    Map declarations; // by encoded location, which an instantiation shares with its template
    ARRAY(NameReference) references;
} Converter;

// Copies one of libclang's strings, and disposes of it.
const char *converter_string(const Converter *converter, ClangString string);
// These yield a span with no file for a place outside the user's code.
SourceSpan converter_point(Converter *converter, ClangLocator *locate, ClangLocation location);
SourceSpan converter_span(Converter *converter, ClangCursor cursor);
void converter_mark_unread(Converter *converter, SourceSpan span);
// Marks what `#if` left out, and what clang rejected, as unread.
void converter_find_unread(Converter *converter);
