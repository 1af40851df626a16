// Asks the CPU which instruction sets it has, and gives the table of handlers for a path.
#include "exec/path.h"

#include "support/bits.h"
#include "support/text.h"

static const char *const path_names[] = {"best", "plain", "portable", "avx2", "avx512"};

static const InstructionSet *set_for(ExecPath path)
{
#ifdef __x86_64__
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
    if (path == EXEC_PATH_AVX2)
        return has_avx2 ? &isa_set_avx2 : NULL;
    if (path == EXEC_PATH_AVX512 && has_avx2 && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"))
        return &isa_set_avx512;
#endif
    return path <= EXEC_PATH_PORTABLE ? &isa_set_portable : NULL;
}

bool exec_path_available(ExecPath path)
{
    return set_for(path) != NULL;
}

const InstructionSet *path_choose(ExecPath *path, Error *error)
{
    const char *named = *path == EXEC_PATH_BEST ? getenv("WARPLINT_EXEC_PATH") : NULL;
    while (named && *named && !text_equal(named, path_names[*path]))
        if (++*path == COUNT_OF(path_names)) {
            error_set(error, "WARPLINT_EXEC_PATH is `%s`, not plain, portable, avx2 or avx512",
                      named);
            return NULL;
        }
    if (*path == EXEC_PATH_BEST)
        for (*path = EXEC_PATH_AVX512; !set_for(*path);)
            --*path;
    if (!set_for(*path))
        error_set(error, "this CPU has no %s", path_names[*path]);
    return set_for(*path);
}
