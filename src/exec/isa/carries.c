// Vector forms of the additions that read or set the warp's carry flags.
#include "exec/isa/lanes.h"

// Adds `left`, `right` and a carry, which is `usual_carry` for the first instruction of a chain.
// The flag is the adder's carry, so after a subtraction it is set when nothing was borrowed.
#define DEFINE_SUM(name, spellings, T, sources, left, right, usual_carry)                \
    static HANDLER(name)                                                                 \
    {                                                                                    \
        const PtxInstruction *instruction = op->plain->instruction;                      \
        bool reads_flags = ptx_class(instruction) == PTX_CLASS_CARRY;                    \
        bool sets_flags = ptx_has(instruction, PTX_MOD_CC);                              \
        Slot slots[] = {op->slots[1], op->slots[2], op->slots[sources]};                 \
        EACH_MEMBER (member, team->mask.members) {                                       \
            Warp *warp = team->warps[member];                                            \
            LaneMask flags = reads_flags ? warp->carry : TRUTH(usual_carry);             \
            _Alignas(64) Kept##T sums[WARP_SIZE];                                        \
            _Alignas(64) uint32_t carries[WARP_SIZE];                                    \
            VECTOR_LANES (lane) {                                                        \
                Kept##T a = ((const Kept##T *)narrow(warp, slots[0]))[lane];             \
                Kept##T b = ((const Kept##T *)narrow(warp, slots[1]))[lane];             \
                Kept##T c = ((const Kept##T *)narrow(warp, slots[2]))[lane];             \
                (void)c;                                                                 \
                Kept##T x = (Kept##T)(left), y = (Kept##T)(right);                       \
                Kept##T sum = sums[lane] = x + y + (lane_in(flags, lane) & 1);           \
                Kept##T carried = (x & y) | ((x | y) & ~sum);                            \
                carries[lane] = TRUTH(carried >> (8 * sizeof sum - 1));                  \
            }                                                                            \
            put(warp, op, 0, sums, sizeof sums);                                         \
            if (sets_flags)                                                              \
                warp->carry ^= (warp->carry ^ mask_of(carries)) & team->mask.of[member]; \
        }                                                                                \
        NEXT;                                                                            \
    }

// clang-format off
#define LIST_SUM(name, spellings, T, sources, ...) ROW(spellings, LETTER_##T ":" TIMES_##sources(LETTER_##T), name)

#define CHAIN(opcode, part, type) opcode part ".cc" type " " opcode "c" part ".cc" type " " opcode "c" part type " "
#define CHAINS(opcode, part, bits) CHAIN(opcode, part, ".u" #bits) CHAIN(opcode, part, ".s" #bits)

#define SUMS(X, bits, T, high) \
    X(add_carry_##bits, CHAINS("add", "", bits), T, 2, a, b, 0) \
    X(sub_carry_##bits, CHAINS("sub", "", bits), T, 2, a, ~b, 1) \
    X(mad_carry_##bits, CHAINS("mad", ".lo", bits), T, 3, a * b, c, 0) \
    X(mad_hi_carry_##bits, CHAIN("mad", ".hi", ".u" #bits), T, 3, high, c, 0)

#define FORMS(X) SUMS(X, 32, U32, (uint64_t)a * b >> 32) SUMS(X, 64, U64, high_product(a, b))
// clang-format on

FORMS(DEFINE_SUM)

const VectorForm FOR_ISA(isa_carries)[] = {FORMS(LIST_SUM){0}};
