// warplint.json, and the same bytes as a command line and as source with ignore comments.
#include "fuzz.h"

#include "cli/config.h"
#include "cli/parse.h"
#include "report/ignore.h"

void fuzz_one(Arena *arena, Bytes input, Error *error)
{
    json_t *json = json_parse(input.data, input.size, "warplint.json", error);
    if (json)
        config_apply_json(arena, json, "/", &(GivenOptions){0}, &(Options){COMMAND_RUN}, error);
    json_decref(json);

    // With --help first, no file is read.
    Strings words = text_split(arena, arena_format(arena, "--help %s", input.data), ' ');
    options_parse(arena, input.size % COMMAND_COUNT, &words, &(Options){0}, error);
    ignore_scan(arena, input.data);
}
