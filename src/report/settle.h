// Works out the figures of a report that follow from its others, and puts its parts in order.
#pragma once

#include "report/report.h"

void report_settle(Arena *arena, Report *report);
