// Judges the processes that a command left running in the background. They are about to be ended,
// so any GPU work that they had yet to do, or to start, goes unanalysed.
#pragma once

#include "process/descendants.h"

// The name of the first process in `left` that may have such work, or null. Only two kinds are
// known to have none: a program that uses no GPU and can start no other, such as `sleep`, and a
// server that uses no GPU and is waiting for a client.
const char *background_with_work(Arena *arena, const ProcessIds *left);
