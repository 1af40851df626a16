// Splits and reads nvcc's flags, and rewrites those about architectures. The user's choice of
// architectures is part of the program: it sets __CUDA_ARCH__, and decides whether the driver must
// compile PTX. So it is kept, and PTX is added where it would be missing.
#include "toolchain/flags.h"

#include "support/bits.h"
#include "support/text.h"

#include <string.h>

enum { ARCH, GENCODE, CODE };
static const FlagName target_flags[] = {[ARCH] = {"-arch", "--gpu-architecture", true},
                                        [GENCODE] = {"-gencode", "--generate-code", true},
                                        [CODE] = {"-code", "--gpu-code", true}};
// The word after one of these is for another tool, however it looks.
static const char *const forwarding_flags[] = {"-Xcompiler", "--compiler-options",
                                               "-Xptxas",    "--ptxas-options",
                                               "-Xlinker",   "--linker-options"};
// What to make, and where, is for warplint to say.
static const FlagName output_flags[] = {
    {"-o", "--output-file", true},
    {"-cudart", "--cudart", true},
    {"-lcudart_static", "--library=cudart_static"},
    {"-c", "--compile"},
    {"-run", "--run"},
    {"-MD", "--generate-dependencies-with-compile"},
    {"-MMD", "--generate-nonsystem-dependencies-with-compile"},
    {"-MP", "--generate-dependency-targets"},
    {"-MF", "--dependency-output", true},
    {"-MT", "--dependency-target-name", true},
};
static const FlagName debug_flag = {"-G", "--device-debug"};

bool flags_split(Arena *arena, const char *text, Strings *flags, Error *error)
{
    const char *const spaces = " \t\r\n";
    for (const char *at = text + strspn(text, spaces); *at; at += strspn(at, spaces)) {
        Text word = {arena};
        char quote = 0;
        for (; *at && (quote || !strchr(spaces, *at)); at++) {
            if (*at == '\\' && at[1] && quote != '\'' && (!quote || strchr("\"\\$`", at[1])))
                text_add_bytes(&word, ++at, 1);
            else if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote = quote ? 0 : *at;
            else
                text_add_bytes(&word, at, 1);
        }
        if (quote)
            return error_set(error, "the flags `%s` have a %c that is never closed", text, quote);
        ARRAY_PUSH(arena, flags, text_string(&word));
    }
    return true;
}

const char *flags_match(const Strings *flags, size_t *index, const FlagName *name)
{
    for (size_t i = 0; *index && i < COUNT_OF(forwarding_flags); i++)
        if (text_equal(flags->items[*index - 1], forwarding_flags[i]))
            return NULL;
    const char *word = flags->items[*index];
    const char *spelling = text_starts_with(word, "--") ? name->full : name->brief;
    if (!text_starts_with(word, spelling))
        return NULL;
    const char *rest = word + strlen(spelling);
    if (!name->has_value)
        return *rest ? NULL : "";
    if (!*rest)
        return *index + 1 < flags->count ? flags->items[++*index] : NULL;
    if (*rest == '=')
        return rest + 1;
    return text_equal(spelling, "-I") ? rest : NULL;
}

Strings flags_values(Arena *arena, const Strings *flags, const FlagName *name)
{
    Strings values = {0};
    for (size_t i = 0; i < flags->count; i++) {
        const char *value = flags_match(flags, &i, name);
        if (value)
            ARRAY_PUSH(arena, &values, value);
    }
    return values;
}

const char *flags_value(const Strings *flags, const FlagName *name)
{
    const char *last = NULL;
    for (size_t i = 0; i < flags->count; i++) {
        const char *value = flags_match(flags, &i, name);
        last = value ? value : last;
    }
    return last;
}

Strings flags_without(Arena *arena, const Strings *flags, const FlagName *names, size_t count)
{
    Strings kept = {0};
    for (size_t i = 0; i < flags->count; i++) {
        size_t name = 0;
        while (name < count && !flags_match(flags, &i, &names[name]))
            name++;
        if (name == count && *flags->items[i])
            ARRAY_PUSH(arena, &kept, flags->items[i]);
    }
    return kept;
}

