// What each comparison means, for the plain and the vector paths.
#pragma once

#include "ptx/ptx.h"

enum { OUTCOME_GREATER = 1, OUTCOME_LESS = 2, OUTCOME_EQUAL = 4, OUTCOME_UNORDERED = 8 };

// The outcomes for which it holds.
static inline unsigned comparison_outcomes(PtxModifier comparison)
{
    static const uint8_t outcomes[PTX_MODIFIER_COUNT] = {
        [PTX_MOD_EQ] = OUTCOME_EQUAL,
        [PTX_MOD_NE] = OUTCOME_LESS | OUTCOME_GREATER,
        [PTX_MOD_LT] = OUTCOME_LESS,
        [PTX_MOD_LE] = OUTCOME_LESS | OUTCOME_EQUAL,
        [PTX_MOD_LS] = OUTCOME_LESS | OUTCOME_EQUAL,
        [PTX_MOD_GT] = OUTCOME_GREATER,
        [PTX_MOD_GE] = OUTCOME_GREATER | OUTCOME_EQUAL,
        [PTX_MOD_HS] = OUTCOME_GREATER | OUTCOME_EQUAL,
        [PTX_MOD_EQU] = OUTCOME_UNORDERED | OUTCOME_EQUAL,
        [PTX_MOD_NEU] = OUTCOME_UNORDERED | OUTCOME_LESS | OUTCOME_GREATER,
        [PTX_MOD_LTU] = OUTCOME_UNORDERED | OUTCOME_LESS,
        [PTX_MOD_LEU] = OUTCOME_UNORDERED | OUTCOME_LESS | OUTCOME_EQUAL,
        [PTX_MOD_GTU] = OUTCOME_UNORDERED | OUTCOME_GREATER,
        [PTX_MOD_GEU] = OUTCOME_UNORDERED | OUTCOME_GREATER | OUTCOME_EQUAL,
        [PTX_MOD_NUM] = OUTCOME_LESS | OUTCOME_EQUAL | OUTCOME_GREATER,
        [PTX_MOD_NAN] = OUTCOME_UNORDERED,
    };
    return outcomes[comparison];
}
