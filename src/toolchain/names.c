// Demangles and shortens the names of kernels. A demangled name is a tree of scopes and template
// arguments, thousands of characters long for a library's kernel. The readable name keeps what a
// user would recognise: their own kernel with its arguments, or the library's algorithm with the
// functor that they passed to it.
#include "toolchain/names.h"

#include "support/bits.h"
#include "support/text.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_SYMBOL = 1 << 16, BRIEF_ARGUMENTS = 48, WHOLE_ARGUMENTS = 240, DEEPEST = 32 };

static char *(*demangler)(const char *symbol, char *buffer, size_t *size, int *status);

static void load_demangler(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    *(void **)&demangler = library ? dlsym(library, "__cxa_demangle") : NULL;
}

// Under -rdc=true a static kernel's symbol starts with a name for its file, and that name's length.
static const char *without_file_prefix(const char *symbol)
{
    const char *const prefix = "__nv_static_";
    char *rest;
    size_t size =
        text_starts_with(symbol, prefix) ? strtoul(symbol + strlen(prefix), &rest, 10) : 0;
    return size && size < LONGEST_SYMBOL && size + 2 < strlen(rest) ? rest + size + 2 : symbol;
}

// Null if it is not mangled, or cannot be read.
static const char *demangle(Arena *arena, const char *symbol)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    symbol = without_file_prefix(symbol);
    if (!text_starts_with(symbol, "_Z") || strlen(symbol) > LONGEST_SYMBOL)
        return NULL;
    pthread_once(&once, load_demangler);
    int status;
    char *full = demangler ? demangler(symbol, NULL, NULL, &status) : NULL;
    const char *copy = arena_string(arena, full);
    free(full);
    return copy;
}

// The demangler refuses very long symbols, but the scopes at the front of one are easy to read.
static const char *leading_scopes(Arena *arena, const char *symbol)
{
    Strings scopes = {0};
    char *at = (char *)symbol + (text_starts_with(symbol, "_Z") ? strspn(symbol, "_ZNL") : 0);
    for (size_t size; at > symbol && (size = strtoul(at, &at, 10)) && strnlen(at, size) == size;
         at += size)
        ARRAY_PUSH(arena, &scopes, arena_copy(arena, at, size));
    if (!scopes.count)
        return symbol;
    return arena_format(arena, "%s%s", text_join(arena, &scopes, "::"), *at == 'I' ? "<...>" : "");
}

// The character that nvcc wrote as `_u00f6`, or 0.
static unsigned escape_at(const char *at)
{
    enum { DIGITS = 4, FIRST_LETTER = 0xaa };
    unsigned character;
    bool is_escape = text_starts_with(at, "_u") && strspn(at + 2, "0123456789abcdef") >= DIGITS;
    return is_escape && sscanf(at + 2, "%4x", &character) == 1 && character >= FIRST_LETTER
               ? character
               : 0;
}

// Names such as `pack_u8888` and `convert_u8f32` only look escaped. So one escape must begin with a
// zero, as those of most alphabets do, or be followed by another.
static const char *unescaped(Arena *arena, const char *name)
{
    bool is_escaped = false;
    for (const char *at = name; (at = strstr(at, "_u")); at++)
        is_escaped |= escape_at(at) && (at[2] == '0' || escape_at(at + 6));
    Text text = {arena};
    for (const char *at = name; *at; at++) {
        unsigned character = is_escaped ? escape_at(at) : 0;
        if (character >= 0x800)
            text_addf(&text, "%c%c", 0xe0 | character >> 12, 0x80 | (character >> 6 & 0x3f));
        else if (character)
            text_addf(&text, "%c", 0xc0 | character >> 6);
        text_add_bytes(&text, &(char){character ? (char)(0x80 | (character & 0x3f)) : *at}, 1);
        at += character ? strlen("u00f6") : 0;
    }
    return text_string(&text);
}

const char *name_demangle(Arena *arena, const char *symbol)
{
    const char *full = demangle(arena, symbol);
    return unescaped(arena, full ? full : symbol);
}

// Splits at each separator that is outside all brackets.
static Strings split(Arena *arena, const char *text, const char *separator)
{
    Strings parts = {0};
    const char *start = text;
    int depth = 0;
    for (const char *at = text; *at; at++) {
        if (!depth && at >= start && text_starts_with(at, separator)) {
            ARRAY_PUSH(arena, &parts, arena_copy(arena, start, (size_t)(at - start)));
            start = at + strlen(separator);
        }
        depth += strchr("<({[", *at) ? 1 : depth && strchr(">)}]", *at) ? -1 : 0;
    }
    ARRAY_PUSH(arena, &parts, start);
    return parts;
}