// Of the architectures that the flags name, the one whose PTX the device would run, as "90" or
// "90a". Null if they name none: `native` and `all` are taken to mean the device.
static const char *chosen_target(Arena *arena, const Strings *flags, unsigned device)
{
    Strings values = flags_values(arena, flags, &target_flags[GENCODE]);
    const char *arch = flags_value(flags, &target_flags[ARCH]);
    if (arch && !text_equal(arch, "native") && !text_starts_with(arch, "all"))
        ARRAY_PUSH(arena, &values, arch);
    const char *best = NULL;
    long best_distance = 0;
    ARRAY_EACH (value, &values) {
        const char *name = strstr(*value, "arch=");
        name = strchr(name ? name : *value, '_');
        name = name ? name + 1 : *value; // nvcc will say what is wrong with it
        long age = (long)device - strtol(name, NULL, 10);
        long distance = age >= 0 ? age : device - age;
        if (!best || distance < best_distance) {
            best = arena_copy(arena, name, strcspn(name, ","));
            best_distance = distance;
        }
    }
    return best;
}

static Strings common_flags(Arena *arena, const Strings *flags, bool keep_targets)
{
    Strings kept = flags_without(arena, flags, output_flags, COUNT_OF(output_flags));
    if (!keep_targets)
        kept = flags_without(arena, &kept, target_flags, COUNT_OF(target_flags));
    if (!flags_value(flags, &debug_flag)) // which has line tables already
        ARRAY_PUSH(arena, &kept, "-lineinfo");
    return kept;
}

Strings flags_for_program(Arena *arena, const Strings *flags, unsigned architecture)
{
    const char *target = chosen_target(arena, flags, architecture);
    Strings kept = common_flags(arena, flags, target);
    if (!target)
        ARRAY_PUSH(arena, &kept,
                   arena_format(arena, "-arch=sm_%u", MAX(architecture, OLDEST_ARCHITECTURE)));
    else if (flags_value(flags, &target_flags[GENCODE]) || flags_value(flags, &target_flags[CODE]))
        ARRAY_PUSH(arena, &kept,
                   arena_format(arena, "-gencode=arch=compute_%s,code=compute_%s", target, target));
    return kept;
}

Strings flags_for_ptx(Arena *arena, const Strings *flags, unsigned architecture)
{
    static const FlagName device_compile = {"-dc", "--device-c"};
    const char *target = chosen_target(arena, flags, architecture);
    Strings kept = common_flags(arena, flags, false);
    kept = flags_without(arena, &kept, &device_compile, 1);
    if (flags_value(flags, &device_compile))
        ARRAY_PUSH(arena, &kept, "-rdc=true");
    if (!target)
        target = arena_format(arena, "%u", MAX(architecture, OLDEST_ARCHITECTURE));
    ARRAY_PUSH(arena, &kept, arena_format(arena, "-arch=compute_%s", target));
    return kept;
}

const char *flags_for_ptxas(Arena *arena, const Strings *flags)
{
    Text options = {arena};
    Strings lists = flags_values(arena, flags, &(FlagName){"-Xptxas", "--ptxas-options", true});
    ARRAY_EACH (list, &lists) {
        Strings words = text_split(arena, *list, ',');
        text_addf(&options, "%s ", text_join(arena, &words, " "));
    }
    const char *cap = flags_value(flags, &(FlagName){"-maxrregcount", "--maxrregcount", true});
    if (cap)
        text_addf(&options, "-maxrregcount=%s ", cap);
    if (text_equal(flags_value(flags, &(FlagName){"-fmad", "--fmad", true}), "false"))
        text_add(&options, "--fmad false ");
    if (text_equal(flags_value(flags, &(FlagName){"-rdc", "--relocatable-device-code", true}),
                   "true"))
        text_add(&options, "--compile-only ");
    if (flags_value(flags, &debug_flag))
        text_add(&options, "-g --dont-merge-basicblocks --return-at-end ");
    return text_string(&options);
}
