// A .npy file is a magic string, a version, the length of a header, that header as a Python
// dictionary, and then the elements.
#include "analysis/check/npy.h"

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

static bool read_type(const char *type, NpyArray *array, Error *error)
{
    if (*type == '>')
        return error_set(error, "its numbers are big-endian: save it with a little-endian dtype");
    type += *type && strchr("<|=", *type);
    array->is_complex = *type == 'c';
    array->item_size = *type && strchr("fiubc", *type) ? MIN(strtoul(type + 1, NULL, 10), 32) : 0;
    return array->item_size || error_set(error, "it does not hold plain numbers");
}

static bool read_shape(const char *text, bool first_is_fastest, NpyArray *array, Error *error)
{
    uint64_t sizes[MOST_DIMENSIONS], shape[3] = {1, 1, 1};
    size_t count = 0;
    if (*text++ != '(')
        return error_set(error, "its header has no shape");
    for (char *end; isdigit((unsigned char)*text) && count < MOST_DIMENSIONS;
         text = end + strspn(end, "L, "))
        sizes[count++] = strtoull(text, &end, 10);
    array->count = 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t size = sizes[first_is_fastest ? i : count - 1 - i];
        if (size >= NPY_LIMIT || (array->count *= size) >= NPY_LIMIT)
            return error_set(error, "its shape is too large");
        shape[MIN(i, 2)] *= size;
    }
    array->shape = (Dim3){shape[0], shape[1], shape[2]};
    return *text == ')' || error_set(error, "its shape is malformed");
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
    bool by_column = text_starts_with(value_of(header, "fortran_order"), "True");
    if (!read_type(value_of(header, "descr"), array, error) ||
        !read_shape(value_of(header, "shape"), by_column, array, error))
        return false;
    array->data = (Bytes){file.data + start + length, array->count * array->item_size};
    if (array->data.size > file.size - start - length)
        return error_set(error, "it is cut short");
    return array->count || error_set(error, "it has no elements");
}

bool npy_read(Arena *arena, const char *path, NpyArray *array, Error *error)
{
    Bytes file;
    return file_read(arena, path, NPY_LIMIT, &file, error) &&
           (parse(arena, file, array, error) || error_wrap(error, "cannot use %s", path));
}
