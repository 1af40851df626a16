// What the vector handlers share: lane masks, and the macros that make a handler of an expression.
#pragma once

#include "exec/forms/form.h"
#include "exec/isa/isa.h"
#include "exec/plain.h"
#include "exec/state.h"
#include "support/vectors.h"

#include <string.h>

// The tables of vector forms, each in the file of its name.
#define FAMILIES(X)                                                                        \
    X(integers), X(bitwise), X(carries), X(floats), X(doubles), X(halves), X(conversions), \
        X(exchanges)
#define FAMILY(name) FOR_ISA(isa_##name)
#define FAMILY_ARRAY(name) FAMILY(name)[]
extern const VectorForm FAMILIES(FAMILY_ARRAY);
extern const VectorAccess FOR_ISA(isa_accesses)[], FOR_ISA(isa_atomics)[];

INLINE void copy_slot(void *to, const void *from, size_t size)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < size / VECTOR_BYTES; i++)
        ((Vector *)to)[i] = ((const Vector *)from)[i];
}

// Writes the lanes in `mask` of a narrow or a wide slot.
INLINE void merge(void *to, const void *from, size_t size, LaneMask mask)
{
#ifdef __AVX512F__
    unsigned step = 64 * WARP_SIZE / size;
    for (size_t i = 0; i < size / 64; i++) {
        __m512i *old = (__m512i *)to + i, new = ((const __m512i *)from)[i];
        *old = size == NARROW_SLOT ? _mm512_mask_mov_epi32(*old, (__mmask16)(mask >> i * step), new)
                                   : _mm512_mask_mov_epi64(*old, (__mmask8)(mask >> i * step), new);
    }
#else
    uint32_t *words = to;
    uint64_t *pairs = to;
    if (size == NARROW_SLOT) {
        VECTOR_LANES (lane)
            words[lane] ^= (words[lane] ^ ((const uint32_t *)from)[lane]) & lane_in(mask, lane);
    } else {
        VECTOR_LANES (lane)
            pairs[lane] ^=
                (pairs[lane] ^ ((const uint64_t *)from)[lane]) & wide_lane_in(mask, lane);
    }
#endif
}

// With all lanes active, or none to protect, a result can take its whole slot.
INLINE bool is_direct(const Team *team, const Op *op)
{
    return team->is_whole | (op->spare != 0);
}

// Writes the running lanes of an operation's result, for a handler that is not a row of a table.
INLINE void put(Warp *warp, const Op *op, unsigned place, const void *lanes, size_t size)
{
    if (LIKELY(is_direct(warp->team, op)))
        copy_slot(narrow(warp, op->slots[place]), lanes, size);
    else
        merge(narrow(warp, op->slots[place]), lanes, size, warp_running(warp));
}

// How each type of operand is written in a signature.
#define TIMES_1(size) size
#define TIMES_2(size) size size
#define TIMES_3(size) size size size
#define LETTER_P "p"
#define LETTER_U8 "h"
#define LETTER_S8 "h"
#define LETTER_U16 "h"
#define LETTER_S16 "h"
#define LETTER_U32 "n"
#define LETTER_S32 "n"
#define LETTER_F32 "n"
#define LETTER_SameU32 "u"
#define LETTER_SameS32 "u"
#define LETTER_U64 "w"
#define LETTER_S64 "w"
#define LETTER_F64 "w"
#define LETTER_WU32 "w"
#define LETTER_WS32 "w"

