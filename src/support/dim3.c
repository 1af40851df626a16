// Reads the shape of a grid or a block as people write it.
#include "support/dim3.h"

#include "support/bits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool dim3_parse(const char *text, Dim3 *shape, Error *error)
{
    uint32_t sizes[3] = {1, 1, 1};
    const char *rest = text;
    for (size_t i = 0; i < COUNT_OF(sizes) && isdigit((unsigned char)*rest); i++) {
        char *end;
        unsigned long long size = strtoull(rest, &end, 10);
        if (!size || size > INT32_MAX)
            break;
        sizes[i] = (uint32_t)size;
        if (!*end) {
            *shape = (Dim3){sizes[0], sizes[1], sizes[2]};
            return true;
        }
        rest = end + (strchr("xX,", *end) != NULL);
    }
    return error_set(error, "expected one to three sizes, such as 256 or 32x8, found \"%s\"", text);
}
