// The meanings of the video instructions: arithmetic on the bytes and half-words of 32-bit
// registers. A scalar one picks a part of each source; a packed one, such as vadd4, works on all
// parts side by side.
#include "exec/semantics/meaning.h"

typedef enum VideoOperation {
    SUM,
    DIFFERENCE,
    DISTANCE,
    AVERAGE,
    LEAST,
    MOST,
    LEFT,
    RIGHT,
    TEST
} VideoOperation;

// The parts that an operand such as `r.b1` or `r.h32` names, lowest first.
typedef struct VideoParts {
    unsigned bits, count;
    uint8_t parts[4];
    bool is_signed, negated;
} VideoParts;

typedef struct Video {
    VideoOperation operation;
    VideoParts result, a, b;
    bool negates_addend;
} Video;

static const struct {
    PtxOpcode scalar, halves, bytes;
} opcodes[] = {
    [SUM] = {PTX_OP_VADD, PTX_OP_VADD2, PTX_OP_VADD4},
    [DIFFERENCE] = {PTX_OP_VSUB, PTX_OP_VSUB2, PTX_OP_VSUB4},
    [DISTANCE] = {PTX_OP_VABSDIFF, PTX_OP_VABSDIFF2, PTX_OP_VABSDIFF4},
    [AVERAGE] = {PTX_OP_UNKNOWN, PTX_OP_VAVRG2, PTX_OP_VAVRG4},
    [LEAST] = {PTX_OP_VMIN, PTX_OP_VMIN2, PTX_OP_VMIN4},
    [MOST] = {PTX_OP_VMAX, PTX_OP_VMAX2, PTX_OP_VMAX4},
    [LEFT] = {PTX_OP_VSHL, PTX_OP_UNKNOWN, PTX_OP_UNKNOWN},
    [RIGHT] = {PTX_OP_VSHR, PTX_OP_UNKNOWN, PTX_OP_UNKNOWN},
    [TEST] = {PTX_OP_VSET, PTX_OP_VSET2, PTX_OP_VSET4},
};

// Without a selector, an operand names `count` parts in order, from `first`.
static bool read_selection(const PtxOperand *operand, unsigned count, unsigned first,
                           VideoParts *selection)
{
    *selection = (VideoParts){32 / count, count, {first, first + 1, first + 2, first + 3}};
    selection->negated = operand->negated;
    const char *selector = operand->selector;
    if (!selector)
        return true;
    size_t length = strlen(selector);
    if (length < 2 || length > count + 1 || !strchr("bh", selector[0]))
        return false;
    selection->bits = selector[0] == 'b' ? 8 : 16;
    selection->count = length - 1;
    for (unsigned i = 0; i < selection->count; i++) {
        selection->parts[i] = selector[length - 1 - i] - '0';
        if (selection->parts[i] >= 64 / selection->bits)
            return false;
    }
    return true;
}

static bool prepare(Arena *arena, const PtxInstruction *instruction, MeaningForm *form)
{
    Video *video = ARENA_NEW(arena, Video);
    unsigned count = 1;
    for (VideoOperation i = 0; i < COUNT_OF(opcodes); i++) {
        if (form->opcode == opcodes[i].halves || form->opcode == opcodes[i].bytes)
            count = form->opcode == opcodes[i].halves ? 2 : 4;
        else if (form->opcode != opcodes[i].scalar)
            continue;
        video->operation = i;
    }
    const PtxOperand *operands = instruction->operands;
    if (!read_selection(&operands[0], count, 0, &video->result) ||
        !read_selection(&operands[1], count, 0, &video->a) ||
        !read_selection(&operands[2], count, count > 1 ? count : 0, &video->b))
        return false;
    const Element *sources = video->operation == TEST ? &form->types[0] : &form->types[1];
    video->result.is_signed = video->operation != TEST && form->types[0].is_signed;
    video->a.is_signed = sources[0].is_signed;
    video->b.is_signed = sources[1].is_signed;
    video->negates_addend = form->source_count == 3 && operands[3].negated;
    form->detail = video;
    return form->source_count == 3 || (!form->operation && video->result.bits == 32);
}

static int64_t pick(const VideoParts *selection, uint64_t value, unsigned index)
{
    unsigned shift = selection->parts[index] * selection->bits % 64;
    return (int64_t)extend(value >> shift, selection->bits, selection->is_signed);
}