typedef struct ScopedName {
    Strings scopes;    // without their arguments, and ending with the name itself
    Strings arguments; // of the template
} ScopedName;

static ScopedName parse(Arena *arena, const char *text)
{
    ScopedName name = {0};
    Strings parts = split(arena, text, "::");
    ARRAY_EACH (part, &parts)
        if (!text_starts_with(*part, "(anonymous") && !text_starts_with(*part, "_GLOBAL__N"))
            ARRAY_PUSH(arena, &name.scopes, arena_copy(arena, *part, strcspn(*part, "<([")));
    if (!name.scopes.count)
        ARRAY_PUSH(arena, &name.scopes, text);
    const char *last = split(arena, parts.items[parts.count - 1], "(").items[0];
    const char *open = strchr(last, '<'), *close = strrchr(last, '>');
    if (open && close > open) {
        size_t size = (size_t)(close - open - 1) - (close[-1] == ' ');
        name.arguments = split(arena, arena_copy(arena, open + 1, size), ", ");
    }
    return name;
}

static const char *scope_from_end(const ScopedName *name, size_t back)
{
    return back < name->scopes.count ? name->scopes.items[name->scopes.count - 1 - back] : "";
}

static bool is_library(const ScopedName *name)
{
    static const char *const libraries[] = {"cub", "thrust", "cuda", "std", "__gnu_cxx"};
    for (size_t i = 0; name->scopes.count > 1 && i < COUNT_OF(libraries); i++)
        if (text_equal(name->scopes.items[0], libraries[i]))
            return true;
    return false;
}

// How a name is being shortened.
typedef struct Shortener {
    Arena *arena;
    size_t longest;       // list of arguments
    uint32_t lambda_line; // for the first lambda; or 0
} Shortener;

// "lambda 2 in main", or null for any other type.
static const char *describe_lambda(Shortener *how, const char *text, const ScopedName *name)
{
    Arena *arena = how->arena;
    if (!text_starts_with(scope_from_end(name, 0), "{lambda"))
        return NULL;
    const char *mark = strrchr(text, '#');
    long number = mark ? strtol(mark + 1, NULL, 10) : 1;
    const char *owner = scope_from_end(name, 1);
    const char *line = how->lambda_line ? arena_format(arena, ":%u", how->lambda_line) : "";
    how->lambda_line = 0;
    return arena_format(arena, "lambda%s%s%s%s",
                        number > 1 ? arena_format(arena, " %ld", number) : "", *owner ? " in " : "",
                        owner, line);
}

static const char *with_arguments(Shortener *how, const char *head, const ScopedName *name,
                                  unsigned depth);

static const char *shorten(Shortener *how, const char *text, unsigned depth)
{
    const char *cast_end = *text == '(' ? strchr(text, ')') : NULL;
    if (cast_end && cast_end[1] && strchr("-0123456789", cast_end[1])) // an enumerator's value
        return cast_end + 1;
    if (*text == '&')
        return shorten(how, text + strspn(text, "&"), depth);
    ScopedName name = parse(how->arena, text);
    const char *lambda = describe_lambda(how, text, &name);
    if (lambda)
        return lambda;
    const char *last = scope_from_end(&name, 0);
    return *last ? with_arguments(how, last, &name, depth + 1) : text;
}

static const char *with_arguments(Shortener *how, const char *head, const ScopedName *name,
                                  unsigned depth)
{
    if (!name->arguments.count)
        return head;
    Text list = {how->arena};
    ARRAY_EACH (argument, &name->arguments) {
        const char *brief = depth < DEEPEST ? shorten(how, *argument, depth) : "...";
        bool fits = list.size + strlen(brief) <= how->longest;
        text_addf(&list, "%s%s", list.size ? ", " : "", fits ? brief : "...");
        if (!fits)
            break;
    }
    return arena_format(how->arena, "%s<%s>", head, text_string(&list));
}

static bool is_built_in(const char *text)
{
    static const char *const words[] = {"void",  "bool",     "char",     "signed", "unsigned",
                                        "short", "int",      "long",     "float",  "double",
                                        "true",  "false",    "uint",     "uchar",  "ushort",
                                        "ulong", "longlong", "ulonglong"};
    size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyz_");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == size && text_starts_with(text, words[i]))
            return true;
    return strchr("-0123456789.", *text) || text_starts_with(text, "__") ||
           (*text == '(' && !text_starts_with(text, "(anonymous")) || text_ends_with(text, "*");
}

