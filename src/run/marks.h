// Gives an analysis's findings their exact ranges, and the names that they quote from the source.
#pragma once

#include "run/result.h"

// `sources` and nvcc's `flags` say how the code was built; with no sources, the findings' own files
// are parsed. Without libclang, a finding marks its whole statement.
void marks_find(Arena *arena, Analysis *analysis, const Strings *sources, const Strings *flags);
// Parses the first source that marks_find may need, so that this can overlap a build or a run. It
// does so only once. Give both the same arguments.
void marks_parse_ahead(Arena *arena, Analysis *analysis, const Strings *sources,
                       const Strings *flags);
