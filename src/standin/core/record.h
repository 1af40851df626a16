// Records what the program does: in the event log, on the timeline, and to the observers. The core
// tells the observers of nothing except through this file.
#pragma once

#include "analysis/session.h"

void record_call(const Call *call); // one that moves no data that is followed
void record_allocation(const Call *call, const Buffer *buffer);
void record_release(const Buffer *buffer); // before it is freed, or its contents are lost
// A copy, before its bytes move, or a memset. The time and the effect on L2 are filled in here.
void record_write(HostWrite write);
void record_launch(const HostLaunch *launch);
void record_end(void); // the program has succeeded, so what is unread stays so