static int64_t operate(const MeaningForm *form, int64_t a, int64_t b)
{
    const Video *video = form->detail;
    unsigned count = form->has[PTX_MOD_CLAMP] ? MIN((uint64_t)b, 32) : (uint64_t)b % 32;
    switch (video->operation) {
    case SUM: return a + b;
    case DIFFERENCE: return a - b;
    case DISTANCE: return a < b ? b - a : a - b;
    case AVERAGE: return (a + b + (a + b >= 0)) >> 1;
    case LEAST: return MIN(a, b);
    case MOST: return MAX(a, b);
    case LEFT: return (int64_t)extend((uint64_t)a << count, 34, true);
    case RIGHT: return a >> count;
    default: return semantic_holds(form->comparison, a < b, a == b, false);
    }
}

static int64_t saturate_if_asked(const MeaningForm *form, int64_t value)
{
    const VideoParts *result = &((const Video *)form->detail)->result;
    return form->has[PTX_MOD_SAT] ? saturate(value, result->bits, result->is_signed) : value;
}

static uint64_t merge(uint64_t word, int64_t value, unsigned part, unsigned bits)
{
    uint64_t field = low_mask(bits) << (part * bits);
    return (word & ~field) | ((uint64_t)value << (part * bits) & field);
}

// The H100 emulates the scalar forms, with code that does not saturate as the manual says. An
// unsigned word has no upper limit, and a negative value merged into a part becomes the largest.
static int64_t saturate_scalar(const VideoParts *result, int64_t value)
{
    if (result->bits == 32)
        return result->is_signed ? saturate(value, 32, true) : MAX(value, 0);
    return (int64_t)MIN((uint64_t)value, low_mask(result->bits - result->is_signed));
}

LANEWISE(scalar)
{
    static const Element wide = {PTX_S64, 64, 1, true};
    const Video *video = form->detail;
    int64_t value = operate(form, pick(&video->a, A, 0), pick(&video->b, B, 0));
    if (form->has[PTX_MOD_SAT] && (video->operation != LEFT || video->result.is_signed))
        value = saturate_scalar(&video->result, value);
    else
        value = saturate_if_asked(form, value);
    if (form->source_count == 2)
        return value;
    if (form->operation)
        return semantic_combine(&wide, form->operation, value,
                                extend(C, 32, video->result.is_signed));
    return merge(C, value, video->result.parts[0], video->result.bits);
}

LANEWISE(packed)
{
    const Video *video = form->detail;
    uint64_t both = B << 32 | (uint32_t)A, result = C;
    for (unsigned i = 0; i < video->result.count; i++) {
        unsigned part = video->result.parts[i];
        int64_t value =
            operate(form, pick(&video->a, both, part % 4), pick(&video->b, both, part % 4));
        value = saturate_if_asked(form, value);
        result = form->operation ? result + value : merge(result, value, part, video->result.bits);
    }
    return result;
}

LANEWISE(multiply_add)
{
    const Video *video = form->detail;
    bool negates_product = video->a.negated != video->b.negated;
    bool is_signed =
        video->a.is_signed || video->b.is_signed || negates_product || video->negates_addend;
    __int128 product = (__int128)pick(&video->a, A, 0) * pick(&video->b, B, 0);
    int64_t addend = (int32_t)C;
    __int128 sum = (negates_product ? -product : product) +
                   (video->negates_addend ? -addend : addend) + form->has[PTX_MOD_PO];
    unsigned shift = form->has[PTX_MOD_SHR7] ? 7 : form->has[PTX_MOD_SHR15] ? 15 : 0;
    sum = is_signed || !shift ? sum >> shift : (uint64_t)sum >> shift;
    if (form->has[PTX_MOD_SAT])
        return saturate((int64_t)MAX(MIN(sum, INT64_MAX), INT64_MIN), 32, is_signed);
    return (uint64_t)sum;
}

#define VIDEO(opcode, sources, run)                                                    \
    {                                                                                  \
        PTX_OP_##opcode, WORDS, EXACTLY(1), sources, run, PTX_MOD_NONE, WORDS, prepare \
    }
#define SCALAR(opcode) VIDEO(opcode, BETWEEN(2, 3), scalar)
#define PACKED(opcode) VIDEO(opcode##2, EXACTLY(3), packed), VIDEO(opcode##4, EXACTLY(3), packed)

const Meaning semantic_video[] = {
    SCALAR(VADD), SCALAR(VSUB), SCALAR(VABSDIFF), SCALAR(VMIN),
    SCALAR(VMAX), SCALAR(VSET), SCALAR(VSHL),     SCALAR(VSHR),
    PACKED(VADD), PACKED(VSUB), PACKED(VABSDIFF), PACKED(VMIN),
    PACKED(VMAX), PACKED(VSET), PACKED(VAVRG),    VIDEO(VMAD, EXACTLY(3), multiply_add),
    {0},
};
