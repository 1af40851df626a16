// A C file that frees what host.cu allocates.
#include <stdlib.h>

void consume(float *values)
{
    free(values);
}
