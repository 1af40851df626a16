// The plain path: runs any instruction through its Semantic, a warp at a time.
#pragma once

#include "exec/code.h"

Handler plain_run;
// For a vector handler that has run the operation for the team's other members, but not for these.
const Op *plain_run_members(Team *team, const Op *op, uint32_t members);
