#include <stdio.h>

int main(void)
{
    puts("warplint " WARPLINT_VERSION);
    return 0;
}
