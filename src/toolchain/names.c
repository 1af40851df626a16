// Demangles and shortens the names of kernels. A demangled name is a tree of scopes and template
// arguments, thousands of characters long for a library's kernel. The readable name keeps what a
// user would recognise: their own kernel with its arguments, or the library's algorithm with the
// functor that they passed to it.
#include "toolchain/names.h"

#include "support/bits.h"
#include "support/text.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

enum { LONGEST_SYMBOL = 1 << 16, LONGEST_ARGUMENTS = 48, DEEPEST = 32 };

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

const char *name_demangle(Arena *arena, const char *symbol)
{
    const char *full = demangle(arena, symbol);
    return full ? full : arena_string(arena, symbol);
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

// "lambda 2 in main", or null for any other type.
static const char *describe_lambda(Arena *arena, const char *text, const ScopedName *name)
{
    if (!text_starts_with(scope_from_end(name, 0), "{lambda"))
        return NULL;
    const char *mark = strrchr(text, '#');
    long number = mark ? strtol(mark + 1, NULL, 10) : 1;
    const char *owner = scope_from_end(name, 1);
    return arena_format(arena, "lambda%s%s%s",
                        number > 1 ? arena_format(arena, " %ld", number) : "", *owner ? " in " : "",
                        owner);
}

static const char *with_arguments(Arena *arena, const char *head, const ScopedName *name,
                                  unsigned depth);

static const char *shorten(Arena *arena, const char *text, unsigned depth)
{
    const char *cast_end = *text == '(' ? strchr(text, ')') : NULL;
    if (cast_end && cast_end[1] && strchr("-0123456789", cast_end[1])) // an enumerator's value
        return cast_end + 1;
    if (*text == '&')
        return shorten(arena, text + strspn(text, "&"), depth);
    ScopedName name = parse(arena, text);
    const char *lambda = describe_lambda(arena, text, &name);
    if (lambda)
        return lambda;
    const char *last = scope_from_end(&name, 0);
    return *last ? with_arguments(arena, last, &name, depth + 1) : text;
}

static const char *with_arguments(Arena *arena, const char *head, const ScopedName *name,
                                  unsigned depth)
{
    if (!name->arguments.count)
        return head;
    Text list = {arena};
    ARRAY_EACH (argument, &name->arguments) {
        const char *brief = depth < DEEPEST ? shorten(arena, *argument, depth) : "...";
        bool fits = list.size + strlen(brief) <= LONGEST_ARGUMENTS;
        text_addf(&list, "%s%s", list.size ? ", " : "", fits ? brief : "...");
        if (!fits)
            break;
    }
    return arena_format(arena, "%s<%s>", head, text_string(&list));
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
static const char *users_part(Arena *arena, const ScopedName *name, unsigned depth)
{
    for (size_t i = name->arguments.count; depth < DEEPEST && i--;) {
        const char *text = name->arguments.items[i];
        ScopedName argument = parse(arena, text);
        const char *found = is_library(&argument) ? users_part(arena, &argument, depth + 1)
                            : is_built_in(text)   ? NULL
                                                  : shorten(arena, text, depth);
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

const char *name_readable(Arena *arena, const char *symbol)
{
    Arena scratch = {0};
    const char *full = demangle(&scratch, symbol);
    if (!full && (full = leading_scopes(&scratch, symbol)) == symbol) {
        arena_free(&scratch);
        return arena_string(arena, symbol);
    }
    ScopedName name =
        parse(&scratch, full + (text_starts_with(full, "void ") ? strlen("void ") : 0));
    const char *brief;
    if (is_library(&name)) {
        const char *part = users_part(&scratch, &name, 0);
        brief = algorithm(&scratch, &name);
        brief = part ? arena_format(&scratch, "%s<%s>", brief, part) : brief;
    } else {
        brief = with_arguments(&scratch, text_join(&scratch, &name.scopes, "::"), &name, 0);
    }
    brief = arena_string(arena, brief);
    arena_free(&scratch);
    return brief;
}
