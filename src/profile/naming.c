// Gives a profile's kernels names that differ. Each starts with its own name, whole, and gains only
// as much as tells it from the rest: its parameters' types, then its place, then a number.
#include "profile/profile.h"

#include "support/file.h"
#include "support/text.h"
#include "toolchain/names.h"

enum { LONGEST_LAUNCH = 30 /* lines from a call to the body of the lambda in it */ };

typedef struct NamedKernel {
    ProfileKernel *kernel;
    const HostSite *call; // that spent the longest in it; or null
    bool has_other_calls;
    const char *suffix; // that it may gain next; or null
} NamedKernel;

typedef ARRAY(NamedKernel) NamedKernels;

static void find_calls(Arena *arena, const Profile *profile, NamedKernels *kernels)
{
    Map by_symbol = {0};
    double *longest_us = ARENA_ARRAY(arena, double, kernels->count);
    ARRAY_EACH (named, kernels)
        map_put(arena, &by_symbol, named->kernel->symbol, named);
    ARRAY_EACH (log, &profile->logs)
        ARRAY_EACH (event, &log->events) {
            if (event->call.kind != EVENT_LAUNCH)
                continue;
            NamedKernel *named = map_get(&by_symbol, log->kernels.items[event->call.kernel]);
            const HostSite *site = &log->sites.items[event->call.site];
            if (!named || !site->file)
                continue;
            named->has_other_calls |= named->call && (named->call->line != site->line ||
                                                      !text_equal(named->call->file, site->file));
            if (event->device_us >= longest_us[named - kernels->items]) {
                longest_us[named - kernels->items] = event->device_us;
                named->call = site;
            }
        }
}

// Line tables have only a lambda's statements. It opens on the line of the call that it is in.
static uint32_t lambda_line(const NamedKernel *named)
{
    ProfileLine body = named->kernel->body_at;
    const HostSite *call = named->call;
    bool is_in_call = call && body.file &&
                      text_equal(path_name(call->file), path_name(body.file)) &&
                      call->line <= body.line && body.line - call->line < LONGEST_LAUNCH;
    return is_in_call ? call->line : body.line;
}

static const char *place_suffix(Arena *arena, const char *file, uint32_t line)
{
    return file ? arena_format(arena, NAME_PLACE "%s:%u", path_name(file), line) : NULL;
}

static const char *by_parameters(Arena *arena, const NamedKernel *named)
{
    const char *symbol = named->kernel->symbol;
    return name_is_library(symbol) ? NULL : name_parameters(arena, symbol);
}

// The user knows a library's kernel by the call that led to it.
static const char *by_place(Arena *arena, const NamedKernel *named)
{
    const ProfileKernel *kernel = named->kernel;
    if (strstr(kernel->name, NAME_PLACE))
        return NULL;
    if (named->call && (name_is_library(kernel->symbol) || !kernel->at.file))
        return place_suffix(arena, named->call->file, named->call->line);
    return place_suffix(arena, kernel->at.file, kernel->at.line);
}

typedef const char *SuffixMaker(Arena *arena, const NamedKernel *named);

// Adds a suffix to the kernels of each name, unless it would be the same for them all. With no
// `make`, it is a number.
static void tell_apart(Arena *arena, NamedKernels *kernels, SuffixMaker *make)
{
    typedef struct Namesakes {
        const char *first_suffix;
        unsigned count;
        bool differ;
    } Namesakes;
    Map by_name = {0};
    ARRAY_EACH (named, kernels) {
        const char *name = named->kernel->name;
        if (!map_get(&by_name, name))
            map_put(arena, &by_name, name, ARENA_NEW(arena, Namesakes));
        Namesakes *namesakes = map_get(&by_name, name);
        named->suffix =
            make ? make(arena, named) : arena_format(arena, NAME_NUMBER "%u", namesakes->count + 1);
        if (!namesakes->count++)
            namesakes->first_suffix = named->suffix;
        namesakes->differ |= !text_equal(namesakes->first_suffix, named->suffix);
    }
    ARRAY_EACH (named, kernels)
        if (named->suffix && ((Namesakes *)map_get(&by_name, named->kernel->name))->differ)
            named->kernel->name = arena_format(arena, "%s%s", named->kernel->name, named->suffix);
}

void profile_name_kernels(Arena *arena, Profile *profile)
{
    NamedKernels kernels = {0};
    ARRAY_EACH (kernel, &profile->kernels)
        ARRAY_PUSH(arena, &kernels, (NamedKernel){kernel});
    find_calls(arena, profile, &kernels);
    ARRAY_EACH (named, &kernels) {
        ProfileKernel *kernel = named->kernel;
        kernel->name = name_whole(arena, kernel->symbol, lambda_line(named));
        if (named->call && !named->has_other_calls && name_is_library(kernel->symbol) &&
            !strchr(kernel->name, '<'))
            kernel->name = arena_format(arena, "%s%s", kernel->name, by_place(arena, named));
    }
    tell_apart(arena, &kernels, by_parameters);
    tell_apart(arena, &kernels, by_place);
    tell_apart(arena, &kernels, NULL);
}
