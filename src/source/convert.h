// What the two halves of copying libclang's tree share: convert.c makes the nodes, and places.c the
// files and the spans in them.
#pragma once

#include "source/parse.h"
#include "support/map.h"

typedef struct Reference {
    Node *node;
    unsigned declared_at;
    ClangCursor target;
} Reference;

typedef struct Converter {
    Arena *arena;
    const Clang *clang;
    void *parsed;
    const char *toolkit;
    SourceUnit *unit;
    Node *parent;
    ClangCursor field; // named in a constructor's list, if its value comes next; else of kind 0
    unsigned depth;
    Map files; // libclang's handle to a SourceFile, which has no text if it is not the user's
    Map declarations; // by encoded location, which an instantiation shares with its template
    ARRAY(Reference) references;
} Converter;

const char *convert_string(const Converter *converter, ClangString string); // and disposes of it
// Each has no file if it lies outside the user's code.
SourceSpan convert_point(Converter *converter, ClangLocator *locate, ClangLocation location);
SourceSpan convert_span(Converter *converter, ClangCursor cursor);
void convert_mark_unread(Converter *converter, SourceSpan span);
void convert_find_unread(Converter *converter); // what `#if` left out, and what clang rejected
