// Gives each call its modelled time, and passes it on. The observers add copies, memsets and
// launches to the log themselves, since they give their verdicts on those.
#include "standin/core/record.h"

#include "standin/core/host_clock.h"
#include "standin/core/skimming.h"
#include "standin/core/state.h"

#include <assert.h>

void record_call(const Call *call)
{
    double device_us = timeline_device_us(core.device, call);
    events_add(&core.arena, &core.log, call, device_us);
    host_clock_add(call, device_us);
}

void record_allocation(const Call *call, const Buffer *buffer)
{
    announce_allocation(core.observers, buffer);
    record_call(call);
}

void record_release(const Buffer *buffer)
{
    announce_release(core.observers, buffer);
    skimming_release(buffer);
}

void record_write(HostWrite write)
{
    const Call *call = write.call;
    assert(call->kind == EVENT_COPY || call->kind == EVENT_SET);
    write.device_us = timeline_device_us(core.device, call);
    write.stays_in_l2 = call->to == PLACE_DEVICE || call->to == PLACE_MANAGED;
    if (call->kind == EVENT_COPY)
        announce_copy(core.observers, &write);
    else
        announce_set(core.observers, &write);
    host_clock_add(call, write.device_us);
}

void record_launch(const HostLaunch *launch)
{
    announce_launch_call(core.observers, launch);
    host_clock_add(launch->call, launch->estimated_us);
}

void record_end(void)
{
    announce_finish(core.observers);
}
