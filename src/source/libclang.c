// Finds and loads libclang. Before version 19 it cannot say where in a macro a token is spelled,
// which edits depend on.
#include "source/libclang.h"

#include "source/source.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { OLDEST_VERSION = 19, NEWEST_VERSION = 30 };

#define HOW_TO_INSTALL                                                                        \
    "install it (`apt install libclang1-19 libclang-common-19-dev` on Debian or Ubuntu), or " \
    "set WARPLINT_LIBCLANG to the library's path"

static Clang clang;
static Error failure;

static bool bind_functions(void *library)
{
#define CLANG_BINDING(name, result, parameters) {"clang_" #name, (void **)&clang.name},
    const struct {
        const char *name;
        void **slot;
    } bindings[] = {CLANG_FUNCTIONS(CLANG_BINDING)};
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (!(*bindings[i].slot = dlsym(library, bindings[i].name)))
            return false;
    return true;
}

static long major_version(void)
{
    ClangString text = clang.getClangVersion();
    const char *word = strstr(clang.getCString(text), "version ");
    long version = word ? strtol(word + strlen("version "), NULL, 10) : 0;
    clang.disposeString(text);
    return version;
}

static bool find_resources(Arena *arena, long version)
{
    Dl_info library = {.dli_fname = "."};
    dladdr((void *)clang.createIndex, &library);
    const char *beside = path_folder(arena, path_absolute(arena, library.dli_fname));
    const char *roots[] = {beside, arena_format(arena, "/usr/lib/llvm-%ld/lib", version),
                           "/usr/lib"};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        snprintf(clang.resources, sizeof clang.resources, "%s/clang/%ld", roots[i], version);
        if (file_exists(path_join(arena, clang.resources, "include/stddef.h")))
            return true;
    }
    return false;
}

static bool try_library(Arena *arena, const char *name)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return false;
    long version = bind_functions(library) ? major_version() : 0;
    if (version >= OLDEST_VERSION && find_resources(arena, version))
        return true;
    dlclose(library);
    return false;
}

static bool search(Arena *arena, Error *error)
{
    const char *chosen = getenv("WARPLINT_LIBCLANG");
    if (chosen && *chosen)
        return (!text_equal(chosen, "none") && try_library(arena, chosen)) ||
               error_set(error, "WARPLINT_LIBCLANG is `%s`, not libclang %d or later: %s", chosen,
                         OLDEST_VERSION, HOW_TO_INSTALL);
    for (int version = OLDEST_VERSION; version <= NEWEST_VERSION; version++)
        if (try_library(arena, arena_format(arena, "libclang-%d.so.%d", version, version)) ||
            try_library(arena, arena_format(arena, "libclang.so.%d.1", version)))
            return true;
    return try_library(arena, "libclang.so.13") || try_library(arena, "libclang.so") ||
           error_set(error, "libclang %d or later was not found: %s", OLDEST_VERSION,
                     HOW_TO_INSTALL);
}

static void load(void)
{
    Arena scratch = {0};
    search(&scratch, &failure);
    arena_free(&scratch);
}

const Clang *libclang_load(Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (failure.code == EXIT_DONE)
        return &clang;
    *error = failure;
    return NULL;
}

bool source_available(Error *error)
{
    return libclang_load(error) != NULL;
}
