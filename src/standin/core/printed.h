// The text that kernels print. As on a GPU, it is held back until the host next waits for them.
#pragma once

#include <stdint.h>
#include <stdio.h>

FILE *printed_stream(void);   // for the executor to print to
uint64_t printed_bytes(void); // so far, shown or not
void printed_flush(void);     // to the program's standard output
