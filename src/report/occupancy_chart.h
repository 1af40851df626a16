// Occupancy for people and for programs: the result, its limits, the next step and three charts.
#pragma once

#include "device/occupancy.h"
#include "report/terminal.h"

typedef struct OccupancyCase {
    const Device *device;
    const char *symbol, *name; // of the kernel; null for plain numbers
    OccupancyRequest request;
    bool size_was_chosen; // no block size was given
} OccupancyCase;

typedef ARRAY(OccupancyCase) OccupancyCases;

// One case in full; several as a table.
void occupancy_chart_print(Terminal *terminal, const OccupancyCases *cases);
void occupancy_chart_json(Text *text, const OccupancyCases *cases);
