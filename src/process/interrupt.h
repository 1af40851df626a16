// Ctrl-C and its like, taken as a request to stop the work, report what there is, and tidy up.
#pragma once

#include <stdbool.h>

// From now on SIGINT, SIGTERM and SIGHUP stop the running children instead of ending us, so that
// the caller can report and clean up. A third such signal ends us at once. Only for warplint's own
// process.
void interrupt_catch(void);
bool interrupt_has_come(void);
int interrupt_count(void);
