// Finds the user's own line for each instruction: outwards through inlining, and for a library
// function that was not inlined, through the call that leads to it.
#include "profile/profile.h"

#include "binary/user_file.h"

typedef struct Locator {
    Arena *arena;
    Map files; // a path to its copy in the arena, or to `not_the_users`
} Locator;

static char not_the_users;

static ProfileLine user_line(Locator *locator, const PtxLocation *location)
{
    for (; location; location = location->inlined_at) {
        if (!location->file || !location->line)
            continue;
        void **file =
            map_slot(locator->arena, &locator->files, location->file, strlen(location->file));
        if (!*file)
            *file = is_user_file(location->file) ? arena_string(locator->arena, location->file)
                                                 : &not_the_users;
        if (*file != &not_the_users)
            return (ProfileLine){*file, location->line, location->column};
    }
    return (ProfileLine){0};
}

const ProfileLine *profile_locate(Arena *arena, const PtxListing *listing)
{
    Locator locator = {.arena = arena};
    ProfileLine *lines = ARENA_ARRAY(arena, ProfileLine, listing->instructions.count);
    // By a function's index: the first call to it. A listing has a caller before its callee.
    ProfileLine *calls = ARENA_ARRAY(arena, ProfileLine, listing->module->functions.count);
    for (size_t index = 0; index < listing->instructions.count; index++) {
        const PtxInstruction *instruction = listing->instructions.items[index];
        lines[index] = user_line(&locator, instruction->location);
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
