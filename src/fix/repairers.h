// The way from a finding to edits of the source: looks up the finding's Repairer, and runs it.
#pragma once

#include "fix/repairer.h"

const Repairer *repairers_find(RepairKind kind); // null for REPAIR_NONE

// The ways to make a finding's repair, each with at least one edit. Fails, with the reason, if
// there is none. Of the finding, this reads only `repair`, `kernel`, `at`, `also`, `written`,
// `launched_at` and `block`.
bool repairers_propose(Codebase *codebase, const Finding *finding, Proposals *proposals,
                       Error *error);
