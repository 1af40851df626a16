// Keeps the program's own clocks and the timeline together, under `--clock model`. Without that
// option the two have nothing to do with each other, and all that is done here is to add calls.
#pragma once

#include "model/call.h"

void host_clock_start(void); // once the timeline is there
void host_clock_end(void);   // the process is ending, and must hold up no other rank's clock

// A thread of the program begins or ends a call. These two come outside the core's lock.
void host_clock_enter(void);
void host_clock_leave(void);
// In between, it begins or ends a wait for the queue.
void host_clock_wait(bool begins);
// A job begins or ends a time in which nothing is emulated: a host function, or a kernel's rest.
void host_clock_idle(bool begins);

// Adds a call to the timeline. With the option, it first moves the timeline's host on by the
// program's own work, and afterwards moves the clocks to where that host then is.
void host_clock_add(const Call *call, double device_us);
// The program is about to learn, with no wait, that the work ahead in a stream is done.
void host_clock_reveal(const Call *call);
