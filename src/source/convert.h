// Copies a file that libclang has parsed into a SourceUnit, which needs libclang no more.
#pragma once

#include "source/libclang.h"
#include "source/tree.h"

// `parsed` is libclang's translation unit. What lies in `toolkit` or in the system's folders is
// left out.
SourceUnit *source_convert(Arena *arena, const Clang *clang, void *parsed, const char *toolkit);
