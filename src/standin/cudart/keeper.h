// Sees that the profile reaches the disk, however the process ends.
#pragma once

#include <stdbool.h>

void keeper_start(void);
// These two need the lock.
void keeper_checkpoint(bool after_wait); // saves the profile, if the time spent on that stays small
_Noreturn void keeper_end_process(int status);
