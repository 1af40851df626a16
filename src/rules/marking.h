// Completes findings from the user's source: the exact range to underline, and the names that the
// PTX lacks. Findings are whole without this, which needs libclang.
#pragma once

#include "rules/finding.h"

// Call it with each unit in turn. What an earlier unit has supplied stays.
void findings_mark(Arena *arena, Findings *findings, const SourceUnit *unit);
// Whether a further unit could still supply something.
bool finding_needs_source(const Finding *finding);
// Once all marking is done: moves a finding to its mark, if only the source could tell its line.
void finding_follow_mark(Arena *arena, Finding *finding);
