// The meanings of instructions that exchange or combine values across a warp: shfl, vote, match,
// redux, elect and activemask. The executor has already gathered the lanes that take part. Each
// lane names its own group, so one call may serve several groups.
#include "exec/semantics/meaning.h"

static LaneMask members(const SemanticCall *call, unsigned lane)
{
    const MeaningForm *form = call->form;
    if (!form->has[PTX_MOD_SYNC])
        return call->mask;
    return (call->mask & (LaneMask)call->sources[form->source_count - 1][lane]) | 1U << lane;
}

static bool shuffle(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    const LaneRow *sources = call->sources;
    EACH_ACTIVE_LANE (lane, call->mask) {
        int self = (int)lane, distance = (int)(B & 31), segment = (int)(C >> 8 & 31);
        int limit = (self & segment) | ((int)(C & 31) & ~segment);
        int other = form->has[PTX_MOD_UP]     ? self - distance
                    : form->has[PTX_MOD_DOWN] ? self + distance
                    : form->has[PTX_MOD_BFLY] ? self ^ distance
                                              : (self & segment) | (distance & ~segment);
        bool in_range = form->has[PTX_MOD_UP] ? other >= limit : other <= limit;
        call->results[0][lane] = sources[0][in_range ? other : self];
        if (form->result_count == 2)
            call->results[1][lane] = in_range;
    }
    return true;
}

static bool vote(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    LaneMask ballot = 0;
    EACH_ACTIVE_LANE (lane, call->mask)
        ballot |= (LaneMask)(call->sources[0][lane] != 0) << lane;
    EACH_ACTIVE_LANE (lane, call->mask) {
        LaneMask group = members(call, lane), votes = ballot & group;
        call->results[0][lane] = form->has[PTX_MOD_BALLOT] ? votes
                                 : form->has[PTX_MOD_ALL]  ? votes == group
                                 : form->has[PTX_MOD_ANY]  ? votes != 0
                                                           : votes == group || votes == 0;
    }
    return true;
}

static bool match(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    const uint64_t *values = call->sources[0];
    for (LaneMask pending = call->mask; pending;) {
        unsigned first = __builtin_ctz(pending);
        LaneMask alike = 0;
        EACH_ACTIVE_LANE (lane, pending)
            alike |= (LaneMask)(narrow(form, values[lane] ^ values[first]) == 0) << lane;
        EACH_ACTIVE_LANE (lane, alike) {
            LaneMask group = members(call, lane);
            bool all = (alike & group) == group;
            call->results[0][lane] = all || form->has[PTX_MOD_ANY] ? alike & group : 0;
            if (form->result_count == 2)
                call->results[1][lane] = all;
        }
        pending &= ~alike;
    }
    return true;
}

static uint64_t reduce_group(const MeaningForm *form, const uint64_t *values, LaneMask group)
{
    const Element *type = &form->types[0];
    uint64_t total = 0;
    EACH_ACTIVE_LANE (lane, group) {
        uint64_t value = narrow(form, values[lane]);
        bool is_first = lane == (unsigned)__builtin_ctz(group);
        if (!type->format) {
            total = is_first ? value : semantic_combine(type, form->operation, total, value);
            continue;
        }
        if (form->has[PTX_MOD_KEEP_NAN] && format_is_nan(type->format, value))
            return type->format->nan;
        if (form->has[PTX_MOD_ABS])
            value = format_magnitude(type->format, value);
        total = semantic_extreme(type->format, form->operation == PTX_MOD_MAX,
                                 is_first ? value : total, value);
    }
    return total;
}

static bool reduce(SemanticCall *call)
{
    for (LaneMask pending = call->mask; pending;) {
        LaneMask group = members(call, __builtin_ctz(pending));
        uint64_t total = reduce_group(call->form, call->sources[0], group);
        EACH_ACTIVE_LANE (lane, group)
            call->results[0][lane] = total;
        pending &= ~group;
    }
    return true;
}

static bool elect(SemanticCall *call)
{
    EACH_ACTIVE_LANE (lane, call->mask) {
        unsigned leader = __builtin_ctz(members(call, lane));
        call->results[0][lane] = leader;
        call->results[1][lane] = lane == leader;
    }
    return true;
}

static bool active_mask(SemanticCall *call)
{
    EACH_LANE (lane)
        call->results[0][lane] = call->mask;
    return true;
}

const Meaning semantic_warp[] = {
    {PTX_OP_SHFL, TYPE(B32), BETWEEN(1, 2), BETWEEN(3, 4), shuffle},
    {PTX_OP_VOTE, TYPE(B32) | TYPE(PRED), EXACTLY(1), BETWEEN(1, 2), vote},
    {PTX_OP_MATCH, TYPE(B32) | TYPE(B64), BETWEEN(1, 2), EXACTLY(2), match},
    {MEANING(REDUX, TYPE(B32) | WORDS | TYPE(F32), 2, reduce)},
    {PTX_OP_ELECT, TYPE(NONE), EXACTLY(2), EXACTLY(1), elect},
    {MEANING(ACTIVEMASK, TYPE(B32), 0, active_mask)},
    {0},
};
