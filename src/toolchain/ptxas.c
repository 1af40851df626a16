// Runs ptxas, with the options that the program was built with. Those come from a program's own
// fatbin or cubin. Any that choose the target, name a file or only print are dropped, and the rest
// decide the machine code as they did for the program.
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

// Where the number of the .version directive is, which only comments may come before; or null.
static const char *version_number(const char *at)
{
    while (at && !text_starts_with(at += strspn(at, " \t\r\n"), ".version")) {
        if (text_starts_with(at, "//"))
            at = strchr(at, '\n');
        else if ((at = text_starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL))
            at += 2;
    }
    return at ? at + strspn(at + strlen(".version"), " \t") + strlen(".version") : NULL;
}

// Gives the PTX under the version that ptxas knows, or null if the version was not why it refused.
// Compilers write their newest version whether or not they use it, so the same text usually
// assembles under the older number.
static const char *with_known_version(Arena *arena, const char *ptx, const char *refusal)
{
    static const char label[] = "current version is '";
    const char *known = strstr(refusal, label);
    if (!known || !strstr(refusal, "Unsupported .version"))
        return NULL;
    known += strlen(label);
    const char *number = version_number(ptx);
    return number ? arena_format(arena, "%.*s%.*s%s", (int)(number - ptx), ptx,
                                 (int)strcspn(known, "'"), known,
                                 number + strspn(number, "0123456789."))
                  : NULL;
}

bool ptxas_assemble(Arena *arena, const Assembly *assembly, Bytes *cubin, Error *error)
{
    Arena scratch = {0};
    Strings words = text_split(&scratch, assembly->options ? assembly->options : "", ' ');
    Compile compile = {TOOL_PTXAS, flags_without(&scratch, &words, dropped, COUNT_OF(dropped)),
                       .text = assembly->ptx};
    if (!flags_value(&words, &(FlagName){"-g", "--device-debug"}))
        ARRAY_PUSH(&scratch, &compile.arguments, "-lineinfo");
    ARRAY_PUSH(&scratch, &compile.arguments, target(&scratch, assembly));
    if (assembly->kernel)
        ARRAY_PUSH(&scratch, &compile.arguments,
                   arena_format(&scratch, "--entry=%s", assembly->kernel));
    bool done = compile_run(arena, &compile, cubin, error);
    if (!done && (compile.text = with_known_version(&scratch, assembly->ptx, error->message)))
        done = compile_run(arena, &compile, cubin, error);
    arena_free(&scratch);
    return done;
}
