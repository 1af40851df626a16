// Makes the values of LD_PRELOAD, LD_AUDIT and the variables that their libraries read.
#include "process/preload.h"

#include "support/file.h"
#include "support/text.h"

#include <string.h>

void preload_prepend(Arena *arena, Strings *variables, const char *name, const char *item)
{
    const char *rest = getenv(name), *setting = arena_format(arena, "%s=", name);
    ARRAY_EACH (variable, variables)
        if (text_starts_with(*variable, setting))
            rest = *variable + strlen(setting);
    ARRAY_PUSH(arena, variables,
               arena_format(arena, rest && *rest ? "%s%s:%s" : "%s%s", setting, item, rest));
}

// Prepends the item, and has the follower put it back in any process that loses it.
static void keep(Arena *arena, Strings *variables, const char *name, const char *item)
{
    preload_prepend(arena, variables, name, item);
    preload_prepend(arena, variables, PRELOAD_KEPT, arena_format(arena, "%s=%s", name, item));
}

static void preload(Arena *arena, const char *libraries, const char *name, Strings *variables)
{
    const char *folder = path_join(arena, libraries, "follow");
    bool has_space = strchr(folder, ' '); // which would end a path in LD_PRELOAD
    if (has_space)
        keep(arena, variables, "LD_LIBRARY_PATH", folder);
    keep(arena, variables, "LD_PRELOAD", has_space ? name : path_join(arena, folder, name));
}

void preload_clock(Arena *arena, const char *libraries, Strings *variables)
{
    preload(arena, libraries, "libwarplint_clock.so", variables);
}

void preload_follower(Arena *arena, const char *libraries, Strings *variables)
{
    preload(arena, libraries, "libwarplint_follow.so", variables);
    // A program that was built with AddressSanitizer would refuse to start after it.
    keep(arena, variables, "ASAN_OPTIONS", "verify_asan_link_order=0");
    // Its check for leaks would now and then crash on our libraries' thread-local variables.
    keep(arena, variables, "ASAN_OPTIONS", "intercept_tls_get_addr=0");
}

void preload_stand_ins(Arena *arena, const char *libraries, Strings *variables)
{
    preload_follower(arena, libraries, variables);
    preload_prepend(arena, variables, "LD_LIBRARY_PATH", libraries);
    keep(arena, variables, "LD_AUDIT", path_join(arena, libraries, "libwarplint_redirect.so"));
}
