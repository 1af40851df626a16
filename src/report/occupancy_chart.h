// Occupancy for people and for programs: the result, its limits, the next step and three charts.
#pragma once

#include "check/occupancy_cases.h"
#include "report/terminal.h"

typedef enum ChartAxis { CHART_REGISTERS, CHART_THREADS, CHART_SHARED, CHART_AXIS_COUNT } ChartAxis;

// A run of amounts that give the same number of warps.
typedef struct Plateau {
    uint32_t from, to;
    Occupancy occupancy; // at `to`
} Plateau;

typedef ARRAY(Plateau) Plateaus;

// Occupancy as one amount of a request goes over all that the device allows.
Plateaus occupancy_chart_sweep(Arena *arena, const Device *device, OccupancyRequest request,
                               ChartAxis axis);

// One case in full; several as a table.
void occupancy_chart_print(Terminal *terminal, const OccupancyCases *cases);
void occupancy_chart_json(Text *text, const OccupancyCases *cases);
