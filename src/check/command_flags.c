// Turns a compile command into flags for our own nvcc. It keeps the flags that are known to bear on
// device code, in nvcc's or clang's spelling, and drops all others: any of those might write into
// the user's tree, or ask for something other than PTX. nvcc pastes its arguments into lines for a
// shell, so each value is taken apart and quoted anew.
#include "check/command.h"

#include "process/lookup.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"
#include "toolchain/build.h"
#include "toolchain/flags.h"

#include <ctype.h>

// The tool that a flag was written for.
typedef enum Audience {
    FOR_NVCC = 1 << 0,
    FOR_CLANG = 1 << 1,
    FOR_HOST = 1 << 2, // nvcc's host compiler, which preprocesses device code too
    FOR_PTXAS = 1 << 3,
    FOR_DRIVERS = FOR_NVCC | FOR_CLANG, // a wrapper around nvcc takes the flags of both
    FOR_COMPILERS = FOR_DRIVERS | FOR_HOST,
} Audience;

// How a flag is written: alone, or with a value after `=` or a space, or also straight after it.
typedef enum FlagForm { ALONE, VALUED, JOINED } FlagForm;

typedef struct Translator {
    Arena *arena;
    const char *folder;
    Audience audience;
    Strings *flags;
    Error *error;
} Translator;

typedef struct KnownFlag {
    const char *spellings; // between spaces
    FlagForm form;
    Audience audience;
    bool (*keep)(Translator *to, const char *flag, const char *value); // null to pass over it
    const char *as;                                                    // null for as it was spelt
} KnownFlag;

