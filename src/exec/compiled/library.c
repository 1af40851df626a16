// A cache entry holds the compiler's remarks, a zero byte, and the shared library.
#include "exec/compiled/library.h"

#include "exec/compiled/source.h"
#include "support/temporary.h"
#include "support/text.h"
#include "toolchain/compile.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

// -O2 takes longer for the same code, and -ftree-ter would undo the interleaving of vectors. The
// last flags are those of the vector handlers.
#define FLAGS                                                                                  \
    "-std=gnu11 -shared -fPIC -nostdlib -pipe -w -ftrack-macro-expansion=0 -O1 -fno-tree-ter " \
    "-fopenmp-simd "                                                                           \
    "-ftree-loop-vectorize -fopt-info-vec-optimized -ffp-contract=off -fno-math-errno "        \
    "-fno-trapping-math -fno-strict-aliasing -fno-stack-protector"

enum { LEAST_STACK = 256 << 10, LEAST_FILE_LIMIT = 64 << 20 };

bool library_is_safe_here(void)
{
    pthread_attr_t attributes;
    size_t stack = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstacksize(&attributes, &stack);
        pthread_attr_destroy(&attributes);
    }
    struct rlimit files;
    return stack >= LEAST_STACK && getrlimit(RLIMIT_FSIZE, &files) == 0 &&
           files.rlim_cur >= LEAST_FILE_LIMIT;
}

CacheKey library_key(const InstructionSet *set, const Formulas *formulas)
{
    Arena scratch = {0};
    CacheKey key = {0};
    cache_key_add(&key, FLAGS);
    cache_key_add(&key, set->compiler_flags);
    cache_key_add(&key, source_prelude(&scratch));
    ARRAY_EACH (formula, formulas)
        cache_key_add(&key, formula->name);
    arena_free(&scratch);
    return key;
}

static CodeLibrary load(Arena *arena, Bytes entry, Settle *settle)
{
    CodeLibrary library = {.remarks = entry.data};
    size_t start = strlen(library.remarks) + 1;
    const char *folder = folder_make_temporary(arena, &(Error){0});
    if (!folder)
        return library;
    const char *path = path_join(arena, folder, "warplint-formulas.so");
    if (file_write(path, entry.data + start, entry.size - start, &(Error){0}))
        library.handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    folder_remove(folder);
    if (library.handle)
        *(Settle **)dlsym(library.handle, "settle") = settle;
    return library;
}

CodeLibrary library_from_cache(Arena *arena, const CacheKey *key, Settle *settle)
{
    CacheEntry entry;
    return cache_load(arena, key, &entry) ? load(arena, entry.output, settle) : (CodeLibrary){0};
}

static bool is_still_wanted(void *stop, double seconds)
{
    (void)seconds;
    return !stop || !*(atomic_bool *)stop;
}

CodeLibrary library_compile(Arena *arena, const InstructionSet *set, const char *sources,
                            const CacheKey *key, const atomic_bool *stop, Settle *settle)
{
    Text entry = {arena};
    const char *remarks;
    Compile compile = {TOOL_GCC,
                       text_split(arena, arena_format(arena, FLAGS "%s", set->compiler_flags), ' '),
                       .text = arena_format(arena, "%s%s", source_prelude(arena), sources),
                       .remarks = &remarks,
                       .uncached = true,
                       .tick = is_still_wanted,
                       .context = (void *)stop};
    Bytes output;
    if (!compile_run(arena, &compile, &output, &(Error){0}))
        return (CodeLibrary){0};
    text_add_bytes(&entry, remarks, strlen(remarks) + 1);
    text_add_bytes(&entry, output.data, output.size);
    cache_store(key, &(CacheEntry){{entry.bytes, entry.size}});
    return load(arena, (Bytes){entry.bytes, entry.size}, settle);
}

Handler *library_handler(const CodeLibrary *library, const Formula *formula)
{
    return (Handler *)dlsym(library->handle, formula->name);
}

bool library_vectorised(const CodeLibrary *library, const Formula *formula)
{
    return !formula->terms.count || strstr(library->remarks, formula->name);
}
