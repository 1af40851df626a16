// Between the two halves of parsing: parse.c drives libclang, and convert.c copies its tree.
#pragma once

#include "source/libclang.h"
#include "source/tree.h"

// Copies what lies outside `toolkit` and the system's folders.
SourceUnit *source_convert(Arena *arena, const Clang *clang, void *parsed, const char *toolkit);
