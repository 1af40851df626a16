// The meanings of atom and red. Lanes take their turns in order, and each update is a
// compare-and-swap on the host, since other workers may run blocks that share the word.
#include "exec/semantics/meaning.h"

#include <pthread.h>

static uint64_t load(const void *word, unsigned size)
{
    return size == 2   ? __atomic_load_n((const uint16_t *)word, __ATOMIC_ACQUIRE)
           : size == 4 ? __atomic_load_n((const uint32_t *)word, __ATOMIC_ACQUIRE)
                       : __atomic_load_n((const uint64_t *)word, __ATOMIC_ACQUIRE);
}

static bool replace(void *word, unsigned size, uint64_t old, uint64_t new)
{
    return size == 2   ? __sync_bool_compare_and_swap((uint16_t *)word, old, new)
           : size == 4 ? __sync_bool_compare_and_swap((uint32_t *)word, old, new)
                       : __sync_bool_compare_and_swap((uint64_t *)word, old, new);
}

static uint64_t combine_floats(const MeaningForm *form, uint64_t old, uint64_t operand,
                               bool in_global)
{
    const Element *type = &form->types[0];
    if (type->type == PTX_F64)
        return double_atomic_sum(old, operand, in_global);
    if (type->type == PTX_F32)
        return float_atomic_sum(old, operand, in_global);
    uint64_t result = 0;
    for (unsigned part = 0; part < type->parts; part++) {
        uint64_t a = element_part(type, old, part), b = element_part(type, operand, part);
        double sum = format_decode(type->format, a) + format_decode(type->format, b);
        result |= (form->operation == PTX_MOD_ADD
                       ? format_encode(type->format, sum, ROUND_NEAREST)
                       : semantic_extreme(type->format, form->operation == PTX_MOD_MAX, a, b))
                  << (part * type->bits);
    }
    return result;
}

uint64_t semantic_update(const MeaningForm *form, void *word, uint64_t operand,
                         uint64_t replacement, bool in_global)
{
    const Element *type = &form->types[0];
    unsigned size = type->bits * type->parts / 8;
    for (;;) {
        uint64_t old = load(word, size), new;
        if (type->format)
            new = combine_floats(form, old, operand, in_global);
        else if (form->operation == PTX_MOD_CAS)
            new = old == narrow(form, operand) ? replacement : old;
        else
            new = semantic_combine(type, form->operation, narrow(form, old), narrow(form, operand));
        if (!in_global)
            memcpy(word, &new, size);
        if (!in_global || replace(word, size, old, new))
            return old;
    }
}

static bool access_words(SemanticCall *call, void *pointers[WARP_SIZE])
{
    return semantic_access(call, call->instruction->spaces[0], ACCESS_ATOMIC,
                           ptx_access_width(call->instruction), call->sources[0], call->mask,
                           pointers);
}

static bool update(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    const LaneRow *sources = call->sources;
    PtxSpace space = call->instruction->spaces[0];
    unsigned size = form->types[0].bits * form->types[0].parts / 8;
    void *pointers[WARP_SIZE];
    if (!access_words(call, pointers))
        return false;
    bool has_changed = false;
    EACH_ACTIVE_LANE (lane, call->mask) {
        uint64_t available;
        bool in_global = space == PTX_GENERIC
                             ? semantic_peek(call, lane, PTX_GLOBAL, A, &available) != NULL
                             : space == PTX_GLOBAL;
        for (unsigned i = 0; i < call->instruction->vector; i++) {
            uint64_t old =
                semantic_update(form, (char *)pointers[lane] + i * size, sources[1 + i][lane],
                                sources[form->source_count - 1][lane], in_global);
            if (form->result_count)
                call->results[i][lane] = old;
            has_changed = has_changed || load((char *)pointers[lane] + i * size, size) != old;
        }
    }
    if (has_changed)
        semantic_note_change(call);
    return true;
}

// Not every host can swap 16 bytes at once, so 128-bit atomics take a lock.
static bool update_wide(SemanticCall *call)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const MeaningForm *form = call->form;
    const LaneRow *sources = call->sources;
    void *pointers[WARP_SIZE];
    if (!access_words(call, pointers))
        return false;
    pthread_mutex_lock(&lock);
    EACH_ACTIVE_LANE (lane, call->mask) {
        uint64_t *words = pointers[lane];
        bool replaces = form->operation == PTX_MOD_EXCH || (words[0] == B && words[1] == C);
        for (unsigned i = 0; i < 2; i++) {
            call->results[i][lane] = words[i];
            if (replaces)
                words[i] = sources[form->source_count - 2 + i][lane];
        }
    }
    pthread_mutex_unlock(&lock);
    return true;
}

static bool prepare(Arena *arena, const PtxInstruction *instruction, MeaningForm *form)
{
    (void)arena;
    unsigned values = instruction->vector;
    return form->operation && !form->has[PTX_MOD_ASYNC] && ptx_access_width(instruction) <= 16 &&
           form->source_count == 1 + values + (form->operation == PTX_MOD_CAS) &&
           form->result_count == (form->opcode == PTX_OP_ATOM ? values : 0);
}

const Meaning semantic_atomics[] = {
    {PTX_OP_ATOM, SCALARS | HALF_PAIRS, ANY_COUNT, ANY_COUNT, update, .prepare = prepare},
    {PTX_OP_RED, SCALARS | HALF_PAIRS, ANY_COUNT, ANY_COUNT, update, .prepare = prepare},
    {PTX_OP_ATOM, TYPE(B128), EXACTLY(2), EXACTLY(3), update_wide, PTX_MOD_EXCH},
    {PTX_OP_ATOM, TYPE(B128), EXACTLY(2), EXACTLY(5), update_wide, PTX_MOD_CAS},
    {0},
};