// SOURCE reads a slot's place before the loop over warps, since the compiler must assume that the
// loop's stores change the operation.
#define IS_SAME(Type) (LETTER_##Type[0] == 'u')
#define SOURCE(place, Type)                        \
    Slot slot##place = op->slots[place];           \
    __attribute__((unused)) uint32_t same##place = \
        IS_SAME(Type) ? *(const uint32_t *)cell(team, slot##place) : 0;
#define OPERAND(name, place, Type)                  \
    Seen##Type name = IS_SAME(Type)                 \
                          ? (Seen##Type)same##place \
                          : (Seen##Type)((const Kept##Type *)narrow(warp, slot##place))[lane];

// A WARY handler leaves a warp to the plain path if `doubt` holds of an active lane, whose result
// is `r`. That keeps rare cases, such as the payloads of NaNs, out of the loop. A SURE handler
// has no such cases.
#define WARY_HANDLER(name, Result, sources, operands, expression, doubt)                       \
    static HANDLER(name)                                                                       \
    {                                                                                          \
        bool writes_all = is_direct(team, op);                                                 \
        uint32_t doubtful = 0;                                                                 \
        SOURCE(0, Result) sources EACH_MEMBER (member, team->mask.members)                     \
        {                                                                                      \
            Warp *warp = team->warps[member];                                                  \
            _Alignas(64) Kept##Result result[WARP_SIZE];                                       \
            __typeof__(_Generic(*result, double : 0L, uint64_t : 0L, default : 0)) doubts = 0; \
            VECTOR_LANES (lane) {                                                              \
                operands Kept##Result r = result[lane] = (Kept##Result)(expression);           \
                (void)r, doubts |= (doubt) ? -1 : 0;                                           \
            }                                                                                  \
            if (!LIKELY(!doubts)) {                                                            \
                EACH_ACTIVE_LANE (lane, team->mask.of[member]) {                               \
                    operands Kept##Result r = (Kept##Result)(expression);                      \
                    (void)r, doubtful |= (uint32_t)(bool)(doubt) << member;                    \
                }                                                                              \
                if (doubtful >> member)                                                        \
                    continue;                                                                  \
            }                                                                                  \
            if (LIKELY(writes_all))                                                            \
                copy_slot(narrow(warp, slot0), result, sizeof result);                         \
            else                                                                               \
                merge(narrow(warp, slot0), result, sizeof result, team->mask.of[member]);      \
        }                                                                                      \
        if (!LIKELY(!doubtful))                                                                \
            return plain_run_members(team, op, doubtful);                                      \
        NEXT;                                                                                  \
    }

#define SURE_HANDLER(name, Result, sources, operands, expression, ...) \
    WARY_HANDLER(name, Result, sources, operands, expression, false)

#define WIDEST_HANDLER SURE_HANDLER
#define MENDED_HANDLER(name, Result, sources, operands, expression, mended) \
    SURE_HANDLER(name, Result, sources, operands, ({                        \
                     double raw = expression;                               \
                     mended;                                                \
                 }))

// A table of exec/forms/ is expanded once with the DEFINE macros, and once with LIST.
#define DEFINE1(care, name, spellings, R, A, ...) \
    care##_HANDLER(name, R, SOURCE(1, A), OPERAND(a, 1, A), __VA_ARGS__)
#define DEFINE2(care, name, spellings, R, A, B, ...)                                      \
    care##_HANDLER(name, R, SOURCE(1, A) SOURCE(2, B), OPERAND(a, 1, A) OPERAND(b, 2, B), \
                   __VA_ARGS__)
#define DEFINE3(care, name, spellings, R, A, B, C, ...)             \
    care##_HANDLER(name, R, SOURCE(1, A) SOURCE(2, B) SOURCE(3, C), \
                   OPERAND(a, 1, A) OPERAND(b, 2, B) OPERAND(c, 3, C), __VA_ARGS__)
#define DEFINE4(care, name, spellings, R, A, B, C, D, ...)                              \
    care##_HANDLER(name, R, SOURCE(1, A) SOURCE(2, B) SOURCE(3, C) SOURCE(4, D),        \
                   OPERAND(a, 1, A) OPERAND(b, 2, B) OPERAND(c, 3, C) OPERAND(d, 4, D), \
                   __VA_ARGS__)

#define SURE_TEXTS(expression, ...) #expression
#define WARY_TEXTS(expression, doubt) #expression, #doubt
#define MENDED_TEXTS(expression, mended) #expression, NAN_DOUBT
#ifdef __AVX512F__
#define WIDEST_TEXTS SURE_TEXTS
#else
#define WIDEST_TEXTS(...) NULL
#endif
#define LIST_ROW(name, spellings, signature, ...) \
    {spellings, signature, name, #name, &(const LaneText){__VA_ARGS__}},
#define LIST1(care, name, spellings, R, A, ...) \
    LIST_ROW(name, spellings, LETTER_##R ":" LETTER_##A, {#R, #A}, care##_TEXTS(__VA_ARGS__))
#define LIST2(care, name, spellings, R, A, B, ...)                                \
    LIST_ROW(name, spellings, LETTER_##R ":" LETTER_##A LETTER_##B, {#R, #A, #B}, \
             care##_TEXTS(__VA_ARGS__))
#define LIST3(care, name, spellings, R, A, B, C, ...)                                            \
    LIST_ROW(name, spellings, LETTER_##R ":" LETTER_##A LETTER_##B LETTER_##C, {#R, #A, #B, #C}, \
             care##_TEXTS(__VA_ARGS__))
#define LIST4(care, name, spellings, R, A, B, C, D, ...)                                  \
    LIST_ROW(name, spellings, LETTER_##R ":" LETTER_##A LETTER_##B LETTER_##C LETTER_##D, \
             {#R, #A, #B, #C, #D}, care##_TEXTS(__VA_ARGS__))

// The entry of a handler that is written out.
#define ROW(spellings, signature, name) {spellings, signature, name, #name},
