// Finds the line of the user's source from which the running process made a call, such as a launch
// or a cudaMemcpy. It steps out of inlined functions and whole frames that belong to toolkit or
// system headers. Each address is looked up once.
#pragma once

#include <stdint.h>

typedef struct CallSite {
    const char *file; // null when the program has no line tables (-Xcompiler -g1)
    uint32_t line;
} CallSite;

typedef struct CallSites CallSites; // not thread-safe

CallSites *call_sites_open(void); // reads nothing yet
// Pass __builtin_return_address(0) of the function that the program called, while it still runs, or
// null to search the whole stack. The result is never null. The same line always gives the same
// pointer, which lasts until call_sites_close.
const CallSite *call_sites_find(CallSites *sites, const void *return_address);
void call_sites_close(CallSites *sites);
