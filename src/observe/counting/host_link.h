// What accesses to mapped host memory send over the link. L1 keeps such data as it keeps any, but
// L2 does not, so every miss crosses again.
#pragma once

#include "observe/counting/sites.h"

// Moves a site's traffic from DRAM to the link, if its buffer is the host's. Call it last.
void host_link_settle(SiteRecord *record);
