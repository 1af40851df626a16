// Converts a stated array to the type of element that the kernel takes. A declared type is certain,
// and is always followed. What the PTX does with a pointer is only a hint, since bytes may be moved
// as words and a struct may mix types; so it is followed only for an array of NumPy's default
// types, or of indices, and only if no value is lost.
#include "check/elements.h"

#include "exec/semantics/formats.h"
#include "support/bits.h"
#include "support/text.h"

#include <ctype.h>
#include <math.h>

typedef struct ElementType {
    PtxType type; // PTX_NONE if nothing shows it
    bool is_certain;
} ElementType;

// A declaration takes the first row that has one of its words. Pointers to bytes and to vectors of
// integers are often used to move other things.
static const struct {
    const char *words;
    ElementType wanted;
} declared_types[] = {
    {" float float2 float3 float4 float8 float16 cuComplex cuFloatComplex ", {PTX_F32, true}},
    {" double double2 double3 double4 double4_16a double4_32a cuDoubleComplex ", {PTX_F64, true}},
    {" half half2 __half __half2 ", {PTX_F16, true}},
    {" __nv_bfloat16 __nv_bfloat162 nv_bfloat16 nv_bfloat162 ", {PTX_BF16, true}},
    {" long ulong size_t ptrdiff_t int64_t uint64_t ", {PTX_B64, true}},
    {" short ushort int16_t uint16_t ", {PTX_B16, true}},
    {" bool ", {PTX_B8, true}},
    {" char uchar int8_t uint8_t char2 char3 char4 uchar2 uchar3 uchar4 ", {PTX_B8}},
    {" int unsigned uint int32_t uint32_t ", {PTX_B32, true}},
    {" int2 int3 int4 uint2 uint3 uint4 ", {PTX_B32}},
};

static ElementType declared(Arena *arena, const char *declaration)
{
    const char *star = declaration ? strpbrk(declaration, "*[") : NULL;
    if (!star || strpbrk(star + 1, "*[") || strpbrk(declaration, "<("))
        return (ElementType){0};
    char *type = arena_copy(arena, declaration, star - declaration);
    for (char *at = type; *at; at++)
        *at = isalnum((unsigned char)*at) || *at == '_' ? *at : ' ';
    Strings words = text_split(arena, type, ' ');
    for (size_t row = 0; row < COUNT_OF(declared_types); row++)
        ARRAY_EACH (word, &words)
            if (**word && strstr(declared_types[row].words, arena_format(arena, " %s ", *word)))
                return declared_types[row].wanted;
    return (ElementType){0};
}

static unsigned size_of(PtxType type)
{
    return ptx_types[type].bits / 8;
}

// The type of element that the code suggests, for an array of the `given` one; or PTX_NONE.
static PtxType used(const InputSlot *slot, PtxType given)
{
    static const PtxType floats[][2] = {
        {PTX_F16, PTX_F16},   {PTX_F16X2, PTX_F16}, {PTX_BF16, PTX_BF16}, {PTX_BF16X2, PTX_BF16},
        {PTX_F32X2, PTX_F32}, {PTX_F32, PTX_F32},   {PTX_F64, PTX_F64}};
    static const PtxType integers[] = {[1] = PTX_B8, [2] = PTX_B16, [4] = PTX_B32, [8] = PTX_B64};
    unsigned size = size_of(slot->type);
    for (size_t i = 0; slot->contents == CONTENTS_FLOATS && i < COUNT_OF(floats); i++)
        if (floats[i][0] == slot->type)
            return floats[i][1];
    // A compiler may load just the low half of a long integer.
    if (slot->contents == CONTENTS_FLOATS || size >= COUNT_OF(integers) ||
        (size < size_of(given) && !slot->is_packed))
        return PTX_NONE;
    if (slot->contents == CONTENTS_INDICES)
        return integers[size];
    if (size_of(given) == 8 && size == 4) // it only moves them, or computes on integers
        return ptx_is_float(given) ? PTX_F32 : PTX_B32;
    return PTX_NONE;
}

// NumPy has no bfloat16, so 16-bit floats are often saved as their bits.
static bool is_same(PtxType given, PtxType wanted)
{
    return given == wanted || (size_of(given) == size_of(wanted) && !ptx_is_float(given) &&
                               (!ptx_is_float(wanted) || size_of(wanted) == 2));
}

// A long double holds every 64-bit integer.
static long double read_number(const char *bytes, PtxType type)
{
    uint64_t bits = 0;
    memcpy(&bits, bytes, size_of(type));
    if (ptx_is_float(type))
        return format_decode(format_of(type), bits);
    bool is_negative = ptx_types[type].kind == PTX_KIND_SIGNED && bits >> (8 * size_of(type) - 1);
    return is_negative ? -1.0L - (long double)(~bits & low_mask(8 * size_of(type))) : bits;
}

// A float is rounded. An integer must be held exactly, with a sign or without.
static bool write_number(char *bytes, PtxType type, long double value)
{
    uint64_t bits;
    long double limit = ldexpl(1, ptx_types[type].bits);
    if (ptx_is_float(type))
        bits = format_encode(format_of(type), (double)value, ROUND_NEAREST);
    else if (value >= -limit / 2 && value < limit && value == truncl(value))
        bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    else
        return false;
    memcpy(bytes, &bits, size_of(type));
    return true;
}

static const char *type_name(Arena *arena, PtxType type)
{
    const char *kind = type == PTX_BF16                            ? "bfloat"
                       : ptx_is_float(type)                        ? "float"
                       : ptx_types[type].kind == PTX_KIND_UNSIGNED ? "uint"
                                                                   : "int";
    return arena_format(arena, "%s%u", kind, ptx_types[type].bits);
}

static bool convert(Arena *arena, NpyArray *array, PtxType type, Error *error)
{
    size_t from = size_of(array->type), to = size_of(type), count = array->data.size / from;
    if (count * to > NPY_LIMIT)
        return error_set(error, "it would be too large");
    char *bytes = ARENA_ARRAY(arena, char, count *to);
    for (size_t i = 0; i < count; i++) {
        long double value = read_number(array->data.data + i * from, array->type);
        if (!write_number(bytes + i * to, type, value))
            return error_set(error, "its item %zu is %.20Lg", i, value);
    }
    array->data = (Bytes){bytes, count * to};
    array->type = type;
    return true;
}

bool elements_fit(Arena *arena, const InputSlot *slot, const char *declaration, NpyArray *array,
                  const char **remark, Error *error)
{
    ElementType wanted = declared(arena, declaration);
    if (!wanted.type)
        wanted.type = used(slot, array->type);
    if (!wanted.type || !array->type || is_same(array->type, wanted.type))
        return true;
    const char *given = type_name(arena, array->type), *taken = type_name(arena, wanted.type);
    bool is_likely =
        (size_of(array->type) == 8 && (ptx_is_float(wanted.type) || !ptx_is_float(array->type))) ||
        slot->contents == CONTENTS_INDICES;
    if ((wanted.is_certain || is_likely) && convert(arena, array, wanted.type, error))
        *remark = arena_format(arena, "holds %s, and was converted to the %s that the kernel uses",
                               given, taken);
    else if (wanted.is_certain)
        return error_wrap(error,
                          "the array holds %s, and cannot become the %s that the kernel takes",
                          given, taken);
    else
        *remark = arena_format(arena,
                               "holds %s, and the kernel seems to use %s; its bytes were passed as "
                               "they are",
                               given, taken);
    return true;
}
