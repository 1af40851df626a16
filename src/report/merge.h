// Adds up the reports of separate runs, such as the shards of a test suite.
#pragma once

#include "report/report.h"

// Fails unless both are for the same devices, and both measured or both estimated. `from` is used
// up.
bool report_merge(Arena *arena, Report *into, Report *from, Error *error);
