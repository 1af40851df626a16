// Reads a .npy file, which is a magic string, a version, the length of a header, that header as a
// Python dictionary, and then the elements.
#include "check/npy.h"

#include "support/bits.h"
#include "support/text.h"

#include <ctype.h>
#include <string.h>

enum { MOST_DIMENSIONS = 64 };

// What follows a key of the dictionary; empty if it has no such key.
static const char *value_of(const char *header, const char *key)
{
    const char *found = strstr(header, key), *colon = found ? strchr(found, ':') : NULL;
    return colon ? colon + 1 + strspn(colon + 1, " '\"") : "";
}

// What the header says.
typedef struct NpyLayout {
    uint64_t sizes[MOST_DIMENSIONS];
    size_t dimensions, item_size, number_size;
    bool is_big_endian;
} NpyLayout;

static bool read_type(const char *text, NpyLayout *layout, NpyArray *array, Error *error)
{
    static const PtxType types[][9] = {{[2] = PTX_F16, [4] = PTX_F32, [8] = PTX_F64},
                                       {[1] = PTX_S8, [2] = PTX_S16, [4] = PTX_S32, [8] = PTX_S64},
                                       {[1] = PTX_U8, [2] = PTX_U16, [4] = PTX_U32, [8] = PTX_U64}};
    layout->is_big_endian = *text == '>';
    text += *text && strchr("<>|=", *text);
    layout->item_size = *text && strchr("fiubc", *text) ? MIN(strtoul(text + 1, NULL, 10), 32) : 0;
    layout->number_size = *text == 'c' ? layout->item_size / 2 : layout->item_size;
    if (!layout->number_size || layout->item_size % layout->number_size)
        return error_set(error, "it does not hold plain numbers");
    if (layout->number_size < COUNT_OF(types[0]))
        array->type = types[*text == 'i' ? 1 : strchr("ub", *text) ? 2 : 0][layout->number_size];
    return true;
}

static bool read_shape(const char *text, NpyLayout *layout, NpyArray *array, Error *error)
{
    uint64_t shape[3] = {1, 1, 1};
    if (*text++ != '(')
        return error_set(error, "its header has no shape");
    for (char *end; isdigit((unsigned char)*text) && layout->dimensions < MOST_DIMENSIONS;
         text = end + strspn(end, "L, "))
        layout->sizes[layout->dimensions++] = strtoull(text, &end, 10);
    array->count = 1;
    for (size_t i = 0; i < layout->dimensions; i++) {
        uint64_t size = layout->sizes[layout->dimensions - 1 - i];
        if (size >= NPY_LIMIT || (array->count *= size) >= NPY_LIMIT)
            return error_set(error, "its shape is too large");
        shape[MIN(i, 2)] *= size;
    }
    array->shape = (Dim3){shape[0], shape[1], shape[2]};
    return *text == ')' || error_set(error, "its shape is malformed");
}

// Where the item that is at `place` in Fortran's order belongs in C's.
static uint64_t place_by_rows(const NpyLayout *layout, uint64_t place)
{
    uint64_t by_rows = 0;
    for (size_t i = 0; i < layout->dimensions; place /= layout->sizes[i++])
        by_rows = by_rows * layout->sizes[i] + place % layout->sizes[i];
    return by_rows;
}

static void rearrange(Arena *arena, const NpyLayout *layout, NpyArray *array)
{
    size_t item = layout->item_size, number = layout->number_size;
    char *bytes = ARENA_ARRAY(arena, char, array->data.size);
    for (uint64_t i = 0; i < array->count; i++) {
        char *to = bytes + item * (array->was_fortran ? place_by_rows(layout, i) : i);
        for (size_t at = 0; at < item; at++)
            to[layout->is_big_endian ? at / number * number + number - 1 - at % number : at] =
                array->data.data[item * i + at];
    }
    array->data.data = bytes;
}

static bool parse(Arena *arena, Bytes file, NpyArray *array, Error *error)
{
    const uint8_t *bytes = (const uint8_t *)file.data;
    if (file.size < 12 || memcmp(bytes, "\x93NUMPY", 6) != 0)
        return error_set(error, "it is not a .npy file; numpy.save writes one");
    if (bytes[6] < 1 || bytes[6] > 3)
        return error_set(error, "it has version %u of the format, and 1 to 3 are known", bytes[6]);
    size_t start = bytes[6] == 1 ? 10 : 12, length = 0;
    memcpy(&length, bytes + 8, start - 8);
    if (length > file.size - start)
        return error_set(error, "it is cut short");
    const char *header = arena_copy(arena, bytes + start, length);
    NpyLayout layout = {0};
    *array = (NpyArray){0};
    if (!read_type(value_of(header, "descr"), &layout, array, error) ||
        !read_shape(value_of(header, "shape"), &layout, array, error))
        return false;
    array->data = (Bytes){file.data + start + length, array->count * layout.item_size};
    if (array->data.size > file.size - start - length)
        return error_set(error, "it is cut short");
    if (!array->count)
        return error_set(error, "it has no elements");
    array->was_fortran =
        layout.dimensions > 1 && text_starts_with(value_of(header, "fortran_order"), "True");
    if (array->was_fortran || layout.is_big_endian)
        rearrange(arena, &layout, array);
    return true;
}

bool npy_read(Arena *arena, const char *path, NpyArray *array, Error *error)
{
    Bytes file;
    return file_read(arena, path, NPY_LIMIT, &file, error) &&
           (parse(arena, file, array, error) || error_wrap(error, "cannot use %s", path));
}
