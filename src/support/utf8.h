// Reading UTF-8 that may not be valid: paths and source lines are only bytes.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Decodes the string's first character, and gives its size in bytes: 0 if it is not valid UTF-8.
size_t utf8_decode(const char *string, uint32_t *character);
// The size of the byte-order mark that these bytes start with, or 0.
size_t utf8_mark_size(const char *bytes, size_t size);
