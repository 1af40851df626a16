// Makes addresses cheap, using what affine.h finds: that many registers are a "root", which is a
// vector that seldom changes, plus a scalar that the whole team shares.
//
// An access then takes its pattern from the root, and can remember it; only its place comes from
// scalars. Those are computed in one batch as their basic block starts, and only where something
// asks for them. The vector instructions that they replace are dropped.
#pragma once

#include "exec/decode/decoder.h"

void scalars_split(Decoder *decoder, Draft *draft);
