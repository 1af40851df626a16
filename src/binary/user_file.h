// Tells the user's own source files from those of the toolkit, its libraries and the system.
#pragma once

#include <stdbool.h>

// For a path as line tables or the compiler give it. May look at the disk: remember the answer.
bool is_user_file(const char *path);
