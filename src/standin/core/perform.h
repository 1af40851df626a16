// Does one item of work, whose turn has come.
#pragma once

#include "standin/core/polling.h"
#include "standin/core/work.h"

// `call` says where: the stream, the GPU, and whether it is in a graph. This is for work that
// cannot wait for the program, within the call that submits it.
Status perform_now(const Work *work, Call call);
// On a runner. `polling` is null only for a host function.
void perform_queued(const Work *work, Call call, Polling *polling);
