// The ranks of parallel jobs, as the text report shows them.
#pragma once

#include "report/report.h"
#include "report/terminal.h"

// Prints a table for each job of the first device; of many jobs or ranks, only some unless `all`.
void rank_table_print(Terminal *terminal, const Report *report, bool all);
