// Dispatching work: doing it at once if that is safe, and otherwise making it a job in the queue.
#pragma once

#include "standin/core/work.h"

// `call` says where the work runs: its stream and its GPU. The ticket comes in as what the work
// must follow, and goes out as the work's own.
Status dispatch(const Work *work, Call call, Ticket *ticket);
