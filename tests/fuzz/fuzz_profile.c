// Saved profiles: loaded, merged and summed.
#include "fuzz.h"

#include "profile/profile.h"

void fuzz_one(Arena *arena, Bytes input, Error *error)
{
    const char *path = fuzz_as_file(arena, input);
    Profile profile = {0}, other = {0};
    if (!profile_load(arena, path, &profile, error) || !profile_load(arena, path, &other, error))
        return;
    profile_merge(arena, &profile, &other);
    ARRAY_EACH (kernel, &profile.kernels)
        profile_totals(kernel);
}
