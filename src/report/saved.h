// A report as JSON, in both directions. docs/reports.md describes each key.
#pragma once

#include "report/report.h"
#include "support/json.h"

extern const JsonField report_finding_fields[];

json_t *report_to_json(const Report *report); // a new reference
bool report_from_json(Arena *arena, const json_t *json, Report *report, Error *error);
bool report_load(Arena *arena, const char *path, Report *report, Error *error);
