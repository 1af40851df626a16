// Each lane's bit in a mask. A loop that reads these vectorises, where one that shifts may not.
#pragma once

#include "support/dim3.h"

#define OCTET_BITS(first)                                                                       \
    1U << (first), 2U << (first), 4U << (first), 8U << (first), 16U << (first), 32U << (first), \
        64U << (first), 128U << (first)
static const _Alignas(64) uint32_t lane_bits[WARP_SIZE] = {OCTET_BITS(0), OCTET_BITS(8),
                                                           OCTET_BITS(16), OCTET_BITS(24)};
