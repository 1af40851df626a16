// Finds the user's own line for each instruction: outwards through inlining and accessors, and for
// a library function that was not inlined, through the call that leads to it.
#include "profile/profile.h"

#include "binary/user_file.h"
#include "profile/inlined.h"

typedef struct Locator {
    Arena *arena;
    Map files;                // a path to its copy in the arena, or to `not_the_users`
    InlinedFunctions inlined; // empty if accessors keep their own lines
} Locator;

static char not_the_users;

static ProfileLine user_line(Locator *locator, const PtxInstruction *instruction)
{
    ProfileLine line = {0};
    for (const PtxLocation *location = instruction->location; location;
         location = location->inlined_at) {
        if (!location->file || !location->line)
            continue;
        void **file =
            map_slot(locator->arena, &locator->files, location->file, strlen(location->file));
        if (!*file)
            *file = is_user_file(location->file) ? arena_string(locator->arena, location->file)
                                                 : &not_the_users;
        if (*file == &not_the_users)
            continue;
        line = (ProfileLine){*file, location->line, location->column};
        if (!inlined_serves_caller(&locator->inlined, instruction, location))
            break;
    }
    return line;
}

static const ProfileLine *locate(Locator locator, const PtxListing *listing)
{
    Arena *arena = locator.arena;
    ProfileLine *lines = ARENA_ARRAY(arena, ProfileLine, listing->instructions.count);
    // By a function's index: the first call to it. A listing has a caller before its callee.
    ProfileLine *calls = ARENA_ARRAY(arena, ProfileLine, listing->module->functions.count);
    for (size_t index = 0; index < listing->instructions.count; index++) {
        const PtxInstruction *instruction = listing->instructions.items[index];
        lines[index] = user_line(&locator, instruction);
        // Code that the compiler made up has no line: it serves the statement before it.
        if (!lines[index].file && index &&
            listing->instructions.items[index - 1]->function == instruction->function)
            lines[index] = lines[index - 1];
        if (!lines[index].file)
            lines[index] = calls[instruction->function->index];
        const PtxFunction *callee = ptx_callee(instruction);
        if (callee && !calls[callee->index].file)
            calls[callee->index] = lines[index];
    }
    return lines;
}

const ProfileLine *profile_locate(Arena *arena, const PtxListing *listing)
{
    Arena scratch = {0};
    const ProfileLine *lines =
        locate((Locator){arena, .inlined = inlined_functions(&scratch, listing)}, listing);
    arena_free(&scratch);
    return lines;
}

const ProfileLine *profile_locate_as_written(Arena *arena, const PtxListing *listing)
{
    return locate((Locator){arena}, listing);
}

bool profile_is_library(const PtxFunction *kernel)
{
    ARRAY_EACH (instruction, &kernel->instructions) {
        const PtxLocation *location = instruction->location;
        while (location && location->inlined_at)
            location = location->inlined_at;
        if (location && location->file)
            return !is_user_file(location->file);
    }
    return false;
}
