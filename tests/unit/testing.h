// What every unit test includes: cmocka, and a seeded generator for property tests.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "support/bits.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                  \
    do {                                                             \
        if (!strstr((text), (part)))                                 \
            fail_msg("\"%s\" does not hold \"%s\"", (text), (part)); \
    } while (0)

static inline uint64_t test_random(uint64_t *seed)
{
    return bits_mix(*seed += 0x9e3779b97f4a7c15U);
}
