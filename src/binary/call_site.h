// Finds the line of the user's source from which the running process made a call, such as a launch
// or a cudaMemcpy. It steps out of inlined functions and whole frames that belong to toolkit or
// system headers. Each address is looked up once.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct CallSite {
    const char *file; // null when the program has no line tables (-Xcompiler -g1)
    uint32_t line;
    bool in_template, takes_code; // its function does; code is a lambda or a function's address
} CallSite;

typedef struct CallSites CallSites; // not thread-safe

CallSites *call_sites_open(void); // reads nothing yet
// Pass __builtin_return_address(0) of the function that the program called, while it still runs, or
// null to search the whole stack. The result is never null. The same line always gives the same
// pointer, which lasts until call_sites_close.
const CallSite *call_sites_find(CallSites *sites, const void *return_address);
// A *wrapper* launches whatever it is given: it is a template over a lambda, a kernel's address, or
// the type that `functor` names, which may be null. If the running launch, which was found at
// `site`, is made in one, this is the first of the user's lines outside all wrappers. Else null.
const CallSite *call_sites_find_caller(CallSites *sites, const CallSite *site, const char *functor);
void call_sites_close(CallSites *sites);
