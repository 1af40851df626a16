// The table of the endings of file names.
#include "support/file_kind.h"

#include "support/bits.h"
#include "support/file.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *ending;
    FileKind kind;
} endings[] = {
    {".cu", FILE_CUDA},    {".cuh", FILE_CUDA_HEADER}, {".c", FILE_C},        {".cc", FILE_CXX},
    {".cpp", FILE_CXX},    {".cxx", FILE_CXX},         {".h", FILE_HEADER},   {".hh", FILE_HEADER},
    {".hpp", FILE_HEADER}, {".hxx", FILE_HEADER},      {".inl", FILE_HEADER}, {".cl", FILE_OPENCL},
    {".ptx", FILE_PTX},    {".cubin", FILE_CUBIN},     {".o", FILE_OBJECT},   {".a", FILE_OBJECT},
    {".so", FILE_OBJECT},
};

FileKind file_kind(const char *path)
{
    const char *ending = strrchr(path_name(path), '.');
    if (ending && !strcmp(ending, ".C"))
        return FILE_CXX;
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (!strcasecmp(ending, endings[i].ending))
            return endings[i].kind;
    return FILE_OTHER;
}

bool file_is_for_nvcc(const char *path)
{
    FileKind kind = file_kind(path);
    return kind == FILE_CUDA || kind == FILE_C || kind == FILE_CXX || kind == FILE_OBJECT;
}
