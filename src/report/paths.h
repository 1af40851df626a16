// The paths of the source files in a report. A result is absolute if the file lies outside the
// folder that it would start from.
#pragma once

#include "report/report.h"

// A file's path from the report's root; null for null.
const char *report_project_path(Arena *arena, const Report *report, const char *file);
// A file's path as the report itself holds it, from its directory.
const char *report_local_path(Arena *arena, const Report *report, const char *file);
// Makes every path start from `directory`.
void report_move(Arena *arena, Report *report, const char *directory);
