// Small tables that stay in L1. The trace of an SM's first few blocks ends before it has met all of
// such a table, and so takes the misses that fill the cache for the lasting rate.
#pragma once

#include "observe/counting/l1.h"

// Lowers the misses of the buffer's loads to what brings it once into each SM, if it is read often
// enough to stay there. The records' latest counters must have their outcomes in L1.
void tables_keep_in_l1(const Device *device, const L1Launch *launch, const Buffer *buffer,
                       SiteRecord *records);
