// Gives the vector forms that round to nearest their other roundings, by setting the host's mode.
#pragma once

#include "exec/isa/lanes.h"

#include "exec/general.h"
#include "exec/semantics/formats.h"

INLINE void set_rounding(Rounding rounding)
{
#ifdef __AVX2__ // no loop calls libm, so the vector unit's mode is the only one that counts
    static const unsigned modes[] = {_MM_ROUND_NEAREST, _MM_ROUND_TOWARD_ZERO, _MM_ROUND_DOWN,
                                     _MM_ROUND_UP};
    _MM_SET_ROUNDING_MODE(modes[rounding]);
#else
    format_set_host_rounding(rounding);
#endif
}

// Runs the handler of an instruction's .rn form alone, while the host rounds as the instruction
// does.
__attribute__((noinline)) static void run_directed(Team *team, const Op *op, Handler *run)
{
    PtxModifier named = op->plain->instruction->modifiers[0];
    const Op alone[] = {*op, {general_stop}};
    set_rounding(named == PTX_MOD_RZ ? ROUND_ZERO : named == PTX_MOD_RM ? ROUND_DOWN : ROUND_UP);
    run(team, alone);
    set_rounding(ROUND_NEAREST);
}

// A table of rows X(the handler of the .rn form, opcode, rest of the mnemonic, signature) gives
// those forms their .rz, .rm and .rp.
#define DEFINE_DIRECTED(name, ...)    \
    static HANDLER(name##_directed)   \
    {                                 \
        run_directed(team, op, name); \
        NEXT;                         \
    }
#define LIST_DIRECTED(name, opcode, suffix, signature)                                  \
    ROW(opcode ".rz" suffix " " opcode ".rm" suffix " " opcode ".rp" suffix, signature, \
        name##_directed)

// clang-format off
#define DIRECTED_ARITHMETIC(X, tag, suffix, size) \
    X(add_##tag,  "add",  suffix, size ":" size size) \
    X(sub_##tag,  "sub",  suffix, size ":" size size) \
    X(mul_##tag,  "mul",  suffix, size ":" size size) \
    X(div_##tag,  "div",  suffix, size ":" size size) \
    X(rcp_##tag,  "rcp",  suffix, size ":" size) \
    X(sqrt_##tag, "sqrt", suffix, size ":" size)
// clang-format on
