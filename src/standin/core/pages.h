// Has the host give RAM to memory that a large copy or memset is about to fill.
#pragma once

#include <stddef.h>

// Changes no byte, and does nothing to memory that cannot be written.
void pages_prepare(char *start, size_t size);
