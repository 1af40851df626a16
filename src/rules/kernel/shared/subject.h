// Where in the source a finding's instructions come from, beyond the line that it is shown at.
#pragma once

#include "rules/kernel/shared/sketch.h"

// Which of the arrays that its line reads, or writes, a global access is to. Zeroed if not known.
SourceChoice subject_choice(const Sketch *sketch, const SketchSite *site);
// The finding's lines as they are with no accessor looked through; none if no blame is in one.
Locations subject_written_lines(Arena *arena, const Sketch *sketch);
