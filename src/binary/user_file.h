// Tells the user's own source files from those of the toolkit, its libraries and the system.
#pragma once

#include <stdbool.h>

// Takes a path as line tables or the compiler give it. It may read the disk, so keep the answer.
bool is_user_file(const char *path);