static const char *escaped(Arena *arena, const char *text, const char *special)
{
    Text result = {arena};
    for (; *text; text++)
        text_addf(&result, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    return text_string(&result);
}

// To nvcc a value is a list: a comma parts it, unless within quotes or after a backslash.
static Strings items_of(Arena *arena, Audience audience, const char *value, bool keeps_quotes)
{
    Strings items = {0};
    Text item = {arena};
    for (bool quoted = false; audience == FOR_NVCC && *value; value++) {
        if (*value == ',' && !quoted) {
            ARRAY_PUSH(arena, &items, text_string(&item));
            item = (Text){arena};
            continue;
        }
        quoted ^= *value == '"';
        if (*value == '"' && !keeps_quotes)
            continue;
        value += *value == '\\' && value[1];
        text_add_bytes(&item, value, 1);
    }
    ARRAY_PUSH(arena, &items, audience == FOR_NVCC ? text_string(&item) : value);
    return items;
}

// What the shell makes of a text that nvcc put between double quotes, short of expanding it.
static const char *through_shell(Arena *arena, const char *text)
{
    Text result = {arena};
    for (; *text; text++) {
        text += *text == '\\' && text[1] && strchr("\\$`", text[1]);
        text_add_bytes(&result, text, 1);
    }
    return text_string(&result);
}

static bool emit(Translator *to, const char *flag, const char *value)
{
    ARRAY_PUSH(to->arena, to->flags, flag);
    return !value || ARRAY_PUSH(to->arena, to->flags, value);
}

static bool keep_macros(Translator *to, const char *flag, const char *value)
{
    Arena *arena = to->arena;
    Strings macros = items_of(arena, to->audience, value, true);
    ARRAY_EACH (each, &macros) {
        const char *macro = to->audience == FOR_NVCC ? through_shell(arena, *each) : *each;
        bool has_open_quote = text_split(arena, macro, '"').count % 2 == 0;
        if (has_open_quote || strpbrk(macro, ",\\$`"))
            macro = escaped(arena, escaped(arena, macro, "\\$`"), "\\,\"");
        if (*macro)
            emit(to, flag, macro);
    }
    return true;
}

static bool check_path(Translator *to, const char *path)
{
    const char *special = strpbrk(path, NVCC_UNQUOTABLE);
    return !special || error_set(to->error, "nvcc cannot use %s, because it holds the character %c",
                                 path, *special);
}

static bool keep_paths(Translator *to, const char *flag, const char *value)
{
    Strings paths = items_of(to->arena, to->audience, value, false);
    ARRAY_EACH (path, &paths) {
        if (!check_path(to, *path))
            return false;
        if (**path)
            emit(to, flag, strchr(*path, ',') ? arena_format(to->arena, "\"%s\"", *path) : *path);
    }
    return true;
}

// For a path that only the host compiler has a flag for. nvcc hands the quotes on to the shell.
static bool keep_host_path(Translator *to, const char *flag, const char *value)
{
    return check_path(to, value) &&
           emit(to, "-Xcompiler", arena_format(to->arena, "%s,\"%s\"", flag, value));
}

// A database may come from another machine, and then the usual compiler has to do.
static bool keep_host_compiler(Translator *to, const char *flag, const char *value)
{
    bool exists = strchr(value, '/') ? file_exists(path_join(to->arena, to->folder, value))
                                     : lookup_program(to->arena, value) != NULL;
    return !exists || (check_path(to, value) && emit(to, flag, value));
}

static bool is_plain(const char *value)
{
    while (isalnum((unsigned char)*value) || (*value && strchr("_=,.+-", *value)))
        value++;
    return !*value;
}

static const char *with_value(Arena *arena, const char *flag, const char *value)
{
    return *value ? arena_format(arena, "%s=%s", flag, value) : flag;
}

static bool keep(Translator *to, const char *flag, const char *value)
{
    return !is_plain(value) || emit(to, with_value(to->arena, flag, value), NULL);
}

static bool keep_for_host(Translator *to, const char *flag, const char *value)
{
    return !is_plain(value) || emit(to, "-Xcompiler", with_value(to->arena, flag, value));
}

static bool keep_for_ptxas(Translator *to, const char *flag, const char *value)
{
    return !is_plain(value) ||
           emit(to, "-Xptxas", escaped(to->arena, with_value(to->arena, flag, value), ","));
}

// nvcc knows neither gnu++17 nor a draft's name such as c++1z, and clang may know later standards.
static bool keep_standard(Translator *to, const char *flag, const char *value)
{
    static const char *const years[][2] = {{"98", "03"}, {"0x", "11"}, {"1y", "14"}, {"1z", "17"}};
    const char *year = strstr(value, "++");
    if (!year)
        return true;
    year += strlen("++");
    for (size_t i = 0; i < COUNT_OF(years); i++)
        year = text_equal(year, years[i][0]) ? years[i][1] : year;
    if (*year == '2' && (to->audience != FOR_NVCC || !isdigit((unsigned char)year[1])))
        year = "20";
    return keep(to, flag, arena_format(to->arena, "c++%s", year));
}

// Keeps each "sm_80" or "compute_80" in the value. One too old for today's nvcc becomes its oldest.
static bool keep_targets(Translator *to, const char *flag, const char *value)
{
    const char *virtual = strstr(value, "arch="); // of -gencode, whose `code` only follows from it
    for (const char *at = virtual ?: value; (at = strchr(at, '_'));) {
        char *end;
        unsigned long number = strtoul(at + 1, &end, 10);
        const char *target =
            arena_format(to->arena, "compute_%lu%.*s", MAX(number, OLDEST_ARCHITECTURE),
                         *end == 'a' || *end == 'f', end);
        if (number)
            keep(to, flag, arena_format(to->arena, "arch=%s,code=%s", target, target));
        at = virtual ? "" : end;
    }
    return true;
}

// A word is handled by the first row that fits it.
static const KnownFlag known_flags[] = {
    {"-o -MF -MT -MQ -MJ -include-pch -isystem-after -mllvm -Xlinker --linker-options -Xnvlink "
     "--nvlink-options -Xarchive --archive-options -Xcudafe -Xcicc -Xfatbin -Xassembler "
     "-Xarch_host -Xcuda-fatbinary",
     VALUED, FOR_COMPILERS},

    {"-D", JOINED, FOR_COMPILERS, keep_macros},
    {"--define-macro", VALUED, FOR_COMPILERS, keep_macros, "-D"},
    {"-U", JOINED, FOR_COMPILERS, keep_macros},
    {"--undefine-macro", VALUED, FOR_COMPILERS, keep_macros, "-U"},
    {"-I", JOINED, FOR_COMPILERS, keep_paths},
    {"--include-path --include-directory", VALUED, FOR_COMPILERS, keep_paths, "-I"},
    {"-isystem -cxx-isystem", JOINED, FOR_COMPILERS, keep_paths, "-isystem"},
    {"--system-include", VALUED, FOR_COMPILERS, keep_paths, "-isystem"},
    {"-include", JOINED, FOR_COMPILERS, keep_paths},
    {"--pre-include --include", VALUED, FOR_COMPILERS, keep_paths, "-include"},
    {"-iquote -idirafter -imacros", JOINED, FOR_COMPILERS, keep_host_path},
    {"-std --std", VALUED, FOR_COMPILERS, keep_standard, "-std"},

    // These define the host compiler's macros, or change its language.
    {"-fopenmp -pthread -fsigned-char -funsigned-char -fno-exceptions -fno-rtti -fpermissive",
     ALONE, FOR_COMPILERS, keep_for_host},
    {"-march", VALUED, FOR_NVCC | FOR_HOST, keep_for_host},
    {"-mavx -mavx2 -mavx512f -mfma -mf16c -msse3 -mssse3 -msse4 -msse4.1 -msse4.2", ALONE,
     FOR_NVCC | FOR_HOST, keep_for_host},
    {"--sysroot", VALUED, FOR_NVCC | FOR_HOST, keep_host_path},
    {"-ccbin --compiler-bindir", VALUED, FOR_DRIVERS, keep_host_compiler},

    {"-arch --gpu-architecture -gencode --generate-code --cuda-gpu-arch --offload-arch", VALUED,
     FOR_DRIVERS, keep_targets, "-gencode"},
    {"-G --device-debug -use_fast_math --use_fast_math -restrict --restrict -noeh --no-exceptions "
     "-expt-relaxed-constexpr --expt-relaxed-constexpr -extended-lambda --extended-lambda "
     "-expt-extended-lambda --expt-extended-lambda -extra-device-vectorization "
     "--extra-device-vectorization -allow-unsupported-compiler --allow-unsupported-compiler "
     "-nohdinitlist --no-host-device-initializer-list -nohdmoveforward "
     "--no-host-device-move-forward -ewp --extensible-whole-program",
     ALONE, FOR_DRIVERS, keep},
    {"-maxrregcount --maxrregcount -ftz --ftz -prec-div --prec-div -prec-sqrt --prec-sqrt -fmad "
     "--fmad -rdc --relocatable-device-code -default-stream --default-stream -dopt --dopt -Ofc "
     "--Ofast-compile -jtd --jump-table-density -device-stack-protector --device-stack-protector "
     "-ftemplate-depth --ftemplate-depth -diag-suppress --diag-suppress -diag-warn --diag-warn "
     "-static-global-template-stub --static-global-template-stub",
     VALUED, FOR_DRIVERS, keep},
    {"-dc --device-c -fgpu-rdc -fcuda-rdc", ALONE, FOR_DRIVERS, keep, "-rdc=true"},
    {"-ffast-math", ALONE, FOR_CLANG, keep, "--use_fast_math"},
    {"-ffp-contract=off", ALONE, FOR_CLANG, keep, "-fmad=false"},
    {"-fgpu-flush-denormals-to-zero -fcuda-flush-denormals-to-zero", ALONE, FOR_CLANG, keep,
     "-ftz=true"},

    {"-Ofc --Ofast-compile --opt-level -maxrregcount --maxrregcount -func-maxrregcount "
     "--device-function-maxrregcount -maxntid --maxntid -minnctapersm --minnctapersm "
     "-regUsageLevel --register-usage-level -dlcm --def-load-cache -dscm --def-store-cache -flcm "
     "--force-load-cache -fscm --force-store-cache -fmad --fmad -allow-expensive-optimizations "
     "--allow-expensive-optimizations",
     VALUED, FOR_PTXAS, keep_for_ptxas},
    {"-O", JOINED, FOR_PTXAS, keep_for_ptxas, "--opt-level"},
    {"-override-directive-values --override-directive-values -disable-optimizer-consts "
     "--disable-optimizer-constants -opt-fp-atomics --optimize-float-atomics -no-bb-merge "
     "--dont-merge-basicblocks",
     ALONE, FOR_PTXAS, keep_for_ptxas},
};

// The value of the word at `*index` if it is this flag, leaving `*index` at its last word.
static const char *value_of(const Strings *words, size_t *index, const char *spelling,
                            FlagForm form)
{
    const char *word = words->items[*index], *rest = word + strlen(spelling);
    if (!text_starts_with(word, spelling) || (*rest && form == ALONE))
        return NULL;
    if (*rest)
        return *rest == '=' ? rest + 1 : form == JOINED ? rest : NULL;
    return form == ALONE ? "" : *index + 1 < words->count ? words->items[++*index] : NULL;
}

static bool translate_word(Translator *to, const Strings *spellings, const Strings *words,
                           size_t *index)
{
    for (size_t row = 0; row < COUNT_OF(known_flags); row++) {
        const KnownFlag *known = &known_flags[row];
        ARRAY_EACH (spelling, &spellings[row]) {
            const char *value = known->audience & to->audience
                                    ? value_of(words, index, *spelling, known->form)
                                    : NULL;
            if (value)
                return !known->keep || known->keep(to, known->as ?: *spelling, value);
        }
    }
    return true;
}

static bool translate(Translator to, const Strings *words, Audience audience)
{
    Strings spellings[COUNT_OF(known_flags)];
    for (size_t row = 0; row < COUNT_OF(known_flags); row++)
        spellings[row] = text_split(to.arena, known_flags[row].spellings, ' ');
    to.audience = audience;
    for (size_t i = 0; i < words->count; i++)
        if (!translate_word(&to, spellings, words, &i))
            return false;
    return true;
}

// Drops the wrappers, such as -Xclang, by which clang or gcc passes a flag to its own later stages.
static Strings unwrapped(Arena *arena, const Strings *words)
{
    Strings plain = {0};
    ARRAY_EACH (word, words) {
        Strings parts =
            text_starts_with(*word, "-Wp,") ? text_split(arena, *word, ',') : (Strings){word, 1};
        ARRAY_EACH (part, &parts)
            if (!text_equal(*part, "-Xclang") && !text_equal(*part, "-Xpreprocessor") &&
                !text_equal(*part, "-Xarch_device"))
                ARRAY_PUSH(arena, &plain, *part);
    }
    return plain;
}

// Moves the values of a flag out of `words`, and splits them as nvcc and its shell would.
static bool take_forwarded(Arena *arena, Strings *words, FlagName name, Strings *taken,
                           Error *error)
{
    Strings lists = flags_values(arena, words, &name);
    *words = flags_without(arena, words, &name, 1);
    ARRAY_EACH (list, &lists) {
        Strings items = items_of(arena, FOR_NVCC, *list, true);
        ARRAY_EACH (item, &items)
            if (!flags_split(arena, *item, taken, error))
                return false;
    }
    return true;
}

bool command_flags(Arena *arena, const CompileCommand *command, const char *folder, Strings *flags,
                   Error *error)
{
    Strings own = command->words, host = {0}, ptxas = {0};
    if (!take_forwarded(arena, &own, (FlagName){"-Xcompiler", "--compiler-options", true}, &host,
                        error) ||
        !take_forwarded(arena, &own, (FlagName){"-Xptxas", "--ptxas-options", true}, &ptxas,
                        error) ||
        !take_forwarded(arena, &own, (FlagName){"-Xcuda-ptxas", "-Xcuda-ptxas", true}, &ptxas,
                        error))
        return false;
    Strings expanded = {0};
    if (!command_expand(arena, &host, folder, &expanded, error))
        return false;
    own = unwrapped(arena, &own);
    host = unwrapped(arena, &expanded);
    Translator to = {arena, folder, .flags = flags, error};
    if (!command->is_nvcc) { // clang allows these unasked
        emit(&to, "--expt-relaxed-constexpr", NULL);
        emit(&to, "--extended-lambda", NULL);
    }
    return translate(to, &host, FOR_HOST) &&
           translate(to, &own, command->is_nvcc ? FOR_NVCC : FOR_CLANG) &&
           translate(to, &ptxas, FOR_PTXAS);
}
