// What kernels print. As on a GPU, it appears when the host next waits for them.
#pragma once

#include <stdint.h>
#include <stdio.h>

FILE *printed_stream(void);   // for the executor
uint64_t printed_bytes(void); // so far
void printed_flush(void);
void printed_after_wait(void); // that, and a checkpoint
