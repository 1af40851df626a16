// Has libclang read a file as nvcc would. The file is read as for the device, which sees host code
// too, so that a kernel has the side of `#if __CUDA_ARCH__` that runs.
#include "source/convert.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/file_kind.h"
#include "support/temporary.h"
#include "support/text.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

// Headers that are made for clang. It includes one that CUDA 13 dropped, and looks for the old way
// to configure a launch when it does not know the toolkit's version.
#define DROPPED_HEADER "texture_fetch_functions.h"
#define PRELUDE "warplint_prelude.h"
static const char prelude[] =
    "#if defined(__CUDA__) && CUDART_VERSION >= 10000\n"
    "extern \"C\" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);\n"
    "#endif\n";

// The files of a SourceTrail, beside those headers.
#define RULES "rules"
#define SEARCH "search"
enum { LARGEST_TRAIL = 1 << 26 };

// nvcc's options that bear on parsing, and clang's for the same.
static const struct {
    const char *nvcc, *clang;
    bool is_list;
} options[] = {
    {"--include-path", "-I", true},
    {"--define-macro", "-D", true},
    {"--undefine-macro", "-U", true},
    {"--pre-include", "-include", true},
    {"--system-include", "-isystem", true},
    {"-include", "-include", true},
    {"-isystem", "-isystem", true},
    {"--std", "-std=", false},
    {"-std", "-std=", false},
    {"-I", "-I", true},
    {"-D", "-D", true},
    {"-U", "-U", true},
};

static void translate_flags(Arena *arena, const Strings *flags, Strings *arguments)
{
    for (size_t i = 0; i < flags->count; i++)
        for (size_t row = 0; row < COUNT_OF(options); row++) {
            if (!text_starts_with(flags->items[i], options[row].nvcc))
                continue;
            const char *value = flags->items[i] + strlen(options[row].nvcc);
            if (*value == '=')
                value++;
            else if (!*value && i + 1 < flags->count)
                value = flags->items[++i];
            Strings values = text_split(arena, value, options[row].is_list ? ',' : '\n');
            ARRAY_EACH (each, &values)
                ARRAY_PUSH(arena, arguments,
                           arena_format(arena, "%s%s", options[row].clang, *each));
            break;
        }
}

static Strings clang_arguments(Arena *arena, const Clang *clang, const SourceRequest *request,
                               const char *toolkit, const char *headers)
{
    bool is_c = file_kind(request->path) == FILE_C;
    bool is_host = is_c || file_kind(request->path) == FILE_CXX;
    ARRAY_EACH (flag, &request->flags)
        if (text_equal(*flag, "cu") || text_ends_with(*flag, "-x=cu"))
            is_c = is_host = false;
    const char *language = is_c      ? "-xc"
                           : is_host ? "-xc++ -std=c++17"
                                     : "-xcuda -std=c++17 --cuda-device-only "
                                       "--cuda-gpu-arch=sm_90 -nocudalib";
    Strings arguments = text_split(arena, language, ' ');
    const char *fixed[] = {
        "-w",
        "-Wno-c++11-narrowing",
        "-Wno-register",
        "-ferror-limit=0",
        "-fno-spell-checking",
        "-resource-dir",
        clang->resources,
        arena_format(arena, "--cuda-path=%s", toolkit),
        arena_format(arena, "-isystem%s/include", toolkit),
        arena_format(arena, "-isystem%s/include/cccl", toolkit),
        "-idirafter",
        headers,
        "-include",
        PRELUDE,
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        ARRAY_PUSH(arena, &arguments, fixed[i]);
    // These leave the trail. Without -MG the indexer gives up on templates after a missing header.
    const char *listing[] = {"-v",
                             "-sys-header-deps",
                             "-MG",
                             "-MT",
                             "unit",
                             "-dependency-file",
                             path_join(arena, headers, RULES)};
    for (size_t i = 0; request->only_to_mark && i < COUNT_OF(listing); i++) {
        ARRAY_PUSH(arena, &arguments, "-Xclang");
        ARRAY_PUSH(arena, &arguments, listing[i]);
    }
    size_t own = arguments.count;
    translate_flags(arena, &request->flags, &arguments);
    for (size_t i = own; is_c && i < arguments.count; i++)
        if (text_starts_with(arguments.items[i], "-std="))
            arguments.items[i] = "-w";
    return arguments;
}

// Gives libclang's translation unit, or null. It tells where it searches only on standard error,
// which therefore goes to `search_path`.
static void *parse_to_mark(const Clang *clang, void *index, const SourceRequest *request,
                           const Strings *arguments, const char *search_path)
{
    int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    int search = open(search_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (errors >= 0)
        dup2(search, STDERR_FILENO);
    // Only the indexer can skip the functions of system headers and keep the user's.
    void *indexer = clang->IndexAction_create(index), *no_callback = NULL, *parsed = NULL;
    int failure = clang->indexSourceFile(indexer, NULL, &no_callback, sizeof no_callback,
                                         CLANG_SKIP_SYSTEM_BODIES, request->path, arguments->items,
                                         (int)arguments->count, NULL, 0, &parsed, CLANG_KEEP_GOING);
    clang->IndexAction_dispose(indexer);
    if (errors >= 0) {
        dup2(errors, STDERR_FILENO);
        close(errors);
    }
    if (search >= 0)
        close(search);
    return failure ? NULL : parsed;
}

static const char *read_trail(Arena *arena, const char *headers, const char *name)
{
    return file_read_text(arena, path_join(arena, headers, name), LARGEST_TRAIL, &(Error){0}) ?: "";
}

static SourceUnit *read_unit(Arena *arena, const Clang *clang, const SourceRequest *request,
                             const char *headers, Error *error)
{
    // They are real files, since the indexer frees those given in memory twice.
    if (!file_write(path_join(arena, headers, DROPPED_HEADER), "", 0, error) ||
        !file_write(path_join(arena, headers, PRELUDE), prelude, sizeof prelude - 1, error))
        return NULL;
    const char *toolkit = path_absolute(arena, request->toolkit);
    Strings arguments = clang_arguments(arena, clang, request, toolkit, headers);
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    void *index = clang->createIndex(0, 0);
    void *parsed =
        request->only_to_mark
            ? parse_to_mark(clang, index, request, &arguments, path_join(arena, headers, SEARCH))
            : clang->parseTranslationUnit(index, request->path, arguments.items,
                                          (int)arguments.count, NULL, 0,
                                          CLANG_KEEP_GOING | CLANG_RECORD_PREPROCESSING);
    SourceUnit *unit = NULL;
    if (parsed) {
        unit = source_convert(arena, clang, parsed, toolkit);
        clang->disposeTranslationUnit(parsed);
        unit->trail = (SourceTrail){read_trail(arena, headers, RULES),
                                    read_trail(arena, headers, SEARCH), headers, start};
    } else {
        error_set(error, "libclang cannot read %s", request->path);
    }
    clang->disposeIndex(index);
    return unit;
}

SourceUnit *source_parse(Arena *arena, const SourceRequest *request, Error *error)
{
    const Clang *clang = libclang_load(error);
    const char *headers = clang ? folder_make_temporary(arena, error) : NULL;
    if (!headers)
        return NULL;
    SourceUnit *unit = read_unit(arena, clang, request, headers, error);
    folder_remove(headers);
    return unit;
}
