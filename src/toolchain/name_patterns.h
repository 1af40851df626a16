// The patterns by which users choose kernels.
#pragma once

#include <stdbool.h>

// Whether any of the shell patterns, which are one to a line, matches the kernel's symbol or a name
// that a report may give it, with or without its namespaces, template arguments and spaces. Null
// matches every kernel.
bool patterns_match_kernel(const char *patterns, const char *symbol);