// The last of the user's own types among a library's arguments: functors come after data.
static const char *users_part(Shortener *how, const ScopedName *name, unsigned depth)
{
    for (size_t i = name->arguments.count; depth < DEEPEST && i--;) {
        const char *text = name->arguments.items[i];
        ScopedName argument = parse(how->arena, text);
        const char *found = is_library(&argument) ? users_part(how, &argument, depth + 1)
                            : is_built_in(text)   ? NULL
                                                  : shorten(how, text, depth);
        if (found)
            return found;
    }
    return NULL;
}

// Thrust runs its algorithms through a few general kernels, whose arguments name the algorithm.
static const char *algorithm(Arena *arena, const ScopedName *name)
{
    const char *kernel = scope_from_end(name, 0);
    if (!text_ends_with(kernel, "_kernel") && !text_starts_with(kernel, "_kernel"))
        return arena_format(arena, "%s::%s", name->scopes.items[0], kernel);
    ARRAY_EACH (text, &name->arguments) {
        ScopedName argument = parse(arena, *text);
        const char *scope = scope_from_end(&argument, 1), *last = scope_from_end(&argument, 0);
        if (!text_equal(argument.scopes.items[0], "thrust") || !text_starts_with(scope, "__"))
            continue;
        if (text_ends_with(last, "Agent"))
            return arena_format(arena, "thrust::%s::%s", scope + 2, last);
        return arena_format(arena, "thrust::%s", scope + 2);
    }
    const char *scope = scope_from_end(name, 1);
    return arena_format(arena, "%s::%s", name->scopes.items[0],
                        text_equal(scope, "detail") ? kernel : scope);
}

// Null if the symbol is not mangled.
static const char *declaration_of(Arena *arena, const char *symbol)
{
    const char *full = demangle(arena, symbol);
    if (!full && (full = leading_scopes(arena, symbol)) == symbol)
        return NULL;
    return full + (text_starts_with(full, "void ") ? strlen("void ") : 0);
}

static const char *short_name(Shortener *how, const char *symbol)
{
    const char *full = declaration_of(how->arena, symbol);
    if (!full)
        return symbol;
    ScopedName name = parse(how->arena, full);
    if (!is_library(&name))
        return with_arguments(how, text_join(how->arena, &name.scopes, "::"), &name, 0);
    how->longest = BRIEF_ARGUMENTS;
    const char *part = users_part(how, &name, 0), *brief = algorithm(how->arena, &name);
    return part ? arena_format(how->arena, "%s<%s>", brief, part) : brief;
}

const char *name_readable(Arena *arena, const char *symbol)
{
    Arena scratch = {0};
    const char *name =
        arena_string(arena, short_name(&(Shortener){&scratch, BRIEF_ARGUMENTS}, symbol));
    arena_free(&scratch);
    return name;
}

const char *name_whole(Arena *arena, const char *symbol, uint32_t lambda_line)
{
    Arena scratch = {0};
    const char *name =
        unescaped(arena, short_name(&(Shortener){&scratch, WHOLE_ARGUMENTS, lambda_line}, symbol));
    arena_free(&scratch);
    return name;
}

const char *name_parameters(Arena *arena, const char *symbol)
{
    const char *full = name_demangle(arena, symbol);
    if (!text_ends_with(full, ")"))
        return NULL;
    const char *open = full + strlen(full) - 1;
    for (int depth = 1; depth && open > full; depth += (*open == ')') - (*open == '('))
        open--;
    return open;
}

bool name_is_library(const char *symbol)
{
    Arena scratch = {0};
    const char *full = declaration_of(&scratch, symbol);
    ScopedName name = parse(&scratch, full ? full : "");
    bool found = is_library(&name);
    arena_free(&scratch);
    return found;
}

const char *name_called_type(Arena *arena, const char *symbol)
{
    if (!strstr(symbol, "clE") && !strstr(symbol, "clI")) // which is quicker than demangling
        return NULL;
    Strings words = split(arena, name_demangle(arena, symbol), "::operator()");
    if (words.count < 2)
        return NULL;
    words.count--;
    words = split(arena, text_join(arena, &words, "::operator()"), " "); // after a result's type
    return words.items[words.count - 1];
}

const char *name_unqualified(Arena *arena, const char *type)
{
    ScopedName name = parse(arena, type);
    return scope_from_end(&name, 0);
}
