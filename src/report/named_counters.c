// Lays a Cost out as the array of counters that reports show.
#include "report/named_counters.h"

#define X(name, ...) #name,
const char *const cost_counter_names[NAMED_COUNTER_COUNT] = {INSTRUCTION_COUNTERS(X) COUNTERS(X)};
#undef X
#define X(name, meaning) [NAMED_##name] = true,
const bool cost_counter_is_estimated[NAMED_COUNTER_COUNT] = {ESTIMATED_COUNTERS(X)};
#undef X

void cost_named_counters(const Cost *cost, double values[NAMED_COUNTER_COUNT])
{
    const MachineCounts *machine = &cost->machine;
    Counters counters = cost->counters;
    counters.local_load_requests += machine->spill_loads;
    counters.local_store_requests += machine->spill_stores;
    counters.local_load_sectors += machine->spill_load_sectors;
    counters.local_store_sectors += machine->spill_store_sectors;
#define X(name, member) values[NAMED_##name] = machine->member;
    INSTRUCTION_COUNTERS(X)
#undef X
#define X(name, meaning) values[NAMED_##name] = counters.name;
    COUNTERS(X)
#undef X
}
