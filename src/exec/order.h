// Whether a launch may be shared among workers.
#pragma once

#include "exec/state.h"

// Whether the launch's results can depend on the order in which its blocks run.
bool order_matters(const ExecRun *run);
