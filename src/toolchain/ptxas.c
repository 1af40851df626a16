// The options come from a program's own fatbin or cubin. Those that choose the target, name a file
// or only print are dropped, and the rest decide the machine code as they did for the program.
#include "toolchain/ptxas.h"

#include "binary/fatbin.h"
#include "support/bits.h"
#include "support/text.h"
#include "toolchain/compile.h"
#include "toolchain/flags.h"

static const FlagName dropped[] = {
    {"-arch", "--gpu-name", true},
    {"-o", "--output-file", true},
    {"-m", "--machine", true},
    {"-e", "--entry", true},
    {"-optf", "--options-file", true},
    {"-lineinfo", "--generate-line-info"},
    {"-v", "--verbose"},
    {"-Werror", "--warning-as-error"},
};

// PTX for a newer architecture, or for just one, can only be assembled for that one.
static const char *target(Arena *arena, const Assembly *assembly)
{
    char suffix;
    unsigned written = device_code_target(assembly->ptx, &suffix);
    if (suffix)
        return arena_format(arena, "-arch=sm_%u%c", written, suffix);
    return arena_format(arena, "-arch=sm_%u",
                        MAX(MAX(written, assembly->architecture), OLDEST_ARCHITECTURE));
}

bool ptxas_assemble(Arena *arena, const Assembly *assembly, Bytes *cubin, Error *error)
{
    Arena scratch = {0};
    Strings words = text_split(&scratch, assembly->options ? assembly->options : "", ' ');
    Compile compile = {TOOL_PTXAS, flags_without(&scratch, &words, dropped, COUNT_OF(dropped)),
                       .ptx = assembly->ptx};
    if (!flags_value(&words, &(FlagName){"-g", "--device-debug"}))
        ARRAY_PUSH(&scratch, &compile.arguments, "-lineinfo");
    ARRAY_PUSH(&scratch, &compile.arguments, target(&scratch, assembly));
    if (assembly->kernel)
        ARRAY_PUSH(&scratch, &compile.arguments,
                   arena_format(&scratch, "--entry=%s", assembly->kernel));
    bool done = compile_run(arena, &compile, cubin, error);
    arena_free(&scratch);
    return done;
}
