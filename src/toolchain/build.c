// Puts together the command lines for nvcc and clang, which compile.c runs.
#include "toolchain/build.h"

#include "support/bits.h"
#include "support/text.h"
#include "toolchain/compile.h"
#include "toolchain/flags.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NEWEST_FOR_CLANG = 90 };

static void add_words(Arena *arena, Strings *arguments, const char *words)
{
    Strings split = text_split(arena, words, ' ');
    ARRAY_EACH (word, &split)
        ARRAY_PUSH(arena, arguments, *word);
}

static bool check_source(Arena *arena, const Compile *compile, const char *source, Error *error)
{
    const char *path =
        path_join(arena, path_absolute(arena, compile->folder ? compile->folder : "."), source);
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return error_set(error, "cannot read %s: %s", source, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(error, "%s is a folder, not a source file", source);
    // nvcc uses the path both as given and in full.
    const char *special = strpbrk(source, NVCC_UNQUOTABLE);
    if (!special)
        special = strpbrk(path_absolute(arena, path), NVCC_UNQUOTABLE);
    if (special && compile->tool == TOOL_NVCC)
        return error_set(error,
                         "nvcc cannot build %s, because its full path holds the character %c; "
                         "rename or move it",
                         source, *special);
    return true;
}

// Runs `compile`, which holds the flags so far, on the build's sources.
static bool compile_sources(Arena *arena, const Build *build, Compile compile, Bytes *output,
                            Error *error)
{
    if (!build->sources.count)
        return error_set(error, "there is no source file to build");
    compile.folder = build->folder;
    compile.user_inputs = build->inputs;
    compile.uncached = build->uncached;
    compile.tick = build->tick;
    compile.context = build->context;
    Strings arguments = {0}; // sources first, so that libraries among the flags serve them
    ARRAY_EACH (source, &build->sources) {
        if (!check_source(arena, &compile, *source, error))
            return false;
        ARRAY_PUSH(arena, &compile.sources, *source);
        if (compile.tool == TOOL_CLANG)
            add_words(arena, &arguments, "-x cl");
        ARRAY_PUSH(arena, &arguments, **source == '-' ? path_join(arena, ".", *source) : *source);
    }
    ARRAY_EACH (flag, &compile.arguments)
        ARRAY_PUSH(arena, &arguments, *flag);
    compile.arguments = arguments;
    return compile_run(arena, &compile, output, error);
}

bool build_program(Arena *arena, const Build *build, const char *output, Error *error)
{
    Compile compile = {TOOL_NVCC, flags_for_program(arena, &build->flags, build->architecture)};
    add_words(arena, &compile.arguments, "-Xlinker --trace");
    const char *runtime = build->for_gpu
                              ? flags_value(&build->flags, &(FlagName){"-cudart", "--cudart", true})
                              : "shared";
    if (runtime)
        ARRAY_PUSH(arena, &compile.arguments, arena_format(arena, "-cudart=%s", runtime));
    if (!flags_value(&build->flags, &(FlagName){"-g", "--debug"}))
        add_words(arena, &compile.arguments, "-Xcompiler -g1");
    Bytes program;
    if (!compile_sources(arena, build, compile, &program, error) ||
        !file_write(output, program.data, program.size, error))
        return false;
    return chmod(output, 0755) == 0 ||
           error_set(error, "cannot make %s executable: %s", output, strerror(errno));
}

static bool compile_ptx(Arena *arena, const Build *build, Compile compile, DeviceCode *code,
                        Error *error)
{
    Bytes ptx;
    if (!compile_sources(arena, build, compile, &ptx, error))
        return false;
    *code = (DeviceCode){ptx.data, device_code_target(ptx.data, NULL)};
    return true;
}

bool build_cuda_ptx(Arena *arena, const Build *build, DeviceCode *code, Error *error)
{
    Compile compile = {TOOL_NVCC, flags_for_ptx(arena, &build->flags, build->architecture)};
    add_words(arena, &compile.arguments, "-ptx");
    if (!flags_value(&build->flags, &(FlagName){"-x", "--x", true}))
        add_words(arena, &compile.arguments, "-x cu");
    if (!compile_ptx(arena, build, compile, code, error))
        return false;
    code->ptxas_options = flags_for_ptxas(arena, &compile.arguments);
    return true;
}

static const char *find_libclc(Arena *arena, Error *error)
{
    const char *folders[] = {getenv("WARPLINT_LIBCLC"), "/usr/lib/clc", "/usr/lib64/clc",
                             "/usr/share/clc"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *path = folders[i] ? path_join(arena, folders[i], "nvptx64--nvidiacl.bc") : "";
        if (file_exists(path))
            return path;
    }
    error_set(error, "cannot find libclc, which OpenCL needs: install it (on Debian: libclc-19), "
                     "or set WARPLINT_LIBCLC to the folder that holds nvptx64--nvidiacl.bc");
    return NULL;
}

bool build_opencl_ptx(Arena *arena, const Build *build, DeviceCode *code, const char **ir,
                      Error *error)
{
    const char *libclc = find_libclc(arena, error);
    if (!libclc)
        return false;
    Compile compile = {TOOL_CLANG};
    add_words(arena, &compile.arguments,
              arena_format(arena,
                           "-S -O2 -cl-std=CL1.2 -target nvptx64--nvidiacl -march=sm_%u "
                           "-cl-kernel-arg-info -gline-directives-only -fno-dwarf-directory-asm "
                           "-Xclang -mlink-builtin-bitcode -Xclang",
                           MAX(MIN(build->architecture, NEWEST_FOR_CLANG), OLDEST_ARCHITECTURE)));
    ARRAY_PUSH(arena, &compile.arguments, libclc);
    ARRAY_EACH (flag, &build->flags)
        ARRAY_PUSH(arena, &compile.arguments, *flag);
    if (!compile_ptx(arena, build, compile, code, error))
        return false;
    if (!ir)
        return true;
    Build again = *build;
    again.inputs = NULL;
    add_words(arena, &compile.arguments, "-emit-llvm");
    Bytes text;
    if (!compile_sources(arena, &again, compile, &text, error))
        return false;
    *ir = text.data;
    return true;
}
